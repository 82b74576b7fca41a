"""The project's warehouse, for assets of a team's own that are merged into the code location."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from dagster_duckdb import DuckDBResource

from dashboard_monitor.warehouses.duckdb.files import connect


class WarehouseResource(DuckDBResource):
    """Takes turns with the monitor, downloads no extension, and lets go of the file even after an error."""

    @contextmanager
    def get_connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with connect(Path(self.database), write=True) as connection:
            yield connection
