"""Writing a DuckDB warehouse's tables."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from glob import escape
from pathlib import Path

from sqlglot import exp

from dashboard_monitor.engines.duckdb.files import HOME_CATALOG, connect
from dashboard_monitor.engines.duckdb.reader import TIMEOUT_SECONDS, DuckDBReader
from dashboard_monitor.engines.interface import DEFAULT_SESSION, Copy, Session, State
from dashboard_monitor.engines.meter import Metered
from dashboard_monitor.errors import QueryError
from dashboard_monitor.project.hiding import NOTHING_HIDDEN, Hidden
from dashboard_monitor.spark_sql.values import quote

_TABLES = "SELECT lower(table_name) FROM information_schema.tables WHERE table_catalog = ? AND lower(table_schema) = ?"


class DuckDBWriter(DuckDBReader):
    def replace_table(self, table: str, sql: str, session: Session = DEFAULT_SESSION) -> None:
        self._write(self._creation(table, self.translate(sql, session)), session)

    def create_table(self, table: str, sql: str, session: Session = DEFAULT_SESSION) -> None:
        self.replace_table(table, sql, session)

    def load_table(self, table: str, files: Sequence[Path]) -> None:
        paths = ", ".join(quote(escape(str(file))) for file in files)
        self._write(self._creation(table, f"SELECT * FROM read_parquet([{paths}], hive_partitioning = false)"))

    def copy_tables(self, copies: Sequence[Copy]) -> None:
        self._write([statement for copy in copies for statement in self._copying(copy)])

    def clone_table(self, table: str, target: str) -> None:
        self.copy_tables([Copy(table, target)])

    def require_writable(self, table: str) -> None:
        self._own(table)

    def drop_table(self, table: str) -> None:
        self._write([f"DROP TABLE IF EXISTS {self._own(table)}"])

    def list_tables(self, schema: str) -> list[str]:
        catalog, _, name = schema.lower().rpartition(".")
        with self.cursor() as cursor:
            found = cursor.execute(_TABLES, [self._attached(catalog) or HOME_CATALOG, name]).fetchall()
        return [table for (table,) in found]

    def states(self, tables: Collection[str]) -> dict[str, State]:
        """DuckDB keeps no history, so a table's version is its fingerprint."""
        return {table: state for table in tables if (state := self._scanned(table))}

    def fingerprint(self, table: str) -> str | None:
        return state.version if (state := self._scanned(table)) else None

    def _scanned(self, table: str) -> State | None:
        schema, _, name = table.lower().rpartition(".")
        if name not in self.list_tables(schema):
            return None
        rows = self._rows(table)
        with self.cursor() as cursor:
            columns = [column[:2] for column in cursor.execute(f"DESCRIBE {rows}").fetchall()]
            content = cursor.execute(f"SELECT count(*), sum(hash(__row)) FROM ({rows}) AS __row").fetchall()
        return State(hashlib.sha256(repr((columns, content)).encode()).hexdigest()[:16], content[0][0])

    def _copying(self, copy: Copy) -> list[str]:
        if copy.where is None:
            return self._creation(copy.target, self._rows(copy.source))
        kept = self._rows(copy.target, f"({copy.where}) IS NOT TRUE")
        return self._creation(copy.target, f"({kept}) UNION ALL ({self._rows(copy.source, copy.where)})")

    def _rows(self, table: str, where: str = "TRUE") -> str:
        return self.translate(f"SELECT * FROM {_quoted(table.split('.'), 'databricks')} WHERE {where}")

    def _creation(self, table: str, query: str) -> list[str]:
        schema = _quoted([HOME_CATALOG, table.split(".")[-2]])
        return [f"CREATE SCHEMA IF NOT EXISTS {schema}", f"CREATE OR REPLACE TABLE {self._own(table)} AS {query}"]

    def _own(self, table: str) -> str:
        *catalog, schema, name = table.split(".")
        if catalog and self._attached(catalog[0]):
            raise QueryError(f"{table} cannot be written, as the catalog {catalog[0]} is attached read-only")
        return _quoted([HOME_CATALOG, schema, name])

    def _attached(self, catalog: str) -> str | None:
        listing = "SELECT database_name FROM duckdb_databases() WHERE path IS NOT NULL AND lower(database_name) = ?"
        if not catalog:
            return None
        with self.cursor() as cursor:
            return next((name for (name,) in cursor.execute(listing, [catalog.lower()]).fetchall()), None)

    def _write(self, statements: Sequence[str], session: Session = DEFAULT_SESSION) -> None:
        with self.cursor(session) as cursor:
            cursor.begin()
            for statement in statements:
                cursor.execute(statement)
            cursor.commit()
        self.tables_changed()


def _quoted(parts: Sequence[str], dialect: str = "duckdb") -> str:
    return ".".join(exp.to_identifier(part, quoted=True).sql(dialect) for part in parts)


@contextmanager
def open_writer(
    path: Path,
    *,
    attach: Mapping[str, Path] | None = None,
    timezone: str = "UTC",
    timeout: float = TIMEOUT_SECONDS,
    hidden: Hidden = NOTHING_HIDDEN,
    metered: Metered = nullcontext,
) -> Iterator[DuckDBWriter]:
    """Nobody else can read or write the warehouse meanwhile."""
    with connect(path, write=True, attach=attach) as connection:
        yield DuckDBWriter(connection, timezone, timeout, hidden, metered)
