"""Loading a table from files. All of them are read and typed before the warehouse is written."""

from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from dashboard_monitor.engines.duckdb.files import engine
from dashboard_monitor.errors import EngineError, QueryError
from dashboard_monitor.gate.files.conversion import Conversion
from dashboard_monitor.gate.files.staging import stage
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.lineage.tables import MedallionTable
from dashboard_monitor.spark_sql.values import quote
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name


def load_files(gate: Gate, table: MedallionTable, target: str) -> None:
    settings, files = gate.project.settings, gate.project.find(table.spec.files or "")
    if not files:
        raise QueryError(f"no file matches {table.spec.files}")
    kept, hidden = cache(partial(_columns_now, gate, table.name)), settings.profile.hidden
    wall_clock_type = "TIMESTAMPTZ" if settings.warehouse.databricks else "TIMESTAMP"

    def has_values(column: str) -> bool:
        filled = f"{quote_name(kept()[column][0])} IS NOT NULL"
        return bool(gate.warehouse.query(f"SELECT 1 FROM {quote_dotted(table.name)} WHERE {filled} LIMIT 1"))

    with TemporaryDirectory(prefix="dashboard-monitor-") as scratch, engine() as db:
        try:
            db.execute(f"SET TimeZone = {quote(settings.timezone.key)}; SET temp_directory = {quote(scratch)}")
            staging = stage(db, Path(scratch), gate.project.root, files, table.spec)
            parquet = Conversion(
                staging, table.spec, hidden, kept, has_values, wall_clock_type, gate.night
            ).to_parquet()
        except (OSError, duckdb.OutOfMemoryException) as error:
            raise EngineError(f"{table.spec.files} could not be read on this machine: {error}") from None
        except duckdb.Error as error:
            reason = hidden.error(str(error).splitlines()[0])
            raise QueryError(f"{table.spec.files} could not be read: {reason}") from None
        gate.warehouse.load_table(target, parquet)


def _columns_now(gate: Gate, table: str) -> dict[str, tuple[str, str]]:
    """The table itself is the record of its types, so a load that never reached it settles nothing."""
    try:
        columns = gate.warehouse.describe(f"SELECT * FROM {quote_dotted(table)}")
    except QueryError:
        schema, _, name = table.rpartition(".")
        if name in gate.warehouse.list_tables(schema):
            raise
        return {}
    return {column.name.lower(): (column.name, column.type) for column in columns}
