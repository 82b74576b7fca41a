"""The marks that each chart draws, as `charts` prints them and `diff` compares them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dashboard_monitor.collect.charts import Answer, collect_groups
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.slices import slice_keys
from dashboard_monitor.dashboards.model import Chart
from dashboard_monitor.errors import QueryError
from dashboard_monitor.model.values import Plain, plain
from dashboard_monitor.project.hiding import MASK, Hidden
from dashboard_monitor.queries.chart_plans import ChartPlan
from dashboard_monitor.queries.chart_statements import Request, largest_statement, marks_statement
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.syntax import parse, quote_name, show


class Marks(NamedTuple):
    marks: list[dict[str, Plain]]
    """Each by the names of the query's fields."""
    is_truncated: bool
    totals: tuple[Plain, ...] = ()
    """If it is truncated, each measure over all its marks."""


def collect_marks(charts: Sequence[Chart], runner: Runner, limit: int) -> dict[Chart, Marks | QueryError]:
    plans = {chart: chart.plan for chart in charts if isinstance(chart.plan, ChartPlan)}
    requests = {chart: _request(plan) for chart, plan in plans.items() if plan.is_grouped and not plan.counts_rows}
    answers = collect_groups(requests, runner, limit)

    def marks(chart: Chart) -> Marks | QueryError:
        found = answers.get(chart, chart.plan)
        if isinstance(found, QueryError):
            return found
        return (
            _of_rows(found, chart.rows, runner, limit)
            if isinstance(found, ChartPlan)
            else _of_groups(plans[chart], found)
        )

    def with_totals(chart: Chart) -> Marks | QueryError:
        found = marks(chart)
        if isinstance(found, QueryError) or not found.is_truncated:
            return found
        try:
            (totals,) = runner.query(chart.rows, largest_statement(_request(plans[chart]), (), 1))
        except QueryError as error:
            return error
        return found._replace(totals=tuple(map(plain, totals[: len(plans[chart].measures)])))

    return dict(zip(charts, runner.each(with_totals, charts), strict=True))


def with_slices(chart: Chart, slice_by: Sequence[str], runner: Runner) -> Chart:
    """With a field for each of these columns that its dataset has."""
    if not (slice_by and isinstance(chart.plan, ChartPlan) and chart.plan.fields):
        return chart
    added = {name: parse(sql) for name, sql in slice_keys(chart, chart.plan.source, runner, slice_by)}
    return replace(chart, plan=replace(chart.plan, fields=added | chart.plan.fields))


def masked(plan: ChartPlan, marks: list[dict[str, Plain]], hidden: Hidden) -> list[dict[str, Plain]]:
    """Without the values of the columns in `profile.hide_values`."""
    hidden = hidden.through(plan.source.sql)
    raw = plan.keys if plan.fields else {name: quote_name(name) for mark in marks[:1] for name in mark}
    secret = {name for name, sql in raw.items() if hidden.is_in(sql)}
    secret |= {measure.name for measure in plan.measures if hidden.is_picked_by(show(measure.value))}
    return [
        {name: MASK if name in secret or hidden.is_inside(value) else value for name, value in mark.items()}
        for mark in marks
    ]


def _request(plan: ChartPlan) -> Request:
    return Request(plan, tuple(measure.value for measure in plan.measures), (tuple(dict.fromkeys(plan.keys.values())),))


def _of_groups(plan: ChartPlan, answer: Answer) -> Marks:
    ((grouping, groups),) = answer.items()
    places = {name: grouping.index(sql) for name, sql in plan.keys.items()}
    places |= {measure.name: len(grouping) + index for index, measure in enumerate(plan.measures)}
    in_order = sorted(groups.rows, key=lambda group: [(key is None, key) for key in group[0]])
    rows = ((*keys, *values) for keys, values in in_order)
    return Marks([{name: plain(row[places[name]]) for name in plan.fields} for row in rows], groups.is_truncated)


def _of_rows(plan: ChartPlan, source: Source, runner: Runner, limit: int) -> Marks | QueryError:
    try:
        names = list(plan.fields) or [column.name for column in runner.describe(plan.source)]
        rows = runner.query(source, marks_statement(plan, limit + 1))
    except QueryError as error:
        return error
    return Marks([dict(zip(names, map(plain, row), strict=False)) for row in rows[:limit]], len(rows) > limit)
