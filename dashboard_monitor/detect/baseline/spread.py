"""How wrong a series' forecasts usually are. It is read from ranks, so an old spike's size makes no difference."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from dashboard_monitor.detect.baseline.arrays import Floats, count, divide, known_or, median, ranked

_MEDIAN_TO_SIGMA, _NINTH_DECILE_TO_SIGMA = 1 / ndtri(0.75), 1 / ndtri(0.9)
_SPIKE_SIGMAS, _SPIKE_SIGMAS_IF_STEADY = 12, 5
_HEAVINESS_BY_LUCK, _MOST_HEAVINESS = 1.2, 2.5
_MOST_SPIKES = 0.25
_STEADY = 0.05
_BEYOND_THE_RECORD = 1.5


@dataclass(frozen=True)
class Spread:
    sigma: Floats
    tails: Floats
    """How many times further than `sigma` suggests it strays: a row for downwards, and one for upwards."""
    record: Floats
    """The furthest that it has strayed, each way."""

    def times(self, factor: Floats) -> Self:
        return replace(self, sigma=self.sigma * factor, record=self.record * factor)

    def reach(self, width: float) -> Floats:
        """Heavy tails widen a band, but not far beyond anything that was seen."""
        plain = width * self.sigma
        return np.fmax(plain, np.fmin(plain * self.tails, self.record * _BEYOND_THE_RECORD * max(width / 3.5, 1)))


def spread_of(errors: Floats, level: Floats) -> Spread:
    typical = median(np.abs(errors)) * _MEDIAN_TO_SIGMA
    # In a series that is otherwise steady, a run of far-off nights was an incident and not a tail.
    unsteadiness = known_or(divide(typical, level), np.inf) / _STEADY
    far_off = np.where(unsteadiness < 1, _SPIKE_SIGMAS_IF_STEADY, _SPIKE_SIGMAS) * typical
    is_spike = (np.abs(errors) > far_off[:, None]) & np.isfinite(unsteadiness)[:, None]
    is_spike &= (is_spike.sum(axis=1) < _MOST_SPIKES * count(errors))[:, None]
    ordinary = np.where(is_spike, np.nan, errors)
    ordered, known = np.sort(ordinary, axis=1), count(ordinary)
    skipped = np.minimum(np.maximum(known // 10, 2), known // 2)
    deciles = np.stack([-ranked(ordered, skipped), ranked(ordered, known - 1 - skipped)]) * _NINTH_DECILE_TO_SIGMA
    # Most nights of a sparse series are alike, and the rest are still no news.
    sigma = np.fmax(typical, deciles.max(axis=0) / _MOST_HEAVINESS)
    heaviness = np.fmax(divide(deciles, sigma) / _HEAVINESS_BY_LUCK, 1)
    tails = np.fmin(heaviness**2, 1 + unsteadiness)
    every = np.sort(errors, axis=1)
    record = np.stack([-every[:, 0], ranked(every, count(errors) - 1)])
    return Spread(sigma * (1 + 2 / np.maximum(known, 1)), tails, record)
