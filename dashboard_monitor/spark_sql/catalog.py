"""The tables that a query may read, seen with Databricks' names and types."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from duckdb import DuckDBPyConnection
from duckdb.sqltypes import DuckDBPyType

from dashboard_monitor.errors import QueryError, UnsupportedError

from . import datatypes
from .datatypes import Type, quote_name

_TABLES = """
    SELECT database_name, schema_name, table_name FROM duckdb_tables()
    UNION ALL SELECT database_name, schema_name, view_name FROM duckdb_views() WHERE NOT internal"""
_FILE_CATALOGS = "SELECT lower(database_name) FROM duckdb_databases() WHERE path IS NOT NULL"
_FILE_FORMATS = ("avro", "binaryfile", "csv", "delta", "json", "orc", "parquet", "text", "xml")

_TYPES = {
    **{name: Type(name) for name in ("boolean", "tinyint", "smallint", "bigint", "float", "double", "date")},
    **dict.fromkeys(("integer", "usmallint"), datatypes.INT),
    **dict.fromkeys(("hugeint", "uhugeint", "bignum"), datatypes.decimal(38, 0)),
    "utinyint": datatypes.SMALLINT,
    "uinteger": datatypes.BIGINT,
    "ubigint": datatypes.decimal(20, 0),
    "blob": datatypes.BINARY,
    "variant": datatypes.VARIANT,
}


@dataclass(frozen=True)
class StoredColumn:
    name: str
    type: Type
    sql: str
    """Reads the column as `type` is held."""
    is_instant: bool = False


@dataclass(frozen=True)
class StoredTable:
    sql: str
    columns: tuple[StoredColumn, ...]


class Catalog:
    """Remembers what it has looked up, so it is replaced when a table changes."""

    def __init__(self, cursor: Callable[[], AbstractContextManager[DuckDBPyConnection]], home: str) -> None:
        """`home` is the catalog of a name that gives none."""
        self._cursor = cursor
        self._home = home
        with cursor() as reading:
            self._catalogs = {name for (name,) in reading.execute(_FILE_CATALOGS).fetchall()}
            self._names = {tuple(map(str.lower, row)): row for row in reading.execute(_TABLES).fetchall()}
        self._tables: dict[str, StoredTable] = {}

    def table(self, parts: Sequence[str]) -> StoredTable:
        """Only listed tables are found, so a name can never be taken for a file."""
        catalog, schema, name = (
            ["", "default", *map(str.lower, parts)][-3:] if parts[1:] else ("", "default", parts[0].lower())
        )
        catalog = catalog if catalog in self._catalogs else self._home
        found = self._names.get((catalog, schema, name))
        if schema == "default":
            found = found or self._names.get((catalog, "main", name))
        if found is None or len(parts) > 3:
            if schema in _FILE_FORMATS or "/" in name:
                raise UnsupportedError(f"reading the file {parts[-1]} is not supported")
            raise QueryError(f"there is no table {'.'.join(parts)}")
        sql = ".".join(map(quote_name, found))
        if sql not in self._tables:
            with self._cursor() as cursor:
                described = cursor.sql(f"SELECT * FROM {sql}")
                self._tables[sql] = StoredTable(sql, tuple(map(_column, described.columns, described.types)))
        return self._tables[sql]

    def evaluate(self, constant_sql: str) -> Any:
        with self._cursor() as cursor:
            return cursor.execute(f"SELECT {constant_sql}").fetchall()[0][0]


def _column(name: str, stored: DuckDBPyType) -> StoredColumn:
    sql = quote_name(name)
    if stored.id == "interval":
        return StoredColumn(name, datatypes.DAY_TO_SECOND, f"epoch_us({sql})")
    seen = _type(stored)
    # The cursor's TimeZone is the session's, so the cast takes TIMESTAMPTZ to the right wall clock.
    same = str(stored) == seen.duckdb or stored.id == "integer"
    return StoredColumn(
        name, seen, sql if same else f"CAST({sql} AS {seen.duckdb})", stored.id == "timestamp with time zone"
    )


def _type(stored: DuckDBPyType) -> Type:
    children: list[Any] = stored.children if stored.id in ("decimal", "list", "array", "map", "struct") else []
    match stored.id:
        case "decimal":
            return datatypes.decimal(children[0][1], children[1][1])
        case "list" | "array":
            return datatypes.array_of(_type(children[0][1]))
        case "map":
            return datatypes.map_of(_type(children[0][1]), _type(children[1][1]))
        case "struct":
            return datatypes.struct_of([(name, _type(child)) for name, child in children])
    return datatypes.TIMESTAMP if stored.id.startswith("timestamp") else _TYPES.get(stored.id, datatypes.STRING)
