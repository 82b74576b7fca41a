"""What a night asked of the warehouse."""

import datetime as dt
from dataclasses import dataclass

from dashboard_monitor.model.records import Record


@dataclass(frozen=True, slots=True, kw_only=True)
class Cost(Record):
    """What one run spent on one purpose or, as a part of that, on one dataset."""

    TABLE = "costs"
    STAMP = "recorded_at"
    date: dt.date
    purpose: str
    """`gate`, `monitor` or `ledger`."""
    dashboard: str | None = None
    dataset: str | None = None
    statements: int
    seconds: float
    recorded_at: dt.datetime
