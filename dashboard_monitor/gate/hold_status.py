"""What the gate is holding, for whom, and how urgent it has become."""

import json
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum
from typing import Any

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.holds import open_holds, tripped_checks
from dashboard_monitor.gate.medallion import find_table, load_medallion
from dashboard_monitor.gate.opening import dataset_tables, open_gate
from dashboard_monitor.gate.publishing import rollback
from dashboard_monitor.gate.refresh_job import start_refresh
from dashboard_monitor.gate.release import release
from dashboard_monitor.gate.state import Gate, in_force
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.base import utc_now
from dashboard_monitor.ledger.records.gating import Build, HoldEvent, Publication, Verdict
from dashboard_monitor.night.deadlines import sla_deadline
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.routing import Action
from dashboard_monitor.project.rules import Severity

_WITHOUT_SLA = timedelta(days=1)
AT_RISK = 0.75


class Urgency(StrEnum):
    WAITING = "waiting"
    AT_RISK = "at_risk"
    """Three quarters of the time from the night's run to its deadline have gone."""
    BREACHED = "breached"


@dataclass(frozen=True)
class Hold:
    table: str
    night: date
    """The first that it missed."""
    since: datetime
    age: timedelta
    reason: str
    failed_table: str | None
    failed_check: str | None
    failing_keys: list[dict[str, Any]]
    attempts: int
    action: Action
    owner: str | None
    dashboards: list[str]
    due: datetime
    """The earliest SLA of those dashboards, or else a day after the night's run."""
    urgency: Urgency
    severity: Severity
    """The failure's own, raised to high once the deadline is at risk and to critical once it has passed."""


def current_holds(project: Project, ledger: Ledger, now: datetime | None = None) -> list[Hold]:
    holds = open_holds(load_medallion(project), ledger)
    reads = dataset_tables(project, load_dashboards(project).readable) if holds else {}
    return [
        _hold(project, stops, sorted({key[0] for key in reads if name in reads[key]}), now or datetime.now(UTC))
        for name, stops in holds.items()
    ]


def _hold(project: Project, stops: list[HoldEvent], dashboards: list[str], now: datetime) -> Hold:
    settings, first, last = project.settings, stops[0], stops[-1]
    start, since = settings.viewed_at(first.date), first.recorded_at.replace(tzinfo=UTC)
    deadlines = filter(None, (sla_deadline(settings, name, first.date) for name in dashboards))
    due = min(deadlines, default=start + _WITHOUT_SLA)
    if now >= due:
        urgency, least = Urgency.BREACHED, Severity.CRITICAL
    elif now >= start + AT_RISK * (due - start):
        urgency, least = Urgency.AT_RISK, Severity.HIGH
    else:
        urgency, least = Urgency.WAITING, Severity.INFO
    levels = [settings.service_levels[name] for name in dashboards if name in settings.service_levels]
    owners = [last.person, settings.tables[last.table].owner, *(level.owner for level in levels)]
    return Hold(
        table=last.table,
        night=first.date,
        since=since,
        age=max(now - since, timedelta()),
        reason=last.reason,
        failed_table=last.failed_table,
        failed_check=last.failed_check,
        failing_keys=json.loads(last.sample),
        attempts=len(stops),
        action=last.action or Action.PAUSE_AND_REPLAY,
        owner=next(filter(None, owners), None),
        dashboards=dashboards,
        due=due,
        urgency=urgency,
        severity=max(last.severity or least, least, key=lambda severity: severity.rank),
    )


def quarantines(ledger: Ledger) -> list[Publication]:
    """The publishes in force that kept some slices' last good rows."""
    return [each for each in in_force(ledger.select(Publication)).values() if json.loads(each.quarantined)]


def late_inputs(ledger: Ledger, night: date) -> list[Verdict]:
    return [verdict for verdict in tripped_checks(ledger, night) if verdict.is_late]


def last_gated_night(ledger: Ledger) -> date | None:
    """Nights run ahead of their time count only if there are no others."""
    nights = {row.date for table in (Build, HoldEvent) for row in ledger.select(table)}
    nights = nights or {verdict.date for verdict in ledger.select(Verdict)}
    return max({night for night in nights if night <= utc_now().date()} or nights, default=None)


def unfinished_tables(project: Project, ledger: Ledger, night: date) -> list[str]:
    """Those that were neither published nor held that night, as when its run was killed."""
    reached = {
        *in_force(ledger.select(Publication, night, night)),
        *(event.table for event in ledger.select(HoldEvent, night, night)),
    }
    return [name for name, table in load_medallion(project).items() if table.is_staged and name not in reached]


def awaits_replay(project: Project, ledger: Ledger, night: date) -> bool:
    """Whether the night should be tried again without being asked."""
    medallion = load_medallion(project)
    held = [stops[-1] for name, stops in open_holds(medallion, ledger).items() if medallion[name].is_built]
    paused = any(each.action is not Action.CONTINUE for each in held)
    return paused or bool(late_inputs(ledger, night) or unfinished_tables(project, ledger, night))


def night_to_replay(project: Project, ledger: Ledger) -> date | None:
    """The last night, if anything at all is left over from it."""
    night = last_gated_night(ledger)
    left = open_holds(load_medallion(project), ledger) or quarantines(ledger)
    return night if night and (left or awaits_replay(project, ledger, night)) else None


def release_hold(project: Project, table: str, author: str, reason: str, *, discard: bool = False) -> list[Publication]:
    """Publish a held table in spite of the failures on record, or with `discard` just close its hold."""
    with _deciding(project, author, reason) as gate:
        published = release(gate, find_table(gate.medallion, table).name, author, reason, discard=discard)
    start_refresh(project, published)
    return published


def roll_back(project: Project, table: str, author: str, reason: str) -> list[Publication]:
    with _deciding(project, author, reason) as gate:
        restored = rollback(gate, find_table(gate.medallion, table).name, author, reason)
    start_refresh(project, restored)
    return restored


def _deciding(project: Project, author: str, reason: str) -> AbstractContextManager[Gate]:
    if not (author.strip() and reason.strip()):
        raise InputError("say who decided and why: both are recorded")
    return open_gate(project, project.settings.last_closed_night())
