"""How the rows that a check reads have moved on since an earlier night: which have come, and which have gone."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import cached_property

from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.checks import Check, OffenderCheck, TableUnderCheck
from dashboard_monitor.gate.day_columns import LONGEST_LAG, Days, between, days_of
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.queries.sources import compile_source
from dashboard_monitor.sql.bounds import is_read_up_to_clock, only_filters
from dashboard_monitor.sql.conditions import Condition, TableColumn, conditions_of
from dashboard_monitor.sql.markers import bind_markers
from dashboard_monitor.sql.names import Namespace, quote_dotted
from dashboard_monitor.sql.placeholders import fill
from dashboard_monitor.sql.syntax import parse

Cut = Mapping[TableColumn, timedelta]
"""By each column of days, how long before a night its rows end. With none, nothing is left out."""


class MovedRows:
    """No table says when a row came, so it goes by the days in the columns that the check compares."""

    def __init__(self, table: TableUnderCheck, check: Check) -> None:
        gate, sql = table.gate, fill(check.nightly_sql, table.gate.project.settings.variables)
        source = compile_source(bind_markers(sql, ("date", "since"), lambda *_: "CURRENT_DATE()"), Namespace())
        self._tonight, self._query, self._check = gate.night, parse(source.sql), check
        # The table that is checked, or the views by which it is read.
        self._own = {name for name in source.tables if table.name in gate.lineage.read_by([name])} or source.tables
        self._moving_views = gate.lineage.moving_views(source.tables)
        self._conditions = _with_real_columns(table, conditions_of(self._query))
        self._moving = [each for each in self._conditions if each.moves]
        compared = {column for each in self._conditions for column in each.columns}
        self._days = {column: days for column in sorted(compared) if (days := days_of(table, column))}

    @property
    def likeliest_cut(self) -> Cut:
        """The feed lagged then as it does tonight."""
        return self._cut(lambda days: days.lag)

    @property
    def cuts(self) -> list[Cut]:
        """A night must pass with each. A condition with `=` needs none."""
        return [
            {},
            self._cut(lambda _: timedelta()),
            self.likeliest_cut,
            self._cut(lambda days: days.lag_of_whole_days),
        ]

    @property
    def deeper_cuts(self) -> list[Cut]:
        """The check allows for these lags, which one slice may have, or the feed on other nights."""
        lags = range(1, min(self._days_back, LONGEST_LAG.days) + 1)
        return [dict.fromkeys(self.likeliest_cut, lag * DAY) for lag in lags]

    def left_out(self, night: date, cut: Cut) -> Mapping[str, str]:
        """The condition that later rows meet, by table. Rows dated far ahead may have been there all along."""
        tests = defaultdict(list)
        for column, lag in cut.items():
            tests[column.table].append(between(column, night + DAY - lag, self._tonight - min(lag, timedelta())))
        return {name: " OR ".join(each) for name, each in tests.items()}

    def has_dropped(self, night: date) -> bool:
        """The table no longer has that night's rows, or any older."""
        own = self._own_days
        return bool(own) and all(days.oldest > night - max(days.lag, timedelta()) for days in own)

    def why_a_pass_proves_nothing(self, night: date) -> str | None:
        """Rows that have come can make up for what a night lacks, and rows that have gone can leave it unchallenged."""
        if self._moving_views:
            return f"the view {self._moving_views[0]} cannot be set back to"
        counts_offenders = isinstance(self._check, OffenderCheck) and not self._check.options.tolerance.is_percent
        only_gains_offenders = counts_offenders and only_filters(self._query)
        if not (only_gains_offenders or all(map(self._can_be_ended, self._ranges))):
            return "it cannot tell later rows from those of"
        is_row_by_row = only_gains_offenders and not self._query.args.get("joins")
        reaches_too_far = any((night - days.oldest).days < self._days_back for days in self._own_days)
        if reaches_too_far and not (is_row_by_row or self.has_dropped(night)):
            return "the table lacks the earlier days that it may read for"
        return None

    @cached_property
    def _ranges(self) -> list[Condition]:
        """The conditions that later rows may meet too."""
        ranges = [each for each in self._moving if each.is_range]
        if not self._moving or any(self._own_columns(each) & self._days.keys() for each in self._moving):
            return ranges
        # The clock may reach the table through another, as in `day >= (SELECT ... FROM calendar ...)`.
        linked = [each for each in self._conditions if each.is_between_columns and each.is_range]
        on_days = [each for each in linked if self._own_columns(each) & self._days.keys()]
        if on_days or any(map(self._own_columns, self._moving)):
            return ranges + on_days
        return ranges + list(filter(self._own_columns, linked))

    def _can_be_ended(self, condition: Condition) -> bool:
        columns = self._own_columns(condition) or condition.columns
        has_an_end = columns and is_read_up_to_clock(self._query, {each.table for each in columns})
        return bool(columns & self._days.keys() or has_an_end)

    @property
    def _days_back(self) -> int:
        return max((each.days_back for each in self._conditions if each.columns & self._days.keys()), default=0)

    @property
    def _own_days(self) -> list[Days]:
        columns = set[TableColumn]().union(*map(self._own_columns, self._moving + self._ranges))
        return [days for column, days in self._days.items() if column in columns]

    def _own_columns(self, condition: Condition) -> frozenset[TableColumn]:
        return frozenset(column for column in condition.columns if column.table in self._own)

    def _cut(self, lag: Callable[[Days], timedelta]) -> Cut:
        columns = {column for each in self._ranges for column in each.columns} & self._days.keys()
        if any(days.keeps_pace for days in self._own_days):  # then a due date says nothing of when a row came
            columns -= {each for each in columns if each.table in self._own and self._days[each].runs_ahead}
        return {column: lag(self._days[column]) for column in sorted(columns)}


def _with_real_columns(table: TableUnderCheck, conditions: Sequence[Condition]) -> list[Condition]:
    """Those that could be about time, without the columns that their tables do not have."""
    if not any(each.moves for each in conditions):
        return []
    kept = [each for each in conditions if each.moves or each.is_between_columns or each.days_back]
    missing = {column for each in kept for column in each.columns}
    for name in sorted({column.table for column in missing}):
        with suppress(QueryError):  # running the check reports it
            described = table.describe(f"SELECT * FROM {quote_dotted(name)}")
            missing -= {TableColumn(name, each.name.lower()) for each in described}
    return [each._replace(columns=each.columns - missing) for each in kept]
