"""Percentiles, correlation and the shape of a distribution."""

from functools import partial

from dashboard_monitor.errors import QueryError, UnsupportedError

from ..casts import cast
from ..datatypes import DOUBLE, STRING, array_of
from ..values import Value, fill, listed, refuse, typed
from .aggregates import Aggregation, define


def _fractions(given: Value) -> list[float]:
    try:
        fractions = list(map(float, given.constant if given.type.kind == "array" else [given.constant]))
    except (TypeError, ValueError):
        fractions = []
    if not fractions or not all(0 <= fraction <= 1 for fraction in fractions):
        raise QueryError("a percentile must be between 0 and 1")
    return fractions


def _quantiles(function: str, call: Aggregation, value: Value, fractions: list[float]) -> str:
    setting = typed(f"[{listed(repr(str(fraction)) for fraction in fractions)}]", array_of(DOUBLE))
    if call.descending:
        return f"list_transform({call.of(function, f'(-{value})', setting=setting)}, lambda e: -e)"
    return call.of(function, value, setting=setting)


def _shaped_like(given: Value, items: str, value: Value) -> Value:
    return typed(items, array_of(value.type)) if given.type.kind == "array" else typed(f"({items})[1]", value.type)


@define("percentile percentile_cont(double, any!)")
def _interpolated(call: Aggregation, value: Value, given: Value) -> Value:
    return _shaped_like(given, _quantiles("quantile_cont", call, value, _fractions(given)), value)


@define("median(double)")
def _median(call: Aggregation, value: Value) -> Value:
    return _interpolated(call, value, Value("0.5", DOUBLE, 0.5))


@define("percentile_disc(double, any!)")
def _ranked(call: Aggregation, value: Value, given: Value) -> Value:
    """The value at rank ceil(n * p). Spark goes one further when that product is a rounding error above a whole."""
    fractions = _fractions(given)
    pairs = [each for fraction in fractions for each in (max(fraction - 1e-13, 0), min(fraction + 1e-13, 1))]
    picks = (
        f"$0[{2 * index + 1} + CAST($1 * {p:.17e} > round($1 * {p:.17e}) AS INT)]" for index, p in enumerate(fractions)
    )
    found = _quantiles("quantile_disc", call, value, pairs)
    return _shaped_like(given, fill(f"if($1 = 0, NULL, [{listed(picks)}])", found, call.of("count", value)), value)


@define("percentile_approx approx_percentile(any, any!, int!?)")
def _approximate(call: Aggregation, value: Value, given: Value, accuracy: Value | None = None) -> Value:
    """The exact value that Spark's sketch approximates, and equals on up to a few thousand rows."""
    if accuracy and accuracy.constant < 10_000:
        raise UnsupportedError("percentile_approx() with an accuracy below 10000 is not supported")
    return _ranked(call, cast(value, DOUBLE, call) if value.type == STRING else value, given)


@define("corr(double, double)")
def _corr(call: Aggregation, left: Value, right: Value) -> Value:
    spreads = f"{call.of('regr_sxx', left, right)} * {call.of('regr_syy', left, right)}"
    return Value(f"if({spreads} = 0, NULL, {call.of('corr', left, right)})", DOUBLE)


def _fitted(function: str, call: Aggregation, y: Value, x: Value) -> Value:
    return Value(f"if({call.of('regr_sxx', y, x)} = 0, NULL, {call.of(function, y, x)})", DOUBLE)


define("regr_slope(double, double)")(partial(_fitted, "regr_slope"))
define("regr_intercept(double, double)")(partial(_fitted, "regr_intercept"))


def _shape(function: str, call: Aggregation, value: Value) -> Value:
    """DuckDB sums raw powers, which a large mean swamps, so the values are centred first."""
    centred = f"(CASE WHEN isfinite({value}) THEN {value} END - {call.centre(value, call.where)})"
    measures = [call.of("stddev_pop", value), call.of(function, centred)]
    branches, result = ["WHEN isnan($0) THEN $0", "WHEN $0 = 0 THEN NULL"], "$1"
    if function == "skewness":  # DuckDB's corrects for the sample's size
        measures.append(call.of("count", value))
        result = "CASE WHEN $2 = 2 THEN 0 ELSE $1 * ($2 - 2) / sqrt($2 * ($2 - 1e0)) END"
    if call.over or call.overlaps:
        off_centre = refuse("the skewness or kurtosis of a group so far from the overall mean", DOUBLE)
        branches.append(f"WHEN abs(${len(measures)}) > 200 * $0 THEN {off_centre}")
        measures.append(call.of("avg", centred))
    return Value(fill(f"(CASE {' '.join(branches)} ELSE {result} END)", *measures), DOUBLE)


define("skewness(double)")(partial(_shape, "skewness"))
define("kurtosis(double)")(partial(_shape, "kurtosis_pop"))
