"""A ledger's tables in a DuckDB file of their own. Connections are short, so that runs and readers take turns."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import date, datetime
from pathlib import Path

import duckdb

from dashboard_monitor.engines.duckdb.files import HOME_CATALOG, engine, is_database, visit
from dashboard_monitor.engines.interface import Row
from dashboard_monitor.engines.meter import Metered
from dashboard_monitor.engines.store import Columns, Connection, Dialect, Selection
from dashboard_monitor.errors import EngineError, InputError


def _quoted(name: str) -> str:
    return f'"{name}"'


def _literal(value: object) -> str:
    if isinstance(value, date):
        return f"{'TIMESTAMP' if isinstance(value, datetime) else 'DATE'} '{value}'"
    if isinstance(value, str):
        return "'{}'".format(value.replace("'", "''").replace("\x00", "' || chr(0) || '"))
    return str(value)


_DIALECT = Dialect(
    table=_quoted,
    column=_quoted,
    literal=_literal,
    array=lambda items: f"list_value({items})",
    split=lambda text, pattern: f"regexp_split_to_array({text}, {pattern})",
    json_item=lambda json, outer, inner: f"json_extract_string({json}, '$[{outer}][{inner}]')",
    interleave=lambda one, other: (
        f"array_to_string(flatten(list_transform(list_zip(json_extract_string({one}, '$[*]'), "
        f"json_extract_string({other}, '$[*]')), lambda pair: [pair[1], pair[2]])), '')"
    ),
    json=lambda array: f"CAST(to_json({array}) AS STRING)",
    joined=lambda text: f"string_agg({text}, ',')",
    days=lambda day: f"({day} - DATE '1970-01-01')",
    microseconds=lambda timestamp: f"epoch_us({timestamp})",
)


class DuckDBStore:
    dialect = _DIALECT

    def __init__(self, path: Path, metered: Metered = nullcontext) -> None:
        self.path, self.name, self._metered = path, str(path), metered
        self._engine = engine()

    def might_exist(self) -> bool:
        return is_database(self.path)

    @contextmanager
    def connect(self, *, write: bool) -> Iterator[Connection]:
        try:
            if write:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._metered(), visit(self._engine, self.path, write=write) as cursor:
                cursor.begin()
                yield _Connection(cursor, self.name)
                cursor.commit()
        except (duckdb.Error, OSError) as error:
            raise EngineError(f"the ledger {self.path} failed: {error}") from error


class _Connection:
    dialect = _DIALECT

    def __init__(self, cursor: duckdb.DuckDBPyConnection, name: str) -> None:
        self._cursor, self._name = cursor, name

    def versions(self, table: str) -> set[int]:
        tables = self.tables()
        if tables and table not in tables:
            raise InputError(f"{self._name} holds other tables and is not a ledger")
        return {row[0] for row in self.select({"version": "BIGINT"}, table)} if tables else set()

    def select(self, columns: Columns, source: str) -> list[Row]:
        return self._cursor.execute(f"SELECT {', '.join(map(_quoted, columns))} FROM {source}").fetchall()

    def select_each(self, selections: Sequence[Selection]) -> list[list[Row]]:
        return [self.select(*each) for each in selections]

    def select_if_there(self, selections: Sequence[Selection]) -> list[list[Row]] | None:
        try:
            return self.select_each(selections)
        except (duckdb.CatalogException, duckdb.BinderException):
            return None

    def insert(self, table: str, columns: Columns, rows: Sequence[Row], among: str = "TRUE") -> None:
        names = ", ".join(map(_quoted, columns))
        held = f"SELECT {names} FROM {table} AS held WHERE {among}"
        self._cursor.execute(f"INSERT INTO {table} ({names}) {self._incoming(columns, rows)} EXCEPT {held}")

    def insert_from(self, table: str, query: str, key: Sequence[str]) -> None:
        keys = ", ".join(map(_quoted, key))
        self._cursor.execute(f"INSERT INTO {table} BY NAME SELECT * FROM ({query}) ANTI JOIN {table} USING ({keys})")

    def replace(self, table: str, columns: Columns, rows: Sequence[Row], condition: str) -> None:
        self._cursor.execute(f"DELETE FROM {table} WHERE {condition}")
        if rows:
            self._cursor.execute(f"INSERT INTO {table} BY NAME {self._incoming(columns, rows)}")

    def create_table(self, table: str, columns: Columns) -> None:
        listed = ", ".join(f"{_quoted(name)} {kind}" for name, kind in columns.items())
        self._cursor.execute(f"CREATE TABLE IF NOT EXISTS {table} ({listed})")

    def create_view(self, view: str, query: str) -> None:
        self._cursor.execute(f"CREATE OR REPLACE VIEW {view} AS {query}")

    def drop_table(self, table: str) -> None:
        self._cursor.execute(f"DROP TABLE IF EXISTS {table}")

    def alone(self) -> AbstractContextManager[None]:
        return nullcontext()  # a writer has the file to itself

    def tables(self) -> set[str]:
        listing = f"SELECT table_name FROM duckdb_tables() WHERE database_name = '{HOME_CATALOG}'"
        return {name for (name,) in self._cursor.execute(listing).fetchall()}

    def _incoming(self, columns: Columns, rows: Sequence[Row]) -> str:
        """A query that returns `rows`."""
        import pandas as pd

        # DuckDB guesses an object column's type from a sample, which may be all None.
        self._cursor.execute(f"SET pandas_analyze_sample = {len(rows)}")
        self._cursor.register("incoming", pd.DataFrame(rows, columns=list(columns), dtype=object))
        casts = (f"CAST({_quoted(name)} AS {kind}) AS {_quoted(name)}" for name, kind in columns.items())
        return f"SELECT {', '.join(casts)} FROM incoming"
