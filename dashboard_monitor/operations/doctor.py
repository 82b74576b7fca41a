"""Checking that a night could run, without running one. It reads no data and changes no table of yours."""

from collections.abc import Iterator
from datetime import datetime

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.lakeview.model import Dashboard
from dashboard_monitor.dashboards.lakeview.tiles import compile_tiles
from dashboard_monitor.dashboards.loading import Dashboards, load_dashboards
from dashboard_monitor.engines.diagnosis import Finding, attempt, not_evaluated
from dashboard_monitor.engines.interface import Warehouse
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.errors import MonitorError, QueryError
from dashboard_monitor.gate.checks import read_checks
from dashboard_monitor.gate.medallion import Medallion, declared_name, load_medallion
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.ledger.records.base import Outcome
from dashboard_monitor.ledger.records.monitoring import StageRun
from dashboard_monitor.project.folder import Project
from dashboard_monitor.queries.sources import Source, default_sources
from dashboard_monitor.sql.names import quote_dotted

_FIND_IT = "Correct its entry under `dashboards`. One in a workspace must exist, and be shared with CAN VIEW."


def examine(project: Project) -> list[Finding]:
    databricks, medallion = project.settings.warehouse.databricks, load_medallion(project)
    read_checks(project, medallion.values())  # to refuse a bad one
    findings = []
    if databricks:
        from dashboard_monitor.engines.databricks import doctor as workspace_doctor

        findings = list(workspace_doctor.access(databricks))
        if findings[-1].outcome is not Outcome.PASSED:
            return [*findings, *not_evaluated(["queries", "ledger", "dashboards", "grants"], findings[-1])]
    queries = attempt("queries", lambda: _query(project), "See `warehouse` and `timezone` in monitor.yaml.")
    findings += [queries, attempt("ledger", lambda: _read_ledger(project), "See `ledger` in monitor.yaml, and grants.")]
    try:
        dashboards = load_dashboards(project)
        findings += _definitions(dashboards)
        if queries.outcome is Outcome.PASSED:
            findings += _contents(project, medallion, dashboards.readable)
        else:
            findings += not_evaluated([f"dashboard {one.name}" for one in dashboards.readable], queries)
    except MonitorError as error:
        dashboards = Dashboards()
        findings.append(Finding("dashboards", Outcome.ERROR, str(error)))
    if databricks:
        sources = default_sources(dashboards.readable, project.settings).values()
        read = {table for source in sources if isinstance(source, Source) for table in source.tables}
        findings += workspace_doctor.rights(project, databricks, medallion, read)
    return findings


def _query(project: Project) -> str:
    with reading(project) as warehouse:
        warehouse.query("SELECT 1")
    return f"the warehouse answers, in the time zone {project.settings.timezone}"


def _read_ledger(project: Project) -> str:
    nights = {run.date for run in project_ledger(project).select(StageRun)}
    return f"{project.settings.ledger_place} {f'has nights up to {max(nights)}' if nights else 'has no nights yet'}"


def _definitions(dashboards: Dashboards) -> Iterator[Finding]:
    for name, problem in dashboards.problems.items():
        yield Finding(f"dashboard {name}", Outcome.FAILED, problem, _FIND_IT)
    for draft in dashboards.drafts:
        if draft.caveat:
            yield Finding(f"dashboard {draft.name}", Outcome.FAILED, draft.caveat, "Publish it, then run doctor again.")


def _contents(project: Project, medallion: Medallion, dashboards: list[Dashboard]) -> Iterator[Finding]:
    built = {name for name, table in medallion.items() if table.is_built}
    with reading(project) as warehouse:
        runner = Runner(warehouse, datetime.now(project.settings.timezone))
        for dashboard in dashboards:
            check, faults = f"dashboard {dashboard.name}", _faults(project, dashboard, runner)
            for what, (error, tables) in faults.items():
                if any(declared_name(project, table) in built and not _exists(table, warehouse) for table in tables):
                    yield Finding(check, Outcome.NOT_EVALUATED, f"{what}: {error}", "The first night builds it.")
                else:
                    yield Finding(check, Outcome.FAILED, f"{what}: {error}", "Mend it in the dashboard, or see grants.")
            if not faults:
                counts = f"datasets: {len(dashboard.datasets)}, counters: {len(dashboard.counters)}"
                yield Finding(check, Outcome.PASSED, counts)


def _faults(project: Project, dashboard: Dashboard, runner: Runner) -> dict[str, tuple[QueryError, frozenset[str]]]:
    """What is wrong with each dataset, and with each tile of a sound one, and the tables that it reads."""
    faults: dict[str, tuple[QueryError, frozenset[str]]] = {}
    for (_, name), source in default_sources([dashboard], project.settings).items():
        try:
            if isinstance(source, QueryError):
                raise source
            runner.describe(source)
        except QueryError as error:
            faults[f"dataset {name}"] = error, source.tables if isinstance(source, Source) else frozenset()
    for tile in compile_tiles(dashboard, project.settings, runner.describe):
        if isinstance(tile.plan, QueryError) and f"dataset {tile.counter.dataset}" not in faults:
            faults[f"tile {tile.counter.title}"] = tile.plan, frozenset()
    return faults


def _exists(table: str, warehouse: Warehouse) -> bool:
    try:
        warehouse.describe(f"SELECT * FROM {quote_dotted(table)}")
    except QueryError:
        return False
    return True
