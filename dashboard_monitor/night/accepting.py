"""Recording a change as deliberate, which restarts the baselines that it moved."""

from collections.abc import Mapping
from datetime import date, timedelta

from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS
from dashboard_monitor.detect.edits import Edit, latest_edit
from dashboard_monitor.errors import InputError
from dashboard_monitor.ledger.incidents import find_incident, open_incidents
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import latest_night, tiles_between
from dashboard_monitor.model.decisions import Acceptance, require_signature
from dashboard_monitor.model.definitions import Placement
from dashboard_monitor.model.incidents import Incident, Watcher
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.series import DEFAULT_CONTEXT
from dashboard_monitor.project.metrics import folded
from dashboard_monitor.project.rules import FlagType

_NO_BASELINE = (FlagType.FAILURE, FlagType.CONSISTENCY, FlagType.DRAFT)


def why_not_acceptable(incident: Incident) -> str | None:
    if not incident.is_open:
        return f"the incident {incident.id} was resolved on {incident.date}"
    if incident.watcher is not Watcher.DETECTION:
        return f"{incident.id} is about no baseline: it ends when what failed passes, or its table is released"
    if not _moved(incident):
        return f"{incident.id} is a {incident.type}, which no new baseline would end: fix it, or suppress it"
    return None


def accept_incident(ledger: Ledger, incident: str, *, author: str, reason: str) -> list[Acceptance]:
    """Every tile and dataset in it starts a new baseline, and it resolves when a night next finds them calm."""
    latest = find_incident(ledger, incident)
    if refusal := why_not_acceptable(latest):
        raise InputError(refusal)
    return _record(ledger, dict.fromkeys(_moved(latest), latest.opened), latest.date, author, reason)


def accept_tile(
    ledger: Ledger, name: str, dashboard: str | None = None, *, author: str, reason: str
) -> list[Acceptance]:
    """`name` is a widget's name or its title, as of the latest night."""
    night = latest_night(ledger)
    if night is None:
        raise InputError("no night has been run yet, so there is nothing to accept")
    tiles = [
        tile
        for tile in tiles_between(ledger, night, night)
        if folded(name) in (folded(tile.widget), folded(tile.title)) and dashboard in (None, tile.dashboard)
    ]
    if not tiles:
        raise InputError(f"no incident or tile is named {name}{f' on {dashboard}' if dashboard else ''} as of {night}")
    if len(dashboards := sorted({tile.dashboard for tile in tiles})) > 1:
        raise InputError(f"{name} is on {' and '.join(dashboards)}: choose one with --dashboard")
    incidents = sorted(open_incidents(ledger), key=lambda incident: incident.opened)
    opened = {entity: incident.opened for incident in incidents for entity in _moved(incident)}
    return _record(
        ledger, {tile.series.entity: opened.get(tile.series.entity) for tile in tiles}, night, author, reason
    )


def _moved(incident: Incident) -> set[str]:
    symptoms = incident.open_symptoms if incident.watcher is Watcher.DETECTION else ()
    return {symptom.series.entity for symptom in symptoms if symptom.type not in _NO_BASELINE}


def _record(
    ledger: Ledger, starts: Mapping[str, date | None], night: date, author: str, reason: str
) -> list[Acceptance]:
    """`starts` has the night on which each entity's incident opened, if it has one."""
    require_signature(author, reason)
    places = {each.entity: each for each in ledger.latest(Placement, ["entity"])}
    datasets = {(each.dashboard, each.dataset): each.entity for each in places.values() if each.widget is None}
    restarts: dict[str, date] = {}
    for entity, opened in starts.items():
        edit, place = _latest_edit(ledger, entity, night), places[entity]
        restarts[entity] = max(filter(None, (opened, edit.new.date if edit else None)), default=night)
        if edit and edit.is_in_dataset and (dataset := datasets.get((place.dashboard, place.dataset))):
            restarts.setdefault(dataset, edit.new.date)
    accepted = [
        Acceptance(
            **places[entity].names(), entity=entity, since=since, author=author, reason=reason, made_at=utc_now()
        )
        for entity, since in sorted(restarts.items(), reverse=True)
    ]
    ledger.append(accepted)
    return accepted


def _latest_edit(ledger: Ledger, entity: str, night: date) -> Edit | None:
    tiles = tiles_between(ledger, night - timedelta(days=LOOKBACK_NIGHTS), night, entity=entity)
    return latest_edit(tile for tile in tiles if tile.series.context == DEFAULT_CONTEXT)
