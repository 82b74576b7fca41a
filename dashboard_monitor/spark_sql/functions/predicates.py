"""Comparisons, logic, and choosing between values."""

from functools import partial

from dashboard_monitor.errors import QueryError

from ..casts import cast
from ..coercion import comparable, unify
from ..datatypes import BOOLEAN, DOUBLE, FLOAT, STRING, VOID
from ..values import (
    Context,
    Value,
    can_fail,
    fail,
    fill,
    integer,
    listed,
    sort_key,
    string,
)
from .registry import call, define, define_templates

define_templates(
    {
        "and(boolean, boolean) -> boolean": "$0 AND $1",
        "or(boolean, boolean) -> boolean": "$0 OR $1",
        "not(boolean) -> boolean": "NOT $0",
        "isnull(any) -> boolean": "$0 IS NULL",
        "isnotnull(any) -> boolean": "$0 IS NOT NULL",
        "isnan(double) -> boolean": "coalesce(isnan($0), FALSE)",
    }
)


def _compare(operator: str, context: Context, left: Value, right: Value) -> Value:
    left, right = comparable(left, right, context)
    if operator in ("<", "<=", ">", ">="):
        return Value(f"({sort_key(left)} {operator} {sort_key(right)})", BOOLEAN)
    return Value(f"({left} {operator} {right})", BOOLEAN)


for _operator in ("=", "<>", "<", "<=", ">", ">="):
    define(f"{_operator}(any, any)")(partial(_compare, _operator))
define("<=> equal_null(any, any)")(partial(_compare, "IS NOT DISTINCT FROM"))


def _extreme(function: str, context: Context, *values: Value) -> Value:
    if values[0].type.children:
        return call("array_max" if function == "greatest" else "array_min", context, call("array", context, *values))
    return Value(f"{function}({listed(values)})", values[0].type)


define("greatest(T, T, T*)")(partial(_extreme, "greatest"))
define("least(T, T, T*)")(partial(_extreme, "least"))


@define("coalesce(T, T*)")
@define("nvl ifnull(T, T)")
def _coalesce(context: Context, first: Value, *rest: Value) -> Value:
    if any(map(can_fail, rest)):  # DuckDB hoists a repeated expression out of coalesce, but never out of CASE
        return Value(f"if({first} IS NULL, {_coalesce(context, *rest)}, {first})", first.type)
    return Value(f"coalesce({listed([first, *rest])})", first.type)


@define("nanvl(number, number)")
def _nanvl(context: Context, value: Value, other: Value) -> Value:
    result = FLOAT if value.type == other.type == FLOAT else DOUBLE
    return Value(fill("if(isnan($0), $1, $0)", cast(value, result, context), cast(other, result, context)), result)


@define("between(any, any, any)")
def _between(context: Context, value: Value, low: Value, high: Value) -> Value:
    return call("and", context, call(">=", context, value, low), call("<=", context, value, high))


@define("in(any, any, any*)")
def _in(context: Context, value: Value, *options: Value) -> Value:
    if value.type.kind == "struct":
        options = tuple(comparable(value, option, context)[1] for option in options)
        value = comparable(value, options[0], context)[0]
    first, *rest = unify([value, *options], context)
    return Value(f"({first} IN ({listed(rest)}))", BOOLEAN)


def condition(value: Value) -> Value:
    if value.type != BOOLEAN:
        raise QueryError(f"a condition must be boolean, not {value.type}")
    return value


@define("if iff(any, any, any)")
@define("case(any, any, any*)")
def case(context: Context, *parts: Value) -> Value:
    """Conditions and results by turns, then perhaps a default."""
    tests = [condition(test) for test in parts[:-1:2]]
    results = unify([*parts[1::2], *parts[2 * len(tests) :]], context)
    branches = " ".join(f"WHEN {test} THEN {result}" for test, result in zip(tests, results, strict=False))
    default = f" ELSE {results[-1]}" if len(results) > len(tests) else ""
    return Value(f"(CASE {branches}{default} END)", results[0].type)


@define("decode(any, any, any, any*)")
def _decode(context: Context, value: Value, *parts: Value) -> Value:
    last = len(parts) - 1
    tested = [call("<=>", context, value, part) if i % 2 == 0 and i < last else part for i, part in enumerate(parts)]
    return case(context, *tested)


@define("nvl2(any, any, any)")
def _nvl2(context: Context, tested: Value, present: Value, absent: Value) -> Value:
    return case(context, call("isnotnull", context, tested), present, absent)


@define("nullif(any, any)")
def _nullif(context: Context, value: Value, other: Value) -> Value:
    same = call("=", context, Value("$0", value.type), Value("$1", other.type))
    return Value(fill(f"if({same}, NULL, $0)", value, other), value.type)


@define("nullifzero(any)")
def _nullifzero(context: Context, value: Value) -> Value:
    return _nullif(context, value, integer(0))


@define("zeroifnull(any)")
def _zeroifnull(context: Context, value: Value) -> Value:
    return call("coalesce", context, value, integer(0))


@define("typeof(any)")
def _typeof(context: Context, value: Value) -> Value:
    return Value(f"if({value} IS NULL, {string(str(value.type))}, {string(str(value.type))})", STRING)


@define("raise_error(string!)")
def _raise_error(context: Context, message: Value) -> Value:
    return Value(fail(message.constant, VOID), VOID)
