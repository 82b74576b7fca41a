"""The monitor's own tables, on any store. Every operation is safe to repeat."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from datetime import date
from typing import Any, TypeVar

from dashboard_monitor.engines.interface import Row
from dashboard_monitor.engines.store import Connection, Store
from dashboard_monitor.ledger.migrations import FORMAT, bring_up_to_date, formats_selection, stored_formats
from dashboard_monitor.ledger.questions import Filter, Question, Wanted, periods_shown
from dashboard_monitor.ledger.schema import R, schema_of
from dashboard_monitor.ledger.tables import Tables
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
        self.definitions: dict[str, Definition] = {}
        """Those known to be stored, by id. None ever changes, so each is read once."""

    def append(self, records: Iterable[Record]) -> None:
        """Add the rows that it lacks: all or none on DuckDB, and on Delta table by table in the order given."""
        if listed := list(records):
            with self._writing() as connection:
                Tables(connection, self.definitions).append(listed)

    def append_later(self, records: Iterable[Record]) -> None:
        """For records that a killed run can lose with no harm. A run's ledger writes them with its next `append`."""
        self.append(records)

    def replace(self, table: type[R], nights: Collection[date], records: Sequence[R] = ()) -> None:
        """Delete a table's rows for these nights, and put `records` in their place."""
        schema = schema_of(table)
        with self._writing() as connection:
            condition = Filter.of(None, None, {"date": nights}).sql(connection.dialect)
            connection.replace(table.TABLE, schema.columns, schema.rows(records), condition)

    def select(
        self, table: type[R], since: date | None = None, until: date | None = None, /, **where: Wanted
    ) -> list[R]:
        """Every row, those that a later run superseded included."""
        return self.answer(Question(table, Filter.of(since, until, where)))

    def current(
        self, table: type[Nightly], since: date | None = None, until: date | None = None, /, **where: Wanted
    ) -> list[Nightly]:
        """The rows of each night's latest run of each of the monitor job's stages."""
        return self.answer(Question(table, Filter.of(since, until, where), is_current=True))

    def past(self, until: date, /, **where: Wanted) -> list[PeriodValue]:
        """Each period that a chart over time still shows, as it was last seen by that night."""
        return self.answer(periods_shown(until, where))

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
        matching, picked = Filter.of(since, until, where), Filter.of(None, None, having or {})
        return self.answer(Question(table, matching, False, table.STAMP, tuple(per), picked))

    def answer(self, question: Question) -> list[Any]:
        return self.records(question.table, *self.rows([question]))

    def rows(self, questions: Sequence[Question]) -> list[list[Row]]:
        """The answers as they are stored, in one statement."""
        asked = [(each.columns, each.source(self.store.dialect)) for each in questions]
        if not self._is_ready and self.store.might_exist():
            # A ledger is nearly always in this release's format, so that is checked on the way.
            with self.store.connect(write=False) as connection:
                formats, *answers = connection.select_if_there([formats_selection(self.store), *asked]) or [[]]
            if formats == [(FORMAT,)]:
                self._is_ready = True
                return answers
        if not self._open(create=False):
            return [[] for _ in questions]
        with self.store.connect(write=False) as connection:
            return connection.select_each(asked)

    def rows_with_definitions(self, questions: Sequence[Question]) -> list[list[Row]]:
        """The first time, their definitions come in the same statement. After that, few are likely to be unread."""
        users = tuple(each for each in questions if each.table is Observation)
        if users and not self.definitions:
            definitions, *answers = self.rows([Question(Definition, used_by=users), *questions])
            self.definitions |= {each.id: each for each in schema_of(Definition).records(definitions, {})}
        else:
            answers = self.rows(questions)
        used = (schema_of(each.table).definitions_in(rows) for each, rows in zip(questions, answers, strict=True))
        self.read_definitions(set[str]().union(*used))
        return answers

    def rows_reading_ahead(self, questions: Sequence[Question], ask: Callable[["Ledger"], object]) -> list[list[Row]]:
        """Answers that are too large to keep. What `ask` asks is read ahead, in the same statement."""
        return self.rows_with_definitions(questions)

    def records(self, table: type[R], rows: Sequence[Row]) -> list[R]:
        self.read_definitions(schema_of(table).definitions_in(rows))
        return schema_of(table).records(rows, self.definitions)

    def read_definitions(self, ids: Set[str]) -> None:
        if unread := {each for each in ids if each not in self.definitions}:
            self.definitions |= {each.id: each for each in self.select(Definition, id=unread)}

    def forget(self) -> None:
        """Whatever is asked next is read afresh, with what others have written since."""

    @contextmanager
    def reading_ahead(self, *, afresh: bool = False) -> Iterator["Ledger"]:
        """Gives a ledger that answers nothing. One that remembers then reads all that was asked of it, at once.

        With `afresh`, it first forgets what it knew of those tables.
        """
        yield Noting(self.store)

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        self._open(create=True)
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


class Noting(Ledger):
    """It only notes what it is asked."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.questions: list[Question] = []

    def answer(self, question: Question) -> list[Any]:
        self.questions.append(question)
        return []

    def append(self, records: Iterable[Record]) -> None:
        """What is made from no answers must not be stored."""
