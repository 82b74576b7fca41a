"""Step 2: whether a series has rows at all is one question, and how large it is when it does is another."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaln, xlogy

from dashboard_monitor.detect.baseline.arrays import Floats, Mask, count, deviation, divide, known_or, mean
from dashboard_monitor.detect.baseline.days import Days
from dashboard_monitor.detect.baseline.faults import Faults
from dashboard_monitor.detect.baseline.panel import WEEK, Panel
from dashboard_monitor.model.definitions import Form

_OUTAGES_FORGIVEN = 2
"""A third empty night that was flagged shows a habit."""
_NO_COINCIDENCE = 1e-5
"""The chance that rows which come at random make one a night for twelve nights, or one each Monday for four weeks."""


@dataclass(frozen=True)
class Presence:
    empty: Mask
    """The nights on which it was blank, had no rows, or added nothing."""
    closed: Mask
    """The nights of the weekdays on which it mostly is."""
    gap_rate: Floats
    """How often it is empty on the other weekdays."""
    rows: Floats
    """How many rows it has on a day when it has any, or NaN if that is unknown."""
    dispersion: Floats
    """Their variance over their mean: 0 if they are scheduled, 1 if they arrive at random, and more in bursts."""
    is_sample: Mask
    """Its rows come and go, unlike those of a table with one row for each slice."""

    @classmethod
    def of(cls, panel: Panel, days: Days, untaught: Mask, faults: Faults) -> Self:
        added, empty = _added(panel, days), empty_nights(panel, days)
        is_known = panel.seen & ~untaught & (empty | ~np.isnan(added))
        record = np.where(is_known, empty, np.nan)[:, :-1]
        weekdays = mean(record.reshape(len(record), -1, WEEK).transpose(0, 2, 1)) >= 0.5
        closed = weekdays[:, np.arange(empty.shape[1]) % WEEK]
        # A night on which its whole tile was empty says nothing of a slice.
        record[(closed | (panel.is_slice[:, None] & empty[panel.totals]))[:, :-1]] = np.nan
        forgiven = np.minimum(((record == 1) & faults.brief[:, :-1]).sum(axis=1), _OUTAGES_FORGIVEN)
        gap_rate = known_or(divide(np.nansum(record, axis=1) - forgiven, count(record).astype(float)), 0)

        rows = np.where(panel.is_form(Form.COUNT)[:, None], panel.values, panel.weights)
        rows = np.where((days.accumulates & days.adds_up)[:, None], days.steps(rows), rows)
        rows = np.where(is_known & ~empty & (rows > 0), rows, np.nan)[:, :-1]
        # The same weekday a week apart differs by noise alone, and not by rhythm or season.
        variance = deviation(rows[:, WEEK:] - rows[:, :-WEEK]) ** 2 / 2
        varies = np.nansum(np.abs(rows - mean(rows)[:, None]), axis=1) > 1e-6
        is_rare = _is_rare(panel, rows, (is_known & empty)[:, :-1], closed[:, :-1])
        is_sample = varies | (gap_rate > 0) | weekdays.all(axis=1) | is_rare
        dispersion = np.maximum(known_or(variance / mean(rows), 1.0 * is_sample), is_rare)
        lately = known_or(mean(rows[:, -3 * WEEK :]), mean(rows))
        return cls(empty, closed, gap_rate, lately, dispersion, is_sample)

    def chance_of_none(self, busyness: Floats, is_unproven: Mask) -> Floats:
        """That tonight is empty. A series that `is_unproven` is not trusted to be steadier than chance."""
        dispersion = np.maximum(self.dispersion, np.where(is_unproven, 1, 1e-12))
        # One formula gives the chance of zero for the binomial, Poisson and negative binomial distributions.
        per_row = known_or(divide(np.log(dispersion), dispersion - 1), 1)
        by_rows = np.exp(-known_or(self.rows * busyness, 1) * per_row)
        return np.where(self.closed[:, -1], 1, np.maximum(by_rows, self.gap_rate))


def _is_rare(panel: Panel, rows: Floats, empty: Mask, closed: Mask) -> Mask:
    """A total of rare events, whose few nights with rows would otherwise pass for a schedule."""
    is_sparse = empty.any(axis=1) | (panel.is_form(Form.COUNT) & (rows == 1).any(axis=1))
    is_rare = is_sparse & (count(rows) > 0) & ~panel.is_slice
    counts = np.where(empty, 0, rows)[is_rare]
    rate = mean(counts)[:, None]
    log_chance = np.nansum(xlogy(counts, rate) - rate - gammaln(counts + 1), axis=1)  # as Poisson's
    keeps_no_schedule = ((counts > 0) & closed[is_rare]).sum(axis=1) > _OUTAGES_FORGIVEN
    is_rare[is_rare] = keeps_no_schedule | (log_chance > np.log(_NO_COINCIDENCE))
    return np.asarray(is_rare)


def empty_nights(panel: Panel, days: Days) -> Mask:
    added = _added(panel, days)
    return np.asarray((days.adds_up[:, None] & (added == 0)) | ((panel.blank | panel.absent) & ~(added < 0)))


def _added(panel: Panel, days: Days) -> Floats:
    return np.where(days.rolls[:, None], panel.values, days.daily(panel.values))
