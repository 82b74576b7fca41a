"""When dashboards were refreshed."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, runtime_checkable


@dataclass(frozen=True)
class Refresh:
    finished_at: datetime
    """With its time zone."""
    succeeded: bool = True


@runtime_checkable
class RefreshLog(Protocol):
    """A warehouse that has this method is asked, unless the project names a `refreshes` table or query."""

    def refreshes(self, dashboard: str, since: datetime, until: datetime) -> list[Refresh] | None:
        """The refreshes that finished in a period, by the dashboard's name. None if the evidence cannot tell."""
