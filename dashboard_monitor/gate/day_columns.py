"""Which columns hold the days of a table's rows, and how far those days reach."""

from contextlib import suppress
from datetime import date, timedelta
from statistics import median
from typing import NamedTuple

from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.checks import TableUnderCheck
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.sql.conditions import TableColumn
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name

_RECENT = 800 * DAY
"""Older days are not read. It is enough for a comparison with last year."""
_USUAL_DAYS = 14
LONGEST_LAG = 3 * DAY


class Days(NamedTuple):
    oldest: date
    lag: timedelta
    """From the newest to tonight."""
    lag_of_whole_days: timedelta
    """The same, if the few rows of the newest days only came early."""

    @property
    def runs_ahead(self) -> bool:
        return self.lag_of_whole_days < timedelta()

    @property
    def keeps_pace(self) -> bool:
        return not self.runs_ahead and self.lag_of_whole_days <= LONGEST_LAG


def days_of(table: TableUnderCheck, column: TableColumn) -> Days | None:
    tonight = table.gate.night
    # A night runs on the morning after, when a feed may already have rows of that day.
    recent = between(column, tonight - _RECENT, tonight + DAY)
    sql = f"SELECT {_day(column)}, COUNT(*) FROM {quote_dotted(column.table)} WHERE {recent} GROUP BY 1"
    with suppress(QueryError, ValueError):  # the table has no such column, or it holds no days
        rows = {date.fromisoformat(key): count for key, count in table.query(sql)}
        usual = median(rows[each] for each in sorted(rows)[-_USUAL_DAYS:])
        whole = max(each for each, count in rows.items() if count >= usual / 2)
        return Days(min(rows), tonight - max(rows), tonight - whole)
    return None


def between(column: TableColumn, first: date, last: date) -> str:
    return f"{_day(column)} BETWEEN '{first:%Y%m%d}' AND '{last:%Y%m%d}'"


def _day(column: TableColumn) -> str:
    """The same key for a date, a timestamp, either of them as text, and a number such as 20260310."""
    return f"SUBSTR(REPLACE(CAST({quote_name(column.name)} AS STRING), '-', ''), 1, 8)"
