"""Step 1: a total of many days is reduced to what each night added, so that every series is one day's worth."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Ints, Mask, count, divide, last_known, mean, median
from dashboard_monitor.detect.baseline.caching import cached_property
from dashboard_monitor.detect.baseline.panel import WEEK, Panel
from dashboard_monitor.model.definitions import Form

_FISCAL_MONTHS, _FISCAL_PERIODS = (28, 35), (28, 35, 91, 364)
_SHORTEST_MONTH = 28


@dataclass(frozen=True)
class Days:
    """How the days behind each series change from night to night."""

    adds_up: Mask
    accumulates: Mask
    """It covers all that it did last night, and one more day."""
    rolls: Mask
    """It covers a week or more, up to the clock."""
    window: Floats
    """How many days it covers if it rolls, and otherwise 1."""
    restarts: Mask
    """The nights on which it turns to a new period, such as a month."""

    @classmethod
    def of(cls, panel: Panel, is_filling: Mask | bool = False) -> Self:
        """A window that `is_filling` has lost no day yet, so it widens, whatever its dates say."""
        jumps, spans = _jumps(panel.first_days), panel.spans
        # A window that starts again, shorter than it has been, is one that widens.
        starts_again = (jumps > 1) & (spans < np.minimum(np.fmax.accumulate(spans, axis=1), WEEK))
        slides = median(np.diff(panel.first_days, axis=1)) == 1
        widens = (median(np.where(starts_again[:, 1:], 1, np.diff(spans, axis=1))) == 1) | is_filling
        is_ratio = panel.is_form(Form.RATIO, Form.PERCENT)
        rises = _rises(np.where(is_ratio[:, None], panel.weights, panel.values)) & ~slides
        # A raw tile does not say what it is, so it is taken for a total if it behaves as one.
        adds_up = panel.is_form(Form.COUNT, Form.SUM) | (panel.is_form(Form.OTHER) & panel.is_of_a_widget & rises)
        # A slice covers the days that its total does, however seldom it has rows.
        accumulates = (widens | rises)[panel.totals]
        restarts = np.where(accumulates[:, None], _on_first_nights(jumps > 1, panel), jumps >= _SHORTEST_MONTH)
        # A dataset's latest month may only be the last of many that its rows add up over.
        restarts[accumulates & adds_up & ~widens & ~panel.is_of_a_widget] = False
        # With no window to read, as when the total was worked out upstream, only its values can show a restart.
        for row in np.flatnonzero(accumulates & adds_up & ~widens & ~panel.is_slice & ~restarts.any(axis=1)):
            restarts[row] = _seen_to_restart(panel, int(row))
        rolls = slides & (panel.spans[:, -1] >= WEEK) & ~accumulates
        window = np.where(rolls, panel.spans[:, -1], 1)
        return cls(adds_up[panel.totals], accumulates, rolls, window, restarts | restarts[panel.totals])

    @property
    def is_summed(self) -> Mask:
        return self.adds_up & (self.accumulates | self.rolls)

    @property
    def is_rolling_total(self) -> Mask:
        return self.adds_up & self.rolls

    @property
    def holds(self) -> Mask:
        """It is of one period at a time, and within that it keeps to its last value."""
        return np.asarray(self.restarts.any(axis=1) & ~self.is_summed)

    def steps(self, values: Floats) -> Floats:
        return np.where(self.restarts & self.is_summed[:, None], values, np.diff(values, axis=1, prepend=np.nan))

    def daily(self, values: Floats) -> Floats:
        return np.where(self.is_summed[:, None], self.steps(values), values)

    def start(self, values: Floats, due: Floats) -> tuple[Floats, Floats]:
        """What each total carries into tonight, with what was `due` on any nights that were missed, and how many."""
        (last, since), is_missed = last_known(values[:, :-1]), self.missed(values)
        carried = np.where(self.in_period[np.arange(len(values)), values.shape[1] - 2 - since], last, 0)
        start = carried + np.nansum(np.where(is_missed, due, 0), axis=1)
        return np.where(self.is_summed, start, 0), is_missed.sum(axis=1).astype(float)

    def missed(self, values: Floats) -> Mask:
        """The nights of tonight's period that lie between its last value and tonight."""
        back = np.arange(values.shape[1])[::-1]
        return np.asarray((back > 0) & (back <= last_known(values[:, :-1])[1][:, None]) & self.in_period)

    @cached_property
    def in_period(self) -> Mask:
        """The nights of tonight's period."""
        return np.asarray(self.restarts[:, ::-1].cumsum(axis=1)[:, ::-1] - self.restarts == 0)


def _rises(values: Floats) -> Mask:
    """On most nights, if only working days, and it falls no more often than a month restarts or a fault occurs."""
    steps = np.diff(values[:, :-1], axis=1)
    rising, falling = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
    return np.asarray((rising >= np.maximum(0.6 * count(steps), 2)) & (falling <= 0.1 * count(steps)))


def _jumps(first_days: Floats) -> Floats:
    """By how many days each window's start moved, unless it only kept pace with the nights since it was last seen."""
    latest = _last_seen(first_days)
    moved = first_days[:, 1:] - np.take_along_axis(first_days, latest, axis=1)
    stands_still = median(np.diff(first_days, axis=1)) == 0
    pace = np.where(stands_still[:, None], 1, np.arange(1, first_days.shape[1]) - latest)
    return np.pad(np.where(moved > pace, moved, 0), ((0, 0), (1, 0)))


def _last_seen(first_days: Floats) -> Ints:
    """For each night but the first, the latest before it that has a window."""
    return np.maximum.accumulate(np.where(np.isnan(first_days), 0, np.arange(first_days.shape[1])), axis=1)[:, :-1]


def _on_first_nights(turns: Mask, panel: Panel) -> Mask:
    """A period that is first seen after some nights were missed may have begun on one of those."""
    rows, nights = np.nonzero(turns)
    spans, opened = panel.spans[rows, nights], panel.first_days[rows, nights] - panel.first.toordinal()
    # A period that is named by its first day does not say how many days it has.
    began = np.where(spans > 1, nights + 1 - spans, opened)
    restarts = np.zeros_like(turns)
    restarts[rows, np.clip(began, _last_seen(panel.first_days)[rows, nights - 1] + 1, nights).astype(int)] = True
    return restarts


def _seen_to_restart(panel: Panel, row: int) -> Mask:
    """It falls by over half, just as a calendar period or a fiscal one of whole weeks is complete."""
    values, restarts = panel.values[row], np.zeros_like(panel.seen[row])
    steps = np.diff(values)
    usual_step = mean(np.where(steps >= 0, steps, np.nan)[:-1])
    for night in np.flatnonzero(values[1:] < values[:-1] / 2) + 1:
        day, days_held = panel.days[night], float(divide(values[night - 1], usual_step))
        periods = [30.5, *[91] * (day.month % 3 == 1), *[365] * (day.month == 1)] if day.day == 1 else []
        # A month can be a third busier or slower than usual. A fiscal period has no date to vouch for it.
        restarts[night] = any(abs(days_held / period - 1) < 1 / 3 for period in periods) or (
            night - np.flatnonzero(restarts)[-1] in _FISCAL_MONTHS
            if restarts.any()
            else any(abs(days_held / period - 1) < 1 / 8 for period in _FISCAL_PERIODS)
        )
    return np.asarray(restarts)
