"""How collectors run statements: several at once, with a failure confined to its cause."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TypeVar

from dashboard_monitor.collect.tenants import SharedStatement
from dashboard_monitor.engines.interface import Column, Row, Session, Warehouse
from dashboard_monitor.engines.principals import Principals
from dashboard_monitor.errors import EngineError, InputError, QueryError, TimedOutError
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.viewers import NOBODY

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Runner:
    """A warehouse at one moment. `at` moves the clock and keeps what is known of datasets' columns."""

    def __init__(self, warehouse: Warehouse, now: datetime) -> None:
        self.warehouse = warehouse
        self.now = now
        self._columns: dict[Source, list[Column] | QueryError] = {}
        self._shared: dict[tuple[str, Session], SharedStatement] = {}

    def at(self, now: datetime) -> "Runner":
        moved = Runner(self.warehouse, now)
        moved._columns = self._columns
        return moved

    def query(self, source: Source, sql: str) -> list[Row]:
        """SQL that the source's other viewers will ask for too. Its rows may end in some extra columns."""
        if source.viewer is None or source.viewer.principal:
            return self.query_alone(source, sql)
        if (key := (sql, source.session)) not in self._shared:
            run = partial(self.warehouse.query, session=source.session)
            self._shared.setdefault(key, SharedStatement(source.pin_clock(sql, self.now), source, run))
        return self._shared[key].rows_of(source.viewer)

    def query_alone(self, source: Source, sql: str) -> list[Row]:
        pinned, viewer = source.pin(sql, self.now), source.viewer
        if not (viewer and viewer.principal):
            return self.warehouse.query(pinned, source.session)
        assert isinstance(self.warehouse, Principals)
        try:
            return self.warehouse.signed_in_as(viewer.principal).query(pinned, source.session)
        except (InputError, EngineError) as error:  # one viewer's credentials must not stop the others
            raise QueryError(f"the service principal of {viewer.name} cannot read: {error}") from error

    def describe(self, source: Source) -> list[Column]:
        if source.viewer or source.depends_on_viewer:
            source = replace(source, viewer=NOBODY)
        if source not in self._columns:
            try:
                self._columns[source] = self.warehouse.describe(source.pin(source.sql, self.now), source.session)
            except QueryError as error:
                self._columns[source] = error
        known = self._columns[source]
        if isinstance(known, QueryError):
            raise known.with_traceback(None)
        return known

    def each(self, work: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
        with ThreadPoolExecutor(self.warehouse.concurrency) as pool:
            return list(pool.map(work, items))

    def together_or_apart(
        self, source: Source, items: Sequence[Item], attempt: Callable[[Sequence[Item]], Sequence[Answer]]
    ) -> list[Answer | QueryError]:
        """One outcome for each item. When a shared statement fails, halve it until the culprits stand alone."""
        try:
            return list(attempt(items))
        except QueryError as error:
            if len(items) == 1 or isinstance(error, TimedOutError):  # each half could take as long again
                return [error] * len(items)
        try:
            self.describe(source)
        except QueryError as broken_dataset:
            return [broken_dataset] * len(items)
        middle = len(items) // 2
        return [
            *self.together_or_apart(source, items[:middle], attempt),
            *self.together_or_apart(source, items[middle:], attempt),
        ]


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
