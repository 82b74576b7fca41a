"""Arithmetic in which an operand is a date, a timestamp or an interval."""

from dashboard_monitor.errors import QueryError, UnsupportedError

from ..casts import cast
from ..coercion import common_type, unify
from ..datatypes import (
    BIGINT,
    CALENDAR_INTERVAL,
    DATE,
    DAY_TO_SECOND,
    DOUBLE,
    MICROS_IN,
    STRING,
    TIMESTAMP,
    VOID,
    YEAR_TO_MONTH,
    interval,
)
from ..values import Context, Value, fill, refuse, typed
from ..zones import existing, from_micros, on_the_wall, to_micros

_DAY = MICROS_IN["day"]


def calculate_with_time(operator: str, context: Context, left: Value, right: Value) -> Value:
    if (operator == "*" and right.type.is_interval) or (operator == "+" and right.type.is_datetime):
        left, right = right, left
    result = (_shift if operator in "+-" else _scale)(operator, context, left, right)
    if result is not None:
        return result
    if STRING in (left.type, right.type):
        raise UnsupportedError(f"{left.type} {operator} {right.type} is not supported")
    raise QueryError(f"cannot apply {operator} to {left.type} and {right.type}")


def _shift(operator: str, context: Context, left: Value, right: Value) -> Value | None:
    a, b = left.type, right.type
    signed = right if operator == "+" else Value(f"(-{right})", b)
    if a.is_datetime and b.is_interval:
        return add_interval(context, left, signed)
    if a.is_datetime and b == CALENDAR_INTERVAL:
        return _add_calendar_interval(context, left, signed)
    if a.is_datetime and b == VOID and operator == "+":
        return add_interval(context, left, cast(right, DAY_TO_SECOND, context))
    if a == DATE and b.is_integer and b != BIGINT:
        return typed(f"{left} {operator} {right}", DATE)
    if a == STRING and b.kind == "micros":
        return cast(add_interval(context, cast(left, TIMESTAMP, context), signed), STRING, context)
    if (a.is_interval or b.is_interval) and (a.kind == b.kind or VOID in (a, b)):
        left, right = unify([left, right], context)
        return Value(f"({left} {operator} {right})", left.type)
    if operator == "-" and all(each.is_datetime or each in (STRING, VOID) for each in (a, b)):
        moment = common_type([each for each in (a, b) if each.is_datetime], context)
        end, start = (on_the_wall(cast(each, moment, context)) for each in (left, right))
        elapsed = f"(epoch_us({end}) - epoch_us({start}))"
        return Value(elapsed, interval("day", "day") if moment == DATE else DAY_TO_SECOND)
    return None


def _scale(operator: str, context: Context, span: Value, factor: Value) -> Value | None:
    if operator == "%" or not span.type.is_interval or not (factor.type.is_number or factor.type in (STRING, VOID)):
        return None
    result = YEAR_TO_MONTH if span.type.kind == "months" else DAY_TO_SECOND
    if operator == "*" and factor.type.is_integer:
        return typed(f"{span} * {typed(factor, BIGINT)}", result)
    return typed(f"round({span} {operator} {cast(factor, DOUBLE, context)})", result)


def add_interval(context: Context, moment: Value, span: Value) -> Value:
    if span.type.kind == "months":
        return existing(typed(f"{moment} + to_months({span})", moment.type), context)
    if moment.type == DATE and span.type.names == ("day", "day"):
        return typed(f"{moment} + CAST({span} // {_DAY} AS INT)", DATE)
    result = TIMESTAMP if moment.type == DATE else moment.type
    if result != TIMESTAMP or context.timezone == "UTC":
        return Value(f"({moment} + to_microseconds({span}))", result)
    # Whole days keep the time of day across a change of clocks. The rest is elapsed time.
    later = to_micros(f"({on_the_wall('$0')} + to_microseconds($1 // {_DAY} * {_DAY}))", context.timezone)
    day = f"if($1 // {_DAY} = 0, {to_micros('$0', context.timezone)}, {later})"
    return Value(fill(from_micros(f"{day} + $1 % {_DAY}", context.timezone), moment, span), result)


def _add_calendar_interval(context: Context, moment: Value, span: Value) -> Value:
    total = typed("$0 + $1", moment.type).sql
    if moment.type == DATE or context.timezone != "UTC":
        refusal = refuse("adding the time of day in make_interval() to a date, or outside UTC,", moment.type)
        total = f"if(date_trunc('day', $1) <> $1 OR hour($1) <> 0, {refusal}, {total})"
    return existing(Value(fill(total, moment, span), moment.type), context)
