"""What the rows of a panel are. Every panel that is cut from another shares its roster, and what it has worked out."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dashboard_monitor.detect.baseline.arrays import Ints, Mask
from dashboard_monitor.detect.baseline.caching import cached_property
from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.past import is_under_way
from dashboard_monitor.model.series import Series


@dataclass(frozen=True)
class Roster:
    series: list[Series]
    forms: list[Form]
    in_points: Mask
    dashboards: Ints
    """The number of each one's dashboard. A series is never judged by those of another."""

    def is_form(self, *forms: Form) -> Mask:
        return np.asarray(np.logical_or.reduce([self._by_form[form] for form in forms]))

    def is_on(self, dashboards: Collection[int]) -> Mask:
        return np.asarray(np.bincount(list(dashboards), minlength=self.dashboards.max() + 1)[self.dashboards] > 0)

    def on_its_dashboard(self, counted: Mask) -> Ints:
        """For each series, how many of its dashboard's are `counted`."""
        return np.bincount(self.dashboards[counted], minlength=self.dashboards.max(initial=0) + 1)[self.dashboards]

    @cached_property
    def slicings(self) -> list[list[int]]:
        """The rows of each tile's slices by each column."""
        groups = defaultdict(list)
        for row, series in enumerate(self.series):
            if series.is_slice:
                groups[series.total, series.column].append(row)
        return list(groups.values())

    @cached_property
    def is_slice(self) -> Mask:
        return np.array([series.is_slice for series in self.series], dtype=bool)

    @cached_property
    def is_of_a_widget(self) -> Mask:
        return np.array([series.is_of_a_widget for series in self.series], dtype=bool)

    @cached_property
    def is_running_total(self) -> Mask:
        """A sum or a count of a chart's period that is still under way."""
        return np.logical_and(list(map(is_under_way, self.series)), self.is_form(Form.SUM, Form.COUNT))

    @cached_property
    def watches(self) -> NDArray[np.str_]:
        """What each statistic of a dataset measures. It is empty for a widget's series."""
        return np.array(["" if series.is_of_a_widget else series.measure for series in self.series], dtype=str)

    @cached_property
    def totals(self) -> Ints:
        """The row of each slice's total. Any other series has its own."""
        rows = np.arange(len(self.series))
        for slicing in self.slicings:
            rows[slicing] = self.rows.get(self.series[slicing[0]].total, slicing)
        return rows

    @cached_property
    def rows(self) -> dict[Series, int]:
        return {series: row for row, series in enumerate(self.series)}

    @cached_property
    def _by_form(self) -> dict[Form, Mask]:
        return {form: np.array([each is form for each in self.forms], dtype=bool) for form in Form}
