"""The nights of a panel that are public holidays or in the calendar."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Mask
from dashboard_monitor.detect.baseline.panel import Panel


@dataclass(frozen=True)
class Declared:
    """Two kinds among the nights from which a series learns no level."""

    monthly: Mask
    """They come every month, and so show what to expect of each other."""
    busy: Mask
    """They are expected to be higher than usual."""

    @classmethod
    def none(cls, panel: Panel) -> Self:
        return cls(np.zeros_like(panel.seen), np.zeros_like(panel.seen))
