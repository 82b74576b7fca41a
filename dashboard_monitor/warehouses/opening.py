"""A project's warehouse."""

from contextlib import AbstractContextManager
from pathlib import Path

from dashboard_monitor.project.folder import Project
from dashboard_monitor.warehouses.duckdb.reader import open_reader
from dashboard_monitor.warehouses.duckdb.writer import open_writer
from dashboard_monitor.warehouses.interface import Warehouse, WritableWarehouse


def reading(project: Project) -> AbstractContextManager[Warehouse]:
    return open_reader(_file(project), attach=_attached(project), timezone=project.settings.timezone.key)


def writing(project: Project) -> AbstractContextManager[WritableWarehouse]:
    return open_writer(_file(project), attach=_attached(project), timezone=project.settings.timezone.key)


def _file(project: Project) -> Path:
    return project.path(project.settings.warehouse.duckdb)


def _attached(project: Project) -> dict[str, Path]:
    return {catalog: project.path(file) for catalog, file in project.settings.warehouse.attach.items()}
