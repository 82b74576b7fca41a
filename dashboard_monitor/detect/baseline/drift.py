"""Moves that no single night shows: a run of nights that are a little off, a noisy series' leap, and a slow drift."""

from typing import NamedTuple

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Ints, Mask, count, deviation, divide, known_or, median
from dashboard_monitor.detect.baseline.bands import Expectation
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK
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


class Drifts:
    """Of every series. What no band affects is worked out once, however many rules ask."""

    def __init__(self, found: Expectation) -> None:
        self._found, panel, days = found, found.panel, found.days
        self._is_judged = ~found.learning & ~found.is_faulty & ~found.presence.empty[:, -1] & panel.is_of_a_widget
        # These move less and less by design.
        self._is_judged &= ~found.levelling.applies & ~(found.extremes.applies if found.extremes else np.False_)
        self._week = _week_against_fortnight(found)
        # A total to date rises by design, and "last month" moves in steps.
        is_level = self._is_judged & ~panel.is_slice & ~days.accumulates & ~days.restarts.any(axis=1)
        chance = _by_chance(found, np.flatnonzero(is_level & (found.sigma >= _STEADY)))
        rows = self._rows = np.flatnonzero(is_level & ((found.sigma < _STEADY) | (chance > 0)))
        horizons = _HORIZONS_IN_WEEKS if rows.size else ()
        self._slow = [_SlowMove(found.taught[rows], found.value[rows], chance[rows], weeks) for weeks in horizons]

    def under(self, band: Band) -> Drift:
        found, rows = self._found, self._rows
        nights = np.where(self._is_judged & _is_off_for_a_run(found, band), _RUN, 0)
        surprises = found.surprises[:, -_RUN:-1].sum(axis=1, where=nights[:, None] > 0)
        expected = found.own - found.days.is_summed * surprises
        leap = _leap(found, band, *self._week)
        has_leapt = self._is_judged & ~found.panel.is_slice & ~found.days.is_summed & ~np.isnan(leap)
        nights, expected = np.where(has_leapt, WEEK, nights), np.where(has_leapt, found.own * np.exp(leap), expected)
        for move in self._slow:
            has_moved = move.is_beyond(band, found.width(band)[rows])
            # It may have begun in the last of the weeks that it was compared with.
            nights[rows[has_moved]], expected[rows[has_moved]] = (move.weeks + 1) * WEEK, move.expected[has_moved]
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


def _by_chance(found: Expectation, noisy: Ints) -> Floats:
    """The variance of the nights of each of the `noisy` rows where a drift can be told from a season, and otherwise 0.

    It can if last year shows the seasons, or if the noise is only that of a day's rows and amounts coming at random.
    """
    rows, days, panel = found.presence.rows, found.days, found.panel
    noise, of_amounts = np.zeros((2, len(rows)))
    noise[noisy] = _nightly_variance((found.scale.to(found.sizes) - found.forecast.weekly[:, :-1])[noisy])
    amounts = divide(found.sizes[noisy], panel.weights[noisy, :-1])
    of_amounts[noisy] = known_or(_nightly_variance(np.log(np.where(amounts > 0, amounts, np.nan))), 0)
    is_counted = days.adds_up & found.presence.is_sample & (rows >= _FEWEST_ROWS)
    is_told = is_counted & (noise < _STEADY**2 + _DOUBT * (divide(np.ones(1), rows) + of_amounts))
    if found.yearly:
        is_told |= ~np.isnan(found.yearly.turn(LOOKBACK_NIGHTS))
    return np.where(is_told & found.scale.is_log[:, 0] & ~days.rolls, noise, 0)


def _nightly_variance(values: Floats) -> Floats:
    """From the changes between nights, which a drift hardly adds to."""
    return deviation(np.diff(values, axis=1)) ** 2 / 2


def _is_off_for_a_run(found: Expectation, band: Band) -> Mask:
    """Each of its nights is beyond a narrower band, on the same side."""
    is_large = np.abs(found.value - found.own) > 2 * found.floor(band)
    if not is_large.any():
        return is_large
    _, low, high = found.limits(band, narrowing=_NARROWING)
    side = np.select([found.value > high, found.value < low], [1, -1], 0)
    least = (found.errors[:, 1 - _RUN :] * side[:, None]).min(axis=1)
    return np.asarray(is_large & (least > found.width(band) * found.sigma / _NARROWING))


def _week_against_fortnight(found: Expectation) -> tuple[Floats, Floats, Floats]:
    """The fortnight before the last week, against tonight's level, and how far that week and tonight are from it."""
    departures = found.scale.to(np.column_stack([found.sizes, found.value])) - found.forecast.due
    before = median(departures[:, -3 * WEEK : -WEEK], least=WEEK)
    return before, median(departures[:, -WEEK:], least=WEEK - 2) - before, departures[:, -1] - before


def _leap(found: Expectation, band: Band, before: Floats, week: Floats, tonight: Floats) -> Floats:
    """`before`, where both the week and tonight are far from it."""
    # The medians of a week and a fortnight differ by a night's noise over the root of three.
    reach = np.maximum(found.width(band) * found.sigma / np.sqrt(3), np.log(_GROSS))
    is_large = np.abs(found.value - found.own * np.exp(before)) > found.floor(band)
    has_leapt = (np.abs(week) > reach) & (tonight * np.sign(week) > reach) & is_large
    return np.where(has_leapt & found.scale.is_log[:, 0] & ~found.days.restarts.any(axis=1), before, np.nan)


class _SlowMove:
    """Tonight and its week, against what the weeks before the last few would have `expected`.

    Anything between standing still and keeping the earlier pace is expected, so growth may go on or level off.
    """

    def __init__(self, taught: Floats, value: Floats, chance: Floats, weeks: int) -> None:
        self.weeks, self._value, self._chance = weeks, value, chance
        by_week = np.column_stack([taught, value])[:, -LOOKBACK_NIGHTS:].reshape(len(value), -1, WEEK)
        weekdays = self._weekdays = median(by_week[:, :-weeks].transpose(0, 2, 1))
        ratios = divide(by_week, weekdays[:, None, :])
        logs = self._logs = np.log(np.where(ratios > 0, ratios, np.nan))
        levels = median(logs, least=WEEK // 2 + 1)
        earlier = self._earlier = levels[:, :-weeks]
        pace = self._pace = median(np.diff(earlier, axis=1))
        last = median(earlier + pace[:, None] * np.arange(earlier.shape[1])[::-1])
        due = np.clip(levels[:, -1], *np.sort([last, last + weeks * pace], axis=0))
        week_gap, gap = levels[:, -1] - due, logs[:, -1, -1] - due
        self._gap = np.minimum(np.abs(week_gap), gap * np.sign(week_gap))
        self.expected: Floats = weekdays[:, -1] * np.exp(due)

    def is_beyond(self, band: Band, width: Floats) -> Mask:
        has_moved: Mask = self._gap > np.log1p(_FLOORS * band.min_percent / 100)
        has_moved &= (count(self._earlier) >= _FEWEST_WEEKS) & (np.abs(self._value - self.expected) > band.min_absolute)
        if (rows := np.flatnonzero(has_moved)).size:
            has_moved[rows] = ~(self._gap[rows] <= width[rows] * self._spread(rows))
        return has_moved

    def _spread(self, rows: Ints) -> Floats:
        """A level wanders by its change from week to week, which is no less than the noise of its nights."""
        changes, weekdays = np.diff(self._earlier[rows], axis=1), self._weekdays[rows]
        squares = np.nansum((changes - self._pace[rows, None]) ** 2, axis=1)
        wander = np.sqrt(divide(squares, count(changes).astype(float) - 1))
        wander = np.fmax(wander, deviation(np.diff(self._logs[rows], axis=2).reshape(len(rows), -1)) / 2)
        # What chance does to two weeks' levels does not add up over the weeks between them.
        open_days = np.maximum(count(np.where(weekdays == 0, np.nan, weekdays)), 1)
        of_a_week = _MEDIAN_VARIANCE * self._chance[rows] / open_days
        return np.asarray(np.sqrt(self.weeks * np.maximum(wander**2 - 2 * of_a_week, 0) + 2 * of_a_week))
