"""Step 3: each series is put on the scale on which its noise is even, whatever its level."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from dashboard_monitor.detect.baseline.arrays import Floats, Mask, count, divide, known_or, median
from dashboard_monitor.detect.baseline.days import Days
from dashboard_monitor.detect.baseline.panel import WEEK, Panel
from dashboard_monitor.model.definitions import Form

_ADDED_CASES = 2
"""Agresti and Coull's, on each side, so that a rate of none or all has odds."""
_UNKNOWN_CASES = 1000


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
        relative = values / self.unit
        odds = logit((np.clip(relative, 0, 1) + self.margin) / (1 + 2 * self.margin))
        angles, logs = np.arcsin(np.sqrt(np.clip(relative, 0, 1))), np.log(np.where(relative > 0, relative, np.nan))
        return self._pick(odds, angles, logs, np.arcsinh(relative))

    def back(self, scaled: Floats) -> Floats:
        scaled = np.clip(scaled, -100, 100)
        rates = np.clip(expit(scaled) * (1 + 2 * self.margin) - self.margin, 0, 1)
        shares = np.sin(np.clip(scaled, 0, np.pi / 2)) ** 2
        return self.unit * self._pick(rates, shares, np.exp(scaled), np.sinh(scaled))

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

    def _pick(self, odds: Floats, angles: Floats, logs: Floats, others: Floats) -> Floats:
        return np.where(self.is_rate, np.where(self.is_odds, odds, angles), np.where(self.is_log, logs, others))
