"""What is kept of a workspace's dashboards."""

from dataclasses import dataclass

from dashboard_monitor.ledger.records.base import Record


@dataclass(frozen=True, slots=True, kw_only=True)
class PublishedDefinition(Record):
    """The API gives only a dashboard's draft. This is one that was seen before anyone had edited it further."""

    TABLE = "dashboard_definitions"
    dashboard_id: str
    revision: str
    """When it was published, as the API writes it."""
    name: str
    definition: str


TABLES: tuple[type[Record], ...] = (PublishedDefinition,)
