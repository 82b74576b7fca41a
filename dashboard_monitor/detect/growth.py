"""How late rows fill a daily chart's day. Its limits are for a new day, and a second look sees an older one."""

from collections import defaultdict
from collections.abc import Collection
from itertools import accumulate, pairwise
from operator import mul
from statistics import median

from dashboard_monitor.detect.past.charts import LONGEST_LATENESS, ChartPast
from dashboard_monitor.model.extents import Growth
from dashboard_monitor.model.observations import Standing
from dashboard_monitor.model.periods import DAY, Grain
from dashboard_monitor.model.series import Dimensions

_NIGHTS_TO_SHOW_A_HABIT = 3


def usual_growth(past: ChartPast, wanted: Collection[Dimensions]) -> tuple[Growth, ...]:
    """Of its total, marks or slices. It leaves out those that stay as they were first seen."""
    observed = (each.date for each in past.totals if each.standing is Standing.OBSERVED)
    nights = {night for before, night in pairwise(observed) if night - before == DAY}
    if past.grain is not Grain.DAY or len(nights) < _NIGHTS_TO_SHOW_A_HABIT:
        return ()
    ratios: dict[Dimensions, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in (each for each in past.rows if each.date in nights and each.series.dimensions in wanted):
        age = (row.date - row.last_day).days
        if row.is_revision and age <= LONGEST_LATENESS and row.value and row.previous and row.value / row.previous > 0:
            ratios[row.series.dimensions][age].append(row.value / row.previous)
    found = []
    for dimensions, by_age in ratios.items():
        # A night that recorded no change saw none.
        steps = {age: median(own + [1.0] * (len(nights) - len(own))) for age, own in by_age.items()}
        if oldest := max((age for age, step in steps.items() if step != 1), default=0):
            found.append(Growth(dimensions, tuple(accumulate((steps.get(age, 1.0) for age in range(oldest + 1)), mul))))
    return tuple(found)
