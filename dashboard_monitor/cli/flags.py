"""`flags`: what the nights found."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dashboard_monitor.cli.options import ProjectFolder
from dashboard_monitor.cli.output import (
    AsJson,
    complain,
    finish,
    print_json,
    print_table,
    say,
)
from dashboard_monitor.errors import InputError
from dashboard_monitor.model.wording import counted
from dashboard_monitor.project.folder import load_project

if TYPE_CHECKING:
    from dashboard_monitor.model.results import Result

_KEYS = """date type severity rule dashboard page widget parameter_set title dataset column slice_column slice metric
watch value expected previous low high display expected_display learning suppressed suppression incident blocking
message cause sql since period viewer drivers found_at""".split()
MOST_AFTER_A_RUN = 25


def flags(
    project: ProjectFolder = Path(),
    every_night: Annotated[bool, typer.Option("--all", help="Every night's flags.")] = False,
    superseded: Annotated[
        bool, typer.Option("--superseded", help="Instead, those of runs that a later run of the night superseded.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the latest night's flags."""
    from dashboard_monitor.ledger.nights import flags_between, widgets_between
    from dashboard_monitor.ledger.opening import project_ledger
    from dashboard_monitor.model.results import Result, worst_first
    from dashboard_monitor.model.runs import TRIPPED, Stage
    from dashboard_monitor.operations.summary import evaluated_nights, held_remark

    ledger = project_ledger(load_project(project))
    evaluated = evaluated_nights(ledger)
    if not evaluated:
        raise InputError("no night has been run yet, so there are no flags to show: start with `dashboard-monitor run`")
    last = max(evaluated)
    first = min(evaluated) if every_night else last
    current = flags_between(ledger, first, last)
    earlier = set(ledger.select(Result, first, last, stage=Stage.FLAGS, outcome=TRIPPED)).difference(current)
    if earlier and not superseded:
        complain(f"Earlier runs raised {counted(len(earlier), 'more flag')}: --superseded shows them.")
    unfinished = [str(night) for night in sorted(evaluated) if night >= first and not evaluated[night]]
    if unfinished:
        complain(f"Not evaluated, as detection did not finish: {', '.join(unfinished)}")
    if remark := held_remark(widgets_between(ledger, last, last)):
        complain(f"{last}: {remark}")
    found = worst_first(earlier if superseded else current)
    if as_json or found or not unfinished:
        print_flags(found, first, last, as_json=as_json)
    finish(failed=bool(unfinished))


def print_flags(found: Sequence["Result"], first: date, last: date, *, as_json: bool, most: int | None = None) -> None:
    when = str(first) if first == last else f"{first} to {last}"
    if as_json:
        print_json({name: getattr(flag, name) for name in _KEYS} for flag in found)
        return
    if not found:
        say(f"{when}: no flags")
        return
    counts = ", ".join(f"{count:,} {kind}" for kind, count in Counter(flag.type for flag in found).items())
    shown = sorted(found, key=lambda flag: flag.date, reverse=True)[:most]
    _print_table(f"{when}: {counts}", shown)
    if len(shown) < len(found):
        say(f"{len(found) - len(shown):,} more: see `dashboard-monitor flags{'' if first == last else ' --all'}`")


def print_untold_flags(found: Sequence["Result"], untold: Sequence["Result"], *, is_latest: bool) -> None:
    """Of one night, after an alert that covered the rest of them."""
    if untold:
        _print_table("Flags that are not in the alert", untold[:MOST_AFTER_A_RUN])
    command = f"dashboard-monitor flags{'' if is_latest else ' --all'}"
    say(f"{found[0].date}: {counted(len(found), 'flag')}, which `{command}` lists")


def _print_table(title: str, found: Sequence["Result"]) -> None:
    lines = ((f.date, _severity(f), f.type, f.dashboard, f"{f.message} {f.cause}") for f in found)
    print_table(title, ["Night", "Severity", "Type", "Dashboard", "What, and why"], lines)


def _severity(flag: "Result") -> str:
    return f"suppressed by {flag.suppression}" if flag.suppressed else flag.severity
