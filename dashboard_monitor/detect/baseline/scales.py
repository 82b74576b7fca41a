"""Step 3: each series is put on the scale on which its noise is even, whatever its level."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from dashboard_monitor.detect.baseline.arrays import Floats, Ints, Mask, count, divide, known_or, median
from dashboard_monitor.detect.baseline.caching import cached_property
from dashboard_monitor.detect.baseline.days import Days
from dashboard_monitor.detect.baseline.panel import WEEK, Panel
from dashboard_monitor.model.definitions import Form

_ADDED_CASES = 2
"""Agresti and Coull's, on each side, so that a rate of none or all has odds."""
_UNKNOWN_CASES = 1000

_Map = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Scale:
    """Log odds for a rate, the logarithm for what is positive, and the inverse hyperbolic sine for the rest.

    Each field is a column, so that it applies to any number of values for each series.
    """

    is_rate: Mask
    is_odds: Mask
    """A tile's rate. A dataset's, such as a null rate, is often none at all, and takes the arcsine of its root."""
    is_log: Mask
    unit: Floats
    """A rate's whole, which is 1 or 100, or else a usual size."""
    margin: Floats

    @classmethod
    def of(cls, panel: Panel, days: Days, sizes: Floats) -> Self:
        """`sizes` are the daily values of the nights before tonight."""
        whole, weights = np.where(panel.is_form(Form.PERCENT), 100.0, 1.0), panel.weights[:, :-1]
        cases = (rates := sizes / whole[:, None]) * weights
        is_no_rate = (rates < 0) | (rates > 1) | (np.abs(cases - np.round(cases)) > 0.001 * weights)
        is_rate = panel.is_form(Form.RATIO, Form.PERCENT) & ~is_no_rate.any(axis=1)
        # A total that is negative once in a while, as when it is corrected, is still a positive series.
        # Any other that comes near to zero may cross it.
        is_clear = ~(sizes <= np.abs(median(sizes))[:, None] / 10).any(axis=1)
        is_positive = np.where(days.adds_up, (sizes <= 0).sum(axis=1) <= count(sizes) // 10, is_clear)
        rolls = days.is_rolling_total
        # A rolling total's step is measured in days' worth, or in rows if it has less than one a day.
        a_day = median(divide(np.abs(panel.values), np.fmin(panel.spans, panel.weights))[:, -1 - 3 * WEEK : -1])
        usual = np.fmax(median(np.where(sizes == 0, np.nan, np.abs(sizes))), np.where(rolls, a_day, np.nan))
        unit = np.where(is_rate, whole, np.where(usual > 0, usual, 1))
        margin = _ADDED_CASES / np.maximum(known_or(median(weights), _UNKNOWN_CASES), 1)
        is_odds, is_log = is_rate & ~panel.in_points, is_positive & ~is_rate & ~rolls
        return cls(is_rate[:, None], is_odds[:, None], is_log[:, None], unit[:, None], margin[:, None])

    def to(self, values: Floats) -> Floats:
        return self._pick(
            values / self.unit,
            odds=lambda rates, margin: logit((np.clip(rates, 0, 1) + margin) / (1 + 2 * margin)),
            angles=lambda rates: np.arcsin(np.sqrt(np.clip(rates, 0, 1))),
            logs=lambda sizes: np.log(np.where(sizes > 0, sizes, np.nan)),
            others=np.arcsinh,
        )

    def back(self, scaled: Floats) -> Floats:
        return self.unit * self._pick(
            np.clip(scaled, -100, 100),
            odds=lambda odds, margin: np.clip(expit(odds) * (1 + 2 * margin) - margin, 0, 1),
            angles=lambda angles: np.sin(np.clip(angles, 0, np.pi / 2)) ** 2,
            logs=np.exp,
            others=np.sinh,
        )

    def reach(self, values: Floats, distance: Floats) -> tuple[Floats, Floats]:
        """How far below and above `values` a distance on this scale takes them."""
        scaled = self.to(values)
        # Few rows fall towards zero more easily than a logarithm allows. This is the gamma distribution's lower tail.
        low = np.where(self.is_log, values * (1 - distance / 3) ** 3, self.back(scaled - distance))
        return values - low, self.back(scaled + distance) - values

    def by_chance(self, values: Floats, cases: Floats, deviations: Floats) -> tuple[Floats, Floats]:
        """How far below and above `values` a rate strays for no better reason than having few cases."""
        rates = np.where(self.is_rate, np.clip(values / self.unit, 0, 1), np.nan)
        angle, turn = np.arcsin(np.sqrt(rates)), divide(deviations, 2 * np.sqrt(cases))
        low, high = (np.sin(np.clip(each, 0, np.pi / 2)) ** 2 for each in (angle - turn, angle + turn))
        return self.unit * (rates - low), self.unit * (high - rates)

    def _pick(
        self, values: Floats, odds: Callable[[Floats, Floats], Floats], angles: _Map, logs: _Map, others: _Map
    ) -> Floats:
        """Each function is given only the rows that are on its scale."""
        found = np.empty(values.shape)
        maps: tuple[_Map, ...] = lambda own: odds(own, self.margin[self._rows[0]]), angles, logs, others
        for rows, function in zip(self._rows, maps, strict=True):
            if rows.size:
                found[rows] = function(values[rows])
        return found

    @cached_property
    def _rows(self) -> list[Ints]:
        scales = self.is_odds, self.is_rate & ~self.is_odds, self.is_log, ~self.is_rate & ~self.is_log
        return list(map(np.flatnonzero, scales))
