"""The ledger as Delta tables. Any statement may run twice, so none of them is a plain INSERT."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from operator import attrgetter

from dashboard_monitor.engines.databricks.quoting import dotted, identifier, literal
from dashboard_monitor.engines.databricks.statements import NoSuchTableError, Statements
from dashboard_monitor.engines.interface import Row
from dashboard_monitor.errors import EngineError, InputError, QueryError
from dashboard_monitor.ledger.interface import Partition, R
from dashboard_monitor.ledger.records.base import Record
from dashboard_monitor.ledger.schema import FORMAT_VERSION, column_types, to_records

BATCH_BYTES = 12 * 2**20
"""A statement may be 16 MiB long."""

_FORMAT_TABLE = "ledger_format"
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
# So that of two copies of one MERGE that run at once, the second conflicts and does not add the rows again.
_PROPERTIES = "'delta.isolationLevel' = 'Serializable', 'delta.enableDeletionVectors' = 'false'"


class DeltaLedger:
    """Tables are made when first written. A write to several tables commits them one by one, in the order given."""

    def __init__(self, statements: Statements, schema: str) -> None:
        self._statements = statements
        self._schema = schema
        self._format_is_known = False

    def replace(self, *partitions: Partition) -> None:
        with self._using(write=True):
            for partition in partitions:
                if partition.nights:
                    self._replace(partition)

    def append(self, rows: Sequence[Record]) -> None:
        if rows:
            with self._using(write=True):
                for batch in _batches(list(dict.fromkeys(rows))):
                    self._merge(type(rows[0]), batch)

    def select(
        self, table: type[R], since: date | None = None, until: date | None = None, /, **where: str | Collection[str]
    ) -> list[R]:
        bounds = [f"`date` {sign} DATE '{day}'" for sign, day in ((">=", since), ("<=", until)) if day]
        columns = column_types(table)
        # As numbers, timestamps keep their microseconds and do not depend on the warehouse's zone.
        outputs = (f"unix_micros(`{n}`)" if kind == "TIMESTAMP" else f"`{n}`" for n, kind in columns.items())
        conditions = " AND ".join([*bounds, *_matching(where)]) or "TRUE"
        with self._using(write=False):
            rows = self._rows(f"SELECT {', '.join(outputs)} FROM {self._name(table.TABLE)} WHERE {conditions}")
        is_time = [kind == "TIMESTAMP" for kind in columns.values()]
        return to_records(table, (tuple(map(_from_stored, row, is_time)) for row in rows))

    def _replace(self, partition: Partition) -> None:
        table = partition.table
        nights = ", ".join(f"DATE '{night}'" for night in partition.nights)
        condition = " AND ".join([f"`date` IN ({nights})", *_matching(partition.where)])
        first, *rest = _batches(partition.rows)
        self._write(table, f"INSERT INTO {self._name(table.TABLE)} REPLACE WHERE {condition} {_incoming(table, first)}")
        for batch in rest:
            self._merge(table, batch)

    def _merge(self, table: type[Record], batch: str) -> None:
        same = " AND ".join(f"held.`{name}` <=> incoming.`{name}`" for name in column_types(table))
        self._write(
            table,
            f"MERGE INTO {self._name(table.TABLE)} AS held USING ({_incoming(table, batch)}) AS incoming "
            f"ON {same} WHEN NOT MATCHED THEN INSERT *",
        )

    def _write(self, table: type[Record], sql: str) -> None:
        try:
            self._statements.run(sql)
        except NoSuchTableError:
            columns = ", ".join(f"`{name}` {kind}" for name, kind in column_types(table).items())
            self._statements.run(
                f"CREATE TABLE IF NOT EXISTS {self._name(table.TABLE)} ({columns}) "
                f"USING DELTA TBLPROPERTIES ({_PROPERTIES})"
            )
            self._statements.run(sql)

    def _rows(self, sql: str) -> list[Row]:
        try:
            return self._statements.run(sql)
        except NoSuchTableError:
            return []

    @contextmanager
    def _using(self, *, write: bool) -> Iterator[None]:
        try:
            if not self._format_is_known:
                self._check_format(write=write)
            yield
        except QueryError as error:
            raise EngineError(f"the ledger {self._schema} failed: {error}") from error

    def _check_format(self, *, write: bool) -> None:
        found = self._rows(f"SELECT max(version) FROM {self._name(_FORMAT_TABLE)}")
        if found and found[0][0] != FORMAT_VERSION:
            raise InputError(
                f"{self._schema} has ledger format {found[0][0]}; this release reads {FORMAT_VERSION}, so upgrade it"
            )
        if write and not found:
            self._statements.create(
                self._schema,
                f"CREATE TABLE IF NOT EXISTS {self._name(_FORMAT_TABLE)} USING DELTA "
                f"AS SELECT {FORMAT_VERSION} AS version",
            )
        self._format_is_known = write or bool(found)

    def _name(self, table: str) -> str:
        return dotted(f"{self._schema}.{table}")


def _matching(where: Mapping[str, str | Collection[str]]) -> Iterator[str]:
    for name, given in where.items():
        choices = ", ".join(literal(str(choice)) for choice in ([given] if isinstance(given, str) else given))
        yield f"{identifier(name)} IN ({choices})" if choices else "FALSE"


def _batches(rows: Sequence[Record]) -> Iterator[str]:
    """At least one literal, each a JSON array of rows of text. Spark parses one far faster than a long VALUES."""
    values = attrgetter(*column_types(type(rows[0]))) if rows else lambda row: ()
    batch: list[str] = []
    size = 0
    for row in rows:
        encoded = literal(json.dumps(list(map(_to_stored, values(row))), separators=(",", ":")))[1:-1]
        if batch and size + len(encoded) > BATCH_BYTES:
            yield f"'[{','.join(batch)}]'"
            batch, size = [], 0
        batch.append(encoded)
        size += len(encoded) + 1
    yield f"'[{','.join(batch)}]'"


def _incoming(table: type[Record], batch: str) -> str:
    """A query that returns a batch's rows."""
    columns = (
        f"timestamp_micros(CAST(cells[{index}] AS BIGINT)) AS `{name}`"
        if kind == "TIMESTAMP"
        else f"CAST(cells[{index}] AS {kind}) AS `{name}`"
        for index, (name, kind) in enumerate(column_types(table).items())
    )
    return f"SELECT {', '.join(columns)} FROM (SELECT explode(from_json({batch}, 'array<array<string>>')) AS cells)"


def _to_stored(value: object) -> str | None:
    if isinstance(value, datetime):
        return str((value - _EPOCH) // _MICROSECOND)
    return None if value is None else str(value)


def _from_stored(value: object, is_time: bool) -> object:
    return _EPOCH + value * _MICROSECOND if is_time and isinstance(value, int) else value
