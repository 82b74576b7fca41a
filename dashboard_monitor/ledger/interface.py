"""The three things that a ledger does. Each is safe to repeat."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Protocol, TypeVar

from dashboard_monitor.ledger.records.base import Nightly, Record

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Partition:
    """All of a table's rows for some nights, or only those that have the values in `where`."""

    table: type[Nightly]
    nights: Collection[date]
    rows: Sequence[Nightly]
    where: Mapping[str, str] = field(default_factory=dict)


class Ledger(Protocol):
    def replace(self, *partitions: Partition) -> None:
        """Put each partition's rows in place of those that it had."""

    def append(self, rows: Sequence[Record]) -> None:
        """Add rows of one table, leaving out any that it already holds."""

    def select(
        self, table: type[R], since: date | None = None, until: date | None = None, /, **where: str | Collection[str]
    ) -> list[R]:
        """Rows in no set order. Both dates are included; a collection in `where` means any of its values."""
