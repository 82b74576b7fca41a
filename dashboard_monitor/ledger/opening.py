"""A project's ledger."""

from dashboard_monitor.engines.opening import ledger_store
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.remembering import RememberingLedger
from dashboard_monitor.project.folder import Project


def project_ledger(project: Project) -> Ledger:
    """Opening it reads nothing, and wakes no warehouse."""
    if project.kept is None:
        return Ledger(ledger_store(project))
    place = "ledger", project.settings.ledger_place, project.settings.warehouse.model_dump_json()
    return project.keep(place, lambda: RememberingLedger(Ledger(ledger_store(project))))
