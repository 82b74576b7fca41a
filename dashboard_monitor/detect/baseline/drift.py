"""Moves that no single night shows: a run of nights that are a little off, a noisy series' leap, and a slow drift."""

from typing import NamedTuple

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Ints, Mask, count, deviation, divide, known_or, median
from dashboard_monitor.detect.baseline.bands import Expectation
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK, Panel
from dashboard_monitor.detect.baseline.yearly import ALIKE
from dashboard_monitor.project.rules import Band

_RUN = 3
"""A week's median has not yet followed a run of this many nights."""
_NARROWING = np.sqrt(2)
"""Three nights running are worth about two, as one night's error tends to last into the next."""
_GROSS = 2.5
"""A season can double or halve a business in a week or two, but seldom more."""
_HORIZONS_IN_WEEKS = (4, 2)
_FEWEST_WEEKS = 3
"""It takes two changes from week to week to know how much they vary."""
_STEADY = 0.05
"""A series whose nights are noisier than this has seasons too, and nine weeks cannot tell one from a drift."""
_FEWEST_ROWS = 100
"""With fewer a day, chance hides whether a total is steady."""
_DOUBT = 1.5
"""A variance that is measured over nine weeks can come out this many times too large."""
_MEDIAN_VARIANCE = np.pi / 2
"""Against that of a mean."""
_FLOORS = 2.5
"""A slow move must be this many times the band's `min_percent`, which by default makes it a tenth."""


class Drift(NamedTuple):
    nights: Ints
    """Over how many nights each series has drifted, or 0 if it has not."""
    expected: Floats
    """Where it would be if it had not."""


def drift_of(panel: Panel, found: Expectation, band: Band) -> Drift:
    is_judged = ~found.learning & ~found.is_faulty & ~found.presence.empty[:, -1] & panel.is_of_a_widget
    nights = np.where(is_judged & _is_off_for_a_run(found, band), _RUN, 0)
    expected = found.own - found.days.is_summed * found.surprises[:, -_RUN:-1].sum(axis=1, where=nights[:, None] > 0)
    leap = _leap(found, band)
    has_leapt = is_judged & ~panel.is_slice & ~found.days.is_summed & ~np.isnan(leap)
    nights, expected = np.where(has_leapt, WEEK, nights), np.where(has_leapt, found.own * np.exp(leap), expected)
    # A total to date rises by design, and "last month" moves in steps.
    is_level = ~panel.is_slice & ~found.days.accumulates & ~found.days.restarts.any(axis=1)
    chance = _by_chance(found)
    rows = np.flatnonzero(is_judged & is_level & ((found.sigma < _STEADY) | (chance > 0)))
    for weeks in _HORIZONS_IN_WEEKS if rows.size else ():
        level = _level_before(found.taught[rows], found.value[rows], found.width(band)[rows], chance[rows], weeks, band)
        moved = rows[~np.isnan(level)]
        # It may have begun in the last of the weeks that it was compared with.
        nights[moved], expected[moved] = (weeks + 1) * WEEK, level[~np.isnan(level)]
    return Drift(np.where(_is_a_season(found, nights, expected), 0, nights), expected)


def _is_a_season(found: Expectation, nights: Ints, expected: Floats) -> Mask:
    """Last year's level moved alike over the same nights, or tonight is as odd as it was then."""
    is_a_season = np.zeros(len(nights), dtype=bool)
    if found.yearly:
        days = np.column_stack([found.value - found.start, np.where(found.days.is_summed, found.size, expected)])
        gap = np.subtract(*found.scale.to(days).T)
        is_a_season |= (divide(found.yearly.effects, gap[:, None]) > ALIKE).any(axis=1)
        for span in np.unique(nights[nights > 0]):
            is_a_season |= (nights == span) & (divide(found.yearly.turn(int(span)), gap) > ALIKE)
    return is_a_season


def _by_chance(found: Expectation) -> Floats:
    """The variance of a noisy series' nights, where a drift can be told from a season, and otherwise 0.

    It can if last year shows the seasons, or if the noise is only that of a day's rows and amounts coming at random.
    """
    rows, days, panel = found.presence.rows, found.days, found.panel
    noise = _nightly_variance(found.scale.to(found.sizes) - found.forecast.weekly[:, :-1])
    amounts = divide(found.sizes, panel.weights[:, :-1])
    of_amounts = known_or(_nightly_variance(np.log(np.where(amounts > 0, amounts, np.nan))), 0)
    is_counted = days.adds_up & found.presence.is_sample & (rows >= _FEWEST_ROWS)
    is_told = is_counted & (noise < _STEADY**2 + _DOUBT * (divide(np.ones(1), rows) + of_amounts))
    if found.yearly:
        is_told |= ~np.isnan(found.yearly.turn(LOOKBACK_NIGHTS))
    return np.where(is_told & found.scale.is_log[:, 0] & ~days.rolls & (found.sigma >= _STEADY), noise, 0)


def _nightly_variance(values: Floats) -> Floats:
    """From the changes between nights, which a drift hardly adds to."""
    return deviation(np.diff(values, axis=1)) ** 2 / 2


def _is_off_for_a_run(found: Expectation, band: Band) -> Mask:
    """Each of its nights is beyond a narrower band, on the same side."""
    _, low, high = found.limits(band, narrowing=_NARROWING)
    side = np.select([found.value > high, found.value < low], [1, -1], 0)
    least = (found.errors[:, 1 - _RUN :] * side[:, None]).min(axis=1)
    is_large = np.abs(found.value - found.own) > 2 * found.floor(band)
    return np.asarray(is_large & (least > found.width(band) * found.sigma / _NARROWING))


def _leap(found: Expectation, band: Band) -> Floats:
    """The fortnight before the last week, against tonight's level, where that week and tonight are far from it."""
    departures = found.scale.to(np.column_stack([found.sizes, found.value])) - found.forecast.due
    before = median(departures[:, -3 * WEEK : -WEEK], least=WEEK)
    week, tonight = median(departures[:, -WEEK:], least=WEEK - 2) - before, departures[:, -1] - before
    # The medians of a week and a fortnight differ by a night's noise over the root of three.
    reach = np.maximum(found.width(band) * found.sigma / np.sqrt(3), np.log(_GROSS))
    is_large = np.abs(found.value - found.own * np.exp(before)) > found.floor(band)
    has_leapt = (np.abs(week) > reach) & (tonight * np.sign(week) > reach) & is_large
    return np.where(has_leapt & found.scale.is_log[:, 0] & ~found.days.restarts.any(axis=1), before, np.nan)


def _level_before(taught: Floats, value: Floats, width: Floats, chance: Floats, weeks: int, band: Band) -> Floats:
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
    due = np.clip(levels[:, -1], *np.sort([last, last + weeks * pace], axis=0))

    # A level wanders by its change from week to week, which is known to be no less than the noise of its nights.
    wander = np.sqrt(divide(np.nansum((changes - pace[:, None]) ** 2, axis=1), count(changes).astype(float) - 1))
    wander = np.fmax(wander, deviation(np.diff(logs, axis=2).reshape(len(value), -1)) / 2)
    # What `chance` does to two weeks' levels does not add up over the weeks between them.
    of_a_week = _MEDIAN_VARIANCE * chance / np.maximum(count(np.where(weekdays == 0, np.nan, weekdays)), 1)
    lasting = np.maximum(wander**2 - 2 * of_a_week, 0)
    spread = np.sqrt(weeks * lasting + 2 * of_a_week)
    reach = np.fmax(width * spread, np.log1p(_FLOORS * band.min_percent / 100))
    week_gap, gap = levels[:, -1] - due, logs[:, -1, -1] - due
    expected = weekdays[:, -1] * np.exp(due)
    has_moved = (np.abs(week_gap) > reach) & (gap * np.sign(week_gap) > reach)
    has_moved &= (count(earlier) >= _FEWEST_WEEKS) & (np.abs(value - expected) > band.min_absolute)
    return np.where(has_moved, expected, np.nan)
