"""Recording a change as deliberate, which restarts the baselines that it moved."""

from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from itertools import takewhile

from dashboard_monitor.detect.edits import compare
from dashboard_monitor.detect.incidents import subjects_of
from dashboard_monitor.detect.rulebook import folded
from dashboard_monitor.detect.series import LOOKBACK_NIGHTS
from dashboard_monitor.errors import InputError
from dashboard_monitor.ledger.incidents import incident_nights, latest_night, open_incidents, require_signature
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.base import utc_now
from dashboard_monitor.ledger.records.monitoring import Acceptance, KpiSnapshot
from dashboard_monitor.project.rules import FlagType

_Place = tuple[str, str | None, str | None, str | None]
"""A dashboard, and either a page and a widget or a dataset."""


def accept_incident(ledger: Ledger, incident: str, *, author: str, reason: str) -> list[Acceptance]:
    """Every tile and dataset in it starts a new baseline, and it resolves when a night next finds them calm."""
    latest = incident_nights(ledger, incident)[-1]
    if not latest.is_open:
        raise InputError(f"the incident {incident} was resolved on {latest.date}")
    moved = [s for s in subjects_of(latest) if s.type not in (FlagType.FAILURE, FlagType.CONSISTENCY, FlagType.DRAFT)]
    if not moved:
        raise InputError(f"{incident} is a {latest.type}, which no new baseline would end: fix it, or suppress it")
    starts = {(s.dashboard or "", s.page, s.widget, s.dataset): latest.opened for s in moved}
    return _record(ledger, starts, latest.date, author, reason)


def accept_tile(
    ledger: Ledger, name: str, dashboard: str | None = None, *, author: str, reason: str
) -> list[Acceptance]:
    """`name` is a widget's name or its title, as of the latest night."""
    night = latest_night(ledger)
    if night is None:
        raise InputError("no night has been run yet, so there is nothing to accept")
    tiles: set[_Place] = {
        (kpi.dashboard, kpi.page, kpi.widget, None)
        for kpi in ledger.select(KpiSnapshot, night, night)
        if folded(name) in (folded(kpi.widget), folded(kpi.title)) and dashboard in (None, kpi.dashboard)
    }
    if not tiles:
        raise InputError(f"no incident or tile is named {name}{f' on {dashboard}' if dashboard else ''} as of {night}")
    if len(dashboards := sorted({tile[0] for tile in tiles})) > 1:
        raise InputError(f"{name} is on {' and '.join(dashboards)}: choose one with --dashboard")
    opened: dict[tuple[str | None, ...], date] = {
        (subject.dashboard, subject.page, subject.widget, None): incident.opened
        for incident in sorted(open_incidents(ledger), key=lambda incident: incident.opened)
        for subject in subjects_of(incident)
        if subject.type != FlagType.CONSISTENCY
    }
    return _record(ledger, {tile: opened.get(tile) for tile in tiles}, night, author, reason)


def _record(
    ledger: Ledger, starts: Mapping[_Place, date | None], night: date, author: str, reason: str
) -> list[Acceptance]:
    require_signature(author, reason)
    restarts: dict[_Place, date] = {}
    for place, opened in starts.items():
        edited, dataset = _latest_edit(ledger, place, night)
        restarts[place] = max(filter(None, (opened, edited)), default=night)
        if dataset and edited:
            restarts.setdefault((place[0], None, None, dataset), edited)
    accepted = [
        Acceptance(
            dashboard=dashboard,
            page=page,
            widget=widget,
            dataset=dataset,
            since=since,
            author=author,
            reason=reason,
            made_at=utc_now(),
        )
        for (dashboard, page, widget, dataset), since in sorted(restarts.items(), key=str)
    ]
    ledger.append(accepted)
    return accepted


def _latest_edit(ledger: Ledger, place: _Place, night: date) -> tuple[date | None, str | None]:
    """The first night of the tile's present definition, and its dataset if that is what was edited."""
    dashboard, page, widget, _ = place
    if page is None or widget is None:
        return None, None
    since = night - timedelta(days=LOOKBACK_NIGHTS)
    rows = _latest_first(ledger.select(KpiSnapshot, since, night, dashboard=dashboard, page=page, widget=widget))
    present = list(takewhile(lambda row: row.fingerprint == rows[0].fingerprint, rows))
    if len(present) == len(rows):
        return None, None
    in_dataset = any(found.is_in_dataset for found in compare(rows[len(present)], rows[0]))
    return present[-1].date, rows[0].dataset if in_dataset else None


def _latest_first(rows: Iterable[KpiSnapshot]) -> list[KpiSnapshot]:
    own = (row for row in rows if row.parameter_set is None and row.fingerprint)
    return sorted(own, key=lambda row: row.date, reverse=True)
