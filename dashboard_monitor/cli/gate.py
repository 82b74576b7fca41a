"""`gate` and `publish`: the gate, for tables that another tool builds."""

from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dashboard_monitor.cli.options import NightOption, ProjectFolder, TableName
from dashboard_monitor.cli.output import AsJson, complain, finish, print_json, print_table
from dashboard_monitor.errors import HeldError, InputError
from dashboard_monitor.project.folder import Project, load_project

if TYPE_CHECKING:
    from dashboard_monitor.model.results import Result

_AS_IN_THE_RESULT = """date table version blocking severity owner outcome message offending_rows checked_rows threshold
sample quarantined_in is_late sql""".split()


def gate(
    table: TableName,
    project: ProjectFolder = Path(),
    day: NightOption = None,
    staged: Annotated[str | None, typer.Option("--from", metavar="STAGED", help="Try them on these rows.")] = None,
    daily: Annotated[bool, typer.Option("--daily", help="Run the daily checks instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run one table's checks, and exit 1 if one fails."""
    from dashboard_monitor.gate.external import check_table

    loaded = load_project(project)
    results = check_table(loaded, table, _night(loaded, day), staged=staged, daily=daily)
    _say_limits(loaded)
    _print_results(results, as_json)
    finish(failed=any(result.tripped if daily else result.is_failure for result in results))


def publish(
    tables: Annotated[
        list[str] | None, typer.Argument(metavar="[TABLE]...", help="By default, every model that dbt staged.")
    ] = None,
    staged: Annotated[
        list[str] | None, typer.Option("--from", metavar="STAGED", help="The new rows, once for each table.")
    ] = None,
    project: ProjectFolder = Path(),
    day: NightOption = None,
    as_json: AsJson = False,
) -> None:
    """Check a table that another tool staged, tile gate included, and publish it if it passes."""
    from dashboard_monitor.gate.external import publish_models, publish_tables
    from dashboard_monitor.ledger.nights import gate_results
    from dashboard_monitor.ledger.opening import project_ledger
    from dashboard_monitor.model.records import utc_now
    from dashboard_monitor.operations.banner.writing import changing_tables

    tables = tables or []
    if staged and not len(set(map(str.lower, tables))) == len(tables) == len(staged):
        raise InputError("name each table once, and give a --from for each in the same order")
    loaded, started = load_project(project), utc_now()
    night = _night(loaded, day)
    held: list[HeldError]
    try:
        with changing_tables(loaded):
            if staged:
                published, held = publish_tables(loaded, dict(zip(tables, staged, strict=True)), night), []
            else:
                published, held = publish_models(loaded, tables, night)
    except HeldError as error:
        published, held = [], [error]
    _say_limits(loaded)
    for refusal in held:
        complain(str(refusal))
    results = [each for each in gate_results(project_ledger(loaded), night) if each.found_at >= started]
    _print_results(results, as_json)
    for each in published:
        complain(f"{each.table} was published for {night}.")
    finish(failed=bool(held) or any(result.is_failure for result in results))


def _say_limits(project: Project) -> None:
    from dashboard_monitor.operations.limits import gate_limits

    for limit in gate_limits(project):
        if limit.kind != "bypass":  # a publish refuses for those of its own tables
            complain(limit.message)


def _night(project: Project, day: datetime | None) -> date:
    from dashboard_monitor.ledger.opening import project_ledger
    from dashboard_monitor.night.calendar import refuse_a_slip

    night = day.date() if day else project.settings.last_closed_night()
    refuse_a_slip(project.settings, project_ledger(project), night)
    return night


def _print_results(results: Sequence["Result"], as_json: bool) -> None:
    if as_json:
        print_json(
            {name: getattr(each, name) for name in _AS_IN_THE_RESULT}
            | {"check": each.rule, "checked_at": each.found_at}
            for each in results
        )
    elif results:
        lines = (
            (v.table, v.rule, "warning" if v.tripped and not v.is_failure else v.outcome.replace("_", " "), v.message)
            for v in results
        )
        print_table(None, ["Table", "Check", "Outcome", "Detail"], lines)
