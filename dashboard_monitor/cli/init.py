"""`init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from dashboard_monitor.cli.output import say
from dashboard_monitor.cli.workbench import DuckDB, Variables, assignments


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the project goes.")],
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...", help="Dashboards to copy into it.")] = None,
    duckdb: DuckDB = None,
    var: Variables = None,
    dbt: Annotated[
        Path | None, typer.Option("--dbt", metavar="MANIFEST", help="Take tables and checks from dbt.")
    ] = None,
) -> None:
    """Start a project, proposing slice columns, metrics to govern and, given a warehouse, checks."""
    from dashboard_monitor.operations.init.scaffold import start_project

    started = start_project(folder, files or [], duckdb, assignments(var), dbt)
    widgets = sum(len(dashboard.widgets) for dashboard in started.dashboards)
    say(f"Started {folder}. Dashboards: {len(started.dashboards)}. Widgets: {widgets}.")
    proposed = {"Slice by": started.slice_by, "Govern": list(started.metrics), "Check": list(started.tables)}
    for what, names in proposed.items():
        say(f"  {what}: {', '.join(names) or 'nothing found'}")
    if started.holidays:
        say(f"  Holidays: {started.holidays}, as they explain the odd days in the data")
    if dbt:
        checks = sum(len(table.checks) for table in started.dbt.tables.values())
        say(f"From dbt. Tables: {len(started.dbt.tables)}. Checks: {checks}. To publish: {len(started.dbt.staged)}.")
        for left_out in started.dbt.left_out:
            say(f"  {left_out}")
    if not files:
        say(f"Put exported dashboards in {folder / 'dashboards'}, named *.lvdash.json.")
    if not duckdb:
        say(f"Name your warehouse in {folder / 'monitor.yaml'}.")
    where = shlex.quote(str(folder))
    say(f"Then: dashboard-monitor doctor --project {where}\n      dashboard-monitor run --project {where}")
