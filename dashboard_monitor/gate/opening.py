"""A project's gate, fitted to its dashboards."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date

from dashboard_monitor.dashboards.lakeview.model import Dashboard
from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.engines.opening import writing
from dashboard_monitor.gate.medallion import Medallion, declared_name, load_medallion
from dashboard_monitor.gate.order import grouped
from dashboard_monitor.gate.state import Gate
from dashboard_monitor.gate.tile_gate import judge_tiles
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.project.folder import Project
from dashboard_monitor.queries.sources import Source, default_sources


def dataset_tables(project: Project, dashboards: Sequence[Dashboard]) -> dict[tuple[str, str], set[str]]:
    """The tables that each dataset reads, by its dashboard's name and its own."""
    return {
        key: {declared_name(project, table) for table in source.tables}
        for key, source in default_sources(dashboards, project.settings).items()
        if isinstance(source, Source)
    }


def dashboard_medallion(project: Project, dashboards: Sequence[Dashboard]) -> Medallion:
    """The project's tables, with those that a dataset joins marked to be published together.

    Grouping them reads every check, so a bad one is refused here, before anything is written.
    """
    medallion = load_medallion(project)
    return medallion and grouped(project, medallion, dataset_tables(project, dashboards).values())


@contextmanager
def open_gate(project: Project, night: date, medallion: Medallion | None = None) -> Iterator[Gate]:
    medallion = medallion or dashboard_medallion(project, load_dashboards(project).readable)
    with writing(project) as warehouse:
        yield Gate(project, medallion, project_ledger(project), warehouse, night, judge_tiles)
