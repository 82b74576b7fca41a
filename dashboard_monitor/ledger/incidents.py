"""Incidents in the ledger, and acknowledging them."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import date

from dashboard_monitor.errors import InputError
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import last_evaluated, latest_night, latest_runs
from dashboard_monitor.model.decisions import Acknowledgement, require_signature
from dashboard_monitor.model.incidents import Incident, IncidentState
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.project.rules import Severity

_OPEN = [state for state in IncidentState if state is not IncidentState.RESOLVED]


class UnknownIncidentError(InputError):
    def __init__(self, incident: str) -> None:
        super().__init__(f"there is no incident {incident}: `dashboard-monitor incidents` lists them")


def incidents_on(ledger: Ledger, night: date) -> list[Incident]:
    """Worst first, with those that the night resolved, and with acknowledgements made since it ran."""
    rows = ledger.latest(Incident, ["id"], night, night)
    if not all(row.observed for row in rows):
        # What a backfill found stands only until that night is run again.
        runs = [run.ran_at for run in latest_runs(ledger, night, night) if run.stage is Stage.FLAGS]
        rows = [row for row in rows if row.observed or row.recorded_at in runs]
    return _as_they_stand(ledger, rows)


def open_incidents(ledger: Ledger) -> list[Incident]:
    """Worst first. Until a night has been observed, the last backfilled one speaks for the present."""
    found = ledger.latest(Incident, ["id"], observed=True, having={"state": _OPEN})
    if last_evaluated(ledger, observed=True) is None and (night := latest_night(ledger)):
        found += [row for row in incidents_on(ledger, night) if row.is_open and not row.observed]
    return _as_they_stand(ledger, found)


def incidents_to_advance(ledger: Ledger, night: date) -> list[Incident]:
    """What an observed night inherits: all that is open, and all that the night has already seen end."""
    tonight = ledger.latest(Incident, ["id"], night, None, observed=True)
    still_open = ledger.latest(Incident, ["id"], observed=True, having={"state": _OPEN})
    return list({row.id: row for row in (*tonight, *still_open)}.values())


def find_incident(ledger: Ledger, incident: str) -> Incident:
    """As it stands now."""
    if rows := _as_they_stand(ledger, ledger.latest(Incident, ["id"], id=incident)):
        return rows[0]
    raise UnknownIncidentError(incident)


def incident_nights(ledger: Ledger, incident: str) -> list[Incident]:
    """One incident on each night of its life, oldest first."""
    if rows := sorted(ledger.latest(Incident, ["date"], id=incident), key=lambda row: row.recorded_at):
        return [*rows[:-1], *_as_they_stand(ledger, rows[-1:])]
    raise UnknownIncidentError(incident)


def flags_of(ledger: Ledger, incident: Incident) -> list[Result]:
    """Its flags on that night, from the last run that raised any."""
    flags = ledger.select(Result, incident.date, incident.date, incident=incident.id)
    last = max((flag.found_at for flag in flags), default=None)
    return [flag for flag in flags if flag.found_at == last]


def acknowledged_severities(ledger: Ledger, incidents: Collection[str]) -> dict[str, Severity]:
    """The worst severity at which each was acknowledged."""
    made = ledger.select(Acknowledgement, incident=incidents) if incidents else []
    return {ack.incident: ack.severity for ack in sorted(made, key=lambda ack: ack.severity.rank)}


def acknowledge(ledger: Ledger, incident: str, *, author: str, reason: str) -> Incident:
    """Someone is on it. It stays acknowledged until it resolves or gets worse."""
    require_signature(author, reason)
    latest = find_incident(ledger, incident)
    if not latest.is_open:
        raise InputError(f"the incident {incident} was resolved on {latest.date}")
    made = Acknowledgement(incident=incident, severity=latest.severity, author=author, reason=reason, made_at=utc_now())
    ledger.append([made])
    return replace(latest, state=IncidentState.ACKNOWLEDGED)


def _as_they_stand(ledger: Ledger, rows: Iterable[Incident]) -> list[Incident]:
    ordered = sorted(rows, key=lambda row: (not row.is_open, -row.severity.rank, row.opened, row.id))
    seen = acknowledged_severities(ledger, {row.id for row in ordered if row.is_open})
    return [replace(row, state=IncidentState.ACKNOWLEDGED) if row.is_covered_by(seen) else row for row in ordered]
