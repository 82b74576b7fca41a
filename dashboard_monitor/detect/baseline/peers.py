"""A slice among the other slices of its tile: how much of the whole it is, and how the rest moved."""

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Mask, count, divide, known_or, median
from dashboard_monitor.detect.baseline.panel import WEEK, Panel


def _among_peers(panel: Panel, numbers: Floats) -> Floats:
    """The sum over the slices of the same tile and column. Any other series has its own number."""
    sums = numbers.copy()
    for rows in panel.slicings:
        sums[rows] = np.nansum(numbers[rows])
    return sums


def shares(panel: Panel, adds_up: Mask) -> Floats:
    """In the middle one of the last three weeks, by value or by rows. Slices of unknown size count as equals."""
    bulk = np.where(adds_up[:, None], np.abs(panel.values), panel.weights)[:, -1 - 3 * WEEK : -1].reshape(-1, 3, WEEK)
    sizes = median(np.where(count(bulk) > 0, np.nansum(bulk, axis=2), np.nan))
    equal = 1 / _among_peers(panel, np.ones_like(sizes))
    return np.where(panel.is_slice, known_or(divide(sizes, _among_peers(panel, sizes)), equal), 1)


def with_the_rest(panel: Panel, value: Floats, due: Floats, adds_up: Mask) -> Floats:
    """What each slice would show, had it moved as the rest of its tile did. It then broke from no baseline."""
    is_known = ~np.isnan(value + due)
    weight = np.where(is_known, np.where(adds_up, 1, known_or(panel.weights[:, -1], 1)), 0)
    seen, expected, others = (
        _among_peers(panel, own) - own for own in (known_or(weight * value, 0), known_or(weight * due, 0), weight)
    )
    is_positive = (due > 0) & (expected > 0) & (seen >= 0)
    along = np.where(is_positive, due * divide(seen, expected), due + ~adds_up * divide(seen - expected, others))
    # Where the rest is a crowd, its move is the day's, which reaches some slices more than others.
    is_a_crowd = _among_peers(panel, 1.0 * is_known) > 3
    return np.where(is_a_crowd, np.clip(value, np.minimum(due, along), np.maximum(due, along)), along)
