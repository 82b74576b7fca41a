"""A project's gate, fitted to its dashboards."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.dashboards.model import Dashboard, compile_widgets, default_sources
from dashboard_monitor.engines.duckdb.files import is_database
from dashboard_monitor.engines.interface import Warehouse
from dashboard_monitor.engines.opening import reading, writing
from dashboard_monitor.gate.checks import read_checks
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.order import grouped, named_by_checks
from dashboard_monitor.gate.redirect import StagedViews
from dashboard_monitor.gate.ties import metric_ties, save_ties
from dashboard_monitor.gate.versions import BUILT, Versions
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.lineage.calls import dataset_calls, table_calls
from dashboard_monitor.lineage.graph import Lineage, project_lineage
from dashboard_monitor.lineage.tables import Medallion, declared_name, declared_tables, seen_through
from dashboard_monitor.lineage.views import known_views, read_views
from dashboard_monitor.model.decisions import RuleVersion
from dashboard_monitor.model.definitions import Listing
from dashboard_monitor.model.runs import StageRun
from dashboard_monitor.project.folder import Project
from dashboard_monitor.queries.sources import Source


def grouped_tables(project: Project, lineage: Lineage, ties: Iterable[Collection[str]] = ()) -> Medallion:
    """The project's tables, with those that a dataset joins or that are in one tie marked to be published together.

    Grouping them reads every check, so a bad one is refused here, before anything is written.
    """
    return grouped(project, lineage.tables, [*lineage.joins().values(), *ties])


def survey(project: Project) -> None:
    """Bring the cache up to date: the workspace's dashboards, the warehouse's views, and the tables that must agree."""
    if project.settings.live_dashboards:
        with project_ledger(project).reading_ahead() as ahead:
            ahead.latest(Listing, ["dashboard_id"])
            ahead.select(RuleVersion)
            ahead.select(StageRun)
    dashboards = load_dashboards(project).readable
    refresh_views(project, dashboards)
    save_ties(project, metric_ties(project, project_lineage(project, dashboards), dashboards))


def refresh_views(project: Project, dashboards: Sequence[Dashboard]) -> None:
    """Bring what lineage knows of views up to date."""
    engine = project.settings.warehouse.engine
    if isinstance(engine, Path) and not is_database(project.path(engine)):
        return  # the first load has yet to make it
    with reading(project) as warehouse:
        _read_views(project, dashboards, warehouse)


def _read_views(
    project: Project, dashboards: Sequence[Dashboard], warehouse: Warehouse, more: Iterable[str] = ()
) -> None:
    settings, tables = project.settings, declared_tables(project)
    sources = default_sources(dashboards, settings).values()
    names = set(tables).union(
        more,
        *(table.upstream for table in tables.values()),
        *named_by_checks(project, tables).values(),
        *(source.tables for source in sources if isinstance(source, Source)),
        # A parameter can choose the table, through IDENTIFIER().
        *(tile.tables for tile in compile_widgets(dashboards if settings.parameter_sets else (), settings)),
        *dataset_calls(dashboards, settings).values(),
        table_calls(tables),
    )
    # The gate writes these itself, so they are tables, and asking would cost a statement each.
    built = {name for name, table in tables.items() if table.is_built}
    read_views(project, warehouse, names, lambda name: declared_name(tables, name) in built)


@contextmanager
def open_gate(
    project: Project, night: date, medallion: Medallion | None = None, *, staged: Iterable[str] = ()
) -> Iterator[Gate]:
    """A caller that has its own `medallion` has also made a survey, once for all its steps.

    `staged` names where another tool put its rows, which may be views too.
    """
    dashboards = [] if medallion else load_dashboards(project).readable
    if not medallion:
        read_checks(project, declared_tables(project).values())  # a bad one is refused before anything is written
    with writing(project) as warehouse:
        if not medallion:
            _read_views(project, dashboards, warehouse, staged)
            lineage = project_lineage(project, dashboards)
            medallion = grouped_tables(project, lineage, metric_ties(project, lineage, dashboards))
        views = StagedViews(warehouse, known_views(project), project.settings.staging_schema, night)
        ledger = project_ledger(project)
        versions = Versions(warehouse, ledger, project.keep(BUILT, dict))
        yield Gate(project, seen_through(medallion, views.known), ledger, views, warehouse, versions, night)
