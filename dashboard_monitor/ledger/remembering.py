"""A ledger for one run or one page, which reads once and writes in batches. On Delta a statement takes a second."""

import threading
from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from datetime import date
from typing import Any

from dashboard_monitor.engines.interface import Row
from dashboard_monitor.ledger.ledger import Ledger, Noting
from dashboard_monitor.ledger.memory import Memory, is_upset
from dashboard_monitor.ledger.questions import Question
from dashboard_monitor.ledger.schema import R, schema_of
from dashboard_monitor.ledger.tables import by_table
from dashboard_monitor.model.definitions import Definition
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.records import Record


class RememberingLedger(Ledger):
    """It sees all its own records at once, and those of others only after `forget`. Threads can share one."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger.store)
        self._ledger, self._memory, self._turn = ledger, Memory(), threading.RLock()
        self._answers: dict[Question, list[Any]] = {}
        self._waiting: list[Record] = []
        self._waiting_rows: list[tuple[type[Record], list[Row]]] = []
        self._own_definitions: dict[str, Definition] = {}

    def append(self, records: Iterable[Record]) -> None:
        if listed := list(records):
            with self._turn:
                self._write(listed)
                self._remember(listed)

    def append_later(self, records: Iterable[Record]) -> None:
        with self._turn:
            self._waiting += (listed := list(records))
            self._waiting_rows += self._remember(listed)

    def flush(self) -> None:
        with self._turn:
            self._write([])

    def replace(self, table: type[R], nights: Collection[date], records: Sequence[R] = ()) -> None:
        with self._turn:
            if any(waiting is table for waiting, _ in self._waiting_rows):
                self.flush()
            self._memory.forget([table])
            self._answers.clear()
            self._ledger.replace(table, nights, records)

    def answer(self, question: Question) -> list[Any]:
        with self._turn:
            if question not in self._answers:
                if (rows := self._memory.recall(question)) is None:
                    self._learn([question])
                    rows = self._memory.recall(question) or []
                self._answers[question] = self.records(question.table, rows)
            return list(self._answers[question])

    def rows(self, questions: Sequence[Question]) -> list[list[Row]]:
        """These are not remembered."""
        with self._turn:
            self.flush()
            return self._ledger.rows(questions)

    def rows_reading_ahead(self, questions: Sequence[Question], ask: Callable[[Ledger], object]) -> list[list[Row]]:
        ask(noting := Noting(self.store))
        with self._turn:
            unknown = [each for each in dict.fromkeys(noting.questions) if self._memory.recall(each) is None]
            return self._learn(unknown, questions)

    def records(self, table: type[R], rows: Sequence[Row]) -> list[R]:
        self.read_definitions(schema_of(table).definitions_in(rows))
        return schema_of(table).records(rows, ChainMap(self._ledger.definitions, self._own_definitions))

    def read_definitions(self, ids: Set[str]) -> None:
        self._ledger.read_definitions({each for each in ids if each not in self._own_definitions})

    def forget(self) -> None:
        with self._turn:
            self._memory = Memory()
            self._answers.clear()

    @contextmanager
    def reading_ahead(self, *, afresh: bool = False) -> Iterator[Ledger]:
        noting = Noting(self.store)
        yield noting
        with self._turn:
            if afresh:
                self._memory.forget({each.table for each in noting.questions})
                self._answers.clear()
            self._learn([each for each in dict.fromkeys(noting.questions) if self._memory.recall(each) is None])

    def _learn(self, questions: Sequence[Question], unkept: Sequence[Question] = ()) -> list[list[Row]]:
        """Returns the answers to `unkept`."""
        widest = [each for each in questions if not any(other != each and other.includes(each) for other in questions)]
        if not (asked := [*widest, *unkept]):
            return []
        is_stale = any(is_upset(each, table, rows) for each in asked for table, rows in self._waiting_rows)
        if is_stale or any(map(self._waiting_for, unkept)):
            self.flush()
        answers = self._ledger.rows_with_definitions(asked)
        for question, stored in zip(widest, answers, strict=False):
            self._memory.learn(question, [*stored, *self._waiting_for(question)])
        return answers[len(widest) :]

    def _waiting_for(self, question: Question) -> list[Row]:
        waiting = (row for table, rows in self._waiting_rows if table is question.table for row in rows)
        return question.where.among(question.table, waiting)

    def _write(self, records: Sequence[Record]) -> None:
        self._ledger.append([*self._waiting, *records])
        self._waiting, self._waiting_rows = [], []

    def _remember(self, records: Sequence[Record]) -> list[tuple[type[Record], list[Row]]]:
        self._answers.clear()
        self._own_definitions |= {each.definition.id: each.definition for each in records if type(each) is Observation}
        written = [(table, schema_of(table).rows(own)) for table, own in by_table(records).items()]
        for table, rows in written:
            self._memory.add(table, rows)
        return written
