"""The levels at which a learned check's measurements are usual, once some of its failures have been released.

A release does not say whether the night was a one-off or the first at a new level. So the check keeps its history, and
beside it a copy that is moved to the released level. The nights that follow show which of the two is right.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from dashboard_monitor.gate.usual_ranges import NIGHTS_TO_LEARN, Comparison, Measured, UsualRange, Yardstick

_WEEK = timedelta(weeks=1)


@dataclass(eq=False)
class _Level:
    nights: dict[date, Measured] = field(default_factory=dict)
    released: date | None = None
    """The night that it began with, until it is the only level."""

    @property
    def own_nights(self) -> int:
        """Those that were really measured at it."""
        return sum(day >= (self.released or date.min) for day in self.nights)


class Levels:
    def __init__(self, yardstick: Yardstick, history: Mapping[date, Measured], released: Collection[date]) -> None:
        """`history` has the nights that passed, and those that were `released`."""
        self._yardstick, self._levels = yardstick, [_Level()]
        self._exceptions: dict[date, Measured] = {}
        """The nights that were right without being usual. Learning from them would widen every night's band."""
        for day, measured in sorted(history.items()):
            (self._add_released if day in released else self._add_passed)(day, measured)

    def compare(self, night: date, measured: Measured) -> Comparison:
        """With the oldest level that it is usual at or, if there is none, the newest that has lasted."""
        found = [
            replace(self._yardstick.compare(level.nights, night, measured), released=level.released)
            for level in self._levels
        ]
        lasted = [each for each, level in zip(found, self._levels, strict=True) if level.own_nights > 1]
        usual = next((each for each in found if not each.unusual), None)
        return usual or self._as_last_week(night, measured) or (lasted or found)[-1]

    def _as_last_week(self, night: date, measured: Measured) -> Comparison | None:
        """If it is like this weekday last week, and that was an exception for the second week running."""
        if not {night - _WEEK, night - 2 * _WEEK} <= self._exceptions.keys():
            return None
        nights = self._moved_to(night, self._exceptions[night - _WEEK])
        found = self._yardstick.compare(nights, night, measured) if nights else None
        return found if found and not found.unusual else None

    def _moved_to(self, day: date, measured: Measured) -> dict[date, Measured] | None:
        """The history under which this would be expected. None if it is usual as it is."""
        nights = self._levels[0].nights
        if not (unusual := self._yardstick.compare(nights, day, measured).unusual):
            return None
        moved = {each: dict(past) for each, past in nights.items()}
        for band in unusual:
            _move(list(moved.values()), band)
        return {**moved}

    def _add_released(self, day: date, measured: Measured) -> None:
        if nights := self._moved_to(day, measured):
            self._exceptions[day] = measured
            self._levels.append(_Level({**nights, day: measured}, day))
        else:
            self._levels[0].nights[day] = measured

    def _add_passed(self, day: date, measured: Measured) -> None:
        levels, fitting = self._levels, self._levels
        if len(levels) > 1 or day - _WEEK in self._exceptions:
            fitting = [each for each in levels if not self._yardstick.compare(each.nights, day, measured).unusual]
        if not fitting and self._as_last_week(day, measured):
            self._exceptions[day] = measured
            return
        fitting = fitting or levels  # it passed under another tolerance
        for level in fitting:
            level.nights[day] = measured
        newest = fitting[-1]
        if newest.own_nights >= NIGHTS_TO_LEARN:
            self._levels = [_Level(newest.nights)]
        else:  # the levels that were released after this one did not last
            self._levels = levels[: levels.index(newest) + 1]


def _move(nights: list[dict[str, float | None]], band: UsualRange) -> None:
    """Changes one measurement on every night, so that the value which `band` found unusual is the expected one."""
    expected = band.expected if math.isfinite(band.expected) else band.value
    values = [night.get(band.label, 0 if band.is_share else None) for night in nights]
    # A size keeps its weekly shape and its noise in proportion.
    scales = not band.is_share and band.value >= 0 and all(each > 0 for each in (expected, *values) if each is not None)
    for night, value in zip(nights, values, strict=True):
        if value is not None:
            moved = value * band.value / expected if scales else value + band.value - expected
            night[band.label] = min(max(moved, 0), 1) if band.is_share else moved
