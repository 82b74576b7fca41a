"""Public holidays, working days, a day's place in its month, and its match in other years."""

from calendar import SATURDAY, monthrange
from datetime import date, timedelta
from functools import cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

WEEKS_A_YEAR = 52

_DAYS_NEAR_A_HOLIDAY = 4
"""A holiday moves the days around it, as far as from a Thursday to the Monday after."""


@cache
def holidays_of(country: str, year: int) -> dict[date, str]:
    """`country` is a code such as US, or US-TX with a subdivision."""
    import holidays  # it is slow to load, and most commands never need it

    code, _, subdivision = country.replace(" ", "-").replace("/", "-").partition("-")
    try:
        return dict(holidays.country_holidays(code, subdiv=subdivision or None, years=year, language="en_US"))
    except NotImplementedError as error:
        raise ValueError(f"{error}; give a code that the holidays package knows, such as US or US-TX") from error


def _is_known(country: str) -> str:
    holidays_of(country, 2000)
    return country


Country = Annotated[str, AfterValidator(_is_known)]


class WorkingDays(NamedTuple):
    """Monday to Friday, without a country's public holidays."""

    country: str | None = None

    def holiday(self, day: date) -> str | None:
        return holidays_of(self.country, day.year).get(day) if self.country else None

    def same_holiday(self, day: date, years: int) -> date | None:
        """So many years later. Of a holiday of several days, it is the one with the same place among them."""
        if not (self.country and (name := self.holiday(day))):
            return None
        now, then = (
            sorted(each for each, named in holidays_of(self.country, year).items() if named == name)
            for year in (day.year, day.year + years)
        )
        return dict(zip(now, then, strict=False)).get(day)

    def includes(self, day: date) -> bool:
        return day.weekday() < SATURDAY and not self.holiday(day)

    def places(self, day: date) -> tuple[int, ...]:
        """Which of its month's working days it is, counted from 1 and back from -1. A day off has none."""
        month = _working_days(self, day.year, day.month)
        return (month.index(day) + 1, month.index(day) - len(month)) if day in month else ()

    def place_in_month(self, day: date) -> int | None:
        """Counted from the nearer end."""
        return min(self.places(day), key=abs, default=None)


WEEKDAYS = WorkingDays()


def places(day: date) -> tuple[int, int]:
    """Which day of its month it is, counted from 1 and back from -1."""
    return day.day, day.day - monthrange(day.year, day.month)[1] - 1


def place_in_month(day: date) -> int:
    """Counted back only for the last three days, as a date before them is in every month."""
    forwards, backwards = places(day)
    return backwards if backwards >= -3 else forwards


class Anniversaries(NamedTuple):
    by_weekday: date | None
    by_date: date | None
    by_holiday: date | None


@cache
def anniversaries(day: date, years: int, working: WorkingDays) -> Anniversaries:
    """The days on which what happened on `day` could recur so many years later. A holiday recurs only as itself."""
    by_weekday = day + timedelta(weeks=years * WEEKS_A_YEAR)
    by_date = None if (day.month, day.day) == (2, 29) else day.replace(year=day.year + years)
    for offset in sorted(range(-_DAYS_NEAR_A_HOLIDAY, _DAYS_NEAR_A_HOLIDAY + 1), key=abs):
        if holiday := working.same_holiday(day - timedelta(days=offset), years):
            by_holiday = holiday + timedelta(days=offset)
            return Anniversaries(by_weekday, by_date, by_holiday) if offset else Anniversaries(None, None, by_holiday)
    return Anniversaries(by_weekday, by_date, None)


@cache
def _working_days(working: WorkingDays, year: int, month: int) -> list[date]:
    days = (date(year, month, number + 1) for number in range(monthrange(year, month)[1]))
    return [day for day in days if working.includes(day)]
