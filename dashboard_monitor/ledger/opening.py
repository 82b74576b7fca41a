"""A project's ledger."""

from dashboard_monitor.ledger.duckdb_ledger import DuckDBLedger
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.project.folder import Project


def project_ledger(project: Project) -> Ledger:
    return DuckDBLedger(project.path(project.settings.ledger))
