"""Moves that are too gradual for one night's band, which follows them and would never see them."""

from typing import NamedTuple

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Ints, count, divide, median
from dashboard_monitor.detect.baseline.bands import Expectation
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK, Panel
from dashboard_monitor.project.rules import Band

_HORIZONS_IN_WEEKS = (4, 2)
_FEWEST_WEEKS = 3
_MEDIAN_TO_SIGMA = 1.7
"""More than a normal distribution's 1.48, as each night is part of the median that it is compared with."""
_FLOORS = 2.5
"""A slow move must be this many times the band's `min_percent`."""
_MOST_NOISE = 0.15
"""A series whose nights differ by more than this share of it has spells, which are no drift."""
_LONGEST_RUN = 4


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
    for silent in range(_LONGEST_RUN, 1, -1):
        lost = -found.surprises[:, -silent:]
        noise = np.fmax(found.spread.sigma, found.chance) * np.sqrt(silent)
        has_stopped = (lost.min(axis=1) > 0.6 * found.scale) & (lost.sum(axis=1) > band.width / 2 * noise)
        moved = np.flatnonzero(is_judged & found.rolls & has_stopped & (nights == 0))
        nights[moved], expected[moved] = silent, (found.value + lost.sum(axis=1))[moved]
    is_daily = is_judged & ~found.accumulates & ~found.rolls & ~(panel.spans[:, -1] > 1)
    for slicing in (np.array(rows) for rows in panel.slicings if rows[1:] and is_daily[rows].any()):
        lasted, level = _apart_from_its_peers(found, slicing, band)
        moved = slicing[chosen := (lasted > 0) & is_daily[slicing]]
        nights[moved], expected[moved] = lasted[chosen], level[chosen]
    return Drift(nights, expected)


def _apart_from_its_peers(found: Expectation, rows: Ints, band: Band) -> Drift:
    """A slice's band is wide. A few nights running that are each well within it can still be far from chance."""
    values = np.column_stack([found.taught[rows], found.value[rows]])[:, -LOOKBACK_NIGHTS:]
    weekdays = median(values.reshape(len(rows), -1, WEEK)[:, :-1].transpose(0, 2, 1), least=_FEWEST_WEEKS)
    usual = np.tile(np.where(weekdays > 0, weekdays, np.nan), LOOKBACK_NIGHTS // WEEK)
    own = values / usual - 1
    others = np.where(np.eye(len(rows), dtype=bool)[:, None, :], np.nan, own.T[None])
    apart = own - median(others)
    sigma = np.fmax(_MEDIAN_TO_SIGMA * median(np.abs(apart[:, :-WEEK])), divide(found.chance[rows], usual[:, -1]))
    nights = np.zeros(len(rows), dtype=np.intp)
    for run in range(2, _LONGEST_RUN + 1):
        side = np.sign(apart[:, -1:])
        least = np.minimum(apart * side, own * side)[:, -run:].min(axis=1)
        is_beyond_noise = least * np.sqrt(run) > band.width * sigma
        is_large = (least > 2 * band.min_percent / 100) & (least * usual[:, -1] > band.min_absolute)
        nights[is_beyond_noise & is_large & (sigma < _MOST_NOISE)] = run
    return Drift(nights, usual[:, -1] * (1 + (own - apart)[:, -1]))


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
