"""The past of a chart over time: each period's value, kept when it is first seen and whenever it changes."""

import datetime as dt
import math
from dataclasses import dataclass
from enum import StrEnum

from dashboard_monitor.model.periods import Grain
from dashboard_monitor.model.records import Record
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import Series

_BY = " | "


@dataclass(frozen=True, slots=True, kw_only=True)
class PeriodValue(Record):
    TABLE = "period_values"
    STAMP = "seen_at"
    date: dt.date
    """The night that saw it."""
    stage: Stage = Stage.CHARTS
    seen_at: dt.datetime
    series: Series
    """Its dimensions are the chart's others, or a slice column, or none for the period's total."""
    grain: Grain
    label: str
    """The period, as the chart's axis has it."""
    first_day: dt.date
    shown_from: dt.date
    """Later than its first day, if the chart's window cuts it."""
    last_day: dt.date
    value: float | None
    """None once it has no rows."""
    weight: float | None = None
    is_revision: bool = False
    """The same days were recorded before, with the value `previous`."""
    previous: float | None = None
    has_left: bool = False
    """The chart's window has moved past it."""


class Aspect(StrEnum):
    """What is followed of a measure besides its total. Each is a measure of its own."""

    NEWEST_PERIOD = "newest"
    WHOLE_PERIOD = "whole"
    SETTLED_PERIODS = "settled"

    def of(self, series: Series, grain: Grain | None = None) -> Series:
        return series._replace(measure=f"{series.measure}{_BY}{self}{f' {grain}' if grain else ''}")

    def has(self, series: Series) -> bool:
        return series.measure.partition(_BY)[2].startswith(self)


def is_under_way(series: Series) -> bool:
    """Whether it follows a chart's newest period, and that has more days to come."""
    return Aspect.NEWEST_PERIOD.has(series) and not series.measure.endswith(f" {Grain.DAY}")


def underlying(series: Series) -> Series:
    """The widget's own total, that a series is a part or an aspect of."""
    return Series(series.entity, series.context, series.measure.partition(_BY)[0])


def is_unchanged(one: float | None, other: float | None) -> bool:
    """Floats that are added in another order differ in their last digits."""
    return one == other if one is None or other is None else math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-9)
