"""What the gate is holding, for whom, and how urgent it has become."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum

from dashboard_monitor.ledger.holds import open_holds, published_tables
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.gate import HoldEvent, Publication
from dashboard_monitor.model.results import Result, Sample
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import EntityKind, Series
from dashboard_monitor.night.deadlines import project_time, sla_deadline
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
    failing_keys: Sample
    attempts: int
    action: Action
    owner: str | None
    dashboards: list[str]
    due: datetime
    """The earliest SLA of those dashboards, or else a day after the night's run."""
    urgency: Urgency
    severity: Severity
    """The failure's own, raised to high once the deadline is at risk and to critical once it has passed."""


def current_holds(project: Project, ledger: Ledger, lineage: Lineage, now: datetime | None = None) -> list[Hold]:
    return [
        _hold(project, stops, lineage.dashboards_reading(name), now or datetime.now(UTC))
        for name, stops in open_holds(lineage.tables, ledger).items()
    ]


def _hold(project: Project, stops: list[HoldEvent], dashboards: list[str], now: datetime) -> Hold:
    settings, first, last = project.settings, stops[0], stops[-1]
    start, since = settings.viewed_at(first.date), first.recorded_at.replace(tzinfo=UTC)
    deadlines = filter(None, (sla_deadline(settings, name, first.date) for name in dashboards))
    due = min(deadlines, default=start + _WITHOUT_SLA)
    clock = project_time(settings, now)
    if clock >= due:
        urgency, least = Urgency.BREACHED, Severity.CRITICAL
    elif clock >= start + AT_RISK * (due - start):
        urgency, least = Urgency.AT_RISK, Severity.HIGH
    else:
        urgency, least = Urgency.WAITING, Severity.INFO
    tables = (settings.tables[name] for name in (last.table, last.failed_table) if name in settings.tables)
    owners = [last.person, *(table.owner for table in tables), *map(settings.owner_of, dashboards)]
    return Hold(
        table=last.table,
        night=first.date,
        since=since,
        age=max(now - since, timedelta()),
        reason=last.reason,
        failed_table=last.failed_table,
        failed_check=last.failed_check,
        failing_keys=last.sample,
        attempts=len(stops),
        action=last.action or Action.PAUSE_AND_REPLAY,
        owner=next(filter(None, owners), None),
        dashboards=dashboards,
        due=due,
        urgency=urgency,
        severity=max(last.severity or least, least, key=lambda severity: severity.rank),
    )


def hold_causes(project: Project, ledger: Ledger) -> dict[str, list[Result]]:
    """By held table, all that stands against it. Each failure stops it anew, so its last stop tells of only one."""
    holds = open_holds(project.settings.tables, ledger)
    nights = {stops[-1].date for stops in holds.values()}
    last = ledger.latest(Result, ["date", "entity", "rule"], stage=Stage.GATE, date=nights) if nights else []
    failures = sorted((each for each in last if each.shuts_gate), key=lambda each: (each.found_at, each.headline))
    return {name: list(_causes(stops, failures)) for name, stops in holds.items()}


def _causes(stops: Sequence[HoldEvent], failures: Sequence[Result]) -> Iterator[Result]:
    last = stops[-1]
    reasons, rest = {stop.reason for stop in stops if stop.date == last.date}, f"; {last.reason}; "
    for failure in failures:
        if failure.date == last.date and any(failure.headline in reason for reason in reasons):
            rest = rest.replace(f"; {failure.headline}; ", "; ")
            yield failure
    if unexplained := rest[2:-2]:  # no check gave it, as with a rollback or a publish that failed
        table = last.failed_table or last.table
        yield Result(
            date=last.date,
            stage=Stage.GATE,
            series=Series(EntityKind.TABLE.id(table)),
            table=table,
            message=unexplained,
            blocking=True,
            severity=last.severity or Severity.CRITICAL,
            sample=last.sample if unexplained == last.reason else (),
        )


def quarantines(ledger: Ledger) -> list[Publication]:
    """The publishes in force that kept some slices' last good rows."""
    return [each for each in published_tables(ledger).values() if each.quarantined]
