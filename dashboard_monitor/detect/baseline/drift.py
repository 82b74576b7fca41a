"""Moves that are too gradual for one night's band, which follows them and would never see them."""

from typing import NamedTuple

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Ints, count, divide, median
from dashboard_monitor.detect.baseline.bands import Expectation
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK, Panel
from dashboard_monitor.project.rules import Band

_HORIZONS_IN_WEEKS = (4, 2)
_FEWEST_WEEKS = 3
_FLOORS = 2.5
"""A slow move must be this many times the band's `min_percent`."""
_MOST_NOISE = 0.15
"""A series whose nights differ by more than this share of it has spells, which are no drift."""
_MOST_NIGHTS_SILENT = 4


class Drift(NamedTuple):
    nights: Ints
    """Over how many nights each series has drifted, or 0 if it has not."""
    expected: Floats
    """Where it would be if it had not."""


def drift_of(panel: Panel, found: Expectation, band: Band) -> Drift:
    nights, expected = np.zeros(len(panel.series), dtype=np.intp), np.full_like(found.value, np.nan)
    is_judged = ~found.learning & ~found.is_faulty
    is_level = np.array([series.is_of_a_widget for series in panel.series], dtype=bool) & ~panel.is_slice
    # A total to date rises by design, and "last month" moves in steps.
    is_level &= ~found.accumulates & ~(np.diff(panel.first_days, axis=1) > 1).any(axis=1)
    for weeks in _HORIZONS_IN_WEEKS if (rows := np.flatnonzero(is_judged & is_level)).size else ():
        level = _level_before(found.taught[rows], found.value[rows], found.spread.sigma[rows], weeks, band)
        moved = rows[~np.isnan(level)]
        # It may have begun in the last of the weeks that it was compared with.
        nights[moved], expected[moved] = (weeks + 1) * WEEK, level[~np.isnan(level)]
    for silent in range(_MOST_NIGHTS_SILENT, 1, -1):
        lost = -found.surprises[:, -silent:]
        noise = np.fmax(found.spread.sigma, found.chance) * np.sqrt(silent)
        has_stopped = (lost.min(axis=1) > 0.6 * found.scale) & (lost.sum(axis=1) > band.width / 2 * noise)
        moved = np.flatnonzero(is_judged & found.rolls & has_stopped & (nights == 0))
        nights[moved], expected[moved] = silent, (found.value + lost.sum(axis=1))[moved]
    return Drift(nights, expected)


def _level_before(taught: Floats, value: Floats, sigma: Floats, weeks: int, band: Band) -> Floats:
    """Tonight's value as the weeks before the last few would have it, where both it and its week are far from that.

    Anything between standing still and keeping the earlier pace is expected, so growth may go on or level off.
    """
    by_week = np.column_stack([taught, value])[:, -LOOKBACK_NIGHTS:].reshape(len(value), -1, WEEK)
    weekdays = median(by_week[:, :-weeks].transpose(0, 2, 1))
    ratios = divide(by_week, weekdays[:, None, :])
    logs = np.log(np.where(ratios > 0, ratios, np.nan))
    levels = median(logs, least=WEEK // 2 + 1)
    earlier = levels[:, :-weeks]
    changes = np.diff(earlier, axis=1)
    pace = median(changes)
    last = median(earlier + pace[:, None] * np.arange(earlier.shape[1])[::-1])
    ends = np.sort([last, last + weeks * pace], axis=0)
    due = np.clip(levels[:, -1], *ends)

    unsteadiness = np.sqrt(divide(np.nansum((changes - pace[:, None]) ** 2, axis=1), count(changes).astype(float) - 1))
    unsteadiness = np.fmax(unsteadiness, divide(sigma, np.abs(value)) / 2)
    expected = weekdays[:, -1] * np.exp(due)
    reach = np.fmax(band.width * unsteadiness * np.sqrt(weeks), np.log1p(_FLOORS * band.min_percent / 100))
    week_gap, gap = levels[:, -1] - due, logs[:, -1, -1] - due
    has_moved = (np.abs(week_gap) > reach) & (gap * np.sign(week_gap) > reach)
    has_moved &= (count(earlier) >= _FEWEST_WEEKS) & (np.abs(value - expected) > band.min_absolute)
    return np.where(has_moved & ~(sigma > _MOST_NOISE * expected), expected, np.nan)
