"""Whether each dashboard can be trusted this morning. One is right only if nothing at all speaks against it."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from dashboard_monitor.app.visits import Visit
from dashboard_monitor.detect.incidents import subjects_of
from dashboard_monitor.gate.holds import held_tables
from dashboard_monitor.gate.medallion import declared_name, load_medallion
from dashboard_monitor.gate.state import in_force
from dashboard_monitor.ledger.incidents import open_incidents
from dashboard_monitor.ledger.records.base import Outcome
from dashboard_monitor.ledger.records.gating import Publication
from dashboard_monitor.ledger.records.monitoring import (
    COLLECTORS,
    Failure,
    Incident,
    KpiSnapshot,
    ProfileMetric,
    Stage,
    StageRun,
    Standing,
)
from dashboard_monitor.model.wording import counted
from dashboard_monitor.night.deadlines import night_due
from dashboard_monitor.night.last_mile import MATCHES_REFERENCE, last_mile_verdicts
from dashboard_monitor.project.rules import FlagType, Severity

RECENT = timedelta(days=31)


class State(StrEnum):
    """Most pressing first."""

    HELD = "held"
    FLAGGED = "flagged"
    NOT_EVALUATED = "not_evaluated"
    STALE = "stale"
    RIGHT = "right"


class Remark(NamedTuple):
    state: State
    text: str


@dataclass
class Board:
    name: str
    tiles: list[KpiSnapshot] = field(default_factory=list)
    tables: set[str] = field(default_factory=set)
    remarks: list[Remark] = field(default_factory=list)

    @property
    def state(self) -> State:
        return min((remark.state for remark in self.remarks), key=list(State).index, default=State.RIGHT)


class Health(NamedTuple):
    boards: list[Board]
    """Most pressing first."""
    remarks: list[Remark]
    """Those that are true of every dashboard."""
    incidents: list[Incident]
    held: list[str]


def assess(visit: Visit, night: date) -> Health:
    runs = visit.ledger.select(StageRun, night - RECENT, night)
    boards, everywhere = _boards(visit, night, runs), list(_of_the_night(visit, night, runs))
    incidents, held = open_incidents(visit.ledger), held_tables(load_medallion(visit.project), visit.ledger, date.max)
    found = [*_of_tables(visit, night, boards, held), *_of_incidents(incidents), *_of_the_last_mile(visit, night)]
    for name, remark in [*found, *_of_failures(visit, night)]:
        (boards.setdefault(name, Board(name)).remarks if name else everywhere).append(remark)
    order = list(State)
    for board in boards.values():
        if not board.remarks and any(tile.standing is Standing.HELD for tile in board.tiles):
            board.remarks.append(Remark(State.NOT_EVALUATED, "It was held when last computed, so it was not judged."))
        board.remarks = sorted([*board.remarks, *everywhere], key=lambda remark: order.index(remark.state))
    ranked = sorted(boards.values(), key=lambda board: (order.index(board.state), board.name.casefold()))
    return Health(ranked, everywhere, incidents, list(held))


def _boards(visit: Visit, night: date, runs: Sequence[StageRun]) -> dict[str, Board]:
    """A dashboard does not vanish on a night when its collector crashes."""
    ledger, boards, project = visit.ledger, dict[str, Board](), visit.project
    tiles_on, profiles_on = (
        max((run.date for run in runs if run.stage is stage and run.outcome is not Outcome.ERROR), default=night)
        for stage in (Stage.KPIS, Stage.PROFILES)
    )

    @cache
    def declared(tables: str) -> set[str]:
        return {declared_name(project, table) for table in json.loads(tables)}

    for tile in ledger.select(KpiSnapshot, tiles_on, tiles_on):
        board = boards.setdefault(tile.dashboard, Board(tile.dashboard))
        board.tiles.append(tile)
        board.tables |= declared(tile.tables)
    for row in ledger.select(ProfileMetric, profiles_on, profiles_on, metric="tables"):
        boards.setdefault(row.dashboard, Board(row.dashboard)).tables |= declared(row.label or "[]")
    return boards


def _of_the_night(visit: Visit, night: date, runs: Sequence[StageRun]) -> Iterator[Remark]:
    settings, tonight = visit.project.settings, {run.stage: run for run in runs if run.date == night}
    due = min(night_due(settings, datetime.now(UTC)), settings.end_date or date.max)
    if night < due:
        yield Remark(State.STALE, f"The last night evaluated is {night}, and {due} is due.")
    if not tonight[Stage.FLAGS].observed:
        yield Remark(State.NOT_EVALUATED, "No night has been observed yet: these values come from a backfill.")
    if missing := [stage for stage in COLLECTORS if stage not in tonight]:
        yield Remark(State.NOT_EVALUATED, f"These did not run for {night}: {', '.join(missing)}.")
    if any(run.finished_at > tonight[Stage.FLAGS].finished_at for run in tonight.values()):
        yield Remark(State.NOT_EVALUATED, f"{night} was collected again, and detection has not finished since.")


def _of_tables(
    visit: Visit, night: date, boards: dict[str, Board], held: dict[str, str]
) -> Iterator[tuple[str, Remark]]:
    remarks = {table: Remark(State.HELD, f"{table} keeps its last good data.") for table in held}
    for table, published in in_force(visit.ledger.select(Publication, night - RECENT)).items():
        if slices := json.loads(published.quarantined):
            text = f"{table} keeps the last good data of {counted(len(slices), 'slice')}."
            remarks.setdefault(table, Remark(State.HELD, text))
        elif published.date < night:
            remarks.setdefault(table, Remark(State.STALE, f"{table} was last published for {published.date}."))
    for board in boards.values():
        yield from ((board.name, remarks[table]) for table in sorted(board.tables & remarks.keys()))


def _of_incidents(incidents: Sequence[Incident]) -> Iterator[tuple[str | None, Remark]]:
    """An incident that only informs leaves a dashboard right. A failure is told as what was not evaluated."""
    about: dict[str | None, list[Incident]] = defaultdict(list)
    for incident in incidents:
        if incident.severity is not Severity.INFO:
            for name in {subject.dashboard for subject in subjects_of(incident) if subject.type != FlagType.FAILURE}:
                about[name].append(incident)
    for name, found in about.items():
        yield name, Remark(State.FLAGGED, f"{counted(len(found), 'open incident')}.")


def _of_the_last_mile(visit: Visit, night: date) -> Iterator[tuple[str, Remark]]:
    for verdict in last_mile_verdicts(visit.ledger, night):
        if verdict.tripped:
            state = State.FLAGGED if verdict.check == MATCHES_REFERENCE else State.STALE
            told = verdict.message
            if verdict.outcome is Outcome.ERROR:
                state, told = State.NOT_EVALUATED, f"The check {verdict.check} could not run: {told}"
            yield verdict.dashboard, Remark(state, told)


def _of_failures(visit: Visit, night: date) -> Iterator[tuple[str | None, Remark]]:
    about: dict[str | None, list[Failure]] = defaultdict(list)
    for failure in visit.ledger.select(Failure, night, night):
        about[failure.dashboard].append(failure)
    for name, failures in about.items():
        parts = sorted({part for failure in failures if (part := failure.title or failure.dataset)})
        what = f"{counted(len(parts), 'tile or dataset', 'tiles or datasets')} could not be computed: " if parts else ""
        yield name, Remark(State.NOT_EVALUATED, what + min(failure.message for failure in failures))
