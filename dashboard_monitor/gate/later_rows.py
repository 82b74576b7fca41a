"""Telling, in the tables that a check reads, which rows have come since an earlier night."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from enum import Enum, auto
from statistics import median
from typing import NamedTuple

from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.checks import Check, OffenderCheck, TableUnderCheck
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.queries.sources import compile_source
from dashboard_monitor.sql.bounds import only_filters
from dashboard_monitor.sql.clock_conditions import TableColumn, clock_conditions
from dashboard_monitor.sql.markers import bind_markers
from dashboard_monitor.sql.names import Namespace, quote_dotted, same_table
from dashboard_monitor.sql.placeholders import fill
from dashboard_monitor.sql.syntax import parse, quote_name

_RECENT = 400 * DAY
"""A column with no value this near to tonight holds something other than the days of new rows."""
_USUAL_DAYS = 14


class Cut(Enum):
    """Which rows are left out. No table says when a row came, so a night is judged in each way."""

    NONE = auto()
    CALENDAR = auto()
    """Those that are dated after the night."""
    FEED = auto()
    """Those that a feed which lags as it does tonight would not yet have sent."""
    WHOLE_DAYS = auto()
    """The same, if the few rows of the feed's newest days only came early."""


class _DayColumn(NamedTuple):
    day: str
    """SQL for its day, as a key."""
    oldest: date
    lags: Mapping[Cut, timedelta]
    """How long before a night its rows end."""


class LaterRows:
    """A row's day is in the columns that the check compares with the clock. A condition with `=` needs no cut."""

    def __init__(self, table: TableUnderCheck, check: Check) -> None:
        self._table, self._check = table, check
        sql = fill(check.sql, table.gate.project.settings.variables)
        self._source = compile_source(bind_markers(sql, ("date", "since"), lambda *_: "CURRENT_DATE()"), Namespace())
        conditions = clock_conditions(parse(self._source.sql))
        self._ranges = [each.columns for each in conditions if not each.is_equality]
        self._days = dict(_day_columns(table, {column for each in conditions for column in each.columns}))

    def left_out(self, night: date, cut: Cut) -> Mapping[str, str]:
        """The condition that they meet, by table. Rows that are dated far ahead may have been there all along."""
        if cut is Cut.NONE:
            return {}
        tests, tonight = defaultdict(list), self._table.gate.night
        for column in sorted(self._days.keys() & set[TableColumn]().union(*self._ranges)):
            day, _, lags = self._days[column]
            tests[column.table].append(_between(day, night + DAY - lags[cut], tonight - min(lags[cut], timedelta())))
        return {name: " OR ".join(each) for name, each in tests.items()}

    @property
    def may_hide_a_fault(self) -> bool:
        """Some cannot be left out, and they could make up for what a night lacks."""
        if self._source.ends_at_clock or all(columns & self._days.keys() for columns in self._ranges):
            return False
        counts_offenders = isinstance(self._check, OffenderCheck) and not self._check.options.tolerance.is_percent
        return not (counts_offenders and only_filters(parse(self._source.sql)))

    def have_replaced(self, night: date) -> bool:
        """The table no longer has that night's rows, or any older."""
        own = [each for column, each in self._days.items() if same_table(column.table, self._table.name)]
        return bool(own) and all(each.oldest > night - max(each.lags[Cut.FEED], timedelta()) for each in own)


def _day_columns(table: TableUnderCheck, columns: Iterable[TableColumn]) -> Iterator[tuple[TableColumn, _DayColumn]]:
    tonight = table.gate.night
    for column in columns:
        # This gives the same key for a date, a timestamp, either of them as text, and a number such as 20260310.
        day = f"SUBSTR(REPLACE(CAST({quote_name(column.name)} AS STRING), '-', ''), 1, 8)"
        # A night runs on the morning after, when a feed may already have rows of that day.
        recent = _between(day, tonight - _RECENT, tonight + DAY)
        sql = f"SELECT {day}, COUNT(*) FROM {quote_dotted(column.table)} WHERE {recent} GROUP BY 1"
        with suppress(QueryError, ValueError):  # the table has no such column, or it holds no days
            rows = {date.fromisoformat(key): count for key, count in table.query(sql)}
            usual = median(rows[each] for each in sorted(rows)[-_USUAL_DAYS:])
            whole = max(each for each, count in rows.items() if count >= usual / 2)
            lags = {Cut.CALENDAR: timedelta(), Cut.FEED: tonight - max(rows), Cut.WHOLE_DAYS: tonight - whole}
            yield column, _DayColumn(day, min(rows), lags)


def _between(day: str, first: date, last: date) -> str:
    return f"{day} BETWEEN '{first:%Y%m%d}' AND '{last:%Y%m%d}'"
