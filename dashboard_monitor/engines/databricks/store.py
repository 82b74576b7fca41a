"""A ledger's tables in Delta. Any statement may run twice, so none of them is a plain INSERT."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import date, datetime, timedelta
from itertools import starmap

from dashboard_monitor.engines.databricks.lease import leased
from dashboard_monitor.engines.databricks.quoting import dotted, identifier, literal
from dashboard_monitor.engines.databricks.statements import NoSuchTableError, Statements
from dashboard_monitor.engines.interface import Row
from dashboard_monitor.engines.store import Columns, Connection, Dialect, Selection
from dashboard_monitor.errors import EngineError, QueryError

BATCH_BYTES = 12 * 2**20
"""A statement may be 16 MiB long."""

_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
# So that of two copies of one MERGE that run at once, the second conflicts and does not add the rows again.
_PROPERTIES = "'delta.isolationLevel' = 'Serializable', 'delta.enableDeletionVectors' = 'false'"
_LEASE_TABLE = "ledger_lease"
_READERS: dict[str, Callable[[str], object]] = {
    "STRING": str,
    "DOUBLE": float,
    "INT": int,
    "BIGINT": int,
    "BOOLEAN": "true".__eq__,
    "DATE": date.fromisoformat,
    "TIMESTAMP": lambda text: _EPOCH + int(text) * _MICROSECOND,
}


class DeltaStore:
    """Delta has no transactions, so each write commits by itself and a store is its own connection."""

    def __init__(self, statements: Statements, schema: str) -> None:
        self.name, self._statements = schema, statements
        self.dialect = Dialect(
            table=lambda table: dotted(f"{schema}.{table}"),
            column=identifier,
            literal=_literal,
            array=lambda items: f"array({items})",
            split=lambda text, pattern: f"split({text}, {pattern})",
            json_item=lambda json, outer, inner: (
                f"get(get(from_json({json}, 'array<array<string>>'), {outer}), {inner})"
            ),
            interleave=lambda one, other: (
                f"array_join(flatten(zip_with(from_json({one}, 'array<string>'), "
                f"from_json({other}, 'array<string>'), (one, other) -> array(one, other))), '')"
            ),
            json=lambda array: f"to_json({array})",
            joined=lambda text: f"array_join(collect_list({text}), ',')",
            days=lambda day: f"unix_date({day})",
            microseconds=lambda timestamp: f"unix_micros({timestamp})",
        )

    def might_exist(self) -> bool:
        return True

    @contextmanager
    def connect(self, *, write: bool) -> Iterator[Connection]:
        try:
            yield self
        except QueryError as error:
            raise EngineError(f"the ledger {self.name} failed: {error}") from error

    def versions(self, table: str) -> set[int]:
        try:
            return {row[0] for row in self.select({"version": "BIGINT"}, self.dialect.table(table))}
        except NoSuchTableError:
            return set()

    def select(self, columns: Columns, source: str) -> list[Row]:
        return self.select_each([(columns, source)])[0]

    def select_each(self, selections: Sequence[Selection]) -> list[list[Row]]:
        parts = (
            f"SELECT {part} AS part, array({', '.join(starmap(_as_text, columns.items()))}) AS cells FROM {source}"
            for part, (columns, source) in enumerate(selections)
        )
        readers = [[_READERS[kind] for kind in columns.values()] for columns, _ in selections]
        answers: list[list[Row]] = [[] for _ in selections]
        for part, cells in self._statements.run("\nUNION ALL\n".join(parts)):
            read = zip(readers[part], cells, strict=True)
            answers[part].append(tuple(None if text is None else reader(text) for reader, text in read))
        return answers

    def select_if_there(self, selections: Sequence[Selection]) -> list[list[Row]] | None:
        try:
            return self.select_each(selections)
        except QueryError as error:
            if isinstance(error, NoSuchTableError) or "[UNRESOLVED_COLUMN" in str(error):
                return None
            raise

    def insert(self, table: str, columns: Columns, rows: Sequence[Row], among: str = "TRUE") -> None:
        for batch in _batches(list(dict.fromkeys(rows))):
            self._merge(table, _incoming(columns, batch), list(columns), among)

    def insert_from(self, table: str, query: str, key: Sequence[str]) -> None:
        self._merge(table, query, key)

    def replace(self, table: str, columns: Columns, rows: Sequence[Row], condition: str) -> None:
        first, *rest = (_incoming(columns, batch) for batch in _batches(rows))
        self._statements.run(f"INSERT INTO {self.dialect.table(table)} REPLACE WHERE {condition} {first}")
        for query in rest:
            self._merge(table, query, list(columns))

    def create_table(self, table: str, columns: Columns) -> None:
        listed = ", ".join(f"`{name}` {kind}" for name, kind in columns.items())
        self._statements.create(
            self.name,
            f"CREATE TABLE IF NOT EXISTS {self.dialect.table(table)} ({listed}) "
            f"USING DELTA TBLPROPERTIES ({_PROPERTIES})",
        )

    def create_view(self, view: str, query: str) -> None:
        self._statements.run(f"CREATE VIEW IF NOT EXISTS {self.dialect.table(view)} AS {query}")

    def drop_table(self, table: str) -> None:
        self._statements.run(f"DROP TABLE IF EXISTS {self.dialect.table(table)}")

    def tables(self) -> set[str]:
        everything, views = (
            {row[1] for row in self._statements.run(f"SHOW {kind} IN {dotted(self.name)}")}
            for kind in ("TABLES", "VIEWS")
        )
        return everything - views

    def alone(self) -> AbstractContextManager[None]:
        return leased(self._statements, self.dialect.table(_LEASE_TABLE), _PROPERTIES)

    def _merge(self, table: str, query: str, key: Sequence[str], among: str = "TRUE") -> None:
        same = " AND ".join(f"held.`{name}` <=> incoming.`{name}`" for name in key)
        self._statements.run(
            f"MERGE INTO {self.dialect.table(table)} AS held USING ({query}) AS incoming "
            f"ON {among} AND {same} WHEN NOT MATCHED THEN INSERT *"
        )


def _literal(value: object) -> str:
    if isinstance(value, datetime):
        return f"TIMESTAMP '{value}+00:00'"
    if isinstance(value, date):
        return f"DATE '{value}'"
    return literal(value) if isinstance(value, str) else str(value)


def _batches(rows: Sequence[Row]) -> Iterator[str]:
    """At least one literal, each a JSON array of rows of text. Spark parses one far faster than a long VALUES."""
    batch: list[str] = []
    size = 0
    for row in rows:
        encoded = literal(json.dumps(list(map(_to_stored, row)), separators=(",", ":")))[1:-1]
        if batch and size + len(encoded) > BATCH_BYTES:
            yield f"'[{','.join(batch)}]'"
            batch, size = [], 0
        batch.append(encoded)
        size += len(encoded) + 1
    yield f"'[{','.join(batch)}]'"


def _incoming(columns: Columns, batch: str) -> str:
    """A query that returns a batch's rows."""
    outputs = (
        f"timestamp_micros(CAST(cells[{index}] AS BIGINT)) AS `{name}`"
        if kind == "TIMESTAMP"
        else f"CAST(cells[{index}] AS {kind}) AS `{name}`"
        for index, (name, kind) in enumerate(columns.items())
    )
    return f"SELECT {', '.join(outputs)} FROM (SELECT explode(from_json({batch}, 'array<array<string>>')) AS cells)"


def _to_stored(value: object) -> str | None:
    if isinstance(value, datetime):
        return str((value - _EPOCH) // _MICROSECOND)
    return None if value is None else str(value)


def _as_text(column: str, kind: str) -> str:
    """As numbers, timestamps keep their microseconds and do not depend on the warehouse's zone."""
    return f"CAST({f'unix_micros(`{column}`)' if kind == 'TIMESTAMP' else f'`{column}`'} AS STRING)"
