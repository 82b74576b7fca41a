"""Dates, timestamps and their parts."""

from functools import partial

from dashboard_monitor.errors import QueryError

from .. import decimals
from ..casts import cast
from ..datatypes import (
    BIGINT,
    CALENDAR_INTERVAL,
    DATE,
    DAY_TO_SECOND,
    DOUBLE,
    INT,
    MICROS_IN,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    TINYINT,
    YEAR_TO_MONTH,
    Type,
    decimal,
)
from ..values import (
    Context,
    Value,
    fill,
    integer,
    listed,
    quote,
    typed,
)
from ..zones import existing, from_micros, on_the_wall, to_micros
from .registry import call, define, define_templates
from .time_arithmetic import add_interval

_DAY = MICROS_IN["day"]
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_MICROS = {**MICROS_IN, "week": 7 * _DAY, "dayofyear": _DAY, "millisecond": 1000, "microsecond": 1}

_DATE_LEVELS = {"year": "year yyyy yy", "quarter": "quarter", "month": "month mm mon", "week": "week"}
_TIME_LEVELS = {
    **_DATE_LEVELS,
    "day": "day dd",
    **{unit: unit for unit in ("hour", "minute", "second", "millisecond", "microsecond")},
}
_FIELD_SPELLINGS = {
    "year": "y years yr yrs",
    "yearofweek": "",
    "quarter": "qtr",
    "month": "mon mons months",
    "week": "w weeks",
    "day": "d days",
    "dayofweek": "dow",
    "dayofweek_iso": "dow_iso",
    "doy": "",
    "hour": "h hours hr hrs",
    "minute": "m min mins minutes",
    "second": "s sec seconds secs",
}
_FIELDS = {spelling: field for field, others in _FIELD_SPELLINGS.items() for spelling in (field, *others.split())}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

define_templates(
    {
        "current_date curdate() -> date": "current_localtimestamp()",
        "current_timestamp now getdate() -> timestamp": "current_localtimestamp()",
        "year(date) -> int": "year($0)",
        "quarter(date) -> int": "quarter($0)",
        "month(date) -> int": "month($0)",
        "weekofyear(date) -> int": "week($0)",
        "day dayofmonth(date) -> int": "day($0)",
        "dayofyear(date) -> int": "dayofyear($0)",
        "dayofweek(date) -> int": "dayofweek($0) + 1",
        "weekday(date) -> int": "isodow($0) - 1",
        "dayname(date) -> string": "strftime($0, '%a')",
        "monthname(date) -> string": "strftime($0, '%b')",
        "hour(timestamp) -> int": "hour($0)",
        "minute(timestamp) -> int": "minute($0)",
        "second(timestamp) -> int": "second($0)",
        "last_day(date) -> date": "last_day($0)",
        "add_months(date, int) -> date": "$0 + to_months($1)",
        "datediff date_diff(date, date) -> int": "$0 - $1",
        "make_date(int, int, int) -> date": """CASE WHEN $0 + $1 + $2 IS NULL THEN NULL
            WHEN TRY(make_date($0, $1, $2)) IS NULL THEN $fail ELSE make_date($0, $1, $2) END""",
        "unix_date(=date) -> int": "$0 - DATE '1970-01-01'",
        "date_from_unix_date(int) -> date": "DATE '1970-01-01' + $0",
    }
)


def _add_days(operator: str, context: Context, day: Value, count: Value) -> Value:
    if count.type.kind not in ("tinyint", "smallint", "int", "string", "void"):
        raise QueryError(f"a number of days must be an int, not {count.type}")
    return call(operator, context, day, cast(count, INT, context))


define("date_add dateadd(date, any)")(partial(_add_days, "+"))
define("date_sub(date, any)")(partial(_add_days, "-"))


def _truncate(levels: dict[str, str], result: Type, moment: Value, unit: Value) -> Value:
    """An unknown unit gives NULL."""
    if unit.constant is not None:
        level = next((name for name, spellings in levels.items() if unit.constant.lower() in spellings.split()), None)
        return typed(f"date_trunc({quote(level) if level else 'NULL'}, {moment})", result)
    branches = (
        f"WHEN lower($1) IN ({listed(map(quote, spellings.split()))}) THEN date_trunc('{level}', $0)"
        for level, spellings in levels.items()
    )
    return typed(fill(f"CASE {' '.join(branches)} END", moment, unit), result)


@define("date_trunc(string, timestamp)")
def _date_trunc(context: Context, unit: Value, moment: Value) -> Value:
    if context.timezone != "UTC" and str(unit.constant).lower() in ("hour", "minute", "second"):
        # Stepping back from the moment keeps the two hours apart that share a wall clock.
        wall = on_the_wall("$0")
        past = f"epoch_us({wall}) - epoch_us(date_trunc({quote(unit.constant.lower())}, {wall}))"
        return Value(fill(f"($0 - to_microseconds({past}))", moment), TIMESTAMP)
    return _truncate(_TIME_LEVELS, TIMESTAMP, moment, unit)


@define("trunc(date, string)")
def _trunc(context: Context, day: Value, unit: Value) -> Value:
    return _truncate(_DATE_LEVELS, DATE, day, unit)


@define("extract date_part datepart(string!, any)")
def _extract(context: Context, name: Value, source: Value) -> Value:
    field = _FIELDS.get(name.constant.lower())
    if field is None:
        raise QueryError(f"{name.constant} is not a field of a date")
    if source.type.is_interval:
        return _extract_from_interval(field, source)
    if source.type.is_number:
        raise QueryError(f"cannot extract {field} from {source.type}")
    moment = cast(source, TIMESTAMP, context)
    if field == "second":
        return typed(decimals.scaled(f"microsecond({moment})", 6), decimal(8, 6))
    function = {"yearofweek": "isoyear", "dayofweek": "1 + dayofweek", "dayofweek_iso": "isodow", "doy": "dayofyear"}
    return typed(f"{function.get(field, field)}({moment})", INT)


def _extract_from_interval(field: str, span: Value) -> Value:
    sizes = _MONTHS if span.type.kind == "months" else MICROS_IN
    largest, smallest = (sizes[unit] for unit in span.type.names)
    match span.type.kind, field if largest >= sizes.get(field, 0) >= smallest else None:
        case "months", "year":
            return typed(f"{span} // 12", INT)
        case "months", "month":
            return typed(f"{span} % 12", TINYINT)
        case "micros", "day":
            return typed(f"{span} // {_DAY}", INT)
        case "micros", "hour" | "minute":
            return typed(f"{span} // {MICROS_IN[field]} % {24 if field == 'hour' else 60}", TINYINT)
        case "micros", "second":
            return typed(decimals.scaled(f"{span} % {MICROS_IN['minute']}", 6), decimal(8, 6))
    raise QueryError(f"cannot extract {field} from {span.type}")


def _unit(name: Value) -> str:
    unit: str = name.constant.lower()
    if unit not in _MONTHS and unit not in _MICROS:
        raise QueryError(f"{name.constant} is not a unit of time")
    return unit


@define("timestampadd(string!, bigint, any)")
def _timestampadd(context: Context, name: Value, count: Value, start: Value) -> Value:
    unit = _unit(name)
    moment = start if start.type == TIMESTAMP_NTZ else cast(start, TIMESTAMP, context)
    span = typed(f"{count} * {(_MONTHS | _MICROS)[unit]}", YEAR_TO_MONTH if unit in _MONTHS else DAY_TO_SECOND)
    if moment.type == TIMESTAMP and _MICROS.get(unit, _DAY) < _DAY:  # elapsed time, however many days it makes
        return Value(from_micros(f"{to_micros(moment, context.timezone)} + {span}", context.timezone), TIMESTAMP)
    return add_interval(context, moment, span)


@define("timestampdiff(string!, timestamp, timestamp)")
def _timestampdiff(context: Context, name: Value, start: Value, end: Value) -> Value:
    """Whole units between two wall clocks."""
    unit, start, end = _unit(name), typed(start, TIMESTAMP), typed(end, TIMESTAMP)
    if unit in _MICROS:
        return Value(f"((epoch_us({end}) - epoch_us({start})) // {_MICROS[unit]})", BIGINT)
    # Java first pulls the end's date back to the last whole day, and then counts months between the dates.
    last_day = f"($0 + to_days((epoch_us($1) - epoch_us($0)) // {_DAY}))"
    packed = f"date_diff('month', $0, {last_day}) * 32 + day({last_day}) - day($0)"
    return typed(fill(f"({packed}) // {32 * _MONTHS[unit]}", start, end), BIGINT)


def _seconds_into_month(moment: str, zone: str) -> str:
    midnight = f"date_trunc('day', {moment})"
    return f"(day({moment}) * 86400 + ({to_micros(moment, zone)} - {to_micros(midnight, zone)}) // 1000000)"


@define("months_between(timestamp, timestamp, boolean!?)")
def _months_between(context: Context, end: Value, start: Value, rounds: Value | None = None) -> Value:
    within = [_seconds_into_month(each, context.timezone) for each in ("$0", "$1")]
    aligned = "day($0) = day($1) OR day($0) = day(last_day($0)) AND day($1) = day(last_day($1))"
    fraction = f"if({aligned}, 0, ({within[0]} - {within[1]}) / {31 * 86400})"
    months = typed(fill(f"date_diff('month', $1, $0) + {fraction}", end, start), DOUBLE)
    return months if rounds and not rounds.constant else call("round", context, months, integer(8))


@define("next_day(date, string!)")
def _next_day(context: Context, day: Value, name: Value) -> Value:
    for number, weekday in enumerate(_WEEKDAYS, start=1):
        if name.constant.lower() in (weekday, weekday[:2], weekday[:3]):
            return typed(fill(f"$0 + CAST(({number} - isodow($0) + 6) % 7 + 1 AS INT)", day), DATE)
    return Value(context.fail(f"{name.constant} is not a day of the week", DATE), DATE)


@define("make_timestamp(int, int, int, int, int, number)")
def _make_timestamp(context: Context, *parts: Value) -> Value:
    day, seconds = call("make_date", context, *parts[:3]), cast(parts[5], decimal(16, 6), context)
    invalid = "$1 NOT BETWEEN 0 AND 23 OR $2 NOT BETWEEN 0 AND 59 OR $3 NOT BETWEEN 0 AND 60"
    moment = "$0 + to_microseconds(CAST((($1 * 60 + $2) * 60 + CAST($3 AS DECIMAL(38,6))) * 1000000 AS BIGINT))"
    outcome = context.fail("make_timestamp() was given a time out of range", TIMESTAMP)
    return existing(Value(fill(f"if({invalid}, {outcome}, {moment})", day, *parts[3:5], seconds), TIMESTAMP), context)


@define("make_dt_interval(int?, int?, int?, number?)")
def _make_dt_interval(context: Context, *parts: Value) -> Value:
    terms = (
        f"{cast(part, decimal(38, 6), context)} * {size}" for part, size in zip(parts, MICROS_IN.values(), strict=False)
    )
    return typed(" + ".join(terms) or 0, DAY_TO_SECOND)


@define("make_ym_interval(int?, int?)")
def _make_ym_interval(context: Context, years: Value | None = None, months: Value | None = None) -> Value:
    return typed(f"{years or 0} * 12 + {months or 0}", YEAR_TO_MONTH)


@define("make_interval(int?, int?, int?, int?, int?, int?, number?)")
def _make_interval(context: Context, *parts: Value) -> Value:
    years, months, weeks, days, *time = [*parts, *[integer(0)] * (7 - len(parts))]
    micros = _make_dt_interval(context, integer(0), *time)
    sql = f"(to_months({years} * 12 + {months}) + to_days({weeks} * 7 + {days}) + to_microseconds({micros}))"
    return Value(sql, CALENDAR_INTERVAL)
