"""A project's warehouse."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from dashboard_monitor.engines.duckdb.reader import open_reader
from dashboard_monitor.engines.duckdb.writer import open_writer
from dashboard_monitor.engines.interface import Warehouse, WritableWarehouse
from dashboard_monitor.project.connections import DatabricksSettings
from dashboard_monitor.project.folder import Project


def reading(project: Project) -> AbstractContextManager[Warehouse]:
    engine = project.settings.warehouse.engine
    if isinstance(engine, DatabricksSettings):
        return _on_databricks(project, engine, "monitor")
    return open_reader(project.path(engine), **_duckdb_options(project))


def writing(project: Project) -> AbstractContextManager[WritableWarehouse]:
    engine = project.settings.warehouse.engine
    if isinstance(engine, DatabricksSettings):
        return _on_databricks(project, engine, "gate")
    return open_writer(project.path(engine), **_duckdb_options(project))


@contextmanager
def _on_databricks(project: Project, settings: DatabricksSettings, purpose: str) -> Iterator[WritableWarehouse]:
    from dashboard_monitor.engines.databricks.refreshes import WorkspaceWarehouse
    from dashboard_monitor.engines.databricks.statements import Statements

    statements = Statements(settings, purpose)
    with statements.cancelling_on_signals():
        yield WorkspaceWarehouse(statements, project)


def _duckdb_options(project: Project) -> dict[str, Any]:
    warehouse = project.settings.warehouse
    attach = {catalog: project.path(file) for catalog, file in warehouse.attach.items()}
    return {"attach": attach, "timezone": project.settings.timezone.key, "timeout": warehouse.timeout_seconds}
