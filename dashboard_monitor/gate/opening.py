"""A project's gate, fitted to its dashboards."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.engines.opening import writing
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.order import grouped
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.lineage.graph import Lineage, project_lineage
from dashboard_monitor.lineage.tables import Medallion
from dashboard_monitor.project.folder import Project


def grouped_tables(project: Project, lineage: Lineage) -> Medallion:
    """The project's tables, with those that a dataset joins marked to be published together.

    Grouping them reads every check, so a bad one is refused here, before anything is written.
    """
    return grouped(project, lineage.tables, lineage.joins().values())


@contextmanager
def open_gate(project: Project, night: date, medallion: Medallion | None = None) -> Iterator[Gate]:
    medallion = medallion or grouped_tables(project, project_lineage(project, load_dashboards(project).readable))
    with writing(project) as warehouse:
        yield Gate(project, medallion, project_ledger(project), warehouse, night)
