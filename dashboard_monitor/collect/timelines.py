"""Reading a chart's axis as periods, and finding which of them differ from what was recorded."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from dashboard_monitor.model.past import PeriodValue, is_unchanged
from dashboard_monitor.model.periods import DAY, Grain, Period
from dashboard_monitor.model.series import Dimensions, Series
from dashboard_monitor.model.values import as_text

_WRITTEN = re.compile(r"(?P<year>(19|20)\d\d)(?:[-/](?P<month>\d\d)(?:[-/](?P<day>\d\d))?|[- ]?Q(?P<quarter>[1-4]))?")
_FEWEST_TO_TELL_A_GRAIN = 3
_A_WEEKEND = 2 * DAY

Recorded = dict[tuple[Dimensions, date], PeriodValue]
"""One measure's past at one grain, by a mark's other dimensions and its period's first day."""


class Span(NamedTuple):
    label: str
    first_day: date
    last_day: date


class Amount(NamedTuple):
    value: float | None
    weight: float | None


def read_axis(
    name: str, labels: Collection[object], declared: Grain | None, recorded: Grain | None
) -> tuple[Grain, dict[object, Span]] | None:
    """None if they are no periods. A dataset that has one row a month makes a monthly chart, whatever its axis says."""
    read = {label: _day_of(name, label) for label in labels if label is not None}
    days = {label: found[0] for label, found in read.items() if found}
    if len(days) < len(read) or not (days or declared or recorded):
        return None
    seen = _grain_of(set(days.values())) if len(days) >= _FEWEST_TO_TELL_A_GRAIN else recorded
    grains = filter(None, [declared, seen, *(found[1] for found in read.values() if found)])
    grain = max(grains, key=list(Grain).index)
    return grain, {label: Span(as_text(label) or "", *grain.period_of(day)) for label, day in days.items()}


def _day_of(name: str, label: object) -> tuple[date, Grain] | None:
    if isinstance(label, date):
        return label.date() if isinstance(label, datetime) else label, Grain.DAY
    found = _WRITTEN.fullmatch(str(label))
    if not found or (found[0] == found["year"] and "year" not in name.lower()):
        return None
    grain = next((Grain(unit) for unit in ("day", "month", "quarter") if found[unit]), Grain.YEAR)
    month = int(found["month"] or 3 * int(found["quarter"] or 1) - 2)
    with suppress(ValueError):
        return date(int(found["year"]), month, int(found["day"] or 1)), grain
    return None


def _grain_of(days: set[date]) -> Grain:
    for grain in (Grain.YEAR, Grain.QUARTER, Grain.MONTH):
        if any(all(day == grain.period_of(day)[end] for day in days) for end in (0, 1)):
            return grain
    return Grain.WEEK if len({day.weekday() for day in days}) == 1 else Grain.DAY


@dataclass
class Timeline:
    """A chart over time, on one night."""

    night: date
    seen_at: datetime
    grain: Grain
    spans: Collection[Span]
    window: Period
    earliest_row: date | None
    """None if the dataset does not have the rows' own days."""
    last_recorded: date
    """The last night that added to its past."""

    @property
    def has_its_window_on_its_axis(self) -> bool:
        """Orders of last week, by the day that they fall due, have no past: each night has other orders."""
        first, last = self.window.first_day or date.min, self.window.last_day or date.max
        last = last if last <= self.night else date.max
        return all(first <= span.last_day and span.first_day <= last for span in self.spans)

    def changes(
        self,
        series: Series,
        columns: tuple[str, ...],
        now: Mapping[tuple[Dimensions, Span], Amount],
        recorded: Recorded,
        *,
        is_complete: bool,
    ) -> Iterator[PeriodValue]:
        """Of one grouping. Unless it `is_complete`, a mark may come or go without anything having changed."""
        known = {
            key: row
            for key, row in recorded.items()
            if not row.has_left and tuple(name for name, _ in key[0]) == columns
        }
        known_from = min((row.first_day for row in known.values()), default=date.max)
        for (dimensions, span), (value, weight) in now.items():
            before, shown_from = known.pop((dimensions, span.first_day), None), self._shown_from(span)
            is_as_recorded = before and is_unchanged(before.value, value) and before.shown_from == shown_from
            if span.first_day > self.night or is_as_recorded:
                continue
            had_a_value = before is not None and before.value is not None
            is_alike = before.shown_from == shown_from if before else span.first_day > known_from
            yield PeriodValue(
                date=self.night,
                seen_at=self.seen_at,
                series=series._replace(dimensions=dimensions),
                grain=self.grain,
                **span._asdict(),
                shown_from=shown_from,
                value=value,
                weight=weight,
                is_revision=is_alike and (had_a_value or is_complete) and not self._may_be_cut(span),
                previous=before.value if before else None,
            )
        gone = [row for row in known.values() if row.value is not None and is_complete]
        has_left = self._left_the_window(gone)
        for row in gone:
            is_lost = not has_left(row) if row.first_day < self._oldest else self._is_shown_as_before(row)
            seen = replace(row, date=self.night, seen_at=self.seen_at, value=None, weight=None, previous=row.value)
            yield replace(seen, is_revision=is_lost, has_left=not is_lost)

    @cached_property
    def _oldest(self) -> date:
        return min((span.first_day for span in self.spans), default=date.max)

    def _shown_from(self, span: Span) -> date:
        opens = self.window.first_day or (self.earliest_row if span.first_day == self._oldest else None)
        return max(span.first_day, opens or date.min)

    def _may_be_cut(self, span: Span) -> bool:
        """The oldest period, when neither the SQL nor the rows say where the window opens."""
        is_known = self.window.first_day or self.earliest_row or self.grain is Grain.DAY
        return span.first_day == self._oldest and bool(self.window.other_terms or not is_known)

    def _is_shown_as_before(self, row: PeriodValue) -> bool:
        span = Span(row.label, row.first_day, row.last_day)
        return row.shown_from == self._shown_from(span) and not self._may_be_cut(span)

    def _left_the_window(self, gone: Collection[PeriodValue]) -> Callable[[PeriodValue], bool]:
        """A window that the SQL does not show, such as a table's own, moves no faster than the calendar."""
        opens, older = self.window.first_day, [row for row in gone if row.first_day < self._oldest]
        if opens and not self.window.other_terms:
            return lambda row: row.first_day < opens
        first = min((row.shown_from for row in older), default=date.max)
        # Without the rows' own days, nothing says how little was left of a longer period.
        ends = (row.last_day - _A_WEEKEND if self.earliest_row else row.first_day for row in older)
        is_in_step = all(end - first < self._most_that_can_leave for end in (*ends, *(row.first_day for row in older)))
        return lambda row: is_in_step or row.first_day < (opens or date.min)

    @cached_property
    def _most_that_can_leave(self) -> timedelta:
        """As many days as have passed or, where the calendar has turned, a whole week, month, quarter or year."""
        passed = [self.last_recorded + DAY * step for step in range(1, (self.night - self.last_recorded).days + 2)]
        days = [len(passed), *(7 for day in passed if day.weekday() in (0, 6))]
        for grain, length in ((Grain.MONTH, 31), (Grain.QUARTER, 92), (Grain.YEAR, 366)):
            starts_one = not self.spans or self._oldest - grain.period_of(self._oldest)[0] <= _A_WEEKEND + DAY
            days += (length for day in passed if starts_one and day == grain.period_of(day)[0])
        return DAY * max(days)
