"""The rows behind a flagged value, by which later nights know who still sees them and how to look again."""

from collections.abc import Collection
from dataclasses import dataclass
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

    def lets_pass(self, value: float) -> bool:
        return (self.low is None or self.low <= value) and (self.high is None or value <= self.high)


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

    @property
    def is_of_all_time(self) -> bool:
        return not (self.period.first_day or self.period.other_terms)
