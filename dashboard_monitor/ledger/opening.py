"""A project's ledger."""

from dashboard_monitor.engines.opening import ledger_store
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.project.folder import Project


def project_ledger(project: Project) -> Ledger:
    """Opening it reads nothing, and wakes no warehouse."""
    return Ledger(ledger_store(project))
