"""A distinct count to date levels off, as more and more of its new rows repeat what it has already counted.

So its steps are no guide to each other. It is judged by how many it has counted in as many rows before.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Mask, deviation, divide, known_or, mean, median
from dashboard_monitor.detect.baseline.days import Days
from dashboard_monitor.detect.baseline.faults import Faults
from dashboard_monitor.detect.baseline.panel import WEEK, Panel

_IN_PROPORTION = 0.02
"""A count that grows as its rows do to within this share, as one of order ids does, adds up like any other."""
_AS_MANY_ROWS = np.log(1.25)
"""Periods that come this near to the same number of rows are equally good guides."""
_WEEKS = 4
"""What is usual is taken from so many."""
_STRAGGLERS = 0.5
"""Of a deviation, as a straggler or two can come after many nights without any."""


class Outlook(NamedTuple):
    """What one count may be tonight."""

    least: float
    likely: float
    most: float
    deviation: float
    """Of the noise that comes on top of that range."""
    reached: float
    """What it has already counted in this period, and so cannot fall below."""


@dataclass(frozen=True)
class Levelling:
    """Each array has one number for each series, which is NaN unless the series levels off."""

    least: Floats
    likely: Floats
    most: Floats
    deviation: Floats
    reached: Floats

    @classmethod
    def of(cls, panel: Panel, days: Days, is_distinct: Mask, special: Mask, faults: Faults, spans: Floats) -> Self:
        """`spans` are how many days of data each value covers."""
        outlooks = np.full((len(panel.series), len(Outlook._fields)), np.nan)
        if (is_to_date := is_distinct & days.accumulates).any():
            rows = np.where(faults.brief | np.isnan(panel.values), np.nan, panel.weights)
            added = np.where(days.restarts | (spans == 1), rows, np.diff(rows, axis=1, prepend=np.nan))
            for row in np.flatnonzero(is_to_date & ~_keeps_up(panel.values, rows, days.restarts)[panel.totals]):
                if (rows[row, :-1] > 0).any():
                    count = _Count(panel.values[row], rows[row], added[row], days.restarts[row], special[row])
                    outlooks[row] = count.outlook(spans[row])
        return cls(*outlooks.T)

    @property
    def applies(self) -> Mask:
        return ~np.isnan(self.likely)


def _keeps_up(values: Floats, rows: Floats, restarts: Mask) -> Mask:
    """On most nights it grew by the same share as its rows did."""
    of_values, of_rows = (divide(np.diff(each[:, :-1], axis=1), each[:, :-2]) for each in (values, rows))
    pace = np.where(~restarts[:, 1:-1] & (of_rows > 0), divide(of_values, of_rows), np.nan)
    return np.asarray(median(np.abs(pace - 1)) <= _IN_PROPORTION)


@dataclass(frozen=True)
class _Curve:
    """How one period's count rose with its rows. Outside what was seen, it is only known not to bend upwards."""

    rows: Floats
    counts: Floats

    def distance(self, rows: float) -> float:
        """How far outside what was seen so many rows are."""
        return float(abs(np.log(np.clip(rows, self.rows[0], self.rows[-1]) / rows)))

    def at(self, rows: float) -> Floats:
        """The least, the likely and the most that so many rows hold."""
        if rows < self.rows[0]:
            least = self.counts[0] * rows / self.rows[0]
            most = max(self.counts[0] - self._slope(0, len(self.rows) // 2) * (self.rows[0] - rows), least)
            return np.array([least, most if rows else 0, most if rows else 0])
        if rows > self.rows[-1]:
            least, most = self.counts[-1], self.counts[-1] * rows / self.rows[-1]
            return np.array([least, min(least + self._last_slope * (rows - self.rows[-1]), most), most])
        return np.full(3, np.interp(rows, self.rows, self.counts))

    @property
    def _last_slope(self) -> float:
        """After only one night, the last rows are taken to have repeated about twice as often as the average one."""
        return self._slope(-2, -1) if len(self.rows) > 1 else min(float(self.counts[0] / self.rows[0]), 1) ** 2

    def _slope(self, first: int, last: int) -> float:
        if len(self.rows) < 2:
            return 0
        return max(float((self.counts[last] - self.counts[first]) / (self.rows[last] - self.rows[first])), 0)


@dataclass(frozen=True)
class _Count:
    """One series' nights, up to tonight. `rows` is NaN on those that teach nothing."""

    values: Floats
    rows: Floats
    added: Floats
    """The rows that each night added."""
    restarts: Mask
    special: Mask

    def outlook(self, spans: Floats) -> Outlook:
        periods = self.restarts.cumsum()
        is_known = ~np.isnan(self.rows) & (np.arange(len(periods)) < len(periods) - 1)
        so_far = np.flatnonzero(is_known & (periods == periods[-1]))
        had, reached = (self.rows[so_far[-1]], self.values[so_far[-1]]) if so_far.size else (0, 0)
        first_due = so_far[-1] + 1 if so_far.size else int(np.argmax(periods == periods[-1]))
        fewest, usual, most, spread = self._rows_due(first_due, spans)

        curves = [
            self._curve(each) for p in np.unique(periods) if (each := is_known & (periods == p) & (self.rows > 0)).any()
        ]
        distances = np.array([curve.distance(max(had + usual, 1)) for curve in curves])
        guides = [curve for curve, far in zip(curves, distances, strict=True) if far <= distances.min() + _AS_MANY_ROWS]
        points = had + np.array([0, fewest, usual, most, 2 * usual])
        # A row for each of those points, of the least, the likely and the most.
        then, low, due, high, beyond = np.median([[curve.at(rows) for rows in points] for curve in guides], axis=0)

        # A period that is ahead of the others, or behind them, may stay so or fall in with them.
        lead, gain = reached - then[1], max(due[1] - then[1], 0)
        least = max(low[0] + min(lead, 0), reached)
        # How far a row more or less moves it lies between what tonight's rows add, and what as many again would.
        slope = np.sqrt(gain * max(beyond[1] - due[1], 0)) / max(usual, 1)
        noise = max(np.sqrt(self._variance(gain) * (1 + 1 / len(guides))) + _STRAGGLERS, slope * spread)
        return Outlook(least, reached + gain, max(high[2] + max(lead, 0), reached + gain), noise, reached)

    def _variance(self, gain: float) -> float:
        """Newcomers come at random, but a night that brings all that there are has no chance in it."""
        values = np.where(np.isnan(self.rows), np.nan, self.values)[:-1]
        by_gain = gain * (1 - gain / max(np.nanmax(values), gain, 1))
        # Where they are few, an earlier period's gain is mostly chance itself.
        steps = np.where(self.restarts[1:-1], np.nan, np.diff(values))
        return float(np.fmax(by_gain, mean(steps[-_WEEKS * WEEK :])))

    def _curve(self, nights: Mask) -> _Curve:
        rows, first = np.unique(self.rows[nights], return_index=True)
        return _Curve(rows, self.values[nights][first])

    def _rows_due(self, first: int, spans: Floats) -> tuple[float, float, float, float]:
        """The fewest, the usual and the most rows of the nights from `first` to tonight, and their deviation."""
        added = np.where(self.special | (self.added < 0), np.nan, self.added)[:-1]
        nights = np.arange(first, len(self.rows))
        # A weekday that has not been seen may have no rows, or twice an average day that chance may have understated.
        average = float(known_or(mean(divide(self.rows, spans)[:-1]), known_or(mean(added), 0)))
        by_week = added.reshape(-1, WEEK)
        weekdays = median(by_week[-_WEEKS:].T)
        is_sure = ~np.isnan(weekdays[nights % WEEK]) & ~self.special[nights]
        usual = known_or(weekdays, average)[nights % WEEK]
        # A night that is as busy as an earlier one, such as a month's last, may bring as many newcomers.
        busiest = np.fmax(np.nanmax(added, initial=0), np.where(is_sure, 0, 2 * (average + np.sqrt(average))))
        most = np.clip(known_or(self.added[nights], busiest), usual, np.maximum(busiest, usual))
        errors = divide(added[WEEK:] - added[:-WEEK], added[WEEK:] + added[:-WEEK]) * np.sqrt(2)
        spread = np.fmax(deviation(errors) * np.sqrt((usual**2).sum()), np.sqrt(usual.sum()))
        return usual[is_sure].sum(), usual.sum(), most.sum(), float(spread)
