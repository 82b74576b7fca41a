"""Aggregates, which also serve as window functions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from .. import decimals
from ..datatypes import (
    BIGINT,
    BOOLEAN,
    DAY_TO_SECOND,
    DOUBLE,
    STRING,
    YEAR_TO_MONTH,
    Type,
    array_of,
    decimal,
)
from ..values import (
    Context,
    Value,
    is_plain,
    listed,
    sort_key,
    typed,
)
from .registry import AGGREGATES

define = AGGREGATES.define

EVERY_ROW = Value("*", BIGINT)


@dataclass(frozen=True)
class Aggregation(Context):
    """The clauses round one call."""

    centre: Callable[[Value, str], str]
    """Given a value and a filter, a number near the value's mean that each row can see."""
    overlaps: bool
    """Whether a row may be in several groups, which then share one centre."""
    distinct: bool = False
    where: str = ""
    over: str = ""
    order: str = ""
    descending: bool = False
    ignore_nulls: bool = False

    def of(self, function: str, *arguments: object, setting: object = "") -> str:
        """DuckDB's aggregate under the same clauses."""
        # DuckDB evaluates arguments for the rows that FILTER leaves out too, where they might fail.
        guarded = [
            f"if({self.where}, {a}, NULL)" if self.where and a != EVERY_ROW and not is_plain(a) else a
            for a in arguments
        ]
        inside = f"{'DISTINCT ' * self.distinct}{listed([*guarded, setting] if setting else guarded)}{self.order}"
        return f"{function}({inside}){f' FILTER (WHERE {self.where})' if self.where else ''}{self.over}"

    def without_nulls(self, *values: Value) -> "Aggregation":
        tests = [self.where, *(f"{value} IS NOT NULL" for value in values)]
        return replace(self, where=" AND ".join(filter(None, tests)))


def _native(function: str, result: Type | None, call: Aggregation, *arguments: Value) -> Value:
    return Value(f"({call.of(function, *arguments)})", result or arguments[0].type)


for _signature, (_function, _result) in {
    "mode(any)": ("mode", None),
    "bool_and every(boolean)": ("bool_and", BOOLEAN),
    "bool_or any some(boolean)": ("bool_or", BOOLEAN),
    "stddev stddev_samp std(double)": ("stddev_samp", DOUBLE),
    "variance var_samp(double)": ("var_samp", DOUBLE),
    **{f"{name}(double)": (name, DOUBLE) for name in ("stddev_pop", "var_pop")},
    **{f"{name}(integer)": (name, None) for name in ("bit_and", "bit_or", "bit_xor")},
    **{f"{name}(double, double)": (name, DOUBLE) for name in ("covar_pop", "covar_samp")},
    **{f"{name}(double, double)": (name, DOUBLE) for name in ("regr_sxx", "regr_syy", "regr_sxy", "regr_r2")},
}.items():
    define(_signature)(partial(_native, _function, _result))


def _extreme(end: str, call: Aggregation, value: Value, by: Value | None = None) -> Value:
    if by is None and not value.type.children:
        return _native(end, None, call, value)
    return Value(f"({call.of(f'arg_{end}_null', value, sort_key(by or value))})", value.type)


for _end in ("min", "max"):
    define(f"{_end}(any)")(partial(_extreme, _end))
    define(f"{_end}_by(any, any)")(partial(_extreme, _end))


@define("count(any, any*)")
@define("regr_count(double, double)")
def _count(call: Aggregation, *values: Value) -> Value:
    if len(values) > 1:
        return Value(f"({call.without_nulls(*values).of('count', f'row({listed(values)})')})", BIGINT)
    return Value(f"({call.of('count', values[0])})", BIGINT)


@define("count_if(boolean)")
def _count_if(call: Aggregation, test: Value) -> Value:
    return _count(call, Value(f"if({test}, 1, NULL)", BIGINT))


@define("sum(number)")
@define("sum(months)")
@define("sum(micros)")
def _sum(call: Aggregation, value: Value, verb: str = "CAST") -> Value:
    of = value.type
    result = decimal(of.precision + 10, of.scale) if of.kind == "decimal" else BIGINT if of.is_integer else of
    result = DOUBLE if of.is_float else result
    return Value(f"{verb}({call.of('sum', value)} AS {result.duckdb})", result)


define("try_sum(number)")(partial(_sum, verb="TRY_CAST"))


@define("avg mean try_avg(number)")
@define("avg mean(months)")
@define("avg mean(micros)")
def _avg(call: Aggregation, value: Value) -> Value:
    of = value.type
    if of.kind == "decimal":
        count = Value(f"nullif({_count(call, value)}, 0)", decimal(20, 0))
        return decimals.divide(_sum(call, value), count, decimal(of.precision + 4, of.scale + 4))
    if of.is_interval:
        return typed(f"round({call.of('avg', value)})", YEAR_TO_MONTH if of.kind == "months" else DAY_TO_SECOND)
    return _native("avg", DOUBLE, call, value)


@define("regr_avgx(number, number)")
def _mean_of_x(call: Aggregation, y: Value, x: Value) -> Value:
    return _avg(call.without_nulls(y), x)


@define("regr_avgy(number, number)")
def _mean_of_y(call: Aggregation, y: Value, x: Value) -> Value:
    return _avg(call.without_nulls(x), y)


def _pick(end: str, call: Aggregation, value: Value, ignore_nulls: Value | None = None) -> Value:
    skips = call.ignore_nulls or bool(ignore_nulls and ignore_nulls.constant)
    if call.over and not call.where:
        return Value(f"({end}_value({value}{' IGNORE NULLS' * skips}){call.over})", value.type)
    return _native(end, None, call.without_nulls(value) if skips else call, value)


define("first first_value any_value(any, boolean!?)")(partial(_pick, "first"))
define("last last_value(any, boolean!?)")(partial(_pick, "last"))


@define("collect_list array_agg(any)")
def _collect_list(call: Aggregation, value: Value) -> Value:
    return typed(f"coalesce({call.without_nulls(value).of('list', value)}, [])", array_of(value.type))


@define("collect_set(any)")
def _collect_set(call: Aggregation, value: Value) -> Value:
    """Sorted, so that at least it is the same every night. Spark promises no order."""
    return Value(f"list_sort({_collect_list(replace(call, distinct=True), value)})", array_of(value.type))


@define("listagg string_agg(string, string!?)")
def _listagg(call: Aggregation, value: Value, separator: Value | None = None) -> Value:
    return Value(f"({call.of('string_agg', value, setting=separator or chr(39) * 2)})", STRING)
