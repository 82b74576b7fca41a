"""Noise can carry a total back into its band while other series show that the fault is still there."""

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Mask, divide, known_or
from dashboard_monitor.detect.baseline.bands import Expectation


def held_by_slices(found: Expectation, still_wrong: Mask) -> Mask:
    """The totals of which over half of the fault is in slices that are `still_wrong`."""
    panel, held = found.panel, np.zeros_like(still_wrong)
    weights = panel.weights[:, -1]
    part = np.where(found.days.adds_up, 1, divide(weights, weights[panel.totals]))
    gaps = known_or(still_wrong * part * (found.value - found.own), 0)
    for rows in panel.slicings:
        total = panel.totals[rows[0]]
        held[total] |= total != rows[0] and divide(gaps[rows].sum(), found.fault_gap[total]) > 0.5
    return held


def held_by_twins(found: Expectation, still_wrong: Mask) -> Mask:
    """The totals whose latest days are the very numbers of one that is `still_wrong`.

    So a chart's newest day and a month to date follow a tile of yesterday.
    """
    panel, held = found.panel, np.zeros_like(still_wrong)
    latest, is_total = found.days.daily(found.faults.actual)[:, -2:], panel.is_of_a_widget & ~panel.is_slice
    for row in np.flatnonzero(still_wrong & is_total & found.is_faulty & ~found.days.is_summed & latest.all(axis=1)):
        is_beside = panel.roster.dashboards == panel.roster.dashboards[row]
        held |= is_total & is_beside & np.isclose(latest, latest[row], rtol=1e-9, atol=0).all(axis=1)
    return held
