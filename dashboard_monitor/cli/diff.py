"""`diff`: what an edit would do to a dashboard's widgets, before it ships."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from dashboard_monitor.cli.output import AsJson, complain, finish, print_json, print_table, say
from dashboard_monitor.cli.workbench import DuckDB, Now, ProjectOption, Variables, workbench
from dashboard_monitor.collect.diff import Change, TileChange, diff_dashboards
from dashboard_monitor.errors import InputError
from dashboard_monitor.model.wording import out_of

_HEADINGS = ("Change", "Page", "Widget", "Old", "New", "Why")


def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The dashboard as it is.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The dashboard as edited.")],
    duckdb: DuckDB = None,
    project: ProjectOption = None,
    now: Now = None,
    var: Variables = None,
    accept: Annotated[
        list[str] | None, typer.Option("--accept", metavar="WIDGET", help="A widget, by name or title, that may move.")
    ] = None,
    accept_exposure: Annotated[
        list[str] | None,
        typer.Option("--accept-exposure", metavar="WIDGET", help="A widget on which viewers may see others' rows."),
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown for a pull request.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show which widgets an edit adds, removes, breaks or moves, and why."""
    if markdown and as_json:
        raise InputError("choose --markdown or --json")
    bench = workbench(duckdb, project, now, var)
    before, after = bench.read([old, new])
    with bench.runner() as runner:
        changes = diff_dashboards(before, after, bench.project.settings, runner, accept or (), accept_exposure or ())
    changed = [change for change in changes if change.change is not Change.UNCHANGED]
    counts = Counter(map(_kind, changes))
    summary = f"{after.name}: {', '.join(f'{count} {kind}' for kind, count in counts.items()) or 'no widgets'}"
    kept = [change for change in changes if change.change is not Change.REMOVED]
    working = sum(change.computes for change in kept)
    summary += f" ({out_of(working, len(kept), 'widget')} computed)" if kept else ""
    if as_json:
        print_json(map(asdict, changed))
    elif markdown:
        say(_markdown(summary, changed))
    elif changed:
        print_table(summary, _HEADINGS, map(_cells, changed))
    else:
        say(summary)
    nothing_computes = bool(changes) and all(change.change is Change.STILL_BROKEN for change in changes)
    if nothing_computes:
        complain("No widget computes in either version, so nothing was compared.")
    unaccepted = [change for change in changes if change.fails and change.change is Change.MOVED]
    if any(change.exposed for change in unaccepted):
        complain("One viewer may now see another's rows. If the edit is safe, name the widget with --accept-exposure.")
    if not all(change.exposed for change in unaccepted):
        complain("If a widget is meant to move, name it with --accept.")
    finish(failed=nothing_computes or any(change.fails for change in changes))


def _kind(change: TileChange) -> str:
    return "exposed" if change.exposed and change.change is Change.MOVED else change.change.replace("_", " ")


def _cells(change: TileChange) -> list[str]:
    kind = _kind(change) + (" (accepted)" if change.change is Change.MOVED and change.accepted else "")
    return [kind, change.page, change.name, change.old_display or "", change.new_display or "", change.cause or ""]


def _markdown(summary: str, changed: Sequence[TileChange]) -> str:
    rows = [_HEADINGS, ["---"] * len(_HEADINGS), *([_as_text(cell) for cell in _cells(change)] for change in changed)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"### {_as_text(summary)}" + (f"\n\n{table}" if changed else "")


def _as_text(text: str) -> str:
    """A title cannot break the table, make a link or mention anyone."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"[@#]|:(?=//)|(?<=www)\.", lambda found: f"{found[0]}&#8203;", escaped)
