"""Deleting old measurements, which happens only under `keep_nights`."""

from datetime import date, timedelta

from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.results import Learning
from dashboard_monitor.model.runs import StageRun


def forget_old_nights(ledger: Ledger, night: date, keep: int | None) -> None:
    if keep is None:
        return
    # A night run for a mistyped year must not count all of history as old.
    last_forgotten = min(night, utc_now().date()) - timedelta(days=keep)
    if old := {run.date for run in ledger.select(StageRun, None, last_forgotten)}:
        for table in (Observation, Learning):
            ledger.replace(table, old)
