"""`freshness`: the newest value of a column is recent, by the night's clock."""

from calendar import SATURDAY, SUNDAY
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import pairwise

from dashboard_monitor.engines.interface import Kind, Row
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.checks.column import ColumnCheck, ColumnSettings
from dashboard_monitor.gate.checks.literals import literal
from dashboard_monitor.gate.checks.table_under_check import TableUnderCheck, outcome_of
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.wording import counted, elapsed, out_of, spelled
from dashboard_monitor.project.calendars import WorkingDays
from dashboard_monitor.project.tables import Duration, Names
from dashboard_monitor.sql.syntax import quote_name

_UNTIL_THE_NEXT_RUN = timedelta(days=1)
"""A night can be loaded again this long after its clock, so a timestamp up to then is not in the future."""
_DAYS_READ, _DAYS_TO_LEARN, _WEEKS_TO_SHOW_DAYS_OFF = 56, 10, 3
_WEEKEND = frozenset({SATURDAY, SUNDAY})


class Freshness(ColumnCheck):
    class Settings(ColumnSettings):
        within: Duration | None = None
        """Without it, the longest that it has lately gone without rows."""
        by: Names = ()
        working_days: bool | None = None
        """Whether weekends and holidays are left out of its age. Without it, the column's own days tell."""

    key = "freshness"
    settings: Settings
    default_name = "freshness"
    awaits_input = True

    @property
    def rule(self) -> str:
        return f"The newest {self.settings.column} is recent."

    def run(self, table: TableUnderCheck) -> Result:
        column, within = self.settings.column, self.settings.within
        sql, threshold = self._statement(table), None if within is None else elapsed(within)
        newest_by_day: dict[Row, list[date]] = defaultdict(list)
        ahead = 0
        for *group, newest, rows in table.query(sql):
            ahead += rows if newest is None else 0
            newest_by_day[tuple(group)] += [newest] if newest else []
        ignored = f"; this leaves out {counted(ahead, 'row')} dated in the future" if ahead else ""
        working = WorkingDays(table.gate.project.settings.holidays)
        feeds = {
            group: _Feed(sorted(days), working, self.settings.working_days)
            for group, days in newest_by_day.items()
            if days
        }
        if not feeds:
            return table.result(self, Outcome.FAILED, f"no row has a {column}{ignored}", sql=sql, threshold=threshold)
        limits = {
            group: limit
            for group, feed in feeds.items()
            if (limit := feed.longest_gap if within is None else within) is not None
        }
        if not limits:
            message = f"still learning: it needs rows on {_DAYS_TO_LEARN} days"
            return table.result(self, Outcome.NOT_EVALUATED, message, sql=sql, learning=True)
        ages = {group: feeds[group].age(table.now, by_day=within is None) for group in limits}
        worst = max(limits, key=lambda group: ages[group] - limits[group])
        stale = sum(ages[group] > limit for group, limit in limits.items())
        found = f"{feeds[worst].newest[-1]}, {elapsed(ages[worst])} old"
        found += " in working days" if feeds[worst].days_off else ""
        if table.hides(column):  # its age would give it away
            found = "too old" if stale else "recent enough"
        which = f" where {spelled(dict(zip(self.settings.by, worst, strict=True)))}" if worst else ""
        others = f"; {out_of(stale, len(limits), 'group')} too old" if stale > 1 else ""
        message = f"the newest {column}{which} is {found}; the limit is {elapsed(limits[worst])}{others}{ignored}"
        return table.result(self, outcome_of(not stale), message, sql=sql, threshold=elapsed(limits[worst]))

    def _statement(self, table: TableUnderCheck) -> str:
        """For each group, the newest value of each of its last days, and a row that counts those in the future."""
        name, now = self.quoted_column, table.now.replace(tzinfo=None)
        (described,) = table.describe(f"SELECT {name} FROM ({self.sql})")
        if described.kind not in (Kind.DATE, Kind.TIMESTAMP):
            raise QueryError(f"{self.settings.column} is not a date or a timestamp")
        latest = literal(now.date() if described.kind is Kind.DATE else now + _UNTIL_THE_NEXT_RUN)
        past, groups = f"CASE WHEN {name} <= {latest} THEN {name} END", list(map(quote_name, self.settings.by))
        days = (
            f"SELECT {', '.join([*groups, f'MAX({past}) AS newest'])}, COUNT(*) AS row_count FROM ({self.sql}) "
            f"WHERE {name} IS NOT NULL GROUP BY {', '.join([*groups, f'CAST({past} AS DATE)'])}"
        )
        apart = f"PARTITION BY {', '.join(groups)} " if groups else ""
        recency = f"ROW_NUMBER() OVER ({apart}ORDER BY newest DESC NULLS FIRST)"
        return f"SELECT * FROM ({days}) QUALIFY {recency} <= {_DAYS_READ}"


@dataclass
class _Feed:
    newest: list[date]
    """The newest value of each day that has rows, oldest first."""
    working: WorkingDays
    keeps_working_days: bool | None

    def age(self, now: datetime, *, by_day: bool) -> timedelta:
        """A date stands for the whole of its day."""
        last = self.newest[-1]
        moment = last if isinstance(last, datetime) and not by_day else datetime.combine(self._days[-1], time.max)
        age = timedelta(seconds=now.timestamp() - moment.replace(tzinfo=now.tzinfo).timestamp())
        return max(age - DAY * self._days_off_between(self._days[-1], now.date()), timedelta())

    @property
    def longest_gap(self) -> timedelta | None:
        """One that stands far above all the others was an outage, and must not excuse the next."""
        if len(self._days) < _DAYS_TO_LEARN:
            return None
        *_, second, longest = sorted(
            later - earlier - DAY * self._days_off_between(earlier, later) for earlier, later in pairwise(self._days)
        )
        return min(longest, 2 * second)

    @cached_property
    def days_off(self) -> frozenset[int]:
        """The one or two weekdays that never have rows, where each of the others has in several weeks."""
        if self.keeps_working_days is not None:
            return _WEEKEND if self.keeps_working_days else frozenset()
        weeks = Counter(day.weekday() for day in self._days)
        is_regular = len(weeks) >= 5 and min(weeks.values()) >= _WEEKS_TO_SHOW_DAYS_OFF
        return frozenset(range(7)) - weeks.keys() if is_regular else frozenset()

    @cached_property
    def _days(self) -> list[date]:
        return [each.date() if isinstance(each, datetime) else each for each in self.newest]

    def _days_off_between(self, first: date, last: date) -> int:
        days = (first + DAY * step for step in range(1, (last - first).days) if self.days_off)
        return sum(day.weekday() in self.days_off or bool(self.working.holiday(day)) for day in days)
