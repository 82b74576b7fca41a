"""Which nights a run covers, and whether it observes them or reconstructs them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from dashboard_monitor.errors import InputError
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import last_evaluated
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.runs import Stage, StageRun
from dashboard_monitor.project.settings import Settings

_NIGHTS_PER_WRITE = 31
_FURTHEST_AHEAD = timedelta(days=7)


@dataclass(frozen=True)
class Nights:
    first: date
    last: date
    observed: bool

    def to_write(self, ledger: Ledger, stage: Stage) -> list[date]:
        """A reconstruction never supersedes what was observed."""
        runs = [] if self.observed else ledger.select(StageRun, self.first, self.last, stage=stage)
        kept = {run.date for run in runs if run.observed}
        return [night for night in dates(self.first, self.last) if night not in kept]


def refuse_a_slip(settings: Settings, ledger: Ledger, night: date) -> None:
    """A night with a mistyped year would stay the latest for months, and no real night would ever look missing."""
    if settings.end_date or night - settings.last_closed_night() <= _FURTHEST_AHEAD:
        return
    latest = last_evaluated(ledger)
    if latest and night - latest > _FURTHEST_AHEAD:
        raise InputError(f"{night} is still to come, and the last night that was run is {latest}: check the date")


def plan_nights(ledger: Ledger, first: date, last: date, *, backfill: bool) -> Nights:
    if backfill or first != last:
        return Nights(first, last, observed=False)
    # A night run ahead of its time, as by a slip in the year, must not turn every real night into a backfill.
    later = ledger.select(StageRun, first + timedelta(days=1), utc_now().date())
    return Nights(first, last, observed=not any(run.observed for run in later))


def dates(first: date, last: date) -> list[date]:
    return [first + timedelta(days=offset) for offset in range((last - first).days + 1)]


def batches(nights: Sequence[date]) -> Iterator[Sequence[date]]:
    """A long backfill writes as it goes, so that memory stays flat and an interruption keeps its work."""
    return (nights[start : start + _NIGHTS_PER_WRITE] for start in range(0, len(nights), _NIGHTS_PER_WRITE))
