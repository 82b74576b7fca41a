"""The ledger as a DuckDB file of its own. Connections are short, so that runs and readers take turns."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from operator import attrgetter
from pathlib import Path

import duckdb
import pandas as pd

from dashboard_monitor.engines.duckdb.files import HOME_CATALOG, engine, visit
from dashboard_monitor.errors import EngineError, InputError
from dashboard_monitor.ledger.interface import Partition, R
from dashboard_monitor.ledger.records.base import Record
from dashboard_monitor.ledger.schema import FORMAT_VERSION, TABLES, column_types, to_records

_FORMAT_TABLE = "ledger_format"


class DuckDBLedger:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = engine()

    def replace(self, *partitions: Partition) -> None:
        with self._writing() as connection:
            for partition in partitions:
                conditions = "".join(f' AND "{name}" = ?' for name in partition.where)
                connection.execute(
                    f"DELETE FROM {partition.table.TABLE} WHERE list_contains(?, date){conditions}",
                    [list(partition.nights), *partition.where.values()],
                )
                if partition.rows:
                    connection.execute(f"INSERT INTO {partition.table.TABLE} {_incoming(connection, partition.rows)}")

    def append(self, rows: Sequence[Record]) -> None:
        if rows:
            with self._writing() as connection:
                table = rows[0].TABLE
                connection.execute(f"INSERT INTO {table} {_incoming(connection, rows)} EXCEPT SELECT * FROM {table}")

    def select(
        self, table: type[R], since: date | None = None, until: date | None = None, /, **where: str | Collection[str]
    ) -> list[R]:
        if not self.path.exists():
            return []
        conditions: dict[str, object] = {"date >= ?": since, "date <= ?": until}
        for name, given in where.items():
            conditions[f'list_contains(?, "{name}")'] = (
                [str(given)] if isinstance(given, str) else list(map(str, given))
            )
        conditions = {sql: value for sql, value in conditions.items() if value is not None}
        with self._open(write=False) as connection:
            if not self._is_set_up(connection):
                return []
            sql = f"SELECT * FROM {table.TABLE} WHERE {' AND '.join(conditions) or 'TRUE'}"
            rows = connection.execute(sql, list(conditions.values())).fetchall()
        return to_records(table, rows)

    @contextmanager
    def _open(self, *, write: bool) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            if write:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            with visit(self._engine, self.path, write=write) as connection:
                yield connection
        except (duckdb.Error, OSError) as error:
            raise EngineError(f"the ledger {self.path} failed: {error}") from error

    @contextmanager
    def _writing(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._open(write=True) as connection:
            connection.begin()
            if not self._is_set_up(connection):
                for table in TABLES:
                    columns = ", ".join(f'"{name}" {kind}' for name, kind in column_types(table).items())
                    connection.execute(f"CREATE TABLE {table.TABLE} ({columns})")
                connection.execute(f"CREATE TABLE {_FORMAT_TABLE} AS SELECT {FORMAT_VERSION} AS version")
            yield connection
            connection.commit()

    def _is_set_up(self, connection: duckdb.DuckDBPyConnection) -> bool:
        listing = f"SELECT table_name FROM duckdb_tables() WHERE database_name = '{HOME_CATALOG}'"
        tables = [name for (name,) in connection.execute(listing).fetchall()]
        if not tables:
            return False
        if _FORMAT_TABLE not in tables:
            raise InputError(f"{self.path} holds other tables and is not a ledger")
        ((version,),) = connection.execute(f"SELECT max(version) FROM {_FORMAT_TABLE}").fetchall()
        if version != FORMAT_VERSION:
            raise InputError(
                f"{self.path} has ledger format {version}; this release reads {FORMAT_VERSION}, so upgrade it"
            )
        return True


def _incoming(connection: duckdb.DuckDBPyConnection, rows: Sequence[Record]) -> str:
    """A query that returns `rows`."""
    columns = column_types(type(rows[0]))
    frame = pd.DataFrame(map(attrgetter(*columns), rows), columns=list(columns), dtype=object)
    # DuckDB guesses an object column's type from a sample, which may be all None.
    connection.execute(f"SET pandas_analyze_sample = {len(rows)}")
    connection.register("incoming", frame)
    return "SELECT {} FROM incoming".format(", ".join(f'CAST("{name}" AS {kind})' for name, kind in columns.items()))
