"""Step 4: a trend, a weekly and a monthly rhythm, and a level. Values are on their scale."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from dashboard_monitor.detect.baseline.arrays import (
    Floats,
    Mask,
    cautious_median,
    deviation,
    known_or,
    median,
    trailing_medians,
)
from dashboard_monitor.detect.baseline.panel import WEEK
from dashboard_monitor.detect.baseline.rhythms import Months, lapsed_effects, monthly_effects, weekday_effects

_MEMORIES = np.array([1, WEEK, 3 * WEEK])
"""Over how many nights a level is the median: for a series that wanders, one with seasons, and one that is noisy."""
_HANDICAPS = np.array([1.3, 1, 1])[:, None]
"""Last night's value follows a fault at once, so it has to be clearly better."""
_TIE_BREAK = np.array([2e-9, 0, 1e-9])[:, None]


@dataclass(frozen=True)
class Forecast:
    due: Floats
    """What each night would show at tonight's level. The last is tonight's forecast."""
    errors: Floats
    """How wrong the same forecast was on each earlier night."""
    memory: Floats
    alternatives: Floats
    """Other values that would be no surprise tonight."""
    monthly: Floats
    """The least and the most that tonight's place in the month explains."""
    must: Floats
    """What tonight's place in the month adds to its forecast."""
    weekly: Floats
    """What each night's weekday adds."""

    def plus(self, effect: Floats) -> Self:
        """With something more that tonight must add."""
        due, more = self.due.copy(), effect[:, None]
        due[:, -1:] += more
        return replace(self, due=due, alternatives=self.alternatives + more, monthly=self.monthly + more)


class Readings(NamedTuple):
    """Of the nights before tonight."""

    ordinary: Floats
    with_declared: Floats
    meant: Floats
    """What was expected on the nights that were briefly flagged."""


def forecast(readings: Readings, months: Months, holds: Mask, onsets: Mapping[int, Mask]) -> Forecast:
    """A series that `holds` keeps its last value, and faults elsewhere began at `onsets`."""
    values = readings.ordinary
    trend = np.where(holds, 0, _slope(values))[:, None] * np.arange(-values.shape[1], 1)
    weekly = weekday_effects(values - trend[:, :-1])
    plain = np.column_stack([values, np.full(len(values), np.nan)]) - trend - weekly
    levels = trailing_medians(plain, _MEMORIES.tolist())
    losses = known_or(deviation(plain - levels), 0) * _HANDICAPS
    best = np.where(holds, 0, np.argmin(losses + _TIE_BREAK, axis=0))
    level = levels[best, np.arange(len(values))]
    errors = (plain - level)[:, :-1]
    around = np.clip(np.arange(values.shape[1]) + WEEK // 2 + 1, WEEK, values.shape[1])
    of_the_month = np.where(months.declared[:, :-1], readings.with_declared, values)
    usual = (trend + weekly)[:, :-1] + levels[1][:, around]
    must, may = monthly_effects(of_the_month - usual, months)
    # A big day that was missed last month may have stopped, or may come again.
    meant = known_or(readings.meant, of_the_month) - usual
    for effect in (monthly_effects(meant, months)[1], lapsed_effects(meant, months)):
        may = np.where(may == 0, effect, may)
    due = level[:, -1:] + trend + weekly
    due[:, -1] += must
    other_levels = [
        # It may go back to where it was before a spike or a spell.
        levels[1, :, -1],
        np.where(best > 0, levels[2, :, -1], np.nan),
        # A weekday that was off in both of the last two weeks may have a new habit.
        level[:, -1] + cautious_median(errors[:, [-WEEK, -2 * WEEK]], least=2),
        # A fault also moves some series too little to flag them. They learn it, and their way back is no news.
        *(np.where(onsets[onset], levels[1, :, onset], np.nan) for onset in sorted(onsets) if onset > 0),
    ]
    alternatives = np.column_stack(other_levels) + (weekly[:, -1] + must)[:, None]
    # A month's big day varies far more than the others do: by half of what it adds.
    monthly = (due[:, -1] - must)[:, None] + np.sort(np.column_stack([must / 2, may * 1.5]))
    return Forecast(due, errors, _MEMORIES[best].astype(float), alternatives, monthly, must, weekly)


def _slope(values: Floats) -> Floats:
    """From the last four weeks' changes over a week, if about three in four of them agree on its direction."""
    changes = (values[:, WEEK:] - values[:, :-WEEK])[:, -4 * WEEK :]
    usual = median(changes, least=WEEK)
    return np.where(np.abs(usual) > median(np.abs(changes - usual[:, None])), usual / WEEK, 0)
