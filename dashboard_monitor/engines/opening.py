"""A project's warehouse, and the store of its ledger."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

from dashboard_monitor.engines.duckdb.reader import open_reader
from dashboard_monitor.engines.duckdb.store import DuckDBStore
from dashboard_monitor.engines.duckdb.writer import open_writer
from dashboard_monitor.engines.interface import Warehouse, WritableWarehouse
from dashboard_monitor.engines.interruptions import passing_on_signals
from dashboard_monitor.engines.meter import Meter, Metered
from dashboard_monitor.engines.store import Store
from dashboard_monitor.project.connections import DatabricksSettings
from dashboard_monitor.project.folder import Project


def reading(project: Project) -> AbstractContextManager[Warehouse]:
    engine = project.settings.warehouse.engine
    if isinstance(engine, DatabricksSettings):
        return _on_databricks(project, engine, "monitor")
    return open_reader(project.path(engine), metered=_metered(project, "monitor"), **_duckdb_options(project))


def writing(project: Project) -> AbstractContextManager[WritableWarehouse]:
    engine = project.settings.warehouse.engine
    if isinstance(engine, DatabricksSettings):
        return _on_databricks(project, engine, "gate")
    return open_writer(project.path(engine), metered=_metered(project, "gate"), **_duckdb_options(project))


def ledger_store(project: Project) -> Store:
    place, databricks = project.settings.ledger_place, project.settings.warehouse.databricks
    if isinstance(place, str) and databricks:
        from dashboard_monitor.engines.databricks.statements import Statements
        from dashboard_monitor.engines.databricks.store import DeltaStore

        return DeltaStore(Statements(databricks, "ledger", metered=_metered(project, "ledger")), place)
    return DuckDBStore(project.path(place), _metered(project, "ledger"))


def meter_of(project: Project) -> Meter[str]:
    """A run's statements, by their purpose."""
    return project.keep("meter", Meter)


def _metered(project: Project, purpose: str) -> Metered:
    return partial(meter_of(project).statement, purpose)


@contextmanager
def _on_databricks(project: Project, settings: DatabricksSettings, purpose: str) -> Iterator[WritableWarehouse]:
    from dashboard_monitor.engines.databricks.refreshes import WorkspaceWarehouse
    from dashboard_monitor.engines.databricks.statements import Statements

    statements = Statements(settings, purpose, project.settings.profile.hidden, _metered(project, purpose))
    with passing_on_signals():
        yield WorkspaceWarehouse(statements, project)


def _duckdb_options(project: Project) -> dict[str, Any]:
    warehouse = project.settings.warehouse
    attach = {catalog: project.path(file) for catalog, file in warehouse.attach.items()}
    zone, hidden = project.settings.timezone.key, project.settings.profile.hidden
    return {"attach": attach, "timezone": zone, "timeout": warehouse.timeout_seconds, "hidden": hidden}
