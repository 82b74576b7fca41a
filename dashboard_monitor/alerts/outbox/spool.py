"""Incidents that wait in the outbox until the ledger can take them."""

from collections.abc import Iterable
from datetime import timedelta

import sqlalchemy as sa
from pydantic import TypeAdapter

from dashboard_monitor.alerts.outbox.store import Outbox
from dashboard_monitor.alerts.outbox.tables import spool
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.incidents import Incident, Watcher
from dashboard_monitor.model.records import utc_now

_INCIDENT = TypeAdapter(Incident)
_KEPT = timedelta(days=7)
"""An incident that has ended stays this long, so that its id is not given to the next."""


def spooled(connection: sa.Connection, *, waiting: bool = False) -> list[Incident]:
    """Each as it last stood. With `waiting`, only those that the ledger lacks."""
    bodies = sa.select(spool.c.body).where(~spool.c.is_in_ledger) if waiting else sa.select(spool.c.body)
    return list(map(_INCIDENT.validate_json, connection.scalars(bodies)))


def put(connection: sa.Connection, incidents: Iterable[Incident], *, is_in_ledger: bool = False) -> None:
    for incident in incidents:
        body = _INCIDENT.dump_json(incident).decode()
        connection.execute(sa.delete(spool).where(spool.c.incident == incident.id))
        connection.execute(sa.insert(spool).values(incident=incident.id, body=body, is_in_ledger=is_in_ledger))


def hand_over(outbox: Outbox, ledger: Ledger) -> None:
    """The outbox is not kept locked while the ledger is written, which may take a warehouse's start."""
    with outbox.transaction(writes=False) as connection:
        waiting = spooled(connection, waiting=True)
    if not waiting:
        return
    ledger.append(waiting)
    with outbox.transaction() as connection:
        put(connection, (each for each in spooled(connection, waiting=True) if each in waiting), is_in_ledger=True)
        done = [each.id for each in spooled(connection) if _is_done(each)]
        connection.execute(sa.delete(spool).where(spool.c.is_in_ledger, spool.c.incident.in_(done)))


def _is_done(incident: Incident) -> bool:
    return incident.watcher is not Watcher.MONITOR or (
        not incident.is_open and incident.recorded_at < utc_now() - _KEPT
    )
