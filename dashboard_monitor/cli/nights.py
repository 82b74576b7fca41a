"""`run` and `flags`: a project's nights, and their results."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dashboard_monitor.cli.delivering import tell
from dashboard_monitor.cli.options import ProjectFolder, day_option
from dashboard_monitor.cli.output import (
    AsJson,
    complain,
    finish,
    is_verbose,
    print_json,
    print_table,
    progress_bars,
    say,
)
from dashboard_monitor.errors import EngineError, InputError, MonitorError
from dashboard_monitor.project.folder import load_project

if TYPE_CHECKING:
    from dashboard_monitor.ledger.records.monitoring import Flag

_MOST_FLAGS_AFTER_A_RUN = 25


def run(
    project: ProjectFolder = Path(),
    day: Annotated[datetime | None, day_option("--date", "The day to close. Yesterday by default.")] = None,
    since: Annotated[datetime | None, day_option("--from", "The first night to backfill.")] = None,
    until: Annotated[datetime | None, day_option("--to", "The last night to backfill.")] = None,
    as_json: AsJson = False,
) -> None:
    """Publish and monitor one night, or backfill a range of them."""
    from dashboard_monitor.ledger.opening import project_ledger
    from dashboard_monitor.operations.summary import summarize
    from dashboard_monitor.orchestration.launch import launcher

    if bool(since) != bool(until) or (day and since):
        raise InputError("give either --date, or both --from and --to")
    loaded = load_project(project)
    first = given.date() if (given := since or day) else loaded.settings.last_closed_night()
    last = until.date() if until else first
    with progress_bars() as bars:
        task = bars.add_task("starting", total=None)

        def progress(stage: str, done: int, total: int) -> None:
            bars.update(task, description=stage, completed=done, total=total)

        try:
            with launcher(loaded, first, last, progress, verbose=is_verbose()) as jobs:
                nights, passed = jobs.run(first, last, backfill=since is not None)
        except MonitorError:
            if since is None:
                with suppress(MonitorError):  # the first error is the one to show
                    tell(loaded, reread=True)
            raise
    unsent = nights.observed and tell(loaded)
    summary = summarize(loaded, project_ledger(loaded), nights)
    for remark in summary.remarks:
        complain(remark)
    if as_json:
        print_json(map(asdict, summary.flags))
    else:
        _print_flags(summary.flags, first, last, most=_MOST_FLAGS_AFTER_A_RUN)
    if summary.crash:
        raise EngineError(summary.crash)
    finish(failed=summary.tripped or unsent or not passed)


def flags(
    project: ProjectFolder = Path(),
    every_night: Annotated[bool, typer.Option("--all", help="Every night's flags.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the latest night's flags."""
    from dashboard_monitor.detect.flags import worst_first
    from dashboard_monitor.ledger.opening import project_ledger
    from dashboard_monitor.ledger.records.monitoring import Flag
    from dashboard_monitor.operations.summary import evaluated_nights

    ledger = project_ledger(load_project(project))
    evaluated = evaluated_nights(ledger)
    if not evaluated:
        raise InputError("no night has been run yet, so there are no flags to show: start with `dashboard-monitor run`")
    last = max(evaluated)
    first = min(evaluated) if every_night else last
    found = worst_first(ledger.select(Flag, first, last))
    unfinished = [str(night) for night in sorted(evaluated) if night >= first and not evaluated[night]]
    if unfinished:
        complain(f"Not evaluated, as detection did not finish: {', '.join(unfinished)}")
    if as_json:
        print_json(map(asdict, found))
    elif found or not unfinished:
        _print_flags(found, first, last)
    finish(failed=bool(unfinished))


def _print_flags(found: Sequence["Flag"], first: date, last: date, most: int | None = None) -> None:
    when = str(first) if first == last else f"{first} to {last}"
    if not found:
        say(f"{when}: no flags")
        return
    counts = ", ".join(f"{count:,} {kind}" for kind, count in Counter(flag.type for flag in found).items())
    shown = sorted(found, key=lambda flag: flag.date, reverse=True)[:most]
    lines = ((f.date, f.severity, f.type, f.dashboard, f"{f.message} {f.cause}") for f in shown)
    print_table(f"{when}: {counts}", ["Night", "Severity", "Type", "Dashboard", "What, and why"], lines)
    if len(shown) < len(found):
        say(f"{len(found) - len(shown):,} more: see `dashboard-monitor flags{'' if first == last else ' --all'}`")
