"""Values as the text that Spark prints for them: in a cast to string, and in JSON."""

from itertools import pairwise

from dashboard_monitor.errors import UnsupportedError

from .datatypes import MICROS_IN, MONTHS_IN, Type
from .values import Context, Value, fields_of, fill, listed, quote
from .zones import on_the_wall, to_micros

_SHORTEST = "CAST(abs($0) AS VARCHAR)"
_DIGITS = f"trim(replace(split_part({_SHORTEST}, 'e', 1), '.', ''), '0')"

# Java turns to scientific notation sooner than DuckDB does, and spells it differently.
_FLOAT = f"""(CASE
    WHEN abs($0) >= 0.001 AND abs($0) < 1e7 OR $0 = 0 THEN CAST($0 AS VARCHAR)
    WHEN isnan($0) THEN 'NaN'
    ELSE if($0 < 0, '-', '') || CASE WHEN isinf($0) THEN 'Infinity' ELSE
        regexp_replace(rpad({_DIGITS}, CAST(greatest(length({_DIGITS}), 2) AS INT), '0'), '^.', '\\0.') || 'E' || CASE
            WHEN contains({_SHORTEST}, 'e') THEN CAST(split_part({_SHORTEST}, 'e', 2) AS INT)
            WHEN abs($0) < 1 THEN -4
            ELSE strpos({_SHORTEST}, '.') - 2 END END END)"""


def to_text(value: Value) -> str:
    of = value.type
    match of.kind:
        case "string":
            return value.sql
        case "float" | "double":
            return fill(_FLOAT, value)
        case "decimal" if of.precision == of.scale:  # DuckDB would leave out the leading zero
            return f"replace(CAST({value} AS VARCHAR), '.', '0.')"
        case "interval":
            raise UnsupportedError("showing the result of make_interval() is not supported")
        case "timestamp":
            return f"CAST({on_the_wall(value)} AS VARCHAR)"
        case "binary":
            return f"decode({value})"
        case "variant":
            return f"json_extract_string(json_normalize({value}), '$')"
        case "months" | "micros":
            return fill(_interval_template(of), value)
        case "array":
            return _joined(value, _or_null(to_text(Value("e", of.element))), "[", ", ", "]")
        case "map":
            key, item = _entry(of)
            entry = f"{to_text(key)} || ' -> ' || {_or_null(to_text(item))}"
            return _joined(f"map_entries({value})", entry, "{", ", ", "}")
        case "struct":
            return _braced(value, [_or_null(to_text(field)) for _, field in fields_of(Value("s", of))], ", ")
    return f"CAST({value} AS VARCHAR)"


def to_json(value: Value, context: Context) -> str:
    of = value.type
    match of.kind:
        case "array":
            return _joined(value, _or_null(to_json(Value("e", of.element), context)), "[", ",", "]")
        case "map":
            key, item = _entry(of)
            entry = f"{_json_string(to_text(key))} || ':' || {_or_null(to_json(item, context))}"
            return _joined(f"map_entries({value})", entry, "{", ",", "}")
        case "struct":
            fields = fields_of(Value("s", of))
            return _braced(value, [f"{_json_string(quote(n))} || ':' || {to_json(f, context)}" for n, f in fields], ",")
        case "float" | "double":
            return f"""regexp_replace({to_text(value)}, '^(NaN|-?Infinity)$', '"\\1"')"""
        case "timestamp" | "timestamp_ntz":
            offset = utc_offset("$0", context.timezone, ":", zero="Z") if of.kind == "timestamp" else "''"
            return _json_string(fill(f"strftime($0, '%Y-%m-%dT%H:%M:%S.%g') || {offset}", value))
        case "binary":
            return _json_string(f"to_base64({value})")
        case "variant":
            return f"CAST(json_normalize({value}) AS VARCHAR)"  # with its keys in order
    return to_text(value) if of.is_number or of.kind == "boolean" else _json_string(to_text(value))


def utc_offset(wall_clock: str, zone: str, separator: str, zero: str | None = None) -> str:
    """Such as -05:00."""
    zero = zero or f"+00{separator}00"
    if zone == "UTC":
        return quote(zero)
    minutes = f"((epoch_us({on_the_wall(wall_clock)}) - {to_micros(wall_clock, zone)}) // 60000000)"
    signed = f"printf('%s%02d{separator}%02d', if($0 < 0, '-', '+'), abs($0) // 60, abs($0) % 60)"
    return fill(f"if($0 = 0, {quote(zero)}, {signed})", minutes)


def _interval_template(of: Type) -> str:
    sizes = MONTHS_IN if of.kind == "months" else MICROS_IN
    first, last = of.names
    units = [unit for unit in sizes if sizes[first] >= sizes[unit] >= sizes[last]]
    layout = "%d" if first in ("year", "month", "day") else "%02d"
    amounts = [f"abs($0) // {sizes[first]}"]
    for above, unit in pairwise(units):
        layout += {"month": "-%d", "hour": " %02d"}.get(unit, ":%02d")
        amounts.append(f"abs($0) % {sizes[above]} // {sizes[unit]}")
    fraction = "rtrim(rtrim(printf('.%06d', abs($0) % 1000000), '0'), '.')" if last == "second" else "''"
    suffix = str(of).upper().removeprefix("INTERVAL")
    return f"printf('INTERVAL ''%s{layout}%s''{suffix}', if($0 < 0, '-', ''), {listed(amounts)}, {fraction})"


def _entry(of: Type) -> tuple[Value, Value]:
    return Value("struct_extract(e, 'key')", of.children[0]), Value("struct_extract(e, 'value')", of.children[1])


def _joined(items: object, each: str, opening: str, separator: str, closing: str) -> str:
    return f"('{opening}' || array_to_string(list_transform({items}, lambda e: {each}), '{separator}') || '{closing}')"


def _braced(value: Value, parts: list[str], separator: str) -> str:
    body = f"CASE WHEN s IS NOT NULL THEN '{{' || concat_ws('{separator}', {listed(parts)}) || '}}' END"
    return f"invoke(lambda s: {body}, {value})"


def _or_null(text: str) -> str:
    return f"coalesce({text}, 'null')"


def _json_string(text: str) -> str:
    return f"CAST(to_json({text}) AS VARCHAR)"
