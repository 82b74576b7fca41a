"""Arithmetic and bitwise operators."""

from functools import partial

from dashboard_monitor.errors import QueryError

from .. import decimals
from ..casts import cast
from ..coercion import common_type, narrowed, unify
from ..datatypes import (
    BIGINT,
    DOUBLE,
    INT,
    INTEGER_BITS,
    STRING,
    VOID,
    as_decimal,
)
from ..values import Context, Value, fill, typed
from .registry import call, define, define_templates
from .time_arithmetic import calculate_with_time

define_templates(
    {
        "negative(number) -> T": "-$0",
        "negative(months) -> T": "-$0",
        "negative(micros) -> T": "-$0",
        "positive(number) -> T": "$0",
        "~(integer) -> T": "~$0",
    }
)


def _calculate(operator: str, context: Context, left: Value, right: Value) -> Value:
    types = left.type, right.type
    if any(each.is_datetime or each.is_interval for each in types):
        return calculate_with_time(operator, context, left, right)
    left, right = _numeric_operands(operator, context, left, right)
    if operator in "/%" and not context.ansi:
        right = _unless_zero(right)
    if left.type.kind == "decimal":
        return decimals.calculate(operator, left, right)
    return Value(f"({left} {operator} {right})", left.type)


def _numeric_operands(operator: str, context: Context, left: Value, right: Value) -> list[Value]:
    """Two decimals, or two numbers of one type."""
    types = left.type, right.type
    if not all(each.is_number or each in (STRING, VOID) for each in types) or (
        context.ansi and STRING in types and not any(each.is_number for each in types)
    ):
        raise QueryError(f"cannot apply {operator} to {left.type} and {right.type}")
    target = common_type(types, context)
    if target.kind == "decimal":
        own = [as_decimal(target if a.type == VOID else narrowed(a, b)) for a, b in ((left, right), (right, left))]
        return [cast(left, own[0], context), cast(right, own[1], context)]
    if not target.is_number or (operator == "/" and STRING not in types):
        target = DOUBLE
    operands = [cast(left, target, context), cast(right, target, context)]
    return [cast(each, DOUBLE, context) for each in operands] if operator == "/" else operands


def _unless_zero(divisor: Value) -> Value:
    return divisor if divisor.constant else Value(fill("if($0 = 0, NULL, $0)", divisor), divisor.type)


def _attempt(operator: str, context: Context, left: Value, right: Value) -> Value:
    """Errors inside the operands still count, so they are evaluated outside TRY."""
    a, b = (
        value if value.constant is not None else Value(f"${i}", value.type) for i, value in enumerate((left, right))
    )
    result = _calculate(operator, Context(True, context.timezone), a, b)
    if result.type.kind == "decimal" and STRING not in (left.type, right.type):
        # TRY would also hide an overflow on the way to a result that fits.
        return _calculate(operator, Context(False, context.timezone), left, right)
    return Value(fill(f"TRY({result})", left, right), result.type)


def _bitwise(template: str, context: Context, left: Value, right: Value) -> Value:
    left, right = unify([left, right], context)
    return typed(fill(template, left, right), left.type)


def _shift(direction: str, context: Context, value: Value, places: Value) -> Value:
    """As in Java, the count wraps round the width, and so does the result."""
    result = BIGINT if value.type == BIGINT else INT
    bits = INTEGER_BITS[result.kind]
    if direction == "right":
        return typed(f"{typed(value, result)} >> ({places} & {bits - 1})", result)
    product = f"CAST({value} AS HUGEINT) * (CAST(1 AS HUGEINT) << ({places} & {bits - 1}))"
    return typed(f"(({product} + {2 ** (bits - 1)}) & {2**bits - 1}) - {2 ** (bits - 1)}", result)


for _direction in ("left", "right"):
    define(f"shift{_direction}(integer, int)")(partial(_shift, _direction))
for _operator, _names in {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "mod"}.items():
    define(f"{_operator}(any, any)")(partial(_calculate, _operator))
    define(f"try_{_names}(any, any)")(partial(_attempt, _operator))
define("mod(any, any)")(partial(_calculate, "%"))
for _operator, _template in {"&": "$0 & $1", "|": "$0 | $1", "^": "xor($0, $1)"}.items():
    define(f"{_operator}(integer, integer)")(partial(_bitwise, _template))


@define("div(any, any)")
def _whole_division(context: Context, left: Value, right: Value) -> Value:
    if not (left.type.is_interval and left.type.kind == right.type.kind):
        left, right = unify(_numeric_operands("div", context, left, right), context)
    if left.type.is_float:
        raise QueryError(f"cannot apply div to {left.type}")
    right = right if context.ansi else _unless_zero(right)
    a, b = (decimals.unscaled(v) if v.type.kind == "decimal" else typed(v, BIGINT) for v in (left, right))
    return typed(f"{a} // {b}", BIGINT)


@define("pmod(any, any)")
def _positive_remainder(context: Context, left: Value, right: Value) -> Value:
    remainder = call("%", context, left, right)
    divisor = right if right.type.is_number else cast(right, remainder.type, context)
    return typed(fill("if($0 < 0, ($0 + $1) % $1, $0)", remainder, divisor), remainder.type)
