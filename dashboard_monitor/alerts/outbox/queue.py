"""The notices that wait for a channel, the lease on that channel, and what became of each."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from dashboard_monitor.alerts.notices import Alert, Kind, Notice, State
from dashboard_monitor.alerts.outbox.store import Outbox, has_outbox, open_outbox
from dashboard_monitor.alerts.outbox.tables import leases, notices
from dashboard_monitor.project.folder import Project

_UNSENT = notices.c.state.in_([State.PENDING, State.REFUSED])


class Obstacle(NamedTuple):
    until: datetime
    is_another_sender: bool
    """Otherwise the service asked for a wait."""


def notices_of(project: Project, incident: str) -> list[Notice]:
    """Everything that was sent about an incident, or has yet to be, oldest first."""
    if not has_outbox(project):
        return []
    with open_outbox(project) as outbox:
        return _select(outbox, notices.c.incident == incident)


def unsent(outbox: Outbox, channel: str | None = None) -> list[Notice]:
    return _select(outbox, _UNSENT & (notices.c.channel == channel) if channel else _UNSENT)


def lease(outbox: Outbox, channel: str, holder: str, now: datetime, until: datetime) -> Obstacle | None:
    """Take the channel, or else say what is in the way."""
    with outbox.transaction() as connection:
        held = connection.execute(sa.select(leases).where(leases.c.channel == channel)).first()
        if held and held.until > now:
            return Obstacle(held.until, held.holder is not None)
        connection.execute(sa.delete(leases).where(leases.c.channel == channel))
        connection.execute(sa.insert(leases).values(channel=channel, holder=holder, until=until))
    return None


def extend(outbox: Outbox, holder: str, until: datetime, *, release: bool = False) -> bool:
    """False if another sender has taken the lease. Once released, the channel is free from `until`."""
    change = sa.update(leases).where(leases.c.holder == holder).values(until=until, holder=None if release else holder)
    with outbox.transaction() as connection:
        return bool(connection.execute(change).rowcount)


def record_sent(outbox: Outbox, sent: Sequence[Notice], now: datetime) -> None:
    """An earlier refusal is closed too: sent after this, it could open again what this has resolved."""
    with outbox.transaction() as connection:
        _record(connection, _among(sent), state=State.SENT, sent_at=now, reason=None, retry_at=None)
        earlier = (notices.c.channel == sent[0].channel) & (notices.c.number < max(each.number for each in sent))
        same = notices.c.incident.in_({each.alert.id for each in sent}) & (notices.c.state == State.REFUSED)
        drop(connection, earlier & same, "a later notice got through")


def record_failure(outbox: Outbox, tried: Sequence[Notice], reason: str, retry_at: datetime | None) -> None:
    state = State.PENDING if retry_at else State.REFUSED
    with outbox.transaction() as connection:
        _record(connection, _among(tried) & _UNSENT, state=state, reason=reason, retry_at=retry_at)


def dismiss_refused(outbox: Outbox) -> int:
    with outbox.transaction() as connection:
        return drop(connection, notices.c.state == State.REFUSED, "dismissed after " + notices.c.reason)


def drop(connection: sa.Connection, which: sa.ColumnElement[bool], reason: str | sa.ColumnElement[str]) -> int:
    change = sa.update(notices).where(which, _UNSENT).values(state=State.DROPPED, reason=reason, retry_at=None)
    return connection.execute(change).rowcount


def _among(some: Sequence[Notice]) -> sa.ColumnElement[bool]:
    return notices.c.number.in_([each.number for each in some])


def _record(connection: sa.Connection, which: sa.ColumnElement[bool], **values: Any) -> None:
    connection.execute(sa.update(notices).where(which).values(attempts=notices.c.attempts + 1, **values))


def _select(outbox: Outbox, which: sa.ColumnElement[bool]) -> list[Notice]:
    with outbox.transaction(writes=False) as connection:
        rows = connection.execute(sa.select(notices).where(which).order_by(notices.c.number)).all()
    return [
        Notice(
            number=row.number,
            channel=row.channel,
            kind=Kind(row.kind),
            alert=Alert.model_validate_json(row.body),
            state=State(row.state),
            attempts=row.attempts,
            reason=row.reason,
            created_at=row.created_at,
            retry_at=row.retry_at,
            sent_at=row.sent_at,
        )
        for row in rows
    ]
