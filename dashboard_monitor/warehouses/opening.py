"""A project's warehouse."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from dashboard_monitor.project.connections import DatabricksSettings
from dashboard_monitor.project.folder import Project
from dashboard_monitor.warehouses.duckdb.reader import open_reader
from dashboard_monitor.warehouses.duckdb.writer import open_writer
from dashboard_monitor.warehouses.interface import Warehouse, WritableWarehouse


def reading(project: Project) -> AbstractContextManager[Warehouse]:
    engine = project.settings.warehouse.engine
    if isinstance(engine, DatabricksSettings):
        return _on_databricks(project, engine, "monitor")
    return open_reader(project.path(engine), attach=_attached(project), timezone=project.settings.timezone.key)


def writing(project: Project) -> AbstractContextManager[WritableWarehouse]:
    engine = project.settings.warehouse.engine
    if isinstance(engine, DatabricksSettings):
        return _on_databricks(project, engine, "gate")
    return open_writer(project.path(engine), attach=_attached(project), timezone=project.settings.timezone.key)


@contextmanager
def _on_databricks(project: Project, settings: DatabricksSettings, purpose: str) -> Iterator[WritableWarehouse]:
    from dashboard_monitor.warehouses.databricks.refreshes import WorkspaceWarehouse
    from dashboard_monitor.warehouses.databricks.statements import Statements

    statements = Statements(settings, purpose)
    with statements.cancelling_on_signals():
        yield WorkspaceWarehouse(statements, project)


def _attached(project: Project) -> dict[str, Path]:
    return {catalog: project.path(file) for catalog, file in project.settings.warehouse.attach.items()}
