"""Bringing the ledger's incidents up to date with what the gate and the outbox know. Detection keeps its own so."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from dashboard_monitor.alerts.gate_witness import GateWitness
from dashboard_monitor.alerts.outbox.spool import hand_over
from dashboard_monitor.alerts.outbox.store import Outbox, has_outbox, open_outbox
from dashboard_monitor.detect.witness import flag_owner
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.ledger.holds import last_gated_night
from dashboard_monitor.ledger.incidents import incidents_to_advance
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.incidents import Incident, Watcher
from dashboard_monitor.model.lifecycle import Lifecycle, changed
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.runs import Stage, StageRun
from dashboard_monitor.project.folder import Project


def track_incidents(project: Project, ledger: Ledger, outbox: Outbox, now: datetime) -> GateWitness:
    """It needs the outbox, since an incident that waits there must not be opened again under another id."""
    hand_over(outbox, ledger)
    as_of, nights = utc_now(), [last_reported_night(ledger), last_gated_night(ledger)]
    witness = GateWitness(project, ledger, max(filter(None, nights), default=project.settings.last_closed_night()), now)
    before = incidents_to_advance(ledger, witness.night)
    failures = witness.failures({symptom for incident in before for symptom in incident.open_symptoms})
    rows = Lifecycle(witness, witness.night, as_of).advance(before, failures).incidents
    flagged = (each for each in before if each.is_open and each.watcher is Watcher.DETECTION)
    ledger.append(changed(before, [*rows, *(_with_todays_owners(project, each) for each in flagged)]))
    return witness


def _with_todays_owners(project: Project, incident: Incident) -> Incident:
    """It is stamped just after the row that it replaces, so that it cannot outdate a run that is under way."""
    parties = tuple(party._replace(owner=flag_owner(project, party)) for party in incident.parties)
    return replace(incident, parties=parties, recorded_at=incident.recorded_at + timedelta(microseconds=1))


def catch_up(project: Project, ledger: Ledger) -> None:
    """For whoever is about to show incidents. With no outbox in reach, the ledger is as the last report left it."""
    with suppress(MonitorError):
        if has_outbox(project):
            with open_outbox(project) as outbox:
                track_incidents(project, ledger, outbox, datetime.now(UTC))


def last_reported_night(ledger: Ledger) -> date | None:
    """The night that was last observed. One on which every collector crashed counts, as it has its incidents."""
    runs = ledger.latest(StageRun, [], stage=Stage.FLAGS, observed=True)
    rows = ledger.latest(Incident, [], watcher=Watcher.DETECTION, observed=True)
    ends = [*((run.ran_at, run.date) for run in runs), *((row.recorded_at, row.date) for row in rows)]
    return max(ends)[1] if ends else None
