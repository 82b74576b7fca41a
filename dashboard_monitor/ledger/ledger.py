"""The monitor's own tables, on any store. Every operation is safe to repeat."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from datetime import date
from typing import Any, Self, TypeVar

from dashboard_monitor.engines.store import Connection, Dialect, Store
from dashboard_monitor.ledger.migrations import FORMAT, bring_up_to_date, stored_formats
from dashboard_monitor.ledger.schema import R, schema_of
from dashboard_monitor.ledger.tables import Tables, Wanted, conditions
from dashboard_monitor.ledger.views import current_rows, last_current_rows, latest_rows
from dashboard_monitor.model.definitions import Definition
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import PeriodValue
from dashboard_monitor.model.records import Record
from dashboard_monitor.model.results import Result

Nightly = TypeVar("Nightly", bound=Observation | PeriodValue | Result)


class Ledger:
    """`since` and `until` are nights, and both are included. Rows come in no set order."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._is_ready = False
        self._definitions: dict[str, Definition] = {}
        self._answers: dict[str, list[Any]] | None = None

    def append(self, records: Iterable[Record]) -> None:
        """Add the rows that it lacks: all or none on DuckDB, and on Delta table by table in the order given."""
        if listed := list(records):
            with self._writing() as connection:
                Tables(connection, self._definitions).append(listed)

    def replace(self, table: type[R], nights: Collection[date], records: Sequence[R] = ()) -> None:
        """Delete a table's rows for these nights, and put `records` in their place."""
        schema = schema_of(table)
        with self._writing() as connection:
            condition = conditions(connection.dialect, None, None, {"date": nights})
            connection.replace(table.TABLE, schema.columns, schema.rows(records), condition)

    def select(
        self, table: type[R], since: date | None = None, until: date | None = None, /, **where: Wanted
    ) -> list[R]:
        """Every row, those that a later run superseded included."""
        return self._read(table, lambda sql: f"{sql.table(table.TABLE)} WHERE {conditions(sql, since, until, where)}")

    def current(
        self, table: type[Nightly], since: date | None = None, until: date | None = None, /, **where: Wanted
    ) -> list[Nightly]:
        """The rows of each night's latest run of each of the monitor job's stages."""
        return self._read(
            table, lambda sql: f"({current_rows(sql, table)}) AS found WHERE {conditions(sql, since, until, where)}"
        )

    def past(self, until: date, /, **where: Wanted) -> list[PeriodValue]:
        """Each period that a chart over time still shows, as it was last seen by that night."""
        per = [*schema_of(PeriodValue).columns_of("series"), "grain", "first_day"]

        def source(sql: Dialect) -> str:
            last = last_current_rows(sql, PeriodValue, per, conditions(sql, None, until, where))
            return f"({last}) AS found WHERE NOT has_left"

        return self._read(PeriodValue, source)

    def latest(
        self,
        table: type[R],
        per: Sequence[str],
        since: date | None = None,
        until: date | None = None,
        /,
        having: Mapping[str, Wanted] | None = None,
        **where: Wanted,
    ) -> list[R]:
        """Of the rows that match, the last recorded for each value of `per`. `having` then picks among those."""

        def source(sql: Dialect) -> str:
            last = latest_rows(sql, table, per, conditions(sql, since, until, where))
            return f"({last}) AS found WHERE {conditions(sql, None, None, having or {})}"

        return self._read(table, source)

    def remembering(self) -> Self:
        """One that asks each question once, until it next writes. On Delta a statement takes about a second."""
        twin = copy(self)
        twin._answers = {}
        return twin

    def _read(self, table: type[R], source: Callable[[Dialect], str]) -> list[R]:
        if not self._open(create=False):
            return []
        question = source(self.store.dialect)
        answers = {} if self._answers is None else self._answers
        if question not in answers:
            with self.store.connect(write=False) as connection:
                answers[question] = Tables(connection, self._definitions).read(table, question)
        return list(answers[question])

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        self._open(create=True)
        if self._answers:
            self._answers.clear()
        with self.store.connect(write=True) as connection:
            yield connection

    def _open(self, *, create: bool) -> bool:
        """Whether there is a ledger. One that an earlier release wrote is migrated first."""
        if not self._is_ready:
            formats = stored_formats(self.store)
            if formats != {FORMAT} and (formats or create):
                bring_up_to_date(self.store)
            self._is_ready = create or bool(formats)
        return self._is_ready
