"""The days that a value describes, and the units that a chart divides time into."""

import datetime as dt
from enum import StrEnum
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

DAY = dt.timedelta(days=1)


class Period(NamedTuple):
    """The days that a value describes, as far as they are known."""

    first_day: dt.date | None = None
    """None when there is no lower bound, or none that is known."""
    last_day: dt.date | None = None
    other_terms: str | None = None
    """What else confines it in time."""

    @property
    def in_words(self) -> str:
        first, last = self.first_day, self.last_day
        if first and last and first >= last:
            days = str(first) if first == last else "no day at all"
        else:
            days = f"{first or 'every day up'} to {last or 'today'}"
        return f"{days}, under a further condition on time" if self.other_terms else days


UNKNOWN_PERIOD = Period()


class Grain(StrEnum):
    """From finest to coarsest."""

    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    QUARTER = "quarter"
    YEAR = "year"

    def period_of(self, day: dt.date) -> tuple[dt.date, dt.date]:
        """The first and last day of the period that a chart labels with `day`. Its week may start on any weekday."""
        if self in (Grain.DAY, Grain.WEEK):
            return day, day + dt.timedelta(days=6 * (self is Grain.WEEK))
        months = {Grain.MONTH: 1, Grain.QUARTER: 3, Grain.YEAR: 12}[self]
        first = day.replace(month=day.month - (day.month - 1) % months, day=1)
        return first, first + relativedelta(months=months) - DAY

    def in_words(self, first_day: dt.date) -> str:
        return {
            Grain.DAY: str(first_day),
            Grain.WEEK: f"the week of {first_day}",
            Grain.MONTH: f"{first_day:%B %Y}",
            Grain.QUARTER: f"Q{(first_day.month + 2) // 3} {first_day.year}",
            Grain.YEAR: str(first_day.year),
        }[self]
