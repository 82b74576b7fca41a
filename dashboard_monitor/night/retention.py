"""Deleting old measurements, which happens only under `keep_nights`."""

from datetime import date, timedelta

from dashboard_monitor.ledger.interface import Ledger, Partition
from dashboard_monitor.ledger.records.base import utc_now
from dashboard_monitor.ledger.records.monitoring import KpiSnapshot, Learning, ProfileMetric, SliceSnapshot, StageRun


def forget_old_nights(ledger: Ledger, night: date, keep: int | None) -> None:
    if keep is None:
        return
    # A night run for a mistyped year must not count all of history as old.
    last_forgotten = min(night, utc_now().date()) - timedelta(days=keep)
    if old := {run.date for run in ledger.select(StageRun, None, last_forgotten)}:
        ledger.replace(*(Partition(table, old, []) for table in (KpiSnapshot, SliceSnapshot, ProfileMetric, Learning)))
