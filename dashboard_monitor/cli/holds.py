"""`replay`, `release` and `rollback`: answering a hold, and taking a publish back."""

import getpass
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dashboard_monitor.cli.options import Author, ProjectFolder, Reason, TableName
from dashboard_monitor.cli.output import AsJson, complain, finish, is_verbose, print_json, say
from dashboard_monitor.cli.remarks import say_remarks
from dashboard_monitor.errors import EngineError, HeldError
from dashboard_monitor.project.folder import load_project

if TYPE_CHECKING:
    from dashboard_monitor.model.gate import Publication


def replay(project: ProjectFolder = Path(), as_json: AsJson = False) -> None:
    """Run the last night again, if it left anything held, quarantined, late, unfinished or unmonitored."""
    from dashboard_monitor.gate.replay import night_to_replay
    from dashboard_monitor.ledger.holds import open_holds
    from dashboard_monitor.ledger.opening import project_ledger
    from dashboard_monitor.operations.summary import summarize
    from dashboard_monitor.orchestration.launch import launcher

    loaded = load_project(project)
    ledger = project_ledger(loaded)
    night, failed = night_to_replay(loaded, ledger), False
    if night is None:
        complain("Nothing is held, so there is nothing to replay.")
    else:
        before = open_holds(loaded.settings.tables, ledger)
        with launcher(loaded, night, night, verbose=is_verbose()) as jobs:
            nights, passed = jobs.replay(night)
        summary = summarize(loaded, ledger, nights)
        freed = sorted(before.keys() - open_holds(loaded.settings.tables, ledger).keys())
        say_remarks(loaded, ledger, night, [*(f"{table} is no longer held." for table in freed), *summary.remarks])
        if summary.crash:
            raise EngineError(summary.crash)
        failed = summary.tripped or not passed
    holds = open_holds(loaded.settings.tables, ledger)
    if as_json:
        print_json({"table": name, "night": stops[0].date, "reason": stops[-1].reason} for name, stops in holds.items())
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
    from dashboard_monitor.gate.release import release_hold
    from dashboard_monitor.orchestration.launch import launcher

    loaded = load_project(project)
    try:
        published = release_hold(loaded, table, author or getpass.getuser(), reason, discard=discard)
    except HeldError as held:
        complain(f"Nothing was released, as this was not among the failures on record. {held}")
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
    from dashboard_monitor.gate.release import roll_back
    from dashboard_monitor.operations.banner.writing import changing_tables

    with changing_tables(loaded := load_project(project)):
        restored = roll_back(loaded, table, author or getpass.getuser(), reason)
    _print_publications(
        restored, "{table} has its previous rows again, and is held until different ones pass.", as_json
    )


def _print_publications(published: Sequence["Publication"], sentence: str, as_json: bool) -> None:
    fields = ("table", "date", "version", "author", "reason", "published_at")
    rows = [{name: getattr(each, name) for name in fields} for each in published]
    if as_json:
        print_json(rows)
    else:
        for row in rows:
            say(sentence.format(**row))
