"""How the other slices moved: one that only went along with them has not broken from its baseline."""

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Mask, count, divide, known_or, ranked
from dashboard_monitor.detect.baseline.panel import Panel

_PEERS_FOR_A_RANGE = 2


def company_moves(panel: Panel, own: Floats, adds_up: Mask, carried: Floats) -> tuple[Floats, Floats]:
    """The factor by which each slice's peers moved, and the values that the slice would have had it moved so.

    `carried` is the part of a running total that was there last night, and cannot have moved.
    """
    value = panel.values[:, -1]
    due = own - carried
    factors, shifts = divide(value - carried, np.where(due > 0, due, np.nan)), value - own
    factor, shift = np.ones_like(own), np.zeros_like(own)
    has_crowd = np.zeros(len(own), dtype=bool)
    for rows in panel.slicings:
        factor[rows] = 1 + _typical_of_others(factors[rows] - 1)
        shift[rows] = _typical_of_others(shifts[rows])
        has_crowd[rows] = count(shifts[rows]) > _PEERS_FOR_A_RANGE
    along = np.column_stack([own, carried + due * factor, own + np.where(adds_up, 0, shift)])
    part_way = np.where(has_crowd, np.clip(value, along.min(axis=1), along.max(axis=1)), np.nan)
    return factor, np.column_stack([along, part_way])


def _typical_of_others(moves: Floats) -> Floats:
    """For each, the median of the rest. Between two middle moves it is the one nearer to no move at all."""
    others = np.where(np.eye(len(moves), dtype=bool), np.nan, moves)
    ordered, known = np.sort(others, axis=1), count(others)
    return known_or(np.clip(0, ranked(ordered, (known - 1) // 2), ranked(ordered, known // 2)), 0)
