"""Format 1, as the first release made it."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "1"
down_revision = None


def upgrade(op: Operations) -> None:
    if sa.inspect(op.get_bind()).has_table("marks"):
        return  # that release made these same tables, all or none, without Alembic
    op.create_table(
        "alerts",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("acknowledged", sa.Text),
        sa.Column("seen_at", sa.DateTime, nullable=False),
        sa.Column("severe_since", sa.DateTime, nullable=False),
        sa.Column("resolved_at", sa.DateTime, index=True),
    )
    op.create_table(
        "notices",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("alert", sa.Integer, index=True),
        sa.Column("incident", sa.Text, nullable=False, index=True),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("severity", sa.Text, nullable=False),
        sa.Column("urgency", sa.Integer, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False, index=True),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("retry_at", sa.DateTime),
        sa.Column("sent_at", sa.DateTime),
    )
    op.create_table(
        "leases",
        sa.Column("channel", sa.Text, primary_key=True),
        sa.Column("holder", sa.Text),
        sa.Column("until", sa.DateTime, nullable=False),
    )
    op.create_table("marks", sa.Column("name", sa.Text, primary_key=True), sa.Column("value", sa.Text, nullable=False))
    op.create_table("emitted", sa.Column("id", sa.Text, primary_key=True), sa.Column("night", sa.Date, nullable=False))
