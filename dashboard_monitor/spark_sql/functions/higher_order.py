"""Functions that take a lambda."""

from collections.abc import Callable
from dataclasses import dataclass

from dashboard_monitor.errors import QueryError

from ..casts import cast
from ..datatypes import BOOLEAN, INT, Type, array_of, map_of
from ..values import Context, Value, fields_of, fill, typed
from .collections import zip_arrays
from .predicates import condition
from .registry import call, define

LAMBDA = Type("lambda")


@dataclass(frozen=True)
class Lambda:
    """The constant of a Value of type LAMBDA."""

    depth: int
    """How many lambdas are round it, which keeps their variables apart."""
    arity: int
    apply: Callable[[list[Value]], Value]
    """Its body, given what its parameters stand for."""


def _over_items(items: Value, function: Value) -> tuple[str, Value]:
    item, position = f"item{function.constant.depth}", f"position{function.constant.depth}"
    given = [Value(item, items.type.element), typed(f"{position} - 1", INT)]
    body = function.constant.apply(given[: function.constant.arity])
    return f"lambda {item}, {position}", body


def _over_pairs(pairs: Value, function: Value) -> tuple[str, list[Value], Value]:
    pair = Value(f"pair{function.constant.depth}", pairs.type.element)
    halves = [value for _, value in fields_of(pair)]
    return f"lambda {pair}", halves, function.constant.apply(halves)


@define("transform(array, lambda)")
def _transform(context: Context, items: Value, function: Value) -> Value:
    head, body = _over_items(items, function)
    return Value(f"list_transform({items}, {head}: {body})", array_of(body.type))


@define("filter(array, lambda)")
def _filter(context: Context, items: Value, function: Value) -> Value:
    head, body = _over_items(items, function)
    return Value(f"list_filter({items}, {head}: {condition(body)})", items.type)


@define("exists(array, lambda)")
def _exists(context: Context, items: Value, function: Value) -> Value:
    return call("array_contains", context, _transform(context, items, function), Value("TRUE", BOOLEAN))


@define("forall(array, lambda)")
def _forall(context: Context, items: Value, function: Value) -> Value:
    fails = call("array_contains", context, _transform(context, items, function), Value("FALSE", BOOLEAN))
    return call("not", context, fails)


@define("aggregate reduce(array, any, lambda, lambda?)")
def _aggregate(context: Context, items: Value, start: Value, merge: Value, finish: Value | None = None) -> Value:
    """DuckDB folds a list into its own type, so each item is paired with a place for the running total."""
    done, following = f"done{merge.constant.depth}", f"next{merge.constant.depth}"
    total = Value(f"struct_extract({done}, 'total')", start.type)
    merged = merge.constant.apply([total, Value(f"struct_extract({following}, 'item')", items.type.element)])
    if merged.type != start.type and not start.type.holds("void"):
        raise QueryError(f"aggregate() starts with {start.type} but merges into {merged.type}")
    nothing = typed("NULL", items.type.element)
    paired = f"list_transform(list_prepend({nothing}, $0), lambda e: struct_pack(total := $1, item := e))"
    steps = fill(f"if($0 IS NULL, NULL, {paired})", items, start)
    step = f"struct_pack(total := {cast(merged, start.type, context)}, item := {nothing})"
    folded = f"list_reduce({steps}, lambda {done}, {following}: {step})"
    result = finish.constant.apply([total]) if finish else total
    return Value(f"invoke(lambda {done}: if({done} IS NULL, NULL, {result}), {folded})", result.type)


@define("zip_with(array, array, lambda)")
def _zip_with(context: Context, left: Value, right: Value, function: Value) -> Value:
    pairs = zip_arrays(["a", "b"], [left, right])
    head, _, body = _over_pairs(pairs, function)
    return Value(f"list_transform({pairs}, {head}: {body})", array_of(body.type))


@define("map_filter(map, lambda)")
def _map_filter(context: Context, mapping: Value, function: Value) -> Value:
    entries = call("map_entries", context, mapping)
    head, _, body = _over_pairs(entries, function)
    return Value(f"map_from_entries(list_filter({entries}, {head}: {condition(body)}))", mapping.type)


@define("transform_keys(map, lambda)")
def _transform_keys(context: Context, mapping: Value, function: Value) -> Value:
    entries = call("map_entries", context, mapping)
    head, (_, value), key = _over_pairs(entries, function)
    return Value(f"map_from_entries(list_transform({entries}, {head}: ({key}, {value})))", map_of(key.type, value.type))


@define("transform_values(map, lambda)")
def _transform_values(context: Context, mapping: Value, function: Value) -> Value:
    entries = call("map_entries", context, mapping)
    head, (key, _), value = _over_pairs(entries, function)
    return Value(f"map_from_entries(list_transform({entries}, {head}: ({key}, {value})))", map_of(key.type, value.type))
