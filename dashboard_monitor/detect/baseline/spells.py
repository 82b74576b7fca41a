"""A one-sided rule flags no move on its other side, and must not take the way back from one for a fault."""

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Mask, median
from dashboard_monitor.detect.baseline.bands import Expectation
from dashboard_monitor.project.rules import Band


def spells(found: Expectation, band: Band, side: int) -> Mask:
    """The nights of the panel on which each series was beyond its band on that `side` of its long-run level."""
    departures = found.scale.to(found.sizes) - found.forecast.due[:, :-1]
    reach = np.fmax(found.width(band) * found.sigma, band.min_percent / 100)
    is_beyond = side * (departures - median(departures)[:, None]) > reach[:, None]
    return np.pad(is_beyond, ((0, 0), (0, 1)))
