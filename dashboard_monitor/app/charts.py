"""Where a chart's marks go, in percent of its width and height. The templates draw them as SVG."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.night.hindsight import BandedValue

_TICKS = 4
_SAYS_RATE = re.compile(r"%|(\b|_)(rate|share|pct|percent|percentage)(\b|_)", re.IGNORECASE)


class Mark(NamedTuple):
    x: float
    y: float
    label: str = ""


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    def y(self, value: float) -> float:
        span = self.high - self.low
        return round(100 * min(max((self.high - value) / span, 0), 1), 1) if 0 < span < math.inf else 50


@dataclass(frozen=True)
class Frame(Scale):
    first: date
    last: date

    def x(self, night: date) -> float:
        return round(100 * (night - self.first).days / days, 1) if (days := (self.last - self.first).days) else 100

    def line(self, values: Mapping[date, float]) -> str:
        """A night with no value leaves a gap. One that stands alone is a dot."""
        return "".join(f"M{self._points((night, values[night]) for night in run)}h0" for run in _runs(values))

    def area(self, lows: Mapping[date, float], highs: Mapping[date, float]) -> str:
        outlines = (
            [*((night, highs[night]) for night in run), *((night, lows[night]) for night in reversed(run))]
            for run in _runs(lows.keys() & highs.keys())
        )
        return "".join(f"M{self._points(outline)}Z" for outline in outlines)

    def _points(self, points: Iterable[tuple[date, float]]) -> str:
        return " ".join(f"{self.x(night):g},{self.y(value):g}" for night, value in points)


class Sparkline(NamedTuple):
    line: str
    end: Mark | None
    nights: int
    low: float
    high: float


def sparkline(values: Mapping[date, float], first: date, last: date) -> Sparkline | None:
    if not values:
        return None
    frame = Frame(min(values.values()), max(values.values()), first, last)
    end = Mark(100, frame.y(values[last])) if last in values else None
    return Sparkline(frame.line(values), end, len(values), frame.low, frame.high)


class Chart(NamedTuple):
    line: str
    expected: str
    band: str
    flagged: list[Mark]
    levels: list[Mark]
    days: list[Mark]


def whole_of(tile: Observation) -> float | None:
    """The value that stands for 100%, if it shows a percentage."""
    form, number_format = tile.definition.form, tile.definition.format
    if number_format and number_format.style == "percent":
        return 1
    if form is Form.PERCENT or "%" in tile.show_exactly(1):
        return 100
    # With no format, only its size says how a rate is written.
    if not form.adds_up and _SAYS_RATE.search(tile.title):
        return 1 if (tile.value or 0) <= 1 else 100
    return None


def chart(
    readings: Sequence[BandedValue], flagged: Collection[date], show: Callable[[float], str], whole: float | None = None
) -> Chart | None:
    """The scale stops at zero and at `whole`, unless a value has really gone beyond."""
    values, expected, lows, highs = (
        {each.date: number for each in readings if (number := getattr(each, part)) is not None}
        for part in ("value", "expected", "low", "high")
    )
    if not values:
        return None
    # The wide stand-in for a band that is still learning would flatten the line, so it may run off the chart.
    learnt = [each for each in readings if not each.learning or each.date in flagged]
    edges = [edge for each in learnt for edge in (each.low, each.high) if edge is not None and math.isfinite(edge)]
    floor = 0 if min(values.values()) >= 0 else -math.inf
    ceiling = whole if whole and max(values.values()) <= whole else math.inf
    levels = round_levels(min([*values.values(), *edges]), max([*values.values(), *edges]), floor, ceiling)
    frame = Frame(levels[0], levels[-1], readings[0].date, readings[-1].date)
    days = sorted({frame.first + timedelta(days=(frame.last - frame.first).days * step // 3) for step in range(4)})
    return Chart(
        line=frame.line(values),
        expected=frame.line(expected),
        band=frame.area(lows, highs),
        flagged=[
            Mark(frame.x(night), frame.y(values[night]), f"{night}: {show(values[night])}")
            for night in sorted(values.keys() & set(flagged))
        ],
        levels=[Mark(0, frame.y(level), show(level)) for level in levels],
        days=[Mark(frame.x(day), 100, f"{day:%b} {day.day}") for day in days],
    )


def round_levels(low: float, high: float, floor: float = -math.inf, ceiling: float = math.inf) -> list[float]:
    """Steps of 1, 2 or 5 times a power of ten, which take in both ends."""
    low, high = max(low, floor), min(high, ceiling)
    if math.isclose(low, high):
        low, high = max(low - (abs(low) / 10 or 1), floor), min(high + (abs(high) / 10 or 1), ceiling)
    rough = high / _TICKS - low / _TICKS
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough)
    first, last = math.floor(round(low / step, 9)), math.ceil(round(high / step, 9))
    return [float(f"{n * step:.12g}") for n in range(first, last + 1)]


def _runs(nights: Iterable[date]) -> list[list[date]]:
    consecutive = groupby(enumerate(sorted(nights)), key=lambda item: item[1].toordinal() - item[0])
    return [[night for _, night in run] for _, run in consecutive]
