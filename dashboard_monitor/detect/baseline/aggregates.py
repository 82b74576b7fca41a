"""The aggregates that do not grow with a window's days as a sum does, although they cover them all."""

import re
from typing import NamedTuple, Self

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Mask
from dashboard_monitor.detect.baseline.panel import Panel
from dashboard_monitor.model.definitions import Form

_DISTINCT = re.compile(r"\bCOUNT\(DISTINCT\b|\bAPPROX_COUNT_DISTINCT\(", re.IGNORECASE)
_EXTREME = re.compile(r"(?:ROUND\()?(MAX|MIN)\((?:[^()]|\([^()]*\))*\)(?:(?:, \d+)?\))?", re.IGNORECASE)
_SIDES = {"MAX": 1.0, "MIN": -1.0}


class Aggregates(NamedTuple):
    is_distinct: Mask
    """It counts each thing once, however many rows that has."""
    sides: Floats
    """1 for a highest value, -1 for a lowest, and otherwise 0."""

    @classmethod
    def none(cls, panel: Panel) -> Self:
        return cls(np.zeros(len(panel.series), dtype=bool), np.zeros(len(panel.series)))

    @classmethod
    def of(cls, panel: Panel, formulas: dict[int, str]) -> Self:
        """`formulas` are those of tiles, by row. A slice has its tile's."""
        is_distinct, sides = cls.none(panel)
        for row, formula in formulas.items():
            is_distinct[row] = bool(_DISTINCT.search(formula))
            sides[row] = _SIDES[found[1].upper()] if (found := _EXTREME.fullmatch(formula)) else 0
        return cls(is_distinct[panel.totals] & panel.is_form(Form.COUNT, Form.SUM), sides[panel.totals])
