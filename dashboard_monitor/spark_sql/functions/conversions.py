"""Functions that turn one type into another: text, epoch counts, dates and zones."""

from functools import partial

from dashboard_monitor.errors import UnsupportedError

from ..casts import cast, or_fail
from ..datatypes import (
    BIGINT,
    DATE,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    Type,
    decimal,
)
from ..date_formatting import format_timestamp
from ..date_parsing import parse_with_pattern
from ..values import Context, Value, fill, string, typed
from ..zones import existing, from_micros, to_micros, zone_name
from .registry import call, define

CAST_FUNCTIONS = {
    **{name: Type(name) for name in ("boolean", "tinyint", "smallint", "int", "bigint", "float", "double")},
    **{name: Type(name) for name in ("string", "binary", "date", "timestamp")},
    "decimal": decimal(10, 0),
}
_DEFAULT_PATTERN = string("yyyy-MM-dd HH:mm:ss")


def _convert(target: Type, attempt: bool, context: Context, value: Value, pattern: Value | None = None) -> Value:
    if pattern is None or value.type.is_datetime:
        return cast(value, target, context, attempt=attempt)
    text = cast(value, STRING, context)
    parsed = parse_with_pattern("$0", pattern.constant, None if target == TIMESTAMP_NTZ else context.timezone)
    mismatch = f"a string does not match the date pattern {pattern.constant}"
    moment = fill(parsed, text) if attempt or not context.ansi else or_fail(parsed, text, mismatch, TIMESTAMP)
    return existing(typed(moment, target), context)


def _to_date(attempt: bool, context: Context, value: Value, pattern: Value | None = None) -> Value:
    return _convert(DATE, attempt, context, cast(value, STRING, context) if value.type.is_number else value, pattern)


for _name, _target in CAST_FUNCTIONS.items():
    define(f"{_name}(any)")(partial(_convert, _target, False))
define("to_date(any, string!?)")(partial(_to_date, False))
define("try_to_date(any, string!?)")(partial(_to_date, True))
define("to_timestamp(any, string!?)")(partial(_convert, TIMESTAMP, False))
define("try_to_timestamp(any, string!?)")(partial(_convert, TIMESTAMP, True))
define("to_timestamp_ntz(any, string!?)")(partial(_convert, TIMESTAMP_NTZ, False))


@define("date_format(timestamp, string!)")
def _date_format(context: Context, moment: Value, pattern: Value) -> Value:
    return Value(format_timestamp(moment, pattern.constant, context.timezone), STRING)


@define("to_char to_varchar(any, string!)")
def _to_char(context: Context, value: Value, pattern: Value) -> Value:
    if not value.type.is_datetime:
        raise UnsupportedError(f"to_char() of a {value.type} is not supported")
    return call("date_format", context, value, pattern)


def _since_epoch(micros_in_unit: int, context: Context, moment: Value) -> Value:
    floored = f"($0 // {micros_in_unit} - CAST($0 % {micros_in_unit} < 0 AS INT))"
    return typed(fill(floored, to_micros(moment, context.timezone)), BIGINT)


def _from_epoch(micros_in_unit: int, context: Context, count: Value) -> Value:
    if not count.type.is_integer:
        return cast(count, TIMESTAMP, context)
    return Value(from_micros(f"{typed(count, BIGINT)} * {micros_in_unit}", context.timezone), TIMESTAMP)


for _unit, _size in {"seconds": 1_000_000, "millis": 1000, "micros": 1}.items():
    define(f"unix_{_unit}(=timestamp)")(partial(_since_epoch, _size))
    define(f"timestamp_{_unit}({'number' if _unit == 'seconds' else 'integer'})")(partial(_from_epoch, _size))


@define("unix_timestamp to_unix_timestamp(any?, string!?)")
def _unix_timestamp(context: Context, value: Value | None = None, pattern: Value = _DEFAULT_PATTERN) -> Value:
    moment = _convert(TIMESTAMP, False, context, value or call("now", context), pattern)
    return typed(f"{to_micros(moment, context.timezone)} // 1000000", BIGINT)


@define("from_unixtime(bigint, string!?)")
def _from_unixtime(context: Context, seconds: Value, pattern: Value = _DEFAULT_PATTERN) -> Value:
    return _date_format(context, _from_epoch(1_000_000, context, seconds), pattern)


def _moved(wall_clock: object, source: str, target: str) -> str:
    return str(wall_clock) if source == target else from_micros(to_micros(wall_clock, source), target)


def _shift(source: str, target: str, context: Context, moment: Value) -> Value:
    """Spark shifts the instant's reading in UTC, whatever the session's zone."""
    shifted = _moved(_moved(moment, context.timezone, "UTC"), source, target)
    return Value(_moved(shifted, "UTC", context.timezone), TIMESTAMP)


@define("from_utc_timestamp(timestamp, string!)")
def _from_utc_timestamp(context: Context, moment: Value, zone: Value) -> Value:
    return _shift("UTC", zone_name(zone.constant), context, moment)


@define("to_utc_timestamp(timestamp, string!)")
def _to_utc_timestamp(context: Context, moment: Value, zone: Value) -> Value:
    return _shift(zone_name(zone.constant), "UTC", context, moment)


@define("convert_timezone(string!, string!, timestamp_ntz)")
def _convert_timezone(context: Context, source: Value, target: Value, moment: Value) -> Value:
    return Value(_moved(moment, zone_name(source.constant), zone_name(target.constant)), TIMESTAMP_NTZ)


@define("convert_timezone(string!, timestamp_ntz)")
def _convert_from_session_zone(context: Context, target: Value, moment: Value) -> Value:
    return _convert_timezone(context, string(context.timezone), target, moment)


@define("current_timezone()")
def _current_timezone(context: Context) -> Value:
    return string(context.timezone)
