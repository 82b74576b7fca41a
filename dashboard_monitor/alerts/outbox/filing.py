"""Putting alerts in the outbox, with the notices that they call for, in one transaction."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

import sqlalchemy as sa

from dashboard_monitor.alerts.notices import Alert, Kind, State
from dashboard_monitor.alerts.outbox.queue import drop
from dashboard_monitor.alerts.outbox.store import Outbox, read_marks, write_mark
from dashboard_monitor.alerts.outbox.tables import alerts, notices
from dashboard_monitor.alerts.policy import Telling, Tracked, notices_due
from dashboard_monitor.project.routing import Routing
from dashboard_monitor.project.rules import Severity

Acknowledged = Callable[[Collection[str]], Mapping[str, Severity]]
"""The worst severity at which each of these incidents has been acknowledged."""

_Due = tuple[int | None, Alert, str, Kind]
_STOPPED_BY_ACKNOWLEDGING = (Kind.ESCALATED, Kind.REMINDER)


@dataclass(frozen=True)
class Report:
    """Everything that some sources find wrong. Their other alerts are over; other sources' are left as they are."""

    night: date
    read_at: datetime
    alerts: Mapping[str, Sequence[Alert]]
    endings: Mapping[str, str] = field(default_factory=dict)
    """By subject: how an alert ended, where that was not by recovering."""
    acknowledged: Mapping[str, Severity] = field(default_factory=dict)


def file_report(outbox: Outbox, routing: Routing, report: Report, now: datetime) -> None:
    with outbox.transaction() as connection:
        marks, tracked = read_marks(connection), _tracked(connection)
        for source, found in report.alerts.items():
            # A slow reader must not put back what a quicker one has since seen end.
            if (read_at := report.read_at.isoformat()) >= marks.get(f"read {source}", ""):
                write_mark(connection, f"read {source}", read_at)
                before = {each.alert.subject: each for each in tracked if each.source == source}
                for alert in {alert.subject: alert for alert in found}.values():
                    _keep(connection, source, alert, before.pop(alert.subject, None), now)
                for over in before.values():
                    _resolve(connection, over, report, now)
        _acknowledge(connection, tracked, report.acknowledged)
        _add(connection, _due(connection, routing, now), now)


def route_due(outbox: Outbox, routing: Routing, acknowledged: Acknowledged, now: datetime) -> None:
    """Reminders and escalations. Acknowledgements are asked for only when one of those is about to go out."""
    with outbox.transaction(writes=False) as connection:
        due = _due(connection, routing, now)
        retried = sa.select(notices.c.incident).where(_stoppable(), notices.c.state == State.PENDING)
        doubtful = set(connection.scalars(retried.where(notices.c.retry_at <= now)))
    doubtful |= {alert.id for _, alert, _, kind in due if kind in _STOPPED_BY_ACKNOWLEDGING}
    if due or doubtful:
        known = acknowledged(doubtful) if doubtful else {}
        with outbox.transaction() as connection:
            _acknowledge(connection, _tracked(connection), known)
            _add(connection, _due(connection, routing, now), now)


def post_once(outbox: Outbox, kind: Kind, alert: Alert, channels: Iterable[str], now: datetime) -> None:
    """A summary or heartbeat, once for each `alert.id`. It takes the place of any that never got through."""
    with outbox.transaction() as connection:
        if read_marks(connection).get(kind) != alert.id:
            write_mark(connection, kind, alert.id)
            drop(connection, notices.c.kind == kind, "a later one took its place")
            _add(connection, [(None, alert, channel, kind) for channel in channels], now)


def open_alerts(outbox: Outbox) -> list[Tracked]:
    """Worst first."""
    with outbox.transaction(writes=False) as connection:
        return sorted(_tracked(connection), key=lambda each: (-each.alert.severity.rank, each.number))


def resolved_since(outbox: Outbox, moment: datetime) -> list[Alert]:
    with outbox.transaction(writes=False) as connection:
        bodies = connection.scalars(sa.select(alerts.c.body).where(alerts.c.resolved_at >= moment))
        return list(map(Alert.model_validate_json, bodies))


def _tracked(connection: sa.Connection) -> list[Tracked]:
    is_open = alerts.c.resolved_at.is_(None)
    columns = notices.c["alert", "channel", "severity", "urgency", "created_at"]
    told = defaultdict(list)
    for row in connection.execute(sa.select(*columns).join(alerts, alerts.c.number == notices.c.alert).where(is_open)):
        told[row.alert].append(Telling(row.channel, Severity(row.severity), row.urgency, row.created_at))
    return [
        Tracked(
            number=row.number,
            source=row.source,
            alert=Alert.model_validate_json(row.body),
            seen_at=row.seen_at,
            severe_since=row.severe_since,
            acknowledged=Severity(row.acknowledged) if row.acknowledged else None,
            told=told[row.number],
        )
        for row in connection.execute(sa.select(alerts).where(is_open).order_by(alerts.c.number))
    ]


def _keep(connection: sa.Connection, source: str, alert: Alert, before: Tracked | None, now: datetime) -> None:
    fresh = f"{alert.night:%Y%m%d}-{hashlib.sha256(f'{source} {alert.subject} {now}'.encode()).hexdigest()[:8]}"
    body = alert.model_copy(update={"id": alert.id or (before.alert.id if before else fresh)}).model_dump_json()
    if before is None:
        connection.execute(sa.insert(alerts), {"source": source, "body": body, "seen_at": now, "severe_since": now})
    else:
        since = now if alert.severity.rank > before.alert.severity.rank else before.severe_since
        _update(connection, before, body=body, seen_at=now, severe_since=since)


def _resolve(connection: sa.Connection, over: Tracked, report: Report, now: datetime) -> None:
    """Whoever was told of it hears of its end, whatever the routing now says."""
    _update(connection, over, resolved_at=now)
    cause = report.endings.get(over.alert.subject, "It has recovered.")
    ended = {"night": max(report.night, over.alert.night), "cause": cause, "customers_see": "", "details": ()}
    alert = over.alert.model_copy(update=ended | {"findings": 1})
    _add(connection, [(over.number, alert, name, Kind.RESOLVED) for name in {t.channel for t in over.told}], now)


def _acknowledge(connection: sa.Connection, tracked: Iterable[Tracked], known: Mapping[str, Severity]) -> None:
    for each in tracked:
        if (severity := known.get(each.alert.id)) and severity is not each.acknowledged:
            _update(connection, each, acknowledged=severity)
            covered = notices.c.severity.in_([milder for milder in Severity if milder.rank <= severity.rank])
            drop(connection, _stoppable() & covered & (notices.c.alert == each.number), "it was acknowledged")


def _due(connection: sa.Connection, routing: Routing, now: datetime) -> list[_Due]:
    """Reminders do not pile up behind a channel that is down."""
    unsent = sa.select(notices.c.alert, notices.c.channel).where(notices.c.state == State.PENDING)
    waiting = {(row.alert, row.channel) for row in connection.execute(unsent)}
    return [
        (each.number, each.alert, channel, kind)
        for each in _tracked(connection)
        for channel, kind in notices_due(routing, each, now).items()
        if kind is not Kind.REMINDER or (each.number, channel) not in waiting
    ]


def _add(connection: sa.Connection, due: Sequence[_Due], now: datetime) -> None:
    rows = [
        {"alert": number, "incident": alert.id, "channel": channel, "kind": kind, "body": alert.model_dump_json()}
        | {"severity": alert.severity, "urgency": alert.urgency, "state": State.PENDING, "created_at": now}
        for number, alert, channel, kind in due
    ]
    if rows:
        connection.execute(sa.insert(notices), rows)


def _update(connection: sa.Connection, tracked: Tracked, **values: object) -> None:
    connection.execute(sa.update(alerts).where(alerts.c.number == tracked.number).values(values))


def _stoppable() -> sa.ColumnElement[bool]:
    return notices.c.kind.in_(_STOPPED_BY_ACKNOWLEDGING)
