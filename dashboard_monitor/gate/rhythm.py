"""When a table that does not have rows for every day is next due some, going by the dates that it has."""

from calendar import monthrange
from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise

_DAY = timedelta(days=1)
_WEEK = 7
_RECENT_DATES = 6
_RECENT_WEEKS = timedelta(weeks=4)
_HABIT = 3
"""In how many of the recent weeks a weekday must have had rows, before the others are taken to be days off."""


def next_due(days: Sequence[date]) -> date:
    """After the last of these days, which are in order. With no rhythm to be seen, it is the very next day."""
    recent, last = days[-_RECENT_DATES:], days[-1]
    gaps = [(later - earlier).days for earlier, later in pairwise(recent)]
    months = [_month(later) - _month(earlier) for earlier, later in pairwise(recent)]
    are_month_ends = all((day + _DAY).day == 1 for day in recent)
    if (are_month_ends or len({day.day for day in recent}) == 1) and (step := _step(months, 1)):
        year, month = divmod(_month(last) + step, 12)
        length = monthrange(year, month + 1)[1]
        return date(year, month + 1, length if are_month_ends else min(last.day, length))
    if step := _step(gaps, _WEEK):
        return last + _DAY * step
    weekdays = Counter(day.weekday() for day in days if last - day < _RECENT_WEEKS)
    if min(weekdays.values()) < _HABIT:
        return last + _DAY
    return last + _DAY * min((weekday - last.weekday() - 1) % _WEEK + 1 for weekday in weekdays)


def _step(gaps: Sequence[int], unit: int) -> int | None:
    """The shortest gap, if all are whole units. One long gap alone may be an accident."""
    if not gaps or any(gap % unit for gap in gaps):
        return None
    return min(gaps) if min(gaps) == unit or gaps.count(min(gaps)) > 1 else None


def _month(day: date) -> int:
    return day.year * 12 + day.month - 1
