"""The commands that check, publish, hold and release tables."""

import getpass
import json
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dashboard_monitor.cli.options import ProjectFolder, day_option
from dashboard_monitor.cli.output import AsJson, complain, finish, is_verbose, print_json, print_table, say
from dashboard_monitor.errors import EngineError, HeldError, InputError
from dashboard_monitor.project.folder import Project, load_project

if TYPE_CHECKING:
    from dashboard_monitor.ledger.records.gating import Publication, Verdict

TableName = Annotated[str, typer.Argument(metavar="TABLE", help="As monitor.yaml names it.")]
Night = Annotated[datetime | None, day_option("--date", "The day being closed. Yesterday by default.")]
Reason = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why. It is recorded.")]
Author = Annotated[str | None, typer.Option("--by", metavar="NAME", help="Who decided. Your user name by default.")]


def gate(
    table: TableName,
    project: ProjectFolder = Path(),
    day: Night = None,
    staged: Annotated[str | None, typer.Option("--from", metavar="STAGED", help="Try them on these rows.")] = None,
    daily: Annotated[bool, typer.Option("--daily", help="Run the daily checks instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run one table's checks, and exit 1 if one trips."""
    from dashboard_monitor.gate.external import check_table

    loaded = load_project(project)
    verdicts = check_table(loaded, table, _night(loaded, day), staged=staged, daily=daily)
    _print_verdicts(verdicts, as_json)
    finish(failed=any(verdict.tripped if daily else verdict.is_failure for verdict in verdicts))


def publish(
    tables: Annotated[list[str], typer.Argument(metavar="TABLE...", help="Several are published together.")],
    staged: Annotated[list[str], typer.Option("--from", metavar="STAGED", help="The new rows, once for each table.")],
    project: ProjectFolder = Path(),
    day: Night = None,
    as_json: AsJson = False,
) -> None:
    """Audit a table that another tool staged, tile gate included, and publish it if it passes."""
    from dashboard_monitor.gate.external import publish_tables
    from dashboard_monitor.gate.holds import latest_verdicts
    from dashboard_monitor.ledger.opening import project_ledger
    from dashboard_monitor.ledger.records.base import utc_now

    if len(set(map(str.lower, tables))) != len(staged) or len(tables) != len(staged):
        raise InputError("name each table once, and give a --from for each in the same order")
    loaded, started = load_project(project), utc_now()
    night, published = _night(loaded, day), []
    try:
        published = publish_tables(loaded, dict(zip(tables, staged, strict=True)), night)
    except HeldError as held:
        complain(str(held))
    verdicts = [each for each in latest_verdicts(project_ledger(loaded), night) if each.checked_at >= started]
    _print_verdicts(verdicts, as_json)
    for each in published:
        complain(f"{each.table} was published for {night}.")
    finish(failed=not published or any(verdict.is_failure for verdict in verdicts))


def replay(project: ProjectFolder = Path(), as_json: AsJson = False) -> None:
    """Retry the last night, if it left anything held, quarantined, late or unfinished."""
    from dashboard_monitor.gate.hold_status import current_holds, night_to_replay
    from dashboard_monitor.ledger.opening import project_ledger
    from dashboard_monitor.operations.summary import summarize
    from dashboard_monitor.orchestration.launch import launcher

    loaded = load_project(project)
    ledger = project_ledger(loaded)
    night, failed = night_to_replay(loaded, ledger), False
    if night is None:
        complain("Nothing is held, so there is nothing to replay.")
    else:
        before = [hold.table for hold in current_holds(loaded, ledger)]
        with launcher(loaded, night, night, verbose=is_verbose()) as jobs:
            nights, passed = jobs.replay(night)
        summary = summarize(loaded, ledger, nights)
        freed = sorted(set(before) - {hold.table for hold in current_holds(loaded, ledger)})
        for remark in (*(f"{table} is no longer held." for table in freed), *summary.remarks):
            complain(remark)
        if summary.crash:
            raise EngineError(summary.crash)
        failed = summary.tripped or not passed
    holds = current_holds(loaded, ledger)
    if as_json:
        print_json({"table": hold.table, "night": hold.night, "reason": hold.reason} for hold in holds)
    finish(failed=failed or bool(holds))


def release(
    table: TableName,
    reason: Reason,
    project: ProjectFolder = Path(),
    author: Author = None,
    discard: Annotated[bool, typer.Option("--discard", help="Close the hold, and keep the last good rows.")] = False,
    as_json: AsJson = False,
) -> None:
    """Lift a hold, and publish the held rows in spite of the failures on record."""
    from dashboard_monitor.gate.hold_status import release_hold
    from dashboard_monitor.orchestration.launch import launcher

    loaded = load_project(project)
    try:
        published = release_hold(loaded, table, author or getpass.getuser(), reason, discard=discard)
    except HeldError as held:
        complain(f"The failures on record were waived, but there is another. {held}")
        _print_publications([], "", as_json)
        finish(failed=True)
    _print_publications(published, "{table} was released and published for {date}.", as_json)
    if not published:
        complain(f"The hold on {table} is closed, and it keeps its last good rows.")
        return
    night = published[0].date
    with launcher(loaded, night, night, verbose=is_verbose()) as jobs:
        jobs.monitor_again(night)


def rollback(
    table: TableName, reason: Reason, project: ProjectFolder = Path(), author: Author = None, as_json: AsJson = False
) -> None:
    """Restore a table's previous publish, with any tables that were published with it."""
    from dashboard_monitor.gate.hold_status import roll_back

    restored = roll_back(load_project(project), table, author or getpass.getuser(), reason)
    _print_publications(
        restored, "{table} has its previous rows again, and is held until different ones pass.", as_json
    )


def status(project: ProjectFolder = Path(), as_json: AsJson = False) -> None:
    """Show what is held, quarantined, stale, open or undelivered, and the tiles that no gate protects."""
    from dashboard_monitor.ledger.opening import project_ledger
    from dashboard_monitor.operations.alerting import alerting_concerns
    from dashboard_monitor.operations.status import concerns

    loaded = load_project(project)
    ledger = project_ledger(loaded)
    found = [*concerns(loaded, ledger), *alerting_concerns(loaded, ledger)]
    found.sort(key=lambda concern: concern.kind in ("learning", "unprotected"))
    if as_json:
        print_json({**(row := asdict(each)).pop("details"), **row} for each in found)
    elif found:
        print_table(
            None, ["State", "What", "Owner", "Detail"], ((c.kind, c.subject, c.owner, c.message) for c in found)
        )
    else:
        say("Nothing is held, stale, open or undelivered, and every tile is behind a gate.")


def _night(project: Project, day: datetime | None) -> date:
    return day.date() if day else project.settings.last_closed_night()


def _print_verdicts(verdicts: Sequence["Verdict"], as_json: bool) -> None:
    if as_json:
        hidden = ("definition", "measured")
        rows = (asdict(verdict) | {"sample": json.loads(verdict.sample)} for verdict in verdicts)
        print_json({name: value for name, value in row.items() if name not in hidden} for row in rows)
    elif verdicts:
        lines = (
            (v.table, v.check, "warning" if v.tripped and not v.is_failure else v.outcome.replace("_", " "), v.message)
            for v in verdicts
        )
        print_table(None, ["Table", "Check", "Outcome", "Finding"], lines)


def _print_publications(published: Sequence["Publication"], sentence: str, as_json: bool) -> None:
    fields = ("table", "date", "version", "author", "reason", "published_at")
    rows = [{name: getattr(each, name) for name in fields} for each in published]
    if as_json:
        print_json(rows)
    else:
        for row in rows:
            say(sentence.format(**row))
