"""Public holidays, working days, and a day's place in its month."""

from calendar import SATURDAY, monthrange
from datetime import date
from functools import cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator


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


@cache
def _working_days(working: WorkingDays, year: int, month: int) -> list[date]:
    days = (date(year, month, number + 1) for number in range(monthrange(year, month)[1]))
    return [day for day in days if working.includes(day)]
