"""Step 5: a dashboard may raise so many false alerts a month, and each series gets a part of that."""

import numpy as np
from scipy.special import ndtri, stdtrit

from dashboard_monitor.detect.baseline.arrays import Floats, Ints, Mask
from dashboard_monitor.detect.baseline.panel import Panel
from dashboard_monitor.project.rules import Band

MATERIAL = 0.02
"""A slice's move that is less than this share of its total is lost in the total's own noise, and must be surer."""

_NIGHTS_A_MONTH = 30
_KINDS = 3
"""Tiles, slices and datasets' statistics get a third each, so that many of one kind do not blunt the others."""
_TAIL, _EVENTS = 6, 0.1
"""Storms and local events move a business by a tenth or so. That gives a steady series heavy tails, of so many
degrees of freedom, and is lost in the noise of one that is not."""
_EFFICIENCY = 0.6
"""A deviation that resists outliers is as sure as a plain one from this share of the nights."""
_LARGE_SHARE = 0.2
"""The loss of a slice this large is worth the whole budget, and that of a smaller one its part."""
_USUAL_WIDTH = Band().width


def allowances(panel: Panel, shares: Floats, false_alerts_a_month: float) -> Floats:
    """The chance of a false flag that each series may have tonight. A tile's slices divide theirs by share."""
    is_live, counted = panel.seen[:, -1], panel.roster.on_its_dashboard
    is_total, is_statistic = panel.is_of_a_widget & ~panel.is_slice, ~panel.is_of_a_widget
    leads_a_slicing = np.zeros_like(is_live)
    leads_a_slicing[[rows[0] for rows in panel.slicings if is_live[rows].any()]] = True
    of_its_kind = [counted(is_total & is_live), counted(is_statistic & is_live)]
    crowd = np.select([is_total, is_statistic], of_its_kind, counted(leads_a_slicing))
    of_a_kind = false_alerts_a_month / _NIGHTS_A_MONTH / _KINDS
    return np.asarray(np.maximum(of_a_kind / np.maximum(crowd, 1) * shares, 1e-12))


def widths(allowance: Floats, sigma: Floats, errors: Ints) -> tuple[Floats, Floats]:
    """In standard deviations: of one that was estimated from so many `errors`, and of one that is known exactly."""
    by_events = _EVENTS**2 / (_EVENTS**2 + sigma**2)
    freedom = 1 / (by_events / _TAIL + 1 / np.maximum(_EFFICIENCY * errors, 3))
    return -stdtrit(freedom, allowance / 2), -ndtri(allowance / 2)


def can_be_missed(panel: Panel, chances: Floats, shares: Floats, false_alerts_a_month: float) -> Mask:
    """The series whose being empty is news: the least likely for their size, until their chances use up the budget."""
    dashboards, missable = panel.roster.dashboards, np.zeros(len(chances), dtype=bool)
    for dashboard in np.unique(dashboards):
        own = np.flatnonzero(dashboards == dashboard)
        missable[own] = _within_budget(chances[own], shares[own], false_alerts_a_month / _NIGHTS_A_MONTH)
    return missable


def _within_budget(chances: Floats, shares: Floats, budget: float) -> Mask:
    matters = chances <= budget * np.minimum(shares / _LARGE_SHARE, 1)
    # Tiles of the same rows are empty together and have the same chance, which is spent once.
    distinct, which = np.unique(np.where(matters, chances, 1), return_inverse=True)
    largest = np.full_like(distinct, 1e-12)  # of their shares, so that the order of the tiles does not matter
    np.fmax.at(largest, which, shares)
    order = np.argsort(distinct / largest)
    spent = np.empty_like(distinct)
    spent[order] = np.cumsum(distinct[order])
    return np.asarray(matters & (spent[which] <= budget))


def under(band: Band, width: Floats) -> Floats:
    """A rule's own width is the least. One that asks for less than is usual narrows the budget's in proportion."""
    return np.maximum(band.width, width * min(band.width / _USUAL_WIDTH, 1))
