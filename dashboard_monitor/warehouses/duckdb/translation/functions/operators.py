"""Arithmetic on numbers, dates and intervals."""

from functools import partial

from dashboard_monitor.errors import QueryError, UnsupportedError

from .. import decimals
from ..casts import cast
from ..coercion import common_type, narrowed, unify
from ..datatypes import (
    BIGINT,
    CALENDAR_INTERVAL,
    DATE,
    DAY_TO_SECOND,
    DOUBLE,
    INT,
    INTEGER_BITS,
    MICROS_IN,
    STRING,
    TIMESTAMP,
    VOID,
    YEAR_TO_MONTH,
    Type,
    as_decimal,
    interval,
)
from ..values import Context, Value, fill, refuse, typed
from ..zones import existing, from_micros, to_micros
from .registry import call, define, define_templates

_DAY = MICROS_IN["day"]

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
        return _calculate_with_time(operator, context, left, right)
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
    if not target.is_number:
        target = DOUBLE
    operands = [cast(left, target, context), cast(right, target, context)]
    if operator == "/":
        return [
            cast(each if STRING in types else raw, DOUBLE, context)
            for each, raw in zip(operands, (left, right), strict=True)
        ]
    return operands


def _unless_zero(divisor: Value) -> Value:
    return divisor if divisor.constant else Value(fill("if($0 = 0, NULL, $0)", divisor), divisor.type)


def _calculate_with_time(operator: str, context: Context, left: Value, right: Value) -> Value:
    if operator in "+*" and (
        left.type.is_number or (operator == "+" and not left.type.is_datetime and right.type.is_datetime)
    ):
        left, right = right, left
    a, b = left.type, right.type
    if operator in "+-":
        if operator == "+" and a.is_datetime and b == VOID:
            return add_interval(context, left, cast(right, DAY_TO_SECOND, context))
        signed = right if operator == "+" else Value(f"(-{right})", b)
        if b.is_interval and a.is_datetime:
            return add_interval(context, left, signed)
        if b == CALENDAR_INTERVAL and a.is_datetime:
            return _add_calendar_interval(context, left, signed)
        if b.kind == "micros" and a == STRING:
            return cast(add_interval(context, cast(left, TIMESTAMP, context), signed), STRING, context)
        if a == DATE and b.kind in ("tinyint", "smallint", "int"):
            return typed(f"{left} {operator} {right}", DATE)
        if (a.is_interval or b.is_interval) and (a.kind == b.kind or VOID in (a, b)):
            left, right = unify([left, right], context)
            return Value(f"({left} {operator} {right})", left.type)
        if operator == "-" and all(each.is_datetime or each in (STRING, VOID) for each in (a, b)):
            left, right = unify(
                [cast(v, b if v is left else a, context) if v.type == STRING else v for v in (left, right)], context
            )
            result = interval("day", "day") if left.type == DATE else DAY_TO_SECOND
            return Value(f"(epoch_us({left}) - epoch_us({right}))", result)
    if operator in "*/" and a.is_interval and (b.is_number or b in (STRING, VOID)):
        factor = cast(right, DOUBLE, context)
        exact = f"{left} * CAST({right} AS BIGINT)" if operator == "*" and b.is_integer else None
        return typed(
            exact or f"round({left} {operator} {factor})", YEAR_TO_MONTH if a.kind == "months" else DAY_TO_SECOND
        )
    if STRING in (a, b):
        raise UnsupportedError(f"{a} {operator} {b} is not supported")
    raise QueryError(f"cannot apply {operator} to {a} and {b}")


def add_interval(context: Context, moment: Value, span: Value) -> Value:
    if span.type.kind == "months":
        return existing(typed(f"{moment} + to_months({span})", moment.type), context)
    if moment.type == DATE and span.type.names == ("day", "day"):
        return typed(f"{moment} + CAST({span} // {_DAY} AS INT)", DATE)
    result = TIMESTAMP if moment.type == DATE else moment.type
    if result != TIMESTAMP or context.timezone == "UTC":
        return Value(f"({moment} + to_microseconds({span}))", result)
    # Whole days keep the time of day across a change of clocks. The rest is elapsed time.
    day = to_micros(f"($0 + to_microseconds($1 // {_DAY} * {_DAY}))", context.timezone)
    return Value(fill(from_micros(f"{day} + $1 % {_DAY}", context.timezone), moment, span), result)


def _add_calendar_interval(context: Context, moment: Value, span: Value) -> Value:
    total = typed("$0 + $1", moment.type).sql
    if moment.type == DATE or context.timezone != "UTC":
        refusal = refuse("adding the time of day in make_interval() to a date, or outside UTC,", moment.type)
        total = f"if(date_trunc('day', $1) <> $1 OR hour($1) <> 0, {refusal}, {total})"
    return existing(Value(fill(total, moment, span), moment.type), context)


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


@define("pmod(number, number)")
def _positive_remainder(context: Context, left: Value, right: Value) -> Value:
    remainder = call("%", context, left, right)
    result: Type = remainder.type
    return typed(fill("if($0 < 0, ($0 + $1) % $1, $0)", remainder, right), result)
