"""Format 2: the ledger keeps every incident, and the outbox only who was told.

Format 1 alone knew of holds, tripped checks and the monitor's own troubles. Those that are open go in the spool under
the ids that people were given, and reach the ledger from there.
"""

import json
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic.operations import Operations

revision = "2"
down_revision = "1"

_alerts = sa.table(
    "alerts",
    *map(sa.column, ("number", "source", "incident", "body", "resolved_at")),
    sa.column("seen_at", sa.DateTime),
)
_marks = sa.table("marks", sa.column("name"), sa.column("value"))


def upgrade(op: Operations) -> None:
    connection = op.get_bind()
    spool = op.create_table(
        "spool",
        sa.Column("incident", sa.Text, primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("is_in_ledger", sa.Boolean, nullable=False),
    )
    op.add_column("alerts", sa.Column("incident", sa.Text))
    for row in connection.execute(sa.select(_alerts)).all():
        alert = json.loads(row.body)
        connection.execute(sa.update(_alerts).where(_alerts.c.number == row.number).values(incident=alert["id"]))
        if row.source != "flags" and row.resolved_at is None:
            body = json.dumps(_incident(row.source, alert) | {"recorded_at": row.seen_at.isoformat()})
            connection.execute(sa.insert(spool).values(incident=alert["id"], body=body, is_in_ledger=False))
    with op.batch_alter_table("alerts") as alerts:
        alerts.drop_column("source")
        alerts.alter_column("incident", existing_type=sa.Text, nullable=False)
    op.create_index("ix_alerts_incident", "alerts", ["incident"])
    # An event's id has changed, so those that the last reading saw are known by their time.
    connection.execute(sa.update(_marks).where(_marks.c.name == "read checks").values(name="emitted until"))
    # Format 1 told whatever it saw, and what it missed is not told late.
    if connection.execute(sa.select(_marks)).first():
        now = datetime.now(UTC).replace(tzinfo=None).isoformat()
        connection.execute(sa.insert(_marks).values(name="reported until", value=now))
    connection.execute(sa.delete(_marks).where(_marks.c.name.like("read %")))


def _incident(source: str, alert: dict[str, Any]) -> dict[str, Any]:
    kind, entity, check = _symptom(source, alert)
    symptom = {"type": kind, "series": [entity], "check": check, "severity": alert["severity"]}
    opened = alert["id"][:8]
    return {
        **{name: alert[name] for name in ("id", "severity", "urgency", "cause", "customers_see", "details")},
        **{name: alert[name] for name in ("findings", "parties")},
        "date": alert["night"],
        "opened": f"{opened[:4]}-{opened[4:6]}-{opened[6:]}",
        "watcher": "gate" if source == "checks" else "monitor",
        "state": "continuing",
        "type": kind,
        "message": alert["title"],
        "symptoms": [symptom | {"last_failed": alert["night"]}],
        "origins": [alert["subject"]],
    }


def _symptom(source: str, alert: dict[str, Any]) -> tuple[str, str, str | None]:
    """Its type, its entity and its check, from a subject such as `check gold.claims unique_id`."""
    if source != "checks":
        return {"runs": "RUN", "silence": "SILENCE", "ledger": "LEDGER"}[source], f"monitor:{alert['subject']}", None
    word, _, name = alert["subject"].partition(" ")
    if word == "stop":
        return "HOLD", f"table:{name}", None
    if word == "check":
        table, _, check = name.partition(" ")
        return "CHECK", f"table:{table}", check
    return "LAST_MILE", f"dashboard:{name}", alert["title"].partition(" ")[0]
