"""Incidents in the ledger, and acknowledging them."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta

from dashboard_monitor.errors import InputError
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.base import utc_now
from dashboard_monitor.ledger.records.monitoring import Acknowledgement, Flag, Incident, IncidentState, Stage, StageRun
from dashboard_monitor.project.rules import Severity

_LOOK_FIRST = timedelta(days=31)


def last_evaluated(ledger: Ledger, until: date | None = None, *, observed: bool = False) -> date | None:
    """The latest night that detection ran for."""
    for since in (until and until - _LOOK_FIRST, None):
        runs = ledger.select(StageRun, since, until, stage=Stage.FLAGS)
        if nights := [run.date for run in runs if run.observed or not observed]:
            return max(nights)
    return None


def latest_night(ledger: Ledger) -> date | None:
    """The night that speaks for the present: the last one observed or, before any is, the last backfilled."""
    return last_evaluated(ledger, observed=True) or last_evaluated(ledger)


def incidents_on(ledger: Ledger, night: date) -> list[Incident]:
    """Worst first, with those that the night resolved, and with acknowledgements made since it ran."""
    rows = ledger.select(Incident, night, night)
    seen = acknowledged_severities(ledger, rows)
    current = [
        replace(row, state=IncidentState.ACKNOWLEDGED) if row.is_open and row.is_covered_by(seen) else row
        for row in rows
    ]
    return sorted(current, key=lambda row: (not row.is_open, -row.severity.rank, row.opened, row.id))


def open_incidents(ledger: Ledger) -> list[Incident]:
    night = latest_night(ledger)
    return [incident for incident in incidents_on(ledger, night) if incident.is_open] if night else []


def incident_nights(ledger: Ledger, incident: str) -> list[Incident]:
    """One incident on each night of its life, oldest first."""
    if rows := sorted(ledger.select(Incident, id=incident), key=lambda row: row.date):
        return rows
    raise InputError(f"there is no incident {incident}: `dashboard-monitor incidents` lists them")


def flags_of(ledger: Ledger, incident: Incident) -> list[Flag]:
    return ledger.select(Flag, incident.date, incident.date, incident=incident.id)


def acknowledged_severities(ledger: Ledger, incidents: Iterable[Incident]) -> dict[str, Severity]:
    """The worst severity at which each was acknowledged."""
    names = {incident.id for incident in incidents}
    made = ledger.select(Acknowledgement, incident=names) if names else []
    return {ack.incident: ack.severity for ack in sorted(made, key=lambda ack: ack.severity.rank)}


def acknowledge(ledger: Ledger, incident: str, *, author: str, reason: str) -> Incident:
    """Someone is on it. It stays acknowledged until it resolves or gets worse."""
    require_signature(author, reason)
    latest = incident_nights(ledger, incident)[-1]
    if not latest.is_open:
        raise InputError(f"the incident {incident} was resolved on {latest.date}")
    made = Acknowledgement(incident=incident, severity=latest.severity, author=author, reason=reason, made_at=utc_now())
    ledger.append([made])
    return replace(latest, state=IncidentState.ACKNOWLEDGED)


def require_signature(author: str, reason: str) -> None:
    if not (author.strip() and reason.strip()):
        raise InputError("give a reason and a name: both are kept on record")
