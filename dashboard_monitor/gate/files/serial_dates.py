"""Which numbers may be dates that a spreadsheet saved as its count of days."""

import re
from datetime import date

SERIALS = 10_000, 73_050
"""From 1927 to 2099."""

_DAY_ZERO = date(1899, 12, 30)
_YEAR = 366
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DATE_WORDS = {"date", "datetime", "day", "dob", "dt", "timestamp", "at", "on"}
_NUMBER_WORDS = set(
    "id key no number code zip zipcode postcode n count qty quantity amount amt total sum value price cost "
    "balance revenue sales salary income per".split()
)


def suspect_serials(column: str, night: date) -> tuple[int, int] | None:
    """The bounds within which a column of nothing but such numbers is more likely to be dates, if there are any."""
    words = {word.lower() for word in _WORD.findall(column)}
    if words & _NUMBER_WORDS and "date" not in words:
        return None
    today = (night - _DAY_ZERO).days
    return SERIALS if words & _DATE_WORDS else (today - 10 * _YEAR, today + _YEAR)
