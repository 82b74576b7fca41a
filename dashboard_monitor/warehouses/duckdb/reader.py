"""Running Databricks queries on a DuckDB connection."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

import duckdb
import sqlglot
from sqlglot import exp

from dashboard_monitor.errors import EngineError, InputError, QueryError
from dashboard_monitor.warehouses.duckdb.files import HOME_CATALOG, connect
from dashboard_monitor.warehouses.interface import DEFAULT_SESSION, Column, Row, Session


class DuckDBReader:
    concurrency = 2

    def __init__(self, connection: duckdb.DuckDBPyConnection, timezone: str = "UTC") -> None:
        self._connection = connection
        self._timezone = timezone
        self._catalogs = {row[0].lower() for row in connection.execute("SHOW DATABASES").fetchall()} - {"memory"}

    def query(self, sql: str, session: Session = DEFAULT_SESSION) -> list[Row]:
        with self.cursor(session) as cursor:
            rows = cursor.execute(self.translate(sql, session)).fetchall()
        return [tuple(v.replace(tzinfo=None) if isinstance(v, datetime) else v for v in row) for row in rows]

    def describe(self, sql: str, session: Session = DEFAULT_SESSION) -> list[Column]:
        with self.cursor(session) as cursor:
            rows = cursor.execute(f"DESCRIBE {self.translate(sql, session)}").fetchall()
        return [Column(row[0], exp.DataType.build(row[1], "duckdb").sql("databricks").lower()) for row in rows]

    def translate(self, sql: str, session: Session = DEFAULT_SESSION) -> str:
        """The DuckDB query that gives a Databricks query's answer."""
        try:
            tree = sqlglot.parse_one(sql, "databricks")
        except sqlglot.errors.SqlglotError as error:
            raise QueryError(str(error)) from error
        for table in tree.find_all(exp.Table):
            if table.catalog.lower() not in self._catalogs:
                table.set("catalog", None)
        return tree.sql("duckdb")

    def tables_changed(self) -> None:
        """Forget whatever was learned of the tables' columns."""

    @contextmanager
    def cursor(self, session: Session = DEFAULT_SESSION) -> Iterator[duckdb.DuckDBPyConnection]:
        """Where translated SQL runs. DuckDB's errors leave it as the monitor's own."""
        with closing(self._connection.cursor()) as cursor:
            try:
                cursor.execute(f"USE {HOME_CATALOG}; SET ieee_floating_point_ops = false")
                cursor.execute(f"SET TimeZone = {exp.Literal.string(session.timezone or self._timezone).sql('duckdb')}")
                yield cursor
            except (duckdb.FatalException, duckdb.IOException) as error:
                raise EngineError(str(error)) from error
            except duckdb.Error as error:
                raise QueryError(str(error).partition("\n")[0]) from error


@contextmanager
def open_reader(
    path: Path, *, attach: Mapping[str, Path] | None = None, timezone: str = "UTC"
) -> Iterator[DuckDBReader]:
    """A connection for dashboards' SQL: it cannot write, read other files or reach the network."""
    if not path.is_file():
        raise InputError(f"{path}: no such DuckDB file")
    with connect(path, write=False, attach=attach) as connection:
        connection.execute("SET enable_external_access = false")
        yield DuckDBReader(connection, timezone)
