"""Writing a DuckDB warehouse's tables."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from sqlglot import exp

from dashboard_monitor.errors import QueryError
from dashboard_monitor.warehouses.duckdb.files import HOME_CATALOG, connect
from dashboard_monitor.warehouses.duckdb.reader import DuckDBReader
from dashboard_monitor.warehouses.interface import DEFAULT_SESSION, Session

_READERS = {
    ".csv": "read_csv(?, union_by_name = true, sample_size = -1)",
    ".parquet": "read_parquet(?, union_by_name = true)",
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "read_json(?, union_by_name = true, sample_size = -1)"),
}


class DuckDBWriter(DuckDBReader):
    def replace_table(self, table: str, sql: str, session: Session = DEFAULT_SESSION) -> None:
        self._create(table, self.translate(sql, session), [], session)

    def load_table(self, table: str, files: Sequence[Path]) -> None:
        readers = {_READERS.get(Path(file.name.lower().removesuffix(".gz")).suffix) for file in files}
        if len(readers) != 1 or None in readers:
            raise QueryError(f"the files of {table} must all be one of {', '.join(_READERS)}")
        self._create(table, f"SELECT * FROM {readers.pop()}", [[str(file) for file in files]], DEFAULT_SESSION)

    def version(self, table: str) -> str:
        name = ".".join(exp.to_identifier(part, quoted=True).sql("databricks") for part in table.split("."))
        rows = self.translate(f"SELECT * FROM {name}")
        with self.cursor() as cursor:
            columns = cursor.execute(f"DESCRIBE {rows}").fetchall()
            content = cursor.execute(f"SELECT count(*), sum(hash(__row)) FROM ({rows}) AS __row").fetchall()
        return hashlib.sha256(repr((columns, content)).encode()).hexdigest()[:16]

    def _create(self, table: str, query: str, parameters: list[object], session: Session) -> None:
        schema, name = (exp.to_identifier(part, quoted=True).sql("duckdb") for part in table.split(".")[-2:])
        with self.cursor(session) as cursor:
            cursor.execute(f"CREATE SCHEMA IF NOT EXISTS {HOME_CATALOG}.{schema}")
            cursor.execute(f"CREATE OR REPLACE TABLE {HOME_CATALOG}.{schema}.{name} AS {query}", parameters)
        self.tables_changed()


@contextmanager
def open_writer(
    path: Path, *, attach: Mapping[str, Path] | None = None, timezone: str = "UTC"
) -> Iterator[DuckDBWriter]:
    """Nobody else can read or write the warehouse meanwhile."""
    with connect(path, write=True, attach=attach) as connection:
        yield DuckDBWriter(connection, timezone)
