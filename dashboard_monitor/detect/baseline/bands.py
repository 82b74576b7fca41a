"""Learned bands: how far each series may stray from its baseline. docs/detection.md has the method."""

import numpy as np

from dashboard_monitor.detect.baseline import budget
from dashboard_monitor.detect.baseline.arrays import (
    Floats,
    Mask,
    after,
    count,
    deviation,
    divide,
    known_or,
    mean,
    median,
    ranked,
)
from dashboard_monitor.detect.baseline.baselines import Baseline
from dashboard_monitor.detect.baseline.caching import cached_property
from dashboard_monitor.detect.baseline.panel import WEEK
from dashboard_monitor.project.rules import Band

_LEAST_SHARE_OF_A_RUNNING_TOTAL = 0.0005
"""A smaller step does not show in a number of three or four digits."""
_NIGHTS_TO_SHOW_GROWTH = 3
"""More than a weekend."""

_Limits = tuple[Floats, Floats, Floats]


class Expectation(Baseline):
    """A baseline with its noise. Each array has one number, or one row, for each series."""

    def limits(self, band: Band, narrowing: float = 1) -> tuple[Floats, Floats, Floats]:
        """What is expected, and the lowest and highest values that pass. NaN where the band has no opinion."""
        if band.method == "plain":
            return self._plain_limits(band)
        if (band, narrowing) not in self._limits:
            self._limits[band, narrowing] = self._robust_limits(band, narrowing)
        return self._limits[band, narrowing]

    @cached_property
    def _limits(self) -> dict[tuple[Band, float], tuple[Floats, Floats, Floats]]:
        """Most rules have the same band."""
        return {}

    def _robust_limits(self, band: Band, narrowing: float) -> tuple[Floats, Floats, Floats]:
        below, above = self._reach(band, narrowing)
        lows, highs, value = self.options - below, self.options + above, self.value[:, None]
        # A value that nothing explains is reported against the first option, the series' own baseline.
        chosen = np.argmax((lows <= value) & (value <= highs), axis=1)
        limits = ranked(self.options, chosen), ranked(lows, chosen), ranked(highs, chosen)
        if (levels_off := self.levelling.applies).any():
            limits = self._replaced(limits, levels_off, *self._levelling_limits(band))
        if self.extremes:
            low, high = self.extremes.limits(budget.under(band, self._widths[1]))
            floor = self.floor(band)
            low, high = np.fmin(low, self.own - floor), np.fmax(high, self.own + floor)
            limits = self._replaced(limits, self.extremes.applies, low, high)
        return limits

    def _replaced(self, limits: _Limits, rows: Mask, low: Floats, high: Floats) -> _Limits:
        """What was accepted as a one-off stays in such a value for the rest of its period."""
        stays_off = np.where(self.faults.is_one_off, self.last_gap, 0)
        others = self.own, low + np.minimum(stays_off, 0), high + np.maximum(stays_off, 0)
        expected, low, high = np.where(rows, others, limits)
        return expected, low, high

    def _levelling_limits(self, band: Band) -> tuple[Floats, Floats]:
        """The lowest and highest values that pass, for a distinct count that levels off."""
        counts, floor = self.levelling, self.floor(band)
        stand_in = np.where(self.learning, band.while_learning * (1 - 1e-9) / 100, 0)
        reach = np.fmax(budget.under(band, self._widths[1]) * counts.deviation, floor)
        low = np.fmax(counts.least - np.fmax(reach, stand_in * counts.least), counts.reached - floor)
        return low, counts.most + np.fmax(reach, stand_in * counts.most)

    def width(self, band: Band) -> Floats:
        return budget.under(band, self._widths[0])

    def floor(self, band: Band) -> Floats:
        days = np.where(self.days.is_rolling_total, 2, 1)  # one enters and one leaves
        relative: Floats = days * self.worth * band.min_percent / 100
        return np.fmax(np.fmax(relative, band.min_absolute), self._least_move)

    def is_missed(self, band: Band) -> Mask:
        """Empty, where that is beyond chance."""
        matters = self.panel.blank[:, -1] | ~(np.abs(self.value - self.own) <= self.floor(band))
        is_missed = self.presence.empty[:, -1] & ~self.may_be_empty & matters
        if self.extremes:
            is_missed &= ~self.extremes.may_be_blank
        is_missed |= self._has_lost_its_period
        if not (levels_off := self.levelling.applies).any():
            return np.asarray(is_missed)
        # A count that levels off often adds nothing. It is missed only if it has nothing, and its band asks for more.
        return np.where(levels_off, ~(self.value > 0) & (self._levelling_limits(band)[0] > 0), is_missed)

    @property
    def _has_lost_its_period(self) -> Mask:
        """A tile to date is blank although it still covers days that had rows. No quiet weekday explains that."""
        panel = self.panel
        covers_them = self.days.accumulates & ~self.starts_afresh & (panel.spans[:, -1] > 1)
        return np.asarray(panel.blank[:, -1] & ~panel.is_slice & covers_them & (np.abs(self.previous) > 0))

    def lingers(self, band: Band) -> Mask:
        """More likely still wrong than back. Noise would otherwise carry a lasting fault into the band."""
        side, halfway = np.sign(self.fault_gap), np.abs(self.fault_gap) / 2
        gap = np.fmin((self.value - self.own) * side, (self.value - self.resting) * side)
        # The guess for a count that levels off may have been too low. It is no longer high if its rows account for it.
        gap = np.fmin(gap, np.where(side > 0, self.value - self.levelling.most, np.nan))
        sound, faulty = self.scale.to(np.column_stack([self.own, self.own + self.fault_gap])).T
        # The odds that a fault ends on a given night are one to the nights that it has lasted.
        doubt = divide(self.sigma**2 * np.log1p(self._nights_carried), faulty - sound)
        turn = (self.scale.back(((sound + faulty) / 2 - doubt)[:, None])[:, 0] - self.own) * side
        least = np.where(self.days.is_summed, halfway, np.maximum(turn, halfway / 2))
        return np.asarray(self.is_faulty & (gap > np.maximum(least, self.floor(band) / 2)))

    def has_resumed(self, band: Band) -> Mask:
        """A total that grows as usual again, and is still off only by too little of itself to matter."""
        is_waiting = self.is_faulty & self.days.is_summed
        if not is_waiting.any():
            return is_waiting
        (_, low, high), gap = self.limits(band), self.value - self.own
        # A night on which nothing is due cannot show that growth has resumed, and a rolling window hides those.
        is_hidden = self.days.rolls | self.is_quiet_day
        before = np.where(is_hidden, self.faults.gaps[:, -_NIGHTS_TO_SHOW_GROWTH], self.last_gap)
        is_in_step = (before != 0) & (np.abs(gap - before) < np.fmin(high - low, self.worth) / 2)
        return np.asarray(is_waiting & is_in_step & (np.abs(gap) < np.abs(self.own) * band.min_percent / 100))

    @cached_property
    def fault_gap(self) -> Floats:
        """How far off it would be tonight if its fault went on."""
        return np.where(self.days.is_summed, self.last_gap, self.faults.gap_tonight(self.own, self.in_points))

    @cached_property
    def is_quiet_day(self) -> Mask:
        return np.asarray(self.presence.closed[:, -1] | (self.busyness[:, -1] <= 0.5))

    @cached_property
    def errors(self) -> Floats:
        """Of the earlier nights, on its scale, as they would be with tonight's number of rows."""
        days, faults, weights = self.days, self.faults, self.panel.weights
        rows = np.where(days.adds_up[:, None], self.busyness, divide(weights, median(weights[:, :-1])[:, None]))
        thinness = known_or(divide(np.ones(1), rows), 1)
        # Noise grows as rows get fewer. More rows can take away only half of it, as the rest is the day's own.
        noise = np.maximum(thinness, (1 + thinness) / 2) ** np.where(days.accumulates & ~days.adds_up, 1, 0.5)[:, None]
        # A run of flagged nights is one event, and counts once.
        is_no_error = faults.spoilt | (faults.brief & after(faults.brief)) | (days.restarts & days.holds[:, None])
        is_no_error = is_no_error[:, :-1] | (self.yearly.eventful if self.yearly else False)
        return np.where(is_no_error, np.nan, self.forecast.errors / noise[:, :-1] * noise[:, -1:])

    @cached_property
    def sigma(self) -> Floats:
        """Tonight's standard deviation, on its scale."""
        days, presence = self.days, self.presence
        is_unproven = self.learning | self.is_newcomer | (self.share < budget.MATERIAL)
        is_sample = presence.is_sample | (is_unproven & presence.is_sample[self.panel.totals])
        rows = np.where(days.adds_up, presence.rows / days.window, self.panel.weights[:, -1])
        rows = np.where(is_sample & ~self.scale.is_rate[:, 0], np.fmax(rows, 1), np.inf)
        # With no history to go by, rows arrive at random. With some, half a row more or less is still no news.
        sigma = np.where(self.learning, 1 / np.sqrt(rows), np.fmax(deviation(self.errors), 0.5 / rows))
        # A level that is carried through a fault is less sure with every night.
        carried = np.where(days.is_summed | self.learning, 0, self._nights_carried)
        return np.asarray(sigma * np.sqrt(1 + carried / self.forecast.memory))

    @cached_property
    def _nights_carried(self) -> Floats:
        """Since its baseline last met a sound value."""
        carried = np.where(self.starts_afresh, 0, self.faults.current.sum(axis=1))
        carried = np.where(self.days.is_summed, np.maximum(carried, self.nights_missed), carried)
        return np.where(self.days.is_rolling_total, np.minimum(carried, self.days.window), carried)

    @cached_property
    def _widths(self) -> tuple[Floats, Floats]:
        allowance = budget.allowances(self.panel, self.share, self.false_alerts_a_month)
        return budget.widths(allowance, self.sigma, count(self.errors))

    @cached_property
    def _least_move(self) -> Floats:
        asked = self.panel.least_moves
        rounding = np.abs(self.own) * np.where(self.days.is_summed, _LEAST_SHARE_OF_A_RUNNING_TOTAL, 1e-9)
        return np.where(np.isinf(asked[:, -1]), np.inf, np.fmax(median(asked[:, :-1]), rounding))

    def _reach(self, band: Band, narrowing: float) -> Floats:
        """Below and above each option."""
        estimated, exact = (budget.under(band, width)[:, None] / narrowing for width in self._widths)
        learning, is_summed, cases = self.learning[:, None], self.days.is_summed[:, None], self.panel.weights[:, -1:]
        at = np.where(is_summed | (self.scale.is_log & ~(self.options > 0)), self.size[:, None], self.options)
        reach = np.array(self.scale.reach(at, np.where(learning, exact, estimated) * self.sigma[:, None]))
        reach *= np.where(is_summed, np.sqrt(1 + self._nights_carried[:, None]), 1)
        # Of what has all but never happened, such as a null in a full column, three cases are enough.
        is_unheard_of = (self.in_points & ~self.learning & (self.sigma == 0) & (self.own == 0))[:, None]
        by_chance = np.where(
            is_unheard_of, divide(2.5 * self.scale.unit, cases), self.scale.by_chance(at, cases, exact)
        )
        # A move of exactly the stand-in is caught.
        stand_in = band.while_learning * (1 - 1e-9) * np.where(self.in_points[:, None], 1, np.abs(self.options) / 100)
        # After a long fault too few sound nights remain to learn from, so the last band stands.
        last = np.where(count(self.errors) < 2 * WEEK, self.faults.reach * np.abs(self.own), np.nan)[:, None]
        for least in (by_chance, np.where(learning, stand_in, last), self.floor(band)[:, None]):
            reach = np.fmax(reach, least)
        whole = np.where(self.days.adds_up, self.worth[self.panel.totals], divide(self.worth, self.share))
        material = np.where(self.panel.is_slice, budget.MATERIAL * whole, 0)[:, None]
        return np.fmax(reach, np.minimum(material, np.where(learning, np.inf, 2 * reach)))

    def _plain_limits(self, band: Band) -> tuple[Floats, Floats, Floats]:
        fortnight = self.sound[:, -2 * WEEK :]
        centre = np.where(self.learning | self.days.accumulates, np.nan, mean(fortnight))
        squares = np.nansum((fortnight - centre[:, None]) ** 2, axis=1)
        reach = np.fmax(band.width * np.sqrt(divide(squares, np.maximum(count(fortnight) - 1.0, 0))), self.floor(band))
        return centre, centre - reach, centre + reach
