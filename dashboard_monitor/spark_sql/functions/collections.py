"""Arrays, maps and structs."""

from functools import partial

from dashboard_monitor.errors import QueryError, UnsupportedError

from ..casts import cast
from ..coercion import common_type, unify
from ..datatypes import (
    BIGINT,
    BOOLEAN,
    DATE,
    INT,
    STRING,
    VOID,
    array_of,
    map_of,
    struct_of,
)
from ..values import (
    Context,
    Value,
    fail,
    fields_of,
    fill,
    listed,
    null,
    sort_key,
    string,
    struct,
    typed,
)
from .registry import call, define, define_templates

_HAS_NULL = "list_count({0}) < len({0})"
_FIRST_SEEN = "list_position({0}, e) = i"
_BOTH = "$0 IS NULL OR $1 IS NULL"

define_templates(
    {
        "array_size(array<T>) -> int": "len($0)",
        "array_contains(array<T>, T) -> boolean": f"""CASE WHEN list_contains($0, $1) THEN TRUE
            WHEN $1 IS NOT NULL AND NOT {_HAS_NULL.format("$0")} THEN FALSE END""",
        "arrays_overlap(array<T>, array<T>) -> boolean": f"""CASE WHEN {_BOTH} THEN NULL
            WHEN list_has_any($0, $1) THEN TRUE
            WHEN len($0) = 0 OR len($1) = 0 OR NOT {_HAS_NULL.format("$0 || $1")} THEN FALSE END""",
        "array_position(array<T>, T) -> bigint": f"if({_BOTH}, NULL, coalesce(list_position($0, $1), 0))",
        "array_distinct(array) -> array<T>": f"list_filter($0, lambda e, i: {_FIRST_SEEN.format('$0')})",
        "array_compact(array) -> array<T>": "list_filter($0, lambda e: e IS NOT NULL)",
        "array_remove(array<T>, T) -> array<T>": """if($1 IS NULL, NULL,
            list_filter($0, lambda e: e IS DISTINCT FROM $1))""",
        "array_append(array<T>, T) -> array<T>": "if($0 IS NULL, NULL, list_append($0, $1))",
        "array_prepend(array<T>, T) -> array<T>": "if($0 IS NULL, NULL, list_prepend($1, $0))",
        "array_intersect(array<T>, array<T>) -> array<T>": f"""if($1 IS NULL, NULL,
            list_filter($0, lambda e, i: {_FIRST_SEEN.format("$0")} AND list_position($1, e) IS NOT NULL))""",
        "array_except(array<T>, array<T>) -> array<T>": f"""if($1 IS NULL, NULL,
            list_filter($0, lambda e, i: {_FIRST_SEEN.format("$0")} AND list_position($1, e) IS NULL))""",
        "array_union(array<T>, array<T>) -> array<T>": f"""if({_BOTH}, NULL,
            list_filter($0 || $1, lambda e, i: {_FIRST_SEEN.format("$0 || $1")}))""",
        "array_repeat(any, int) -> array<T>": "list_transform(range($1), lambda e: $0)",
        "array_join(array<string>, string) -> string": """CASE WHEN $1 IS NULL THEN NULL WHEN list_count($0) = 0 THEN ''
            ELSE list_reduce(list_filter($0, lambda e: e IS NOT NULL), lambda a, b: a || $1 || b) END""",
        "array_join(array<string>, string, string) -> string": """CASE WHEN $1 || $2 IS NULL THEN NULL
            WHEN len($0) = 0 THEN ''
            ELSE list_reduce(list_transform($0, lambda e: coalesce(e, $2)), lambda a, b: a || $1 || b) END""",
        "reverse(array) -> array<T>": "list_reverse($0)",
        "get(array, int) -> T": "if($1 >= 0, $0[$1 + 1], NULL)",
        "slice(array, int, int) -> array<T>": f"""CASE WHEN {_BOTH} OR $2 IS NULL THEN NULL
            WHEN if($1 = 0 OR $2 < 0, {fail("slice() counts from 1, and forwards", BOOLEAN)}, -$1 > len($0)) THEN $0[:0]
            ELSE $0[$1:][:$2] END""",
    }
)


@define("array(T*)")
def _array(context: Context, *items: Value) -> Value:
    return typed(f"[{listed(items)}]", array_of(items[0].type if items else VOID))


@define("flatten(array)")
def _flatten(context: Context, arrays: Value) -> Value:
    if arrays.type.element.kind != "array":
        raise QueryError(f"flatten() takes an array of arrays, not {arrays.type}")
    return Value(fill(f"if({_HAS_NULL.format('$0')}, NULL, flatten($0))", arrays), arrays.type.element)


def _sorted(items: Value, order: str) -> str:
    if not items.type.element.children:
        return f"list_sort({items}, {order})"
    keyed = f"if(e IS NULL, NULL, struct_pack(key := {sort_key(Value('e', items.type.element))}, item := e))"
    ordered = f"list_sort(list_transform({items}, lambda e: {keyed}), {order})"
    return f"list_transform({ordered}, lambda e: struct_extract(e, 'item'))"


@define("array_sort(array)")
def _array_sort(context: Context, items: Value) -> Value:
    return Value(_sorted(items, "'ASC', 'NULLS LAST'"), items.type)


@define("sort_array(array, boolean!?)")
def _sort_array(context: Context, items: Value, ascending: Value | None = None) -> Value:
    rises = ascending is None or ascending.constant
    return Value(_sorted(items, "'ASC', 'NULLS FIRST'" if rises else "'DESC', 'NULLS LAST'"), items.type)


@define("array_min(array)")
def _array_min(context: Context, items: Value) -> Value:
    return Value(f"{_array_sort(context, items)}[1]", items.type.element)


@define("array_max(array)")
def _array_max(context: Context, items: Value) -> Value:
    return Value(f"{_sort_array(context, items, Value('FALSE', BOOLEAN, False))}[1]", items.type.element)


@define("named_struct(any*)")
def _named_struct(context: Context, *parts: Value) -> Value:
    if len(parts) % 2 or not all(isinstance(name.constant, str) for name in parts[::2]):
        raise QueryError("named_struct() takes names and values by turns")
    return struct([(name.constant, value) for name, value in zip(parts[::2], parts[1::2], strict=True)])


@define("map(any*)")
def _map(context: Context, *parts: Value) -> Value:
    if len(parts) % 2:
        raise QueryError("map() takes keys and values by turns")
    return _map_from_arrays(context, call("array", context, *parts[::2]), call("array", context, *parts[1::2]))


@define("map_from_arrays(array, array)")
def _map_from_arrays(context: Context, keys: Value, values: Value) -> Value:
    return Value(f"map({keys}, {values})", map_of(keys.type.element, values.type.element))


@define("map_from_entries(array)")
def _map_from_entries(context: Context, entries: Value) -> Value:
    if len(entries.type.element.names) != 2:
        raise QueryError("map_from_entries() takes an array of pairs")
    return Value(f"map_from_entries({entries})", map_of(*entries.type.element.children))


@define("str_to_map(=string, string!?, string!?)")
def _str_to_map(context: Context, text: Value, between: Value | None = None, within: Value | None = None) -> Value:
    pairs = call("split", context, text, between or string(","))
    parts = call("split", context, Value("e", STRING), within or string(":"), Value("2", INT, 2))
    entries = f"list_transform({pairs}, lambda e: ({parts}[1], {parts}[2]))"
    return Value(f"map_from_entries({entries})", map_of(STRING, STRING))


@define("map_keys(map)")
def _map_keys(context: Context, mapping: Value) -> Value:
    return Value(f"map_keys({mapping})", array_of(mapping.type.children[0]))


@define("map_values(map)")
def _map_values(context: Context, mapping: Value) -> Value:
    return Value(f"map_values({mapping})", array_of(mapping.type.children[1]))


@define("map_entries(map)")
def _map_entries(context: Context, mapping: Value) -> Value:
    key, value = mapping.type.children
    return Value(f"map_entries({mapping})", array_of(struct_of([("key", key), ("value", value)])))


@define("map_contains_key(map, any)")
def _map_contains_key(context: Context, mapping: Value, key: Value) -> Value:
    return call("array_contains", context, _map_keys(context, mapping), key)


@define("map_concat(map, map*)")
def _map_concat(context: Context, *mappings: Value) -> Value:
    """By way of entries, so that a repeated key fails as it does in Spark."""
    entries = call("concat", context, *(_map_entries(context, each) for each in unify(mappings, context)))
    return _map_from_entries(context, entries)


@define("size cardinality(any)")
def _size(context: Context, value: Value) -> Value:
    value = cast(value, array_of(VOID), context) if value.type == VOID else value
    if value.type.kind not in ("array", "map"):
        raise QueryError(f"size() takes an array or a map, not {value.type}")
    size = f"{'len' if value.type.kind == 'array' else 'cardinality'}({value})"
    return typed(size if context.ansi else f"coalesce({size}, -1)", INT)


@define("[] element_at try_element_at(map, any)")
def _look_up(context: Context, mapping: Value, key: Value) -> Value:
    keys, values = mapping.type.children
    wanted = common_type([keys, key.type], context)
    mapping = cast(mapping, map_of(wanted, values), context)
    return Value(f"map_extract_value({mapping}, {cast(key, wanted, context)})", values)


@define("[](array, int)")
def _subscript(context: Context, items: Value, index: Value) -> Value:
    result = items.type.element
    outside = context.fail("an array index is out of bounds", result)
    return Value(fill(f"if($1 < 0 AND $0 IS NOT NULL OR $1 >= len($0), {outside}, $0[$1 + 1])", items, index), result)


def _element_at(attempt: bool, context: Context, items: Value, index: Value) -> Value:
    result = items.type.element
    outside = null(result) if attempt else context.fail("an array index is out of bounds", result)
    zero = f"WHEN $1 = 0 AND $0 IS NOT NULL THEN {fail('element_at() counts from 1', result)}"
    return Value(fill(f"(CASE {zero} WHEN abs($1) > len($0) THEN {outside} ELSE $0[$1] END)", items, index), result)


define("element_at(array, int)")(partial(_element_at, False))
define("try_element_at(array, int)")(partial(_element_at, True))


@define(". [](any, string!)")
def _field(context: Context, value: Value, name: Value) -> Value:
    if value.type.kind == "map":
        return _look_up(context, value, name)
    if value.type.kind == "array":
        each = _field(context, Value("e", value.type.element), name)
        return Value(f"list_transform({value}, lambda e: {each})", array_of(each.type))
    for field_name, field in fields_of(value) if value.type.kind == "struct" else ():
        if field_name.lower() == name.constant.lower():
            return field
    raise QueryError(f"{value.type} has no field {name.constant}")


@define("sequence(any, any, any?)")
def _sequence(context: Context, start: Value, stop: Value, step: Value | None = None) -> Value:
    start, stop = unify([start, stop], context)
    result, direction = array_of(start.type), "if($0 <= $1, 1, -1)"
    if start.type.is_integer and (step is None or step.type.is_integer):
        step, series = (
            step or Value("NULL", BIGINT),
            f"generate_series($0, $1, {'if($2 = 0, 1, $2)' if step else direction})",
        )
    elif start.type.is_datetime and (step is None or step.type.is_interval):
        # Each item is counted from the start, so a short month does not pull the later ones back.
        months = step is not None and step.type.kind == "months"
        size = "$2" if step else f"({direction} * 86400000000)"
        reach = "date_diff('month', $0, $1)" if months else "(epoch_us($1) - epoch_us($0))"
        item = f"$0 + {'to_months' if months else 'to_microseconds'}(i * {size})"
        items = f"list_transform(generate_series(0, {reach} // {size}), lambda i: {item})"
        series = f"list_filter({items}, lambda e: e BETWEEN least($0, $1) AND greatest($0, $1))"
        if start.type == DATE and step and not months and step.type.names[1] != "day":
            raise UnsupportedError("a sequence of dates in steps of less than whole days is not supported")
        if start.type != DATE and context.timezone != "UTC":
            raise UnsupportedError("a sequence of timestamps outside UTC is not supported")
    else:
        raise QueryError(f"sequence() cannot step through {start.type}")
    backwards = "$0 < $1 AND $2 <= 0 OR $0 > $1 AND $2 >= 0"
    checked = f"if({backwards}, {fail('sequence() steps away from its end', result)}, {typed(series, result)})"
    return Value(fill(checked, start, stop, step or "NULL"), result)


def zip_arrays(names: list[str], arrays: list[Value]) -> Value:
    if any(each.type.kind != "array" for each in arrays):
        raise QueryError("arrays_zip() takes arrays")
    places = [f"${index}" for index in range(len(arrays))]
    row = struct([(names[index], Value(f"${index}[i + 1]", each.type.element)) for index, each in enumerate(arrays)])
    rows = f"list_transform(range(greatest({listed(f'len({place})' for place in places)})), lambda i: {row})"
    missing = " OR ".join(f"{place} IS NULL" for place in places)
    return Value(fill(f"if({missing}, NULL, {rows})", *arrays), array_of(row.type))
