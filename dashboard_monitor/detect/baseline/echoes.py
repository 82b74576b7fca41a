"""A rolling value that is exactly the days of a daily series beside it has no news of its own."""

from collections import defaultdict

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats
from dashboard_monitor.detect.baseline.days import Days
from dashboard_monitor.detect.baseline.panel import Panel


def echoes(panel: Panel, days: Days) -> dict[int, list[int]]:
    """For each rolling row, the daily rows that it repeats.

    `panel` is as it was seen. If the past has changed, or the two read different rows, they do not match.
    """
    amounts = np.where(days.adds_up[:, None], panel.values, panel.values * panel.weights)
    spans, found = panel.spans[:, -1], {}
    daily = np.flatnonzero((spans == 1) & ~days.accumulates)
    for span in np.unique(spans[days.rolls]).astype(int) if daily.size else ():
        sums: Floats = np.nansum(amounts[:, -span:], axis=1)
        known = defaultdict(list)
        for row in daily:
            known[_likeness(panel, row, sums[row])].append(int(row))
        for row in np.flatnonzero(days.rolls & (spans == span)):
            found[int(row)] = known[_likeness(panel, row, amounts[row, -1])]
    return found


def _likeness(panel: Panel, row: np.intp, amount: float) -> tuple[object, ...]:
    """To seven digits, as sums differ in their last ones with the order of their terms."""
    roster, series = panel.roster, panel.series[row]
    return roster.dashboards[row], series.context, roster.watches[row], series.dimensions, f"{amount:.7g}"
