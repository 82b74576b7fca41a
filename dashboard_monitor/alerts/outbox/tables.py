"""The outbox's tables. Times are UTC, with no zone attached. Any change needs a revision in `migrations`."""

from sqlalchemy import Boolean, Column, Date, DateTime, Integer, MetaData, Table, Text

metadata = MetaData()

alerts = Table(
    "alerts",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("incident", Text, nullable=False, index=True),
    Column("body", Text, nullable=False),
    Column("acknowledged", Text),
    Column("seen_at", DateTime, nullable=False),
    Column("severe_since", DateTime, nullable=False),
    Column("resolved_at", DateTime, index=True),
)

notices = Table(
    "notices",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("alert", Integer, index=True),
    Column("incident", Text, nullable=False, index=True),
    Column("channel", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("severity", Text, nullable=False),
    Column("urgency", Integer, nullable=False),
    Column("body", Text, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("attempts", Integer, nullable=False, default=0),
    Column("reason", Text),
    Column("created_at", DateTime, nullable=False),
    Column("retry_at", DateTime),
    Column("sent_at", DateTime),
)

leases = Table(
    "leases",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("holder", Text),
    # With no holder, this is the end of a wait that the service asked for.
    Column("until", DateTime, nullable=False),
)

# Every release reads the outbox's format from here, so this table never changes.
marks = Table("marks", metadata, Column("name", Text, primary_key=True), Column("value", Text, nullable=False))

emitted = Table("emitted", metadata, Column("id", Text, primary_key=True), Column("night", Date, nullable=False))

# Incidents on their way to the ledger. The monitor's own troubles start here, as the ledger may be what is broken.
spool = Table(
    "spool",
    metadata,
    Column("incident", Text, primary_key=True),
    Column("body", Text, nullable=False),
    Column("is_in_ledger", Boolean, nullable=False),
)
