"""A highest or lowest value to date stands still until a row beats it, and starts again with each period.

So its quiet nights are no guide to its noise. It is judged by how far its records have leapt.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Mask, count, divide, known_or, last_known, median
from dashboard_monitor.detect.baseline.days import Days
from dashboard_monitor.detect.baseline.panel import WEEK, Panel
from dashboard_monitor.model.definitions import Form

_PRIOR_LEAP, _PRIOR_WEIGHT = 0.35, 3
"""In logarithms. Amounts of money beat their records by about this much, and it counts as so many leaps seen."""
_LONG_TAIL = 1.6
"""So many usual leaps count as one standard deviation, as leaps have a longer tail than noise has."""
_FEWEST_ROWS = 30
"""The highest of fewer may be any ordinary row."""
_RISES_OF_A_TOTAL = 5
"""Records seldom outnumber by so many the nights whose rows set none. Five running are one chance in 720."""


def with_records(days: Days, panel: Panel, sides: Floats) -> Days:
    """A record is often beaten on its first few nights, so it takes more than those to show that it is a total."""
    if not (is_in_doubt := days.adds_up & (sides != 0) & panel.is_form(Form.OTHER)).any():
        return days
    steps, added = (np.diff(each[:, :-1], axis=1) for each in (panel.values, panel.weights))
    lead = (steps > 0).sum(axis=1) - ((steps == 0) & (added > 0)).sum(axis=1)
    return replace(days, adds_up=days.adds_up & ~(is_in_doubt & (lead < _RISES_OF_A_TOTAL)[panel.totals]))


@dataclass(frozen=True)
class Extremes:
    """In logarithms, with the sign turned for a lowest value, so that a record is always a rise."""

    applies: Mask
    sides: Floats
    """1 for a highest value, and -1 for a lowest."""
    held: Floats
    """The record of tonight's period, or NaN if it has none yet."""
    least: Floats
    """What a period could begin with, on tonight's rows."""
    usual: Floats
    """Where a leap starts from."""
    leap: Floats
    may_be_blank: Mask
    """Its period has had no rows yet, and this weekday usually brings its tile none."""

    @classmethod
    def of(cls, panel: Panel, days: Days, sides: Floats, is_wrong: Mask) -> Self | None:
        """None if there are none. One that rises every night is a total, and one that reaches zero has no logarithm."""
        if not (is_to_date := (sides != 0) & days.accumulates & ~days.adds_up).any():
            return None
        values, rows = np.where(is_wrong, np.nan, panel.values)[:, :-1], panel.weights
        applies = (
            is_to_date & (count(values) > 0) & ~(values <= 0).any(axis=1) & ~_is_capped(panel, values, days.restarts)
        )
        logs = sides[:, None] * np.log(np.where(values > 0, values, np.nan))
        periods = days.restarts.cumsum(axis=1)
        held = last_known(np.where(periods[:, :-1] == periods[:, -1:], logs, np.nan))[0]
        leap = _usual_leap(panel, logs, days.restarts)
        # Of a third as many rows, the highest is about one leap lower.
        fewer = np.log(np.fmax(divide(rows[:, :-1], rows[:, -1:]), 1))
        least = np.where(rows[:, -1] < _FEWEST_ROWS, -np.inf, np.fmin.reduce(logs - leap[:, None] * fewer, axis=1))
        # A row that would be no surprise in a tile may come in any of its slices.
        usual = np.fmax(held, median(logs))
        added = np.where(days.restarts, rows, np.diff(rows, axis=1, prepend=np.nan))
        may_be_blank = is_to_date & np.isnan(held) & (median(added[:, :-1:WEEK]) == 0)[panel.totals]
        return cls(applies, sides, held, least, np.fmax(usual, usual[panel.totals]), leap, may_be_blank)

    @property
    def likely(self) -> Floats:
        """NaN for any other series."""
        return np.where(self.applies, np.exp(self.sides * known_or(self.held, self.usual)), np.nan)

    def limits(self, width: Floats) -> tuple[Floats, Floats]:
        """The lowest and highest values that pass."""
        reach = width * _LONG_TAIL * self.leap
        ends = np.exp(
            np.where(self.applies, self.sides, np.nan) * [known_or(self.held, self.least - reach), self.usual + reach]
        )
        return ends.min(axis=0), ends.max(axis=0)


def _usual_leap(panel: Panel, logs: Floats, restarts: Mask) -> Floats:
    """The mean over a tile and its slices, as each has few records."""
    steps = np.diff(logs, axis=1)
    leaps = np.where((steps > 0) & ~restarts[:, 1:-1] & ~(panel.weights[:, :-2] < _FEWEST_ROWS), steps, np.nan)
    sums, seen = (np.bincount(panel.totals, each)[panel.totals] for each in (np.nansum(leaps, axis=1), count(leaps)))
    return np.asarray((sums + _PRIOR_WEIGHT * _PRIOR_LEAP) / (seen + _PRIOR_WEIGHT))


def _is_capped(panel: Panel, values: Floats, restarts: Mask) -> Mask:
    """A tile's record is a ceiling, such as a top price, if two slices or two periods reach exactly the same one."""
    record = last_known(values)[0]
    reached_in = np.where(values == record[:, None], restarts[:, :-1].cumsum(axis=1), np.nan)
    is_capped = np.fmin.reduce(reached_in, axis=1) < np.fmax.reduce(reached_in, axis=1)
    for rows in panel.slicings:
        total = panel.totals[rows[0]]
        is_capped[total] |= (record[rows] == record[total]).sum() > 1
    return np.asarray(is_capped & ~panel.is_slice)
