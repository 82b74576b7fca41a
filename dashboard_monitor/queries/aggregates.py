"""Finding the aggregates in an expression, and narrowing the rows that they see."""

from collections.abc import Callable
from enum import Enum, auto

from sqlglot import exp

from dashboard_monitor.sql.syntax import call, function_name

_AGGREGATES = set(
    """ANY ANY_VALUE APPROX_COUNT_DISTINCT APPROX_PERCENTILE APPROX_TOP_K ARRAY_AGG AVG BIT_AND BIT_OR BIT_XOR
    BOOL_AND BOOL_OR COLLECT_LIST COLLECT_SET CORR COUNT COUNT_IF COVAR_POP COVAR_SAMP EVERY FIRST
    FIRST_VALUE HISTOGRAM_NUMERIC HLL_SKETCH_AGG HLL_UNION_AGG KURTOSIS LAST LAST_VALUE LISTAGG MAX MAX_BY
    MEAN MEASURE MEDIAN MIN MIN_BY MODE PERCENTILE PERCENTILE_APPROX PERCENTILE_CONT PERCENTILE_DISC
    REGR_AVGX REGR_AVGY REGR_COUNT REGR_INTERCEPT REGR_R2 REGR_SLOPE REGR_SXX REGR_SXY REGR_SYY SKEWNESS
    SOME STD STDDEV STDDEV_POP STDDEV_SAMP STRING_AGG SUM TRY_AVG TRY_SUM VARIANCE VAR_POP VAR_SAMP""".split()
)
_CLAUSES = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)


class Rollup(Enum):
    """How an aggregate's slices combine into its total."""

    SUM = auto()
    MIN = auto()
    MAX = auto()
    WEIGHTED_MEAN = auto()
    DISTINCT_COUNT = auto()
    NONE = auto()


_ROLLUPS = {
    **dict.fromkeys(("SUM", "TRY_SUM", "COUNT", "COUNT_IF"), Rollup.SUM),
    **dict.fromkeys(("AVG", "MEAN", "TRY_AVG"), Rollup.WEIGHTED_MEAN),
    "MIN": Rollup.MIN,
    "MAX": Rollup.MAX,
}


def bare_call(node: exp.Expr) -> exp.Expr:
    """A call without its FILTER, WITHIN GROUP and IGNORE NULLS."""
    while isinstance(node, _CLAUSES):
        node = node.this
    return node


def is_aggregate(node: exp.Expr) -> bool:
    return function_name(bare_call(node)) in _AGGREGATES


def aggregates_in(tree: exp.Expr) -> list[exp.Expr]:
    """The outermost aggregates, left to right. Those of windows and subqueries are not the tile's."""

    def is_boundary(node: exp.Expr) -> bool:
        return is_aggregate(node) or isinstance(node, exp.Window | exp.Query)

    return [node for node in tree.dfs(prune=is_boundary) if is_aggregate(node)]


def map_aggregates(tree: exp.Expr, change: Callable[[exp.Expr], exp.Expr]) -> exp.Expr:
    holder = exp.Paren(this=tree.copy())
    for aggregate in aggregates_in(holder):
        aggregate.replace(change(aggregate.copy()))
    changed: exp.Expr = holder.this.pop()
    return changed


def restrict(tree: exp.Expr, condition: exp.Expr | None) -> exp.Expr:
    """The same expression over only the rows that meet `condition`."""
    if condition is None:
        return tree

    def filtered(aggregate: exp.Expr) -> exp.Expr:
        if isinstance(aggregate, exp.Filter):
            return exp.Filter(
                this=aggregate.this, expression=exp.Where(this=exp.and_(aggregate.expression.this, condition))
            )
        return exp.Filter(this=aggregate, expression=exp.Where(this=condition.copy()))

    return map_aggregates(tree, filtered)


def rollup_of(aggregate: exp.Expr) -> Rollup:
    function = bare_call(aggregate)
    rollup = _ROLLUPS.get(function_name(function), Rollup.NONE)
    if rollup in (Rollup.MIN, Rollup.MAX) or not any(isinstance(given, exp.Distinct) for given in function.expressions):
        return rollup
    return Rollup.DISTINCT_COUNT if function_name(function) == "COUNT" else Rollup.NONE


def weight_of(mean: exp.Expr) -> exp.Expr:
    """The number of values behind an average."""
    count = call("COUNT", *bare_call(mean).expressions)
    return restrict(count, mean.expression.this) if isinstance(mean, exp.Filter) else count
