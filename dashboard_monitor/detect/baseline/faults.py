"""The nights on which each series of a panel was wrong. They teach nothing, or a fault would become the baseline."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Mask, divide, known_or, last_known, median
from dashboard_monitor.detect.baseline.panel import WEEK, Panel


@dataclass(frozen=True)
class Faults:
    actual: Floats
    """The panel's values as they were seen."""
    spoilt: Mask
    stand_ins: Floats
    """What a flagged night should have shown."""
    brief: Mask
    """Flagged nights that are learned from all the same, as they may be a new rhythm."""
    aftermath: Mask
    """The nights since the start of a fault that ended within the last week."""
    onsets: dict[int, Mask]
    """The nights on which faults began that are still there, or were until lately, with their dashboards' series."""

    # Of each series' latest run of spoilt nights.
    is_open: Mask
    is_one_off: Mask
    was_learning: Mask
    reach: Floats
    """How far its band reached, as a share of what was expected."""

    @classmethod
    def none(cls, panel: Panel) -> Self:
        rows = len(panel.series)
        return cls(
            actual=panel.values,
            spoilt=np.zeros_like(panel.seen),
            stand_ins=np.full_like(panel.values, np.nan),
            brief=np.zeros_like(panel.seen),
            aftermath=np.zeros_like(panel.seen),
            onsets={},
            is_open=np.zeros(rows, dtype=bool),
            is_one_off=np.zeros(rows, dtype=bool),
            was_learning=np.zeros(rows, dtype=bool),
            reach=np.full(rows, np.nan),
        )

    @property
    def gaps(self) -> Floats:
        """How far off each night before tonight was."""
        return np.where(self.spoilt, self.actual - self.stand_ins, 0 * self.actual)[:, :-1]

    @property
    def current(self) -> Mask:
        """The spoilt nights that lead up to tonight."""
        unsound = (self.spoilt | np.isnan(self.actual))[:, -2::-1]
        return np.asarray(np.logical_and.accumulate(unsound, axis=1)[:, ::-1] & self.spoilt[:, :-1])

    @property
    def last_gap(self) -> Floats:
        return known_or(last_known(self.gaps)[0], 0)

    def gap_tonight(self, expected: Floats, in_points: Mask) -> Floats:
        """How far off a level would be tonight, if its fault went on."""
        gaps = np.where(self.current, self.gaps, np.nan)[:, -WEEK:]
        relative = median(divide(gaps, np.abs(self.stand_ins[:, -1 - WEEK : -1]))) * np.abs(expected)
        return np.where(in_points, median(gaps), known_or(relative, median(gaps)))
