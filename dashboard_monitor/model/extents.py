"""The rows behind a flagged value, by which later nights know who still sees them and how to look again."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple, Self

from dashboard_monitor.model.periods import Period
from dashboard_monitor.model.series import Dimensions


class UsualSlice(NamedTuple):
    """What the rules would have let pass of one slice, had the flagged night been an ordinary one."""

    dimensions: Dimensions
    low: float | None
    high: float | None
    may_be_empty: bool

    @classmethod
    def within(
        cls, dimensions: Dimensions, limits: Collection[tuple[float | None, float | None]], *, may_be_empty: bool
    ) -> Self:
        """The narrowest of several rules' lows and highs."""
        low = max((low for low, _ in limits if low is not None), default=None)
        return cls(dimensions, low, min((high for _, high in limits if high is not None), default=None), may_be_empty)

    def lets_pass(self, value: float | None) -> bool:
        if value is None:
            return self.may_be_empty
        return (self.low is None or self.low <= value) and (self.high is None or value <= self.high)


class Growth(NamedTuple):
    """What late rows usually make of a day's total or slice, as a multiple of its first value."""

    dimensions: Dimensions
    by_age: tuple[float, ...]
    """In days. The last holds for any older day."""


@dataclass(frozen=True)
class Extent:
    period: Period
    tables: tuple[str, ...]
    columns: tuple[str, ...] | None
    """Those that the value is made of. None if a fault in it could be in any, as when rows are missing."""
    fingerprint: str | None
    """Of the widget's definition. None if setting its clock back would not give the same value."""
    place_on_axis: Dimensions = ()
    slices: tuple[UsualSlice, ...] = ()
    """Those of its widget, which must be sound too before the value counts as mended."""
    growth: tuple[Growth, ...] = ()
    """Of the value and of those slices, where a daily chart shows it."""

    def grown(self, night: date, dimensions: Dimensions) -> float:
        """What late rows have usually made of a value by that night, as a multiple of its first."""
        by_age = next((each.by_age for each in self.growth if each.dimensions == dimensions), None)
        if not (by_age and self.period.last_day):
            return 1
        return by_age[min((night - self.period.last_day).days, len(by_age) - 1)]

    @property
    def is_of_all_time(self) -> bool:
        return not (self.period.first_day or self.period.other_terms)
