"""A project's ledger."""

from dashboard_monitor.ledger.duckdb_ledger import DuckDBLedger
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.project.folder import Project


def project_ledger(project: Project) -> Ledger:
    """Opening it reads nothing, and wakes no warehouse."""
    place, databricks = project.settings.ledger_place, project.settings.warehouse.databricks
    if isinstance(place, str) and databricks:
        from dashboard_monitor.engines.databricks.statements import Statements
        from dashboard_monitor.ledger.delta_ledger import DeltaLedger

        return DeltaLedger(Statements(databricks, "ledger"), place)
    return DuckDBLedger(project.path(place))
