"""Functions that give rows. Each returns its columns as named arrays of one length."""

from dashboard_monitor.errors import QueryError

from ..datatypes import BIGINT, INT, STRING, VARIANT, VOID, array_of
from ..values import Context, Value, fill, string, typed
from .json import as_text, document, member
from .registry import GENERATORS, call

Columns = list[tuple[str, Value]]


@GENERATORS.define("explode explode_outer(any)")
def _explode(context: Context, items: Value) -> Columns:
    if items.type.kind == "map":
        return [("key", call("map_keys", context, items)), ("value", call("map_values", context, items))]
    if items.type.kind != "array":
        raise QueryError(f"explode() takes an array or a map, not {items.type}")
    return [("col", items)]


@GENERATORS.define("posexplode posexplode_outer(any)")
def _posexplode(context: Context, items: Value) -> Columns:
    columns = _explode(context, items)
    return [("pos", typed(f"range(len({columns[0][1]}))", array_of(INT))), *columns]


@GENERATORS.define("inline inline_outer(array)")
def _inline(context: Context, items: Value) -> Columns:
    if items.type.element.kind != "struct":
        raise QueryError(f"inline() takes an array of structs, not {items.type}")
    return [(name, call(".", context, items, string(name))) for name in items.type.element.names]


@GENERATORS.define("stack(int!, any, any*)")
def _stack(context: Context, rows: Value, *cells: Value) -> Columns:
    if rows.constant < 1:
        raise QueryError("stack() needs at least one row")
    width = -(-len(cells) // rows.constant)
    padded = [*cells, *[Value("NULL", VOID)] * (width * rows.constant - len(cells))]
    columns = [padded[index::width] for index in range(width)]
    if any(len({cell.type for cell in column} - {VOID}) > 1 for column in columns):
        raise QueryError("the values in a column of stack() must have one type")
    return [(f"col{index}", call("array", context, *column)) for index, column in enumerate(columns)]


@GENERATORS.define("json_tuple(string, string!, string!*)")
def _json_tuple(context: Context, text: Value, *keys: Value) -> Columns:
    found = [as_text(member(document(text), key.constant)) for key in keys]
    return [(f"c{index}", call("array", context, value)) for index, value in enumerate(found)]


@GENERATORS.define("range(bigint, bigint?, bigint?)")
def _range(context: Context, *bounds: Value) -> Columns:
    return [("id", Value(f"range({', '.join(map(str, bounds))})", array_of(BIGINT)))]


@GENERATORS.define("variant_explode variant_explode_outer(variant)")
def _variant_explode(context: Context, variant: Value) -> Columns:
    """An object's fields come in the order of their keys."""
    keys = "list_sort(json_keys($0))"
    fields = f"list_transform({keys}, lambda k: json_extract($0, '$.*')[list_position(json_keys($0), k)])"
    values = fill(f"if(json_type($0) = 'OBJECT', {fields}, json_extract($0, '$[*]'))", variant)
    positions, items = _posexplode(context, Value(values, array_of(VARIANT)))
    return [positions, ("key", Value(fill(keys, variant), array_of(STRING))), ("value", items[1])]
