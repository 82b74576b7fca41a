"""Bringing the ledger's incidents up to date with what the gate and the outbox know. Detection keeps its own so."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from dashboard_monitor.alerts.gate_witness import LOOK_BACK, GateWitness, last_results
from dashboard_monitor.alerts.outbox.spool import hand_over
from dashboard_monitor.alerts.outbox.store import Outbox, has_outbox, open_outbox
from dashboard_monitor.detect.telling import flag_owner
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.ledger.holds import last_gated_night
from dashboard_monitor.ledger.incidents import incidents_to_advance
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.decisions import Acceptance, Acknowledgement
from dashboard_monitor.model.gate import HoldEvent
from dashboard_monitor.model.incidents import Incident, IncidentState, Watcher
from dashboard_monitor.model.lifecycle import Lifecycle, changed
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Stage, StageRun
from dashboard_monitor.project.folder import Project

LAST_NIGHT, REREAD_AT, REPORTED_UNTIL = "night", "reread at", "reported until"
"""Marks in the outbox, which let a sensor decide what to do without asking the ledger."""

_TICK = timedelta(microseconds=1)


def track_incidents(
    project: Project, ledger: Ledger, outbox: Outbox, now: datetime, likely_night: date | None = None
) -> GateWitness:
    """It needs the outbox, since an incident that waits there must not be opened again under another id."""
    hand_over(outbox, ledger)
    as_of = utc_now()
    _read_ahead(ledger, likely_night or project.settings.last_closed_night())
    nights = [last_reported_night(ledger), last_gated_night(ledger)]
    witness = GateWitness(project, ledger, max(filter(None, nights), default=project.settings.last_closed_night()), now)
    before = incidents_to_advance(ledger, witness.night)
    failures = list(witness.failures(before))
    missed = _missed(witness, reported_until(outbox), failures, as_of - _TICK)
    rows = [*missed, *Lifecycle(witness, witness.night, as_of).advance([*before, *missed], failures).incidents]
    flagged = (each for each in before if each.is_open and each.watcher is Watcher.DETECTION)
    ledger.append(changed(before, [*rows, *(_with_todays_owners(project, each) for each in flagged)]))
    return witness


def _read_ahead(ledger: Ledger, night: date) -> None:
    """All that a report of that night asks for. Anything else is answered by a statement of its own."""
    with ledger.reading_ahead() as ahead:
        for table in (Acceptance, Acknowledgement, HoldEvent, StageRun):
            ahead.select(table)
        last_reported_night(ahead)
        last_gated_night(ahead)
        incidents_to_advance(ahead, night)
        recent_incidents(ahead, night)
        last_results(ahead, night)
        ahead.select(Result, night - LOOK_BACK, night)


def reported_until(outbox: Outbox) -> datetime:
    return datetime.fromisoformat(outbox.marks().get(REPORTED_UNTIL, datetime.min.isoformat()))


def is_reading_due(outbox: Outbox, now: datetime) -> bool:
    at = outbox.marks().get(REREAD_AT)
    return at is not None and now >= datetime.fromisoformat(at)


def recent_incidents(ledger: Ledger, night: date) -> list[Incident]:
    """Every row of the last nights, oldest first."""
    return sorted(ledger.select(Incident, night - LOOK_BACK, observed=True), key=lambda row: row.recorded_at)


def _missed(witness: GateWitness, since: datetime, failing: Iterable[Result], at: datetime) -> list[Incident]:
    """Checks that failed and then passed while nobody looked, as when the run that held a table was killed."""
    failures = [each for each in witness.recent_failures() if each.found_at > since and witness.ending_of(each)]
    if not failures:
        return []
    rows = recent_incidents(witness.ledger, witness.night)
    seen = {symptom: symptom.last_failed for row in rows for symptom in row.symptoms}
    seen |= dict.fromkeys(map(witness.symptom, failing), date.max)
    unseen = {witness.symptom(each): each for each in failures if each.date > seen.get(witness.symptom(each), date.min)}
    taken = [replace(row, state=IncidentState.RESOLVED) for row in rows]
    return [
        row
        for night in sorted({each.date for each in unseen.values()})
        for row in Lifecycle(witness, night, at)
        .advance(taken, (f for f in unseen.values() if f.date == night))
        .incidents
    ]


def _with_todays_owners(project: Project, incident: Incident) -> Incident:
    """It is stamped just after the row that it replaces, so that it cannot outdate a run that is under way."""
    parties = tuple(party._replace(owner=flag_owner(project, party)) for party in incident.parties)
    return replace(incident, parties=parties, recorded_at=incident.recorded_at + _TICK)


def catch_up(project: Project, ledger: Ledger) -> None:
    """For whoever is about to show incidents. With no outbox in reach, the ledger is as the last report left it."""
    with suppress(MonitorError):
        if has_outbox(project):
            with open_outbox(project) as outbox:
                track_incidents(project, ledger, outbox, datetime.now(UTC))


def ask_for_a_report(project: Project) -> None:
    """Has the sensor start a report on its next tick, for a change that no run made."""
    with suppress(MonitorError):
        if has_outbox(project):
            with open_outbox(project) as outbox:
                outbox.mark(REREAD_AT, datetime.now(UTC).isoformat())


def last_reported_night(ledger: Ledger) -> date | None:
    """The night that was last observed. One on which every collector crashed counts, as it has its incidents."""
    runs = ledger.latest(StageRun, [], stage=Stage.FLAGS, observed=True)
    rows = ledger.latest(Incident, [], watcher=Watcher.DETECTION, observed=True)
    ends = [*((run.ran_at, run.date) for run in runs), *((row.recorded_at, row.date) for row in rows)]
    return max(ends)[1] if ends else None
