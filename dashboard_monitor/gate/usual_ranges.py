"""The range that some earlier nights make usual for each of a night's measurements."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats
from dashboard_monitor.detect.baseline.bands import Expectation
from dashboard_monitor.detect.baseline.faults import Faults
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK, Point, panel_of
from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.rules import Band

NIGHTS_TO_LEARN = 7

_WIDTH = 5
"""In standard deviations. It is wider than a flag's, as a check can hold a table."""
_QUIET_DAY = 2 / 3

Measured = Mapping[str, float | None]
"""By label. A share's label starts with "share"."""


class _Expectation(Expectation):
    """A table has no other series to show a bad load, so the noise of quiet weekdays must not blunt a busy one."""

    @cached_property
    def errors(self) -> Floats:
        is_quiet = self.busyness < _QUIET_DAY
        return np.where(is_quiet[:, :-1] & ~is_quiet[:, -1:], np.nan, super().errors)


@dataclass(frozen=True)
class UsualRange:
    """One of tonight's measurements, and the range that is usual for it."""

    label: str
    value: float
    low: float
    high: float
    is_share: bool
    expected: float

    @property
    def is_usual(self) -> bool:
        return self.low <= self.value <= self.high


@dataclass(frozen=True)
class Comparison:
    bands: tuple[UsualRange, ...] = ()
    nights_needed: int = 0
    """How many more nights must be measured before there are any bands."""
    released: date | None = None
    """The released night whose level the bands are at, while it is not known whether that level will last."""

    @property
    def unusual(self) -> list[UsualRange]:
        return [band for band in self.bands if not band.is_usual]


@dataclass(frozen=True)
class Yardstick:
    """How one check compares."""

    series: Series
    leeway: float
    """A band's least reach, as a fraction."""

    def compare(self, history: Mapping[date, Measured], night: date, measured: Measured) -> Comparison:
        first = night - timedelta(days=LOOKBACK_NIGHTS)
        # Nights that failed teach nothing, so a long fault is judged by the weeks before it.
        shift = timedelta(weeks=((night - max(history)).days - 1) // WEEK if history else 0)
        nights = {day + shift: past for day, past in history.items() if day + shift >= first}
        if len(nights) < NIGHTS_TO_LEARN:
            return Comparison(nights_needed=NIGHTS_TO_LEARN - len(nights))
        nights[night] = measured
        shares = dict.fromkeys(label for past in (measured, *nights.values()) for label in past if _is_share(label))
        sizes = {label: value for label, value in measured.items() if value is not None and label not in shares}
        least_move = self.leeway * (max(sizes.values(), default=0) - min(sizes.values(), default=0))
        points = []
        for day, past in sorted(nights.items()):
            points += [self._point(label, day, past.get(label), least_move) for label in sizes]
            # A category that is absent on a night has a share of zero.
            points += [self._point(label, day, past.get(label, 0), self.leeway) for label in shares]
        panel = panel_of(points, first, night)
        found = _Expectation(panel, np.zeros_like(panel.seen), Faults.none(panel), NIGHTS_TO_LEARN)
        limits = found.limits(Band(width=_WIDTH, min_percent=100 * self.leeway))
        ranges = []
        for row, label in enumerate(series.measure for series in panel.series):
            value, expected, low, high = (float(numbers[row]) for numbers in (found.value, *limits))
            if label in shares:
                ranges.append(UsualRange(label, value, max(low, 0), min(high, 1), is_share=True, expected=expected))
            elif found.nights[row] >= NIGHTS_TO_LEARN:
                least = _least(label, float(np.nanmin(panel.values[row, :-1])))
                ranges.append(UsualRange(label, value, max(low, least), high, is_share=False, expected=expected))
        return Comparison(tuple(ranges))

    def _point(self, label: str, night: date, value: float | None, least_move: float) -> Point:
        return Point(self.series._replace(measure=label), night, Form.OTHER, value, least_move=least_move)


def _is_share(label: str) -> bool:
    return label.startswith("share")


def _least(label: str, smallest: float) -> float:
    """However much a row count varies, half of its smallest is not usual. Other sizes keep their sign."""
    return smallest / 2 if label == "row count" else 0 if smallest >= 0 else -np.inf
