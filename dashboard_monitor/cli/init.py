"""`init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from dashboard_monitor.cli.output import complain, finish, say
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
    from dashboard_monitor.model.periods import DAY
    from dashboard_monitor.model.records import utc_now
    from dashboard_monitor.operations.init import report
    from dashboard_monitor.operations.init.next_steps import next_steps
    from dashboard_monitor.operations.init.scaffold import start_project

    started = start_project(folder, files or [], duckdb, assignments(var), dbt)
    say(f"Started a project in {'this folder' if folder == Path() else folder}, with {report.contents(started)}.")
    for line in report.proposed(started):
        say(f"  {line}")
    if dbt:
        checks = sum(len(table.checks) for table in started.dbt.tables.values())
        say(f"From dbt. Tables: {len(started.dbt.tables)}. Checks: {checks}. To publish: {len(started.dbt.staged)}.")
        for left_out in started.dbt.left_out:
            say(f"  {left_out}")
    for problem in (problems := report.unread(started)):
        complain(problem)
    say(report.protection(started))
    if not files:
        say(f"Put exported dashboards in {folder / 'dashboards'}, named *.lvdash.json.")
    if not duckdb:
        say(f"Name your warehouse in {folder / 'monitor.yaml'}.")
    where = "" if folder == Path() else f" --project {shlex.quote(str(folder))}"
    say("\n".join(next_steps(started.survey, utc_now().date() - DAY, where)))
    finish(failed=bool(problems))
