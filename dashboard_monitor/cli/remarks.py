"""What `run`, `replay` and `status` say of a night, less what a person does not need."""

from collections.abc import Iterable
from datetime import date
from typing import TYPE_CHECKING

from dashboard_monitor.cli.output import complain, is_verbose
from dashboard_monitor.project.folder import Project

if TYPE_CHECKING:
    from dashboard_monitor.ledger.ledger import Ledger


def shows_cost(project: Project) -> bool:
    """Statements on DuckDB cost nothing."""
    return is_verbose() or project.settings.warehouse.databricks is not None


def say_remarks(project: Project, ledger: "Ledger", night: date, remarks: Iterable[str], alerts: str = "") -> None:
    """`alerts` have just been printed, and are not repeated."""
    from dashboard_monitor.night.costs import cost_remark

    cost = None if shows_cost(project) else cost_remark(ledger, night)
    for remark in remarks:
        if remark != cost and (is_verbose() or remark not in alerts):
            complain(remark)
