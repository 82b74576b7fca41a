"""A schema of its own for `doctor --full`, in a DuckDB warehouse."""

from pathlib import Path

import duckdb

from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor.errors import EngineError


class DuckDBScratch:
    def __init__(self, warehouse: Path, schema: str) -> None:
        self._warehouse, self.schema = warehouse, schema

    def create(self) -> None:
        self._run(f"CREATE SCHEMA {self.schema}")

    def create_view(self, view: str, table: str) -> None:
        self._run(f"CREATE VIEW {view} AS SELECT * FROM {table}")

    def remove(self) -> None:
        self._run(f"DROP SCHEMA IF EXISTS {self.schema} CASCADE")

    def _run(self, sql: str) -> None:
        try:
            with connect(self._warehouse, write=True) as connection:
                connection.execute(sql)
        except duckdb.Error as error:
            raise EngineError(str(error)) from error
