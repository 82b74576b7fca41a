"""`tiles`: what dashboards' counters show now. It writes nothing."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Annotated, Any

import typer

from dashboard_monitor.cli.output import AsJson, complain, finish, print_json, print_table, say
from dashboard_monitor.cli.workbench import DuckDB, Files, Now, ProjectOption, Variables, workbench
from dashboard_monitor.collect.kpis import Reading, collect_kpis
from dashboard_monitor.collect.reconciliation import Reconciliation
from dashboard_monitor.collect.running import grouped
from dashboard_monitor.collect.slices import Slicing, collect_slices
from dashboard_monitor.dashboards.model import Tile, compile_tiles
from dashboard_monitor.errors import InputError, QueryError, status_of
from dashboard_monitor.model.formats import display
from dashboard_monitor.model.series import Context
from dashboard_monitor.model.values import plain
from dashboard_monitor.queries.plans import Plan
from dashboard_monitor.queries.statements import standalone_statement


def tiles(
    files: Files,
    duckdb: DuckDB = None,
    project: ProjectOption = None,
    now: Now = None,
    slice_by: Annotated[
        list[str] | None, typer.Option("--slice-by", metavar="COLUMN", help="Also by each value of this column.")
    ] = None,
    var: Variables = None,
    sql: Annotated[bool, typer.Option("--sql", help="Only compile, to Databricks SQL.")] = False,
    as_json: AsJson = False,
) -> None:
    """Compute every counter's value."""
    if sql and duckdb:
        raise InputError("--sql only compiles, so it takes no --duckdb")
    bench = workbench(duckdb, project, now, var)
    settings, dashboards = bench.project.settings, bench.read(files)
    if secret := next(filter(settings.profile.hidden.covers, slice_by or ()), None):
        raise InputError(f"{secret} is in profile.hide_values, so it cannot be in --slice-by")
    readings: dict[Tile, Reading | QueryError] = {}
    slices: dict[Tile, list[Slicing] | QueryError] = {}
    if sql:
        compiled = compile_tiles(dashboards, settings)
    else:
        with bench.runner() as runner:
            compiled = compile_tiles(dashboards, settings, runner.describe)
            readings = collect_kpis(compiled, runner)
            totals = {tile: reading.parts for tile, reading in readings.items() if isinstance(reading, Reading)}
            slices = collect_slices(
                list(totals),
                runner,
                slice_by or settings.slice_by,
                settings.max_slices,
                totals,
                settings.profile.hidden,
            )
    rows = [_tile_row(tile, readings.get(tile, tile.plan), slices.get(tile, []), bench.now) for tile in compiled]
    if not rows:
        complain("These dashboards have no counters.")
    (print_json if as_json else _print_sql if sql else _print_tiles)(rows)
    finish(failed=any(row["status"] != "ok" or row["slices_error"] for row in rows))


def _tile_row(
    tile: Tile, outcome: Reading | Plan | QueryError, slicings: list[Slicing] | QueryError, now: datetime
) -> dict[str, Any]:
    plan = tile.plan if isinstance(tile.plan, Plan) else None
    reading = outcome if isinstance(outcome, Reading) else Reading()
    return {
        "dashboard": tile.widget.dashboard,
        "page": tile.widget.page,
        "widget": tile.widget.name,
        "parameter_set": tile.context.parameter_set,
        "title": tile.widget.title,
        "dataset": tile.widget.dataset,
        "status": status_of(outcome),
        "value": plain(reading.value),
        "display": display(reading.value, tile.format) if reading is outcome else None,
        "target": plain(reading.target),
        "period": plain(reading.period),
        "is_arbitrary": reading.is_arbitrary,
        "depends_on_viewer": bool(plan and plan.depends_on_viewer),
        "message": str(outcome) if isinstance(outcome, QueryError) else None,
        "sql": plan.source.runnable(standalone_statement(plan), now) if plan else None,
        "slices": {} if isinstance(slicings, QueryError) else {s.column: _slicing_row(tile, s) for s in slicings},
        "slices_error": str(slicings) if isinstance(slicings, QueryError) else None,
    }


def _slicing_row(tile: Tile, slicing: Slicing) -> dict[str, Any]:
    values = [
        {
            "slice": plain(s.label),
            "value": plain(s.value),
            "display": display(s.value, tile.format),
            "is_other": s.is_other,
        }
        for s in slicing.slices
    ]
    return {"reconciliation": slicing.reconciliation, "reason": slicing.reason, "values": values}


def _name(row: dict[str, Any]) -> str:
    return Context(row["parameter_set"]).label(row["title"])


def _print_sql(rows: Sequence[dict[str, Any]]) -> None:
    for row in rows:
        remarks = [f"{row['dashboard']} / {row['page']} / {_name(row)}", *_notes(row)]
        say(
            "\n".join(f"-- {' '.join(remark.split())}" for remark in remarks)
            + (f"\n{row['sql']};\n" if row["sql"] else "\n")
        )


def _print_tiles(rows: Sequence[dict[str, Any]]) -> None:
    for tiles_of_one in grouped(rows, lambda row: row["dashboard"]):
        lines = []
        for row in tiles_of_one:
            lines.append((row["page"], _name(row), row["display"] or row["status"], "; ".join(_notes(row))))
            for column, slicing in row["slices"].items():
                shown = (f"{'(null)' if s['slice'] is None else s['slice']} {s['display']}" for s in slicing["values"])
                is_plain = slicing["reconciliation"] is Reconciliation.RECONCILES
                verdict = "" if is_plain else f" ({slicing['reconciliation'].replace('_', ' ')})"
                lines.append(("", f"  by {column}", "", " · ".join(shown) + verdict))
        print_table(tiles_of_one[0]["dashboard"], ["Page", "Tile", "Value", "Notes"], lines)


def _notes(row: dict[str, Any]) -> Iterator[str]:
    if row["message"]:
        yield row["message"]
    if row["slices_error"]:
        yield f"slices failed: {row['slices_error']}"
    if row["period"] is not None:
        yield f"period {str(row['period']).removesuffix('T00:00:00')}"
    if row["target"] is not None:
        yield f"target {display(row['target'])}"
    if row["is_arbitrary"]:
        yield "an arbitrary row of several"
    if row["depends_on_viewer"]:
        yield "depends on who is viewing"
