"""What can be asked of the ledger. A question is answered in SQL, or from rows that were read for a wider one."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from dashboard_monitor.engines.interface import Row
from dashboard_monitor.engines.store import Columns, Dialect
from dashboard_monitor.ledger.schema import schema_of
from dashboard_monitor.ledger.views import AsOf, current_rows, last_of
from dashboard_monitor.model.past import PeriodValue
from dashboard_monitor.model.records import Record

Wanted = str | bool | date | Collection[str] | Collection[date]
"""A column's value, or any of several."""


@dataclass(frozen=True)
class Filter:
    """`since` and `until` are nights, and both are included."""

    since: date | None = None
    until: date | None = None
    choices: tuple[tuple[str, frozenset[str | bool | date]], ...] = ()
    """By column, the values that it may have."""
    filled: frozenset[str] = frozenset()
    """The columns that must not be null."""

    @classmethod
    def of(cls, since: date | None, until: date | None, where: Mapping[str, Wanted]) -> "Filter":
        listed = {name: [each] if isinstance(each, str | bool | date) else each for name, each in where.items()}
        return cls(since, until, tuple((name, frozenset(listed[name])) for name in sorted(listed)))

    def sql(self, dialect: Dialect) -> str:
        edges = (">=", self.since), ("<=", self.until)
        terms = [f"{dialect.column('date')} {sign} {dialect.literal(day)}" for sign, day in edges if day]
        for name, values in self.choices:
            listed = ", ".join(map(dialect.literal, sorted(values)))
            terms.append(f"{dialect.column(name)} IN ({listed})" if values else "FALSE")
        terms += [f"{dialect.column(name)} IS NOT NULL" for name in sorted(self.filled)]
        return " AND ".join(terms) or "TRUE"

    def includes(self, other: "Filter") -> bool:
        narrower = dict(other.choices)
        return (
            (self.since or date.min) <= (other.since or date.min)
            and (self.until or date.max) >= (other.until or date.max)
            and all(name in narrower and narrower[name] <= values for name, values in self.choices)
            and self.filled <= other.filled
        )

    def on(self, columns: Collection[str]) -> "Filter":
        """Without what it asks of any other column."""
        choices = tuple(each for each in self.choices if each[0] in columns)
        return Filter(self.since, self.until, choices, self.filled.intersection(columns))

    def among(self, table: type[Record], rows: Iterable[Row]) -> list[Row]:
        places, kept = schema_of(table).places, list(rows)
        if self.since or self.until:
            kept = [row for row in kept if (self.since or date.min) <= row[places["date"]] <= (self.until or date.max)]
        for name, values in self.choices:
            kept = [row for row in kept if row[places[name]] in values]
        for name in self.filled:
            kept = [row for row in kept if row[places[name]] is not None]
        return kept


EVERYTHING = Filter()


@dataclass(frozen=True)
class Question:
    table: type[Record]
    where: Filter = EVERYTHING
    is_current: bool = False
    """Only the rows of each night's latest run of each of the monitor job's stages count."""
    last_by: str | None = None
    """If given, only the row in which this column is greatest counts, for each value of `per`."""
    per: tuple[str, ...] = ()
    having: Filter = EVERYTHING
    """It picks among those last rows."""
    used_by: tuple["Question", ...] = ()
    """If given, only the definitions that these questions' rows refer to count."""
    as_of: AsOf = ()
    """For current rows, the nights that are taken as they stood at an earlier time."""

    @property
    def columns(self) -> Columns:
        """Of its answer."""
        return schema_of(self.table).columns

    def source(self, dialect: Dialect) -> str:
        """All that follows FROM."""
        if self.used_by:
            used = " UNION ".join(f"SELECT definition FROM {each.source(dialect)}" for each in self.used_by)
            return f"{dialect.table(self.table.TABLE)} WHERE id IN ({used})"
        rows = dialect.table(self.table.TABLE)
        if self.is_current:
            rows = f"({current_rows(dialect, self.table, self.as_of)}) AS found"
        if self.last_by is None:
            return f"{rows} WHERE {self.where.sql(dialect)}"
        last = last_of(dialect, rows, self.per, self.last_by, self.where.sql(dialect))
        return f"({last}) AS found WHERE {self.having.sql(dialect)}"

    def among(self, rows: Iterable[Row]) -> list[Row]:
        """Its answer, given rows that include it and that are current if it asks for that."""
        matching = self.where.among(self.table, rows)
        if self.last_by is None:
            return matching
        oldest_first = sorted(matching, key=lambda row: row[self._places[-1]])
        last = {tuple(row[place] for place in self._places[:-1]): row for row in oldest_first}
        return self.having.among(self.table, last.values())

    def includes(self, other: "Question") -> bool:
        """Whether its answer has all the rows of the other's."""
        if self.table is not other.table or not self.where.includes(other.where):
            return False
        if self.last_by is None:
            return not self.is_current or (other.is_current and self.as_of == other.as_of)
        # A narrower choice of the columns in `per` leaves the same row last in each group that remains.
        return self._across_groups == other._across_groups

    @cached_property
    def _across_groups(self) -> "Question":
        return replace(self, where=self.where.on(schema_of(self.table).columns.keys() - self.per))

    @cached_property
    def _places(self) -> Sequence[int]:
        return [schema_of(self.table).places[name] for name in (*self.per, self.last_by or "")]


def periods_shown(until: date, where: Mapping[str, Wanted]) -> Question:
    """Each period that a chart over time still shows, as it was last seen by that night."""
    per = (*schema_of(PeriodValue).columns_of("series"), "grain", "first_day")
    shown = Filter.of(None, None, {"has_left": False})
    return Question(PeriodValue, Filter.of(None, until, where), True, "date", per, shown)
