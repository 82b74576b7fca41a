"""Many series side by side: a row for each series, and a column for each night."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Ints, Mask
from dashboard_monitor.detect.baseline.caching import cached_property
from dashboard_monitor.detect.baseline.roster import Roster
from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.periods import UNKNOWN_PERIOD, Period
from dashboard_monitor.model.series import Series

WEEK = 7
LOOKBACK_NIGHTS = 9 * WEEK
"""The least that always holds the same working day of two earlier months."""


class Point(NamedTuple):
    series: Series
    night: date
    form: Form
    value: float | None
    weight: float | None = None
    period: Period = UNKNOWN_PERIOD
    is_blank: bool = False
    is_absent: bool = False
    least_move: float = 0
    in_points: bool = False
    """Its moves are measured as differences, not as percentages of the value."""


@dataclass(frozen=True)
class Panel:
    roster: Roster
    first: date
    values: Floats
    weights: Floats
    first_days: Floats
    """The day that each value's window opens, as an ordinal."""
    spans: Floats
    """How many days it covers."""
    least_moves: Floats
    """A smaller move than this means nothing."""
    seen: Mask
    blank: Mask
    absent: Mask
    """A slice that had no rows, although its tile was sliced."""

    def until(self, night: date) -> Self:
        """The nights that a band learns from, and then `night` itself."""
        end = (night - self.first).days + 1
        start = end - 1 - LOOKBACK_NIGHTS
        assert start >= 0, "the panel starts too late for this night"
        matrices = {field.name: getattr(self, field.name)[:, start:end] for field in fields(self)[2:]}
        cut = replace(self, first=date.fromordinal(self.first.toordinal() + start), **matrices)
        before_it_existed = ~np.logical_or.accumulate(cut.seen & ~cut.absent, axis=1)
        # "This month" has no days yet on the 1st. A window that never has any is one that was not understood.
        no_days = cut.spans <= 0
        cut = cut.forgetting(before_it_existed | (no_days & (cut.spans > 0).any(axis=1, keepdims=True)))
        return replace(
            cut, spans=np.where(no_days, np.nan, cut.spans), first_days=np.where(no_days, np.nan, cut.first_days)
        )

    def beside(self, other: Self, first: date, last: date) -> Self:
        """These nights of it, with the rows of `other`. A series that it lacks is never seen."""
        nights = slice((first - self.first).days, (last - self.first).days + 1)
        rows = np.array([self.rows.get(series, -1) for series in other.series], dtype=np.intp)
        matrices = {field.name: getattr(self, field.name)[rows, nights] for field in fields(self)[2:]}
        return replace(other, first=first, **matrices).forgetting((rows < 0)[:, None])

    def forgetting(self, forgotten: Mask) -> Self:
        cleared: dict[str, Any] = {name: getattr(self, name) & ~forgotten for name in ("seen", "blank", "absent")}
        cleared |= {name: np.where(forgotten, np.nan, getattr(self, name)) for name in ("values", "weights")}
        return replace(self, **cleared)

    def mended(self, spoilt: Mask, stand_ins: Floats) -> Self:
        """With what should have been seen on the spoilt nights, where that is known, in place of what was."""
        cleared = self.forgetting(spoilt)
        is_known = spoilt & ~np.isnan(stand_ins)
        return replace(cleared, values=np.where(is_known, stand_ins, cleared.values), seen=cleared.seen | is_known)

    def is_form(self, *forms: Form) -> Mask:
        return self.roster.is_form(*forms)

    @property
    def series(self) -> list[Series]:
        return self.roster.series

    @property
    def rows(self) -> dict[Series, int]:
        return self.roster.rows

    @property
    def in_points(self) -> Mask:
        return self.roster.in_points

    @property
    def slicings(self) -> list[list[int]]:
        return self.roster.slicings

    @property
    def is_slice(self) -> Mask:
        return self.roster.is_slice

    @property
    def is_of_a_widget(self) -> Mask:
        return self.roster.is_of_a_widget

    @property
    def totals(self) -> Ints:
        return self.roster.totals

    @cached_property
    def days(self) -> list[date]:
        return [date.fromordinal(self.first.toordinal() + night) for night in range(self.values.shape[1])]


def panel_of(points: Iterable[Point], first: date, last: date) -> Panel:
    """Give the points in order of night: a series takes the form of its latest."""
    rows: dict[Series, int] = {}
    latest: dict[Series, Point] = {}
    cells = []
    for point in points:
        series, night, _, value, weight, (first_day, last_day, _), is_blank, is_absent, least_move, _ = point
        latest[series], opens = point, first_day.toordinal() if first_day else None
        span = min(last_day, night).toordinal() - opens + 1 if opens and last_day else None
        row = rows.setdefault(series, len(rows))
        cells.append((row, (night - first).days, value, weight, opens, span, least_move, 1, is_blank, is_absent))
    table = np.array(cells, dtype=float).reshape(-1, 10)
    grids = np.full((8, len(rows), (last - first).days + 1), np.nan)
    grids[:, table[:, 0].astype(int), table[:, 1].astype(int)] = table[:, 2:].T
    forms, in_points = [p.form for p in latest.values()], np.array([p.in_points for p in latest.values()], dtype=bool)
    roster = Roster(list(rows), forms, in_points, np.zeros(len(rows), dtype=np.intp))
    return Panel(roster, first, *grids[:5], *(grid == 1 for grid in grids[5:]))


@dataclass(frozen=True)
class Strip:
    """Some rows of a panel. An array that has only one row stands for them all. What was not `seen` is ignored."""

    series: list[Series]
    forms: list[Form]
    seen: Mask
    values: Floats
    weights: Floats
    first_days: Floats
    spans: Floats
    least_moves: Floats | float = 0
    blank: Mask | bool = False
    absent: Mask | bool = False
    in_points: bool = False


def panel_of_strips(strips: Sequence[Strip], first: date, last: date, dashboard_of: Callable[[Series], int]) -> Panel:
    """A series that was never seen is left out."""
    series, forms = [each for strip in strips for each in strip.series], [each for s in strips for each in s.forms]
    names, sizes = [field.name for field in fields(Panel)[2:]], [len(strip.series) for strip in strips]
    grids = np.empty((len(names), len(series), (last - first).days + 1))
    for strip, size, end in zip(strips, sizes, accumulate(sizes), strict=True):
        for grid, name in zip(grids, names, strict=True):
            grid[end - size : end] = getattr(strip, name)
    seen = grids[names.index("seen")] == 1
    kept = np.flatnonzero(seen.any(axis=1))
    grids, in_points = np.where(seen, grids, np.nan)[:, kept], np.repeat([each.in_points for each in strips], sizes)
    matrices = (*np.ascontiguousarray(grids[:5]), *(grid == 1 for grid in grids[5:]))
    series, forms = [series[row] for row in kept], [forms[row] for row in kept]
    dashboards = np.array(list(map(dashboard_of, series)), dtype=np.intp)
    return Panel(Roster(series, forms, in_points[kept], dashboards), first, *matrices)


def spans_of(first_days: Floats, last_days: Floats, nights: Floats) -> Floats:
    """How many days each window had covered by its night. All three are ordinals."""
    return np.asarray(np.minimum(last_days, nights) - first_days + 1)
