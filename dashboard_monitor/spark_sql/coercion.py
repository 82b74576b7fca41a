"""The casts that Spark adds by itself."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from dashboard_monitor.errors import QueryError, UnsupportedError

from .casts import cast
from .datatypes import (
    BIGINT,
    DOUBLE,
    FLOAT,
    INTEGER_BITS,
    MAX_PRECISION,
    MICROS_IN,
    MONTHS_IN,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    VOID,
    Type,
    as_decimal,
    decimal,
    interval,
)
from .values import Context, Value


def common_type(types: Sequence[Type], context: Context) -> Type:
    """What the branches of a CASE, the items of an array or the sides of a UNION all become."""
    # Outside ANSI mode a string absorbs types that have nothing else in common, so it goes first.
    ordered = types if context.ansi else sorted(types, key=lambda each: each != STRING)
    return reduce(lambda left, right: _wider(left, right, context), ordered, VOID)


def unify(values: Sequence[Value], context: Context) -> list[Value]:
    target = common_type([value.type for value in values], context)
    return [cast(value, target, context) for value in values]


def comparable(left: Value, right: Value, context: Context) -> tuple[Value, Value]:
    """The two sides of a comparison, in one type."""
    kinds = {left.type.kind, right.type.kind}
    if left.type.holds("map", "variant"):
        raise QueryError(f"values of type {left.type} cannot be compared")
    right = cast(right, named_like(right.type, left.type), context)
    if not context.ansi and "string" in kinds and len(kinds - {"void"}) == 2:
        other = right.type if left.type == STRING else left.type
        target = DOUBLE if other.kind == "decimal" else other
    else:
        target = common_type([narrowed(left, right), narrowed(right, left)], context)
    return cast(left, target, context), cast(right, target, context)


def named_like(given: Type, model: Type) -> Type:
    """For where the fields of structs pair up by position."""
    if given.kind != model.kind or not given.children or len(given.children) != len(model.children):
        return given
    return replace(model, children=tuple(map(named_like, given.children, model.children)))


def narrowed(value: Value, beside: Value) -> Type:
    """Beside a decimal, a whole literal counts only the digits that it has."""
    if beside.type.kind == "decimal" and value.type.is_integer and value.constant is not None:
        return decimal(len(str(abs(value.constant))), 0)
    return value.type


def casts_implicitly(source: Type, target: Type) -> bool:
    """Whether a function that wants `target` takes `source`."""
    if source.kind in (target.kind, "void"):
        return all(map(casts_implicitly, source.children, target.children))
    if source.children or target.children or "variant" in (source.kind, target.kind):
        return False
    both_numbers, both_times = source.is_number and target.is_number, source.is_datetime and target.is_datetime
    return both_numbers or both_times or STRING in (source, target)


def _wider(left: Type, right: Type, context: Context) -> Type:
    if left == right or VOID in (left, right):
        return right if left == VOID else left
    if left.is_number and right.is_number:
        return _wider_number(left, right, context)
    if left.is_datetime and right.is_datetime:
        return TIMESTAMP if TIMESTAMP in (left, right) else TIMESTAMP_NTZ
    if left.kind == right.kind and left.is_interval:
        units = [unit for unit in MONTHS_IN | MICROS_IN if unit in left.names + right.names]
        return interval(units[0], units[-1])
    if left.kind == right.kind and [n.lower() for n in left.names] == [n.lower() for n in right.names]:
        pairs = zip(left.children, right.children, strict=True)
        return replace(left, children=tuple(_wider(a, b, context) for a, b in pairs))
    other = right if left == STRING else left
    if STRING in (left, right) and not other.children and not other.is_interval:
        if context.ansi:
            return BIGINT if other.is_integer else DOUBLE if other.is_number else other
        if other.kind not in ("boolean", "binary"):
            return STRING
    if context.ansi:
        raise QueryError(f"{left} and {right} have no common type")
    raise UnsupportedError(f"mixing {left} and {right} outside ANSI mode is not supported")


def _wider_number(left: Type, right: Type, context: Context) -> Type:
    if left.is_integer and right.is_integer:
        return max(left, right, key=lambda each: INTEGER_BITS[each.kind])
    if left.is_float or right.is_float:
        return (
            FLOAT if not context.ansi and FLOAT in (left, right) and (left.is_integer or right.is_integer) else DOUBLE
        )
    left, right = as_decimal(left), as_decimal(right)
    whole = max(left.precision - left.scale, right.precision - right.scale)
    scale = min(max(left.scale, right.scale), MAX_PRECISION - whole)
    return decimal(whole + scale, scale)
