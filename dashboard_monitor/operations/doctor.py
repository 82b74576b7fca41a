"""Checking that a night could run, without running one. It reads no data and changes no table of yours."""

from collections.abc import Collection, Iterator
from datetime import datetime

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.viewers import Viewers
from dashboard_monitor.dashboards.loading import Dashboards, load_dashboards
from dashboard_monitor.dashboards.model import Dashboard, compile_widgets, default_sources
from dashboard_monitor.engines.diagnosis import Diagnosis, Needs, attempt, fix_for, not_evaluated
from dashboard_monitor.engines.interface import Warehouse
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.errors import MonitorError, QueryError
from dashboard_monitor.gate.checks import read_checks
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.ledger.schema import TABLES
from dashboard_monitor.lineage.calls import dataset_calls, table_calls
from dashboard_monitor.lineage.graph import project_lineage
from dashboard_monitor.lineage.tables import Medallion, declared_name, load_medallion
from dashboard_monitor.lineage.views import known_views
from dashboard_monitor.model.runs import Outcome, StageRun
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.tables import Layer
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.names import quote_dotted

_FIND_IT = "Mend its entry under `dashboards`. One in a workspace must exist, and be shared with CAN VIEW."


def examine(project: Project) -> list[Diagnosis]:
    databricks, medallion = project.settings.warehouse.databricks, load_medallion(project)
    read_checks(project, medallion.values())  # to refuse a bad one
    diagnoses = []
    if databricks:
        from dashboard_monitor.engines.databricks import doctor as workspace_doctor

        diagnoses = list(workspace_doctor.access(databricks))
        if diagnoses[-1].outcome is not Outcome.PASSED:
            return [*diagnoses, *not_evaluated(["queries", "ledger", "dashboards", "grants"], diagnoses[-1])]
        diagnoses += workspace_doctor.scopes(project.settings, databricks)
    queries = attempt("queries", lambda: _query(project), "See `warehouse` and `timezone` in monitor.yaml.")
    diagnoses += [
        queries,
        attempt("ledger", lambda: _read_ledger(project), "See `ledger` in monitor.yaml, and grants."),
    ]
    try:
        dashboards = load_dashboards(project)
        diagnoses += _definitions(dashboards)
        if queries.outcome is Outcome.PASSED:
            diagnoses += _contents(project, medallion, dashboards.readable)
        else:
            diagnoses += not_evaluated([f"dashboard {one.name}" for one in dashboards.readable], queries)
    except MonitorError as error:
        dashboards = Dashboards()
        diagnoses.append(Diagnosis("dashboards", Outcome.ERROR, str(error), fix_for(error)))
    if databricks:
        diagnoses += workspace_doctor.rights(databricks, _needs(project, dashboards.readable))
        if copied := _copied(medallion, known_views(project)):
            diagnoses.append(workspace_doctor.policies(databricks, copied))
    return diagnoses


def _copied(medallion: Medallion, views: Collection[str]) -> set[str]:
    """The sources of what the gate builds, and the tables whose own rows it keeps or saves for a rollback."""
    sources = {name for table in medallion.values() if table.sql for name in table.upstream}
    return sources | {
        name
        for name, table in medallion.items()
        if table.is_staged or table.spec.incremental or (table.layer is Layer.GOLD and name not in views)
    }


def _needs(project: Project, dashboards: list[Dashboard]) -> Needs:
    lineage = project_lineage(project, dashboards)
    tables, ledger = lineage.tables, project.settings.ledger_place
    written = {name: table.spec.files is not None for name, table in tables.items() if table.is_built}
    if isinstance(ledger, str):
        written |= {f"{ledger}.{record.TABLE}": False for record in TABLES}
    if project.settings.status_table:
        written[project.settings.status_table] = False
    read = {*tables, *(name for table in tables.values() for name in table.upstream)}.union(*lineage.joins().values())
    schemas = [project.settings.staging_schema] if any(table.is_staged for table in tables.values()) else []
    return Needs(
        read, written, schemas, table_calls(tables).union(*dataset_calls(dashboards, project.settings).values())
    )


def _query(project: Project) -> str:
    with reading(project) as warehouse:
        warehouse.query("SELECT 1")
    return f"the warehouse answers, in the time zone {project.settings.timezone}"


def _read_ledger(project: Project) -> str:
    nights = {run.date for run in project_ledger(project).select(StageRun)}
    return f"{project.settings.ledger_place} {f'has nights up to {max(nights)}' if nights else 'has no nights yet'}"


def _definitions(dashboards: Dashboards) -> Iterator[Diagnosis]:
    for name, problem in dashboards.problems.items():
        yield Diagnosis(f"dashboard {name}", Outcome.FAILED, problem, _FIND_IT)
    for draft in dashboards.drafts:
        if draft.caveat:
            yield Diagnosis(
                f"dashboard {draft.name}", Outcome.FAILED, draft.caveat, "Publish it, then run doctor again."
            )


def _contents(project: Project, medallion: Medallion, dashboards: list[Dashboard]) -> Iterator[Diagnosis]:
    built = {name for name, table in medallion.items() if table.is_built}
    with reading(project) as warehouse:
        runner = Runner(warehouse, datetime.now(project.settings.timezone))
        for dashboard in dashboards:
            check, faults = f"dashboard {dashboard.name}", _faults(project, dashboard, runner)
            for what, (error, tables) in faults.items():
                if any(declared_name(medallion, table) in built and not _exists(table, warehouse) for table in tables):
                    yield Diagnosis(check, Outcome.NOT_EVALUATED, f"{what}: {error}", "The first night builds it.")
                else:
                    yield Diagnosis(
                        check, Outcome.FAILED, f"{what}: {error}", "Mend it in the dashboard, or see grants."
                    )
            if not faults:
                counts = f"datasets: {len(dashboard.datasets)}, widgets: {len(dashboard.widgets)}"
                yield Diagnosis(check, Outcome.PASSED, counts)


def _faults(project: Project, dashboard: Dashboard, runner: Runner) -> dict[str, tuple[QueryError, frozenset[str]]]:
    """What is wrong with each dataset, and with each widget of a sound one, and the tables that it reads."""

    def called(dataset: str) -> str:
        return f"dataset {dashboard.dataset_title(dataset) or dataset}"

    faults: dict[str, tuple[QueryError, frozenset[str]]] = {}
    for (_, name), source in default_sources([dashboard], project.settings).items():
        try:
            if isinstance(source, QueryError):
                raise source
            runner.describe(source)
        except QueryError as error:
            faults[called(name)] = error, source.tables if isinstance(source, Source) else frozenset()
    compiled = compile_widgets([dashboard], project.settings, runner.describe)
    for tile in Viewers(project.settings, runner).views_of(compiled):
        if isinstance(tile.plan, QueryError) and called(tile.widget.dataset or "") not in faults:
            faults[f"{tile.widget.kind or 'tile'} {tile.widget.title}"] = tile.plan, frozenset()
    return faults


def _exists(table: str, warehouse: Warehouse) -> bool:
    try:
        warehouse.describe(f"SELECT * FROM {quote_dotted(table)}")
    except QueryError:
        return False
    return True
