"""What a table's earlier nights lead one to expect of tonight."""

from collections.abc import Mapping
from datetime import date
from itertools import combinations
from statistics import median

NIGHTS_TO_LEARN = 7
NIGHTS_REMEMBERED = 28

_SPREADS = 5 * 1.4826  # five standard deviations, from a median absolute deviation


def usual_range(history: Mapping[date, float], night: date, *, share: float, floor: float = 0) -> tuple[float, float]:
    """A trend by medians, which old spikes do not bend, stretched to take in what this weekday usually does.

    It reaches at least `floor`, and `share` of the expected value, to each side.
    """
    points = {(day - night).days: value for day, value in history.items()}
    slope = median((points[a] - points[b]) / (a - b) for a, b in combinations(points, 2))
    expected = median(value - slope * day for day, value in points.items())
    misses = {day: value - expected - slope * day for day, value in points.items()}
    on_weekday = expected + median([miss for day, miss in misses.items() if day % 7 == 0] or [0])
    reach = max(_SPREADS * median(map(abs, misses.values())), share * abs(expected), floor)
    return min(expected, on_weekday) - reach, max(expected, on_weekday) + reach
