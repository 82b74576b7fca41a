"""`charts`: what dashboards' charts, pivots and tables show now. It writes nothing."""

from collections.abc import Iterator, Sequence
from typing import Any

from dashboard_monitor.cli.output import AsJson, complain, finish, print_json, print_table
from dashboard_monitor.cli.widget_rows import name_of, page_of, print_sql, widget_row
from dashboard_monitor.cli.workbench import (
    DuckDB,
    Files,
    Now,
    OnlySql,
    ProjectOption,
    SliceBy,
    Variables,
    Workbench,
    workbench,
)
from dashboard_monitor.collect.marks import Marks, collect_marks, masked, with_slices
from dashboard_monitor.collect.running import grouped
from dashboard_monitor.collect.viewers import Viewers
from dashboard_monitor.dashboards.model import Chart, compile_charts
from dashboard_monitor.errors import QueryError
from dashboard_monitor.model.formats import display
from dashboard_monitor.model.wording import counted, listed
from dashboard_monitor.queries.chart_plans import ChartPlan


def charts(
    files: Files,
    duckdb: DuckDB = None,
    project: ProjectOption = None,
    now: Now = None,
    slice_by: SliceBy = None,
    var: Variables = None,
    sql: OnlySql = False,
    as_json: AsJson = False,
) -> None:
    """Compute the marks of every chart, pivot and table."""
    bench = workbench(duckdb, project, now, var, only_sql=sql)
    settings, dashboards = bench.project.settings, bench.read(files)
    bench.refuse_hidden(slice_by)
    found: dict[Chart, Marks | QueryError] = {}
    if sql:
        compiled = Viewers(settings, None).views_of(compile_charts(dashboards, settings))
    else:
        with bench.runner() as runner:
            compiled = Viewers(settings, runner).views_of(compile_charts(dashboards, settings, runner.describe))
            compiled = [with_slices(chart, slice_by or (), runner) for chart in compiled]
            found = collect_marks(compiled, runner, settings.max_marks)
    rows = [_chart_row(chart, found.get(chart, chart.plan), bench) for chart in compiled]
    if not rows:
        complain("These dashboards have no charts, pivots or tables.")
    if as_json:
        print_json(rows)
    elif sql:
        print_sql(rows, _notes)
    else:
        _print_charts(rows)
    finish(failed=any(row["status"] != "ok" for row in rows))


def _chart_row(chart: Chart, outcome: Marks | ChartPlan | QueryError, bench: Workbench) -> dict[str, Any]:
    marks, is_truncated = None, False
    if isinstance(outcome, Marks) and isinstance(chart.plan, ChartPlan):
        marks = masked(chart.plan, outcome.marks, bench.project.settings.profile.hidden)
        is_truncated = outcome.is_truncated
    return widget_row(chart, outcome, bench.now) | {
        "kind": chart.widget.kind,
        "truncated": is_truncated,
        "marks": marks,
    }


def _print_charts(rows: Sequence[dict[str, Any]]) -> None:
    for charts_of_one in grouped(rows, lambda row: row["dashboard"]):
        lines = [
            (
                page_of(row),
                name_of(row),
                row["kind"],
                row["status"] if row["marks"] is None else counted(len(row["marks"]), "mark"),
                "; ".join(_notes(row)),
            )
            for row in charts_of_one
        ]
        print_table(charts_of_one[0]["dashboard"], ["Page", "Widget", "Kind", "Marks", "Notes"], lines)


def _notes(row: dict[str, Any]) -> Iterator[str]:
    if row["message"]:
        yield row["message"]
    if row["truncated"]:
        yield "truncated"
    if row["marks"]:
        yield listed([f"({', '.join(map(display, mark.values()))})" for mark in row["marks"]])
