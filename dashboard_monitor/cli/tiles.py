"""`tiles`: what dashboards' tiles show now. It writes nothing."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from dashboard_monitor.cli.output import AsJson, complain, finish, print_json, print_table
from dashboard_monitor.cli.widget_rows import name_of, page_of, print_sql, widget_row
from dashboard_monitor.cli.workbench import DuckDB, Files, Now, OnlySql, ProjectOption, SliceBy, Variables, workbench
from dashboard_monitor.collect.kpis import Reading, collect_kpis
from dashboard_monitor.collect.reconciliation import Reconciliation
from dashboard_monitor.collect.running import grouped
from dashboard_monitor.collect.slices import Slicing, collect_slices
from dashboard_monitor.collect.viewers import Viewers
from dashboard_monitor.dashboards.model import Tile, compile_tiles
from dashboard_monitor.errors import QueryError
from dashboard_monitor.model.formats import display
from dashboard_monitor.model.values import plain
from dashboard_monitor.queries.plans import Plan


def tiles(
    files: Files,
    duckdb: DuckDB = None,
    project: ProjectOption = None,
    now: Now = None,
    slice_by: SliceBy = None,
    var: Variables = None,
    sql: OnlySql = False,
    as_json: AsJson = False,
) -> None:
    """Compute every tile's value."""
    bench = workbench(duckdb, project, now, var, only_sql=sql)
    settings, dashboards = bench.project.settings, bench.read(files)
    bench.refuse_hidden(slice_by)
    readings: dict[Tile, Reading | QueryError] = {}
    slices: dict[Tile, list[Slicing] | QueryError] = {}
    if sql:
        compiled = Viewers(settings, None).views_of(compile_tiles(dashboards, settings))
    else:
        with bench.runner() as runner:
            compiled = Viewers(settings, runner).views_of(compile_tiles(dashboards, settings, runner.describe))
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
        complain("These dashboards have no tiles: `dashboard-monitor charts` shows other widgets.")
    (print_json if as_json else partial(print_sql, notes=_notes) if sql else _print_tiles)(rows)
    finish(failed=any(row["status"] != "ok" or row["slices_error"] for row in rows))


def _tile_row(
    tile: Tile, outcome: Reading | Plan | QueryError, slicings: list[Slicing] | QueryError, now: datetime
) -> dict[str, Any]:
    reading = outcome if isinstance(outcome, Reading) else Reading()
    return widget_row(tile, outcome, now) | {
        "value": plain(reading.value),
        "display": display(reading.value, tile.format) if reading is outcome else None,
        "target": plain(reading.target),
        "period": plain(reading.period),
        "is_arbitrary": reading.is_arbitrary,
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


def _print_tiles(rows: Sequence[dict[str, Any]]) -> None:
    for tiles_of_one in grouped(rows, lambda row: row["dashboard"]):
        lines = []
        for row in tiles_of_one:
            lines.append((page_of(row), name_of(row), row["display"] or row["status"], "; ".join(_notes(row))))
            for column, slicing in row["slices"].items():
                shown = (f"{'(null)' if s['slice'] is None else s['slice']} {s['display']}" for s in slicing["values"])
                is_plain = slicing["reconciliation"] is Reconciliation.RECONCILES
                verdict = "" if is_plain else f" ({slicing['reconciliation'].replace('_', ' ')})"
                lines.append(("", f"  by {column}", "", " · ".join(shown) + verdict or "no rows"))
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
