"""From a chart's expanded query to a plan: which of its fields are measures, and which tell its marks apart."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from dashboard_monitor.dashboards.lakeview.expanding import Expanded
from dashboard_monitor.dashboards.lakeview.model import ChartSpec
from dashboard_monitor.engines.interface import Column, Kind
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.periods import Grain
from dashboard_monitor.model.series import ROWS
from dashboard_monitor.queries import frames
from dashboard_monitor.queries.aggregates import Rollup, aggregates_in, rollup_of
from dashboard_monitor.queries.arithmetic import ROW_COUNT, arithmetic_of
from dashboard_monitor.queries.chart_plans import Axis, ChartPlan, Measure
from dashboard_monitor.sql.syntax import call, function_name, parse, show

_KEYED = ("area", "bar", "combo", "funnel", "heatmap", "line", "pie", "waterfall", "choropleth-map")
"""The kinds whose marks are told apart by their place and colour, even when the dataset does the aggregating."""
_DRAWN = ("x", "y", "angle", "color", "region")
_SAYS_RATIO = re.compile(
    r"%|(\b|_)(avg|average|mean|median|p\d\d|pct|percent|percentage|rate|ratio|share|per)(\b|_)", re.I
)


def plan_chart(kind: str, spec: ChartSpec, expanded: Expanded, columns: Sequence[Column] | None) -> ChartPlan:
    """Without `columns`, the dataset's types are unknown."""
    source, where, fields, orders = expanded
    aggregated = [name for name, tree in fields.items() if aggregates_in(tree)]
    raw = [name for name, tree in fields.items() if name not in aggregated and tree.find(exp.Column)]
    if any(map(frames.frames_in, fields.values())):
        raise UnsupportedError("AGGREGATE OVER is supported only in a counter")
    if aggregated and raw and spec.query.disaggregated:
        raise UnsupportedError(f"a disaggregated {kind} that mixes aggregates with raw columns is not understood")
    missing = [each.field for each in spec.channels if each.name in _DRAWN and each.field not in fields]
    if missing:
        raise QueryError(f"the {kind} shows the field {missing[0]}, which its query does not have")

    roles = _Roles(spec, expanded, {column.name.lower(): column.kind for column in columns or ()})
    if aggregated:
        measures, keys = [_aggregate(name, fields[name]) for name in aggregated], raw
    else:
        measures, keys = roles.of_raw_fields() if kind in _KEYED and spec.query.disaggregated else ([], [])
    keys = sorted(keys, key=roles.axis_first) if measures else []
    axis = roles.axis(keys[0]) if keys else Axis()
    if axis.grain not in (None, Grain.DAY):
        measures = list(map(_over_many_days, measures))
    is_grouped = bool(aggregated) or (bool(raw) and not spec.query.disaggregated)
    return ChartPlan(
        source,
        where,
        fields,
        is_grouped,
        order_by=tuple((show(key), direction) for key, direction in orders if key.find(exp.Column, exp.Star)),
        measures=tuple(measures) or (Measure(ROWS, parse(ROW_COUNT), Form.COUNT, parse(ROW_COUNT)),),
        dimensions=roles.dimensions(keys),
        axis=axis,
        counts_rows=not measures,
        is_top_n=source.is_top_n or any(channel.shows_only_the_first for channel in spec.channels),
    )


def _aggregate(name: str, value: exp.Expr) -> Measure:
    arithmetic = arithmetic_of(value)
    has_no_rows = any(function_name(node) == "MEASURE" for node in value.walk())
    return Measure(name, value, arithmetic.form, None if has_no_rows else parse(arithmetic.denominator))


def _over_many_days(measure: Measure) -> Measure:
    """A month's distinct customers are not the sum of its days'."""
    is_distinct = any(rollup_of(each) is Rollup.DISTINCT_COUNT for each in aggregates_in(measure.value))
    return measure._replace(form=Form.OTHER) if is_distinct else measure


@dataclass
class _Roles:
    spec: ChartSpec
    expanded: Expanded
    kinds: dict[str, Kind]

    def of_raw_fields(self) -> tuple[list[Measure], list[str]]:
        """The measures and the keys of a chart that draws each row. Rows that share a key are stacked."""
        drawn = [each for each in self.spec.channels if each.name in _DRAWN]
        numbers = [each for each in drawn if each.scale == "quantitative" and self._may_be_a_number(each.field)]
        # With numbers on both axes, x is a key such as the hour of the day.
        on_y = any(each.name == "y" for each in numbers)
        measured = list(dict.fromkeys(each.field for each in numbers if not (each.name == "x" and on_y)))
        keys = list(dict.fromkeys(each.field for each in drawn if each.field not in measured))
        return list(map(self._raw_measure, measured)), keys

    def axis_first(self, name: str) -> tuple[bool, bool]:
        channels = {each.name for each in self.spec.channels if each.field == name}
        return not self._is_time(name), channels.isdisjoint(("x", "y", "columns"))

    def axis(self, name: str) -> Axis:
        tree = self.expanded.fields[name]
        if function_name(tree) != "DATE_TRUNC" or len(tree.expressions) != 2:
            return Axis(Grain.DAY if self._is_time(name) else None)
        unit, moment = tree.expressions
        return Axis(next((each for each in Grain if each == unit.name.lower()), Grain.DAY), exp.cast(moment, "DATE"))

    def dimensions(self, keys: Sequence[str]) -> dict[str, str]:
        """A bare column goes by its own name, which is what rules and `slice_by` call it."""
        named: dict[str, str] = {}
        for key in keys:
            tree = self.expanded.fields[key]
            is_timed = self._is_time(key) and self._kind(key) is not Kind.DATE
            sql = show(exp.cast(tree, "DATE") if is_timed else tree)
            if sql not in named.values():
                named[tree.name if isinstance(tree, exp.Column) and tree.name not in named else key] = sql
        return named

    def _kind(self, name: str) -> Kind | None:
        tree = self.expanded.fields[name]
        return self.kinds.get(tree.name.lower()) if isinstance(tree, exp.Column) else None

    def _is_time(self, name: str) -> bool:
        if kind := self._kind(name):
            return kind in (Kind.DATE, Kind.TIMESTAMP)
        is_temporal = any(each.field == name and each.scale == "temporal" for each in self.spec.channels)
        return is_temporal or function_name(self.expanded.fields[name]) == "DATE_TRUNC"

    def _may_be_a_number(self, name: str) -> bool:
        return self._kind(name) in (None, Kind.EXACT, Kind.FLOAT)

    def _raw_measure(self, name: str) -> Measure:
        """It adds up unless the dataset's own formula, or else its name, says that it does not."""
        tree = self.expanded.fields[name]
        formula = self._formulas.get(tree.name.lower()) if isinstance(tree, exp.Column) else None
        form = arithmetic_of(formula).form if formula else Form.RATIO if _SAYS_RATIO.search(name) else Form.SUM
        return Measure(name, call("SUM" if form.adds_up else "AVG", tree), form, None)

    @cached_property
    def _formulas(self) -> dict[str, exp.Expr]:
        aliases = parse(self.expanded.source.sql).find_all(exp.Alias)
        return {each.alias.lower(): each.this for each in reversed(list(aliases)) if aggregates_in(each.this)}
