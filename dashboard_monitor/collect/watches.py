"""What is asked of a chart each night, and where each part is in the answer."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.slices import slice_keys
from dashboard_monitor.dashboards.model import Chart
from dashboard_monitor.engines.interface import Row
from dashboard_monitor.model.values import as_number
from dashboard_monitor.project.hiding import MASK
from dashboard_monitor.project.settings import Settings
from dashboard_monitor.queries.chart_plans import ChartPlan
from dashboard_monitor.queries.chart_statements import Grouping, Request
from dashboard_monitor.sql.syntax import call, show


@dataclass(frozen=True)
class ChartWatch:
    plan: ChartPlan
    dimensions: dict[str, str]
    """The plan's, or none if its marks would give away hidden values."""
    slices: dict[str, str]
    """The SQL of each slice column, by which a chart over time says where a restatement lies."""
    masked: frozenset[int] = frozenset()
    """The measures that pick a hidden value, as MAX does."""

    @cached_property
    def request(self) -> Request:
        plan = self.plan
        values = [tree for each in plan.measures for tree in (each.value, each.weight or each.value)]
        values += [call("MIN", plan.axis.day)] if plan.axis.day and not plan.uses_metric_view else []
        # Counting a field proves that it can be computed, and keeps none of it.
        unproved = [] if plan.is_grouped and not plan.counts_rows else plan.fields.values()
        values += [call("COUNT", tree) for tree in unproved]
        groupings = [tuple(plan.dimensions.values()), (), *self.over_time.values()]
        return Request(plan, tuple(values), tuple(dict.fromkeys(groupings)))

    @cached_property
    def over_time(self) -> dict[tuple[str, ...], Grouping]:
        """The groupings that it needs if its axis turns out to be periods, by their columns besides the axis."""
        if not self.dimensions:
            return {}
        (_, axis), *others = self.dimensions.items()
        groupings: dict[tuple[str, ...], Grouping] = {
            (name,): (axis, sql) for name, sql in self.slices.items() if sql != axis
        }
        return {(): (axis,), **groupings, tuple(name for name, _ in others): tuple(self.dimensions.values())}

    def value(self, values: Row, measure: int) -> object:
        return MASK if measure in self.masked else values[2 * measure]

    def weight(self, values: Row, measure: int) -> float | None:
        return as_number(values[2 * measure + 1]) if self.plan.measures[measure].weight else None

    def size(self, values: Row) -> float:
        """Of a mark: its first measure if that adds up, or else how much is behind it."""
        value, weight = as_number(self.value(values, 0)), self.weight(values, 0)
        return abs((value if self.plan.measures[0].form.adds_up or weight is None else weight) or 0)

    def earliest_row(self, values: Row) -> date | None:
        has_days = self.plan.axis.day and not self.plan.uses_metric_view
        earliest: date | None = values[2 * len(self.plan.measures)] if has_days else None
        return earliest


def watch_of(chart: Chart, plan: ChartPlan, runner: Runner, settings: Settings) -> ChartWatch:
    hidden = settings.profile.hidden.through(plan.source.sql)
    shown = [*plan.dimensions.values(), *(() if plan.is_grouped else (show(each.value) for each in plan.measures))]
    masked = frozenset(n for n, each in enumerate(plan.measures) if hidden.is_picked_by(show(each.value)))
    if any(map(hidden.is_in, shown)):
        return ChartWatch(plan, {}, {}, masked)
    keys = slice_keys(chart, plan.source, runner, settings.slice_by) if plan.axis.grain else ()
    return ChartWatch(plan, plan.dimensions, {name: sql for name, sql in keys if not hidden.is_in(sql)}, masked)
