"""Putting alerts in the outbox, with the notices that they call for, in one transaction."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta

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


def file_alerts(
    connection: sa.Connection,
    routing: Routing,
    found: Iterable[Alert],
    now: datetime,
    acknowledged: Mapping[str, Severity] | None = None,
    *,
    remind: bool = True,
) -> None:
    """Note how these incidents stand, and add the notices that this calls for. Others are left as they are."""
    tracked = {each.alert.id: each for each in _tracked(connection)}
    for alert in found:
        before = tracked.get(alert.id)
        # A slow reader must not put back what a quicker one has since seen change.
        if before is None and not alert.is_over and not _has_ended(connection, alert):
            row = {"incident": alert.id, "body": alert.model_dump_json(), "seen_at": now, "severe_since": now}
            connection.execute(sa.insert(alerts), row)
        elif before and alert.as_of >= before.alert.as_of:
            (_resolve if alert.is_over else _keep)(connection, before, alert, now)
    _acknowledge(connection, _tracked(connection), acknowledged or {})
    _add(connection, [due for due in _due(connection, routing, now) if remind or due[-1] is Kind.OPENED], now)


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


def route_unless_stoppable(outbox: Outbox, routing: Routing, now: datetime, patience: timedelta) -> bool:
    """For a caller that cannot ask for acknowledgements. Returns whether a reminder or an escalation waits for them.

    One that has been due for longer than `patience` goes out anyway.
    """

    def ready(connection: sa.Connection) -> tuple[list[_Due], bool]:
        due = _due(connection, routing, now)
        stoppable = {(each[0], *each[2:]) for each in due if each[-1] in _STOPPED_BY_ACKNOWLEDGING}
        overdue = _due(connection, routing, now - patience) if stoppable else []
        waiting = stoppable - {(each[0], *each[2:]) for each in overdue}
        return [each for each in due if (each[0], *each[2:]) not in waiting], bool(waiting)

    with outbox.transaction(writes=False) as connection:
        due, is_waiting = ready(connection)
    if due:
        with outbox.transaction() as connection:
            _add(connection, ready(connection)[0], now)
    return is_waiting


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
            alert=Alert.model_validate_json(row.body),
            seen_at=row.seen_at,
            severe_since=row.severe_since,
            acknowledged=Severity(row.acknowledged) if row.acknowledged else None,
            told=told[row.number],
        )
        for row in connection.execute(sa.select(alerts).where(is_open).order_by(alerts.c.number))
    ]


def _has_ended(connection: sa.Connection, alert: Alert) -> bool:
    bodies = connection.scalars(sa.select(alerts.c.body).where(alerts.c.incident == alert.id))
    return any(Alert.model_validate_json(body).as_of >= alert.as_of for body in bodies)


def _keep(connection: sa.Connection, before: Tracked, alert: Alert, now: datetime) -> None:
    since = now if alert.severity.rank > before.alert.severity.rank else before.severe_since
    _update(connection, before, body=alert.model_dump_json(), seen_at=now, severe_since=since)


def _resolve(connection: sa.Connection, before: Tracked, alert: Alert, now: datetime) -> None:
    """Whoever was told of it hears of its end, whatever the routing now says."""
    _update(connection, before, body=alert.model_dump_json(), resolved_at=now)
    _add(connection, [(before.number, alert, name, Kind.RESOLVED) for name in {t.channel for t in before.told}], now)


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
