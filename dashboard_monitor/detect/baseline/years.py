"""The nights of earlier years that are kept beside a panel, and which of them were wrong."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Mask
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK, Panel
from dashboard_monitor.project.calendars import WEEKS_A_YEAR


class Stretch(NamedTuple):
    """Whole weeks around the same weekday of an earlier year."""

    years_ago: int
    weeks_before: int
    """They end with that day."""
    weeks_after: int

    def around(self, first: date, last: date) -> tuple[date, date]:
        """Its first and last nights, for judging those from `first` to `last`."""
        ago = timedelta(weeks=self.years_ago * WEEKS_A_YEAR)
        before, after = timedelta(days=self.weeks_before * WEEK - 1), timedelta(weeks=self.weeks_after)
        return first - ago - before, last - ago + after


LAST_YEAR = Stretch(1, LOOKBACK_NIGHTS // WEEK + 1, 2)
"""It has the nights that a band learns from, a year earlier. Easter and lunar holidays come up to two weeks sooner."""
YEAR_BEFORE = Stretch(2, 2, 1)
"""It only confirms last year's odd days, so it needs no more than a level to compare them with."""
STRETCHES = (LAST_YEAR, YEAR_BEFORE)


@dataclass(frozen=True)
class Year:
    """One stretch, with the rows of tonight's panel. It has no held nights, and none accepted as a one-off."""

    panel: Panel
    in_incident: Mask
    """The nights that were flagged as they were observed, and that nobody accepted."""

    def column(self, day: date | None) -> int | None:
        column = (day - self.panel.first).days if day else -1
        return column if 0 <= column < np.shape(self.in_incident)[1] else None
