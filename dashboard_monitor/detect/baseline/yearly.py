"""The yearly rhythm: what this time of last year showed, with the growth since. Values are on their scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Self

import numpy as np

from dashboard_monitor.detect.baseline.arrays import (
    Floats,
    Mask,
    deviation,
    divide,
    known_or,
    mean,
    median,
    trailing_medians,
)
from dashboard_monitor.detect.baseline.caching import cached_property
from dashboard_monitor.detect.baseline.days import Days
from dashboard_monitor.detect.baseline.forecasts import Forecast
from dashboard_monitor.detect.baseline.panel import WEEK, Panel
from dashboard_monitor.detect.baseline.presence import Presence, empty_nights
from dashboard_monitor.detect.baseline.rhythms import CLEAR_DEVIATIONS, weekday_effects
from dashboard_monitor.detect.baseline.scales import Scale
from dashboard_monitor.detect.baseline.years import LAST_YEAR, Year
from dashboard_monitor.project.calendars import WEEKDAYS, WorkingDays, anniversaries

ALIKE = 0.5
"""A move is the same as another year's if it is at least this much of it."""

_LEEWAY = 0.25
"""A yearly event varies by this much of what it adds. With more, a doubled load would pass on a threefold peak."""
_MOST_EMPTY = 0.1
"""A series that was empty more often than this had gaps by chance, and was not shut for the day."""
_A_YEAR_AGO = LAST_YEAR.weeks_before * WEEK - 1
"""The column of tonight's weekday in last year's stretch."""
_NEAR = 5 * WEEK - 1
"""So many nights hold a slow drift, and a monthly peak's last time."""
_SHIFT = 2
"""The same weekday and the same date are up to so many days apart."""
_A_MONTH_BEFORE = -26
"""And any night before it: a monthly day that moves for weekends can come this soon again."""
_DEVIATIONS_PER_MEDIAN = 1.48
"""Of errors that are normal."""


@dataclass(frozen=True)
class _Course:
    """Of an earlier year, a day at a time."""

    year: Year
    plain: Floats
    """Without what its weekdays add."""
    weekly: Floats
    empty: Floats
    """1 where it had no rows, 0 where it had, and NaN where that is unknown."""

    @classmethod
    def of(cls, year: Year, days: Days, scale: Scale) -> Self:
        panel = year.panel
        days = replace(days, restarts=Days.of(panel).restarts)
        daily, empty = days.daily(panel.values), empty_nights(panel, days)
        values = scale.to(np.where(empty, np.nan, daily))
        weekly = weekday_effects(values)[:, :-1]
        return cls(year, values - weekly, weekly, np.where(empty | ~np.isnan(daily), empty, np.nan))

    def on(self, day: date | None, numbers: Floats) -> Floats:
        column = self.year.column(day)
        return np.full(len(numbers), np.nan) if column is None else numbers[:, column]

    @cached_property
    def departures(self) -> Floats:
        return self.plain - median(self.plain, least=WEEK)[:, None]

    @cached_property
    def was_odd(self) -> Mask:
        """Far from the week before. The median error is the yardstick, as a season of holidays cannot inflate it."""
        sizes = np.abs(self.plain - trailing_medians(self.plain, [WEEK])[0])
        return np.asarray(sizes > CLEAR_DEVIATIONS * _DEVIATIONS_PER_MEDIAN * median(sizes, least=WEEK)[:, None])


@dataclass
class Yearly:
    """Give it `years` of which the first is last year, and tonight's forecast as it is without them."""

    years: Sequence[Year]
    panel: Panel
    days: Days
    scale: Scale
    presence: Presence
    forecast: Forecast
    working: WorkingDays
    sound: Floats
    """The days that taught the forecast."""
    actual: Floats
    """The days as they were seen, with those that were flagged."""

    def __post_init__(self) -> None:
        self._last, *self._earlier = (_Course.of(year, self.days, self.scale) for year in self.years)
        self._tonight = self.panel.days[-1]
        self._clear = CLEAR_DEVIATIONS * deviation(np.where(self.eventful, np.nan, self.forecast.errors))
        self._matches = [
            day for day in self._last.year.panel.days if self._tonight in anniversaries(day, 1, self.working)
        ]
        """Last year's nights that tonight repeats, by weekday, by date or by holiday."""
        self._plain = np.where(self._is_trusted, self._last.plain, np.nan)

    @cached_property
    def eventful(self) -> Mask:
        """The nights before tonight that repeat an odd one of last year. What they showed is no noise."""
        eventful = np.zeros(self.forecast.errors.shape, dtype=bool)
        for night, day in enumerate(self.panel.days[:-1]):
            for then in anniversaries(day, -1, self.working):
                if (column := self._last.year.column(then)) is not None:
                    eventful[:, night] |= self._last.was_odd[:, column]
        return eventful

    @cached_property
    def effects(self) -> Floats:
        """What tonight may add to its forecast, or NaN: a column for each way in which last year clearly differed."""
        # A season may turn a few days earlier or later than it did.
        columns = [self._if_odd(self._week_ending(ahead) + self._to_effect) for ahead in (0, WEEK - 1)]
        for day, effect in self._events.items():
            # An odd day may come on top of its weekday, or be the same whatever the weekday.
            columns += [effect, effect + self._last.on(day, self._last.weekly) - self.forecast.weekly[:, -1]]
        return np.column_stack([self._if_clear(each) for each in columns])

    def event(self, row: int) -> tuple[date, float] | None:
        """The oddest night of last year that tonight could repeat, and what that would add to the forecast."""
        effects = [(day, float(each[row])) for day, each in self._events.items() if not np.isnan(each[row])]
        return max(effects, key=lambda each: abs(each[1]), default=None)

    @cached_property
    def _events(self) -> dict[date, Floats]:
        """What each of last year's matching nights added, unless that has come already, a day or two ago."""
        events = {}
        for day in self._matches:
            effect = self._if_odd(self._last.on(day, self._plain) + self._to_effect)
            around = [day + timedelta(days=ahead) for ahead in range(-_SHIFT, _SHIFT + 1)]
            then = np.column_stack([self._last.on(each, self._plain) + self._to_effect for each in around])
            had, has_had = ((divide(e, effect[:, None]) > ALIKE).sum(axis=1) for e in (then, self._risen[:, -_SHIFT:]))
            events[day] = np.where(has_had < had, effect, np.nan)
        return events

    @cached_property
    def _to_effect(self) -> Floats:
        """Added to one of last year's values, it gives how far that is from tonight's forecast."""
        return np.asarray(self._growth + self.forecast.weekly[:, -1] - self.forecast.due[:, -1])

    @cached_property
    def _risen(self) -> Floats:
        return np.asarray(self.actual - self.forecast.due[:, :-1])

    def _if_odd(self, effect: Floats) -> Floats:
        """An ordinary day of last year is no excuse for a month's big day that does not come."""
        return np.where(np.abs(effect + self.forecast.must) > self._clear, self._if_clear(effect), np.nan)

    @cached_property
    def ranges(self) -> Floats:
        """The least and the most that each of the effects explains."""
        least, most = np.sort([self.effects * (1 - _LEEWAY), self.effects * (1 + _LEEWAY)], axis=0)
        return np.asarray(np.stack([least, most]) + self.forecast.due[:, -1:])

    @cached_property
    def was_shut(self) -> Mask:
        """It had no rows on a night that tonight repeats, although it had had them for weeks."""
        empty = np.where(self._is_trusted & ~self._closed, self._last.empty, np.nan)
        was_dense = mean(empty[:, : _A_YEAR_AGO - WEEK]) <= _MOST_EMPTY
        return np.asarray(was_dense & np.any([self._last.on(day, empty) == 1 for day in self._matches], axis=0))

    @cached_property
    def peaks(self) -> dict[date, Floats]:
        """What tonight must add, or 0, by the night of last year's peak. A slice's peaks are mostly local events."""
        is_a_total = self.days.adds_up & self.scale.is_log[:, 0] & ~self.days.holds & ~self.panel.is_slice
        heights = {day: self._height(day) for day in self._matches}
        return {day: np.where(is_a_total & self._is_due(day, height), height, 0) for day, height in heights.items()}

    @cached_property
    def knows_the_holiday(self) -> Mask:
        """Tonight is a public holiday that it saw last year. One at a weekend says nothing of one on a weekday."""
        day = self.working.same_holiday(self._tonight, -1)
        is_alike = day is not None and WEEKDAYS.includes(day) == WEEKDAYS.includes(self._tonight)
        return np.asarray(is_alike & ~np.isnan(self._last.on(day, self._plain) + self._growth))

    def turn(self, nights: int) -> Floats:
        """How far last year's level moved, up to about tonight, over so many nights."""
        return self._week_ending(WEEK // 2) - self._week_ending(-min(nights, _NEAR - WEEK + 1))

    @cached_property
    def _growth(self) -> Floats:
        lately = (self.sound - self.forecast.weekly[:, :-1])[:, -3 * WEEK :]
        return median(lately - self._plain[:, _A_YEAR_AGO - 3 * WEEK : _A_YEAR_AGO], least=WEEK)

    def _week_ending(self, ahead: int) -> Floats:
        end = _A_YEAR_AGO + ahead + 1
        return median(self._plain[:, end - WEEK : end], least=WEEK // 2 + 1)

    def _if_clear(self, effect: Floats) -> Floats:
        return np.where(np.abs(effect) > self._clear, effect, np.nan)

    @cached_property
    def _closed(self) -> Mask:
        """Last year's nights on the weekdays that now have no rows."""
        ahead = np.arange(self._last.plain.shape[1]) - _A_YEAR_AGO
        return self.presence.closed[:, ahead % WEEK - WEEK - 1]

    @cached_property
    def _is_trusted(self) -> Mask:
        """The night of an incident is taken for a fault, unless the year before showed the same."""
        last, trusted = self._last, ~self._last.year.in_incident
        for column in np.flatnonzero(~trusted.all(axis=0)):
            for course in self._earlier:
                for then in anniversaries(last.year.panel.days[column], -1, self.working):
                    likeness = divide(self._if_clear(course.on(then, course.departures)), last.departures[:, column])
                    trusted[:, column] |= (likeness > ALIKE) & (likeness < 1 / ALIKE)
                    trusted[:, column] |= course.on(then, course.empty) * last.empty[:, column] == 1
        return trusted

    def _height(self, day: date) -> Floats:
        """Of a peak that stood alone: above the weeks on both sides, and far above any monthly or chance one."""
        ahead = np.array([(each - day).days for each in self._last.year.panel.days])
        sides = (np.where((side > 0) & (side <= 2 * WEEK), self._plain, np.nan) for side in (ahead, -ahead))
        level = np.maximum(*(median(side, least=WEEK // 2) for side in sides))
        height = self._last.on(day, self._plain) - level
        others = known_or(np.where((np.abs(ahead) > WEEK) & (ahead >= -_NEAR), self._last.plain, np.nan), -np.inf)
        # One other peak may be a yearly one too, unless it came a month before. Two show that peaks are common.
        monthly = others[:, ahead <= _A_MONTH_BEFORE].max(axis=1, initial=-np.inf)
        rivals = np.maximum(monthly, np.sort(others, axis=1)[:, -2]) - level
        return np.where(ALIKE * height > np.maximum(rivals, self._clear), height, np.nan)

    def _is_due(self, day: date, height: Floats) -> Mask:
        """Tonight is the last on which the peak of that day could come, and it has not come yet."""
        is_tonight, is_in_doubt = np.zeros((2, len(height)), dtype=bool)
        risen = self._risen
        ways = zip(anniversaries(day, 1, self.working), anniversaries(day, -1, self.working), strict=True)
        for coming, before in ways:
            if coming is None:
                continue
            ahead = (coming - self._tonight).days
            could_be = ~self.presence.closed[:, ahead % WEEK - WEEK - 1]
            for course in self._earlier:
                could_be &= ~(course.on(before, course.departures) < ALIKE * height)
            if ahead == 0:
                is_tonight |= could_be
            else:
                is_in_doubt |= could_be & (ahead > 0 or ~(risen[:, ahead] < ALIKE * height))
        has_come = known_or(np.fmax.reduce(risen[:, -2 * WEEK :], axis=1), 0) > ALIKE * height
        return np.asarray(is_tonight & ~is_in_doubt & ~has_come & ~np.isnan(height))
