"""How collectors run statements: several at once, with a failure confined to its cause."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import partial
from typing import TypeVar

from dashboard_monitor.collect.tenants import SharedStatement
from dashboard_monitor.engines.interface import Column, Row, Session, Warehouse
from dashboard_monitor.engines.meter import Meter
from dashboard_monitor.engines.principals import Principals
from dashboard_monitor.errors import EngineError, InputError, QueryError, TimedOutError
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.queries.windows import Confinement
from dashboard_monitor.sql.viewers import NOBODY

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_DESCRIBED_TOGETHER = 20


@dataclass(frozen=True)
class Known:
    """What holds from one collector to the next, and need not be asked twice."""

    columns: dict[Source, list[Column] | QueryError] = field(default_factory=dict)
    days: dict[tuple[Confinement, datetime], tuple[date | None, date | None]] = field(default_factory=dict)
    """The first and the last that some conditions let through, at that clock."""


class Runner:
    """A warehouse at one moment. `at` moves the clock and keeps what is known of datasets' columns."""

    def __init__(self, warehouse: Warehouse, now: datetime, known: Known | None = None) -> None:
        self.warehouse = warehouse
        self.now = now
        self.meter: Meter[Source] = Meter()
        self.known = known or Known()
        self._columns = self.known.columns
        self._shared: dict[tuple[str, Session], SharedStatement] = {}

    def at(self, now: datetime) -> "Runner":
        moved = Runner(self.warehouse, now, self.known)
        moved.meter = self.meter
        return moved

    def query(self, source: Source, sql: str) -> list[Row]:
        """SQL that the source's other viewers will ask for too. Its rows may end in some extra columns."""
        if source.viewer is None or source.viewer.principal:
            return self.query_alone(source, sql)
        if (key := (sql, source.session)) not in self._shared:
            run = partial(self._run, self.warehouse, source)
            self._shared.setdefault(key, SharedStatement(source.pin_clock(sql, self.now), source, run))
        return self._shared[key].rows_of(source.viewer)

    def query_alone(self, source: Source, sql: str) -> list[Row]:
        pinned, viewer = source.pin(sql, self.now), source.viewer
        if not (viewer and viewer.principal):
            return self._run(self.warehouse, source, pinned)
        assert isinstance(self.warehouse, Principals)
        try:
            return self._run(self.warehouse.signed_in_as(viewer.principal), source, pinned)
        except (InputError, EngineError) as error:  # one viewer's credentials must not stop the others
            raise QueryError(f"the service principal of {viewer.name} cannot read: {error}") from error

    def _run(self, warehouse: Warehouse, source: Source, sql: str) -> list[Row]:
        with self.meter.statement(source):
            return warehouse.query(sql, source.session)

    def describe_ahead(self, sources: Iterable[Source | QueryError]) -> None:
        """Many to a statement. If that fails, each is described alone when it is wanted."""

        def describe_together(some: Sequence[Source]) -> None:
            with suppress(QueryError):
                found = self.warehouse.describe_each([each.pin(each.sql, self.now) for each in some], some[0].session)
                self._columns.update(zip(some, found, strict=True))

        # One that is a whole table may be a metric view, which can only be described alone.
        queries = dict.fromkeys(_for_nobody(each) for each in sources if isinstance(each, Source) and not each.asset)
        alike = grouped((each for each in queries if each not in self._columns), lambda each: each.session)
        step = _DESCRIBED_TOGETHER
        self.each(describe_together, (each[at : at + step] for each in alike for at in range(0, len(each), step)))

    def describe(self, source: Source) -> list[Column]:
        source = _for_nobody(source)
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


def _for_nobody(source: Source) -> Source:
    """Its columns are the same for every viewer."""
    return replace(source, viewer=NOBODY) if source.viewer or source.depends_on_viewer else source


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
