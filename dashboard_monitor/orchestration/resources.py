"""The project's warehouse as a resource, and the resource that gives each step the project on that warehouse."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import dagster as dg
import duckdb
from dagster_duckdb import DuckDBResource

from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor.orchestration.catalog import Catalog
from dashboard_monitor.orchestration.monitor_run import MonitorRun
from dashboard_monitor.orchestration.naming import RESOURCE
from dashboard_monitor.project.connections import WarehouseSettings
from dashboard_monitor.project.folder import Project


class WarehouseResource(DuckDBResource):
    """Takes turns with the monitor, downloads no extension, and lets go of the file even after an error."""

    @contextmanager
    def get_connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with connect(Path(self.database), write=True) as connection:
            yield connection


def resources_of(catalog: Catalog, state: Mapping[str, str], warehouse_key: str | None) -> dict[str, Any]:
    project = catalog.project
    key = warehouse_key or ("duckdb" if project.settings.warehouse.duckdb else "databricks")

    @dg.resource(required_resource_keys={key}, description="The project, on the warehouse that this run was given.")
    def monitor_run(context: dg.InitResourceContext) -> Iterator[MonitorRun]:
        assert context.instance and context.run
        given = getattr(context.resources, key)
        run = MonitorRun(catalog, state, context.instance, context.run, lambda: _settings_for(project, given))
        try:
            yield run
        finally:
            run.end()

    return {key: _warehouse_resource(project), RESOURCE: monitor_run}


def _warehouse_resource(project: Project) -> Any:
    engine = project.settings.warehouse.engine
    if isinstance(engine, Path):
        return WarehouseResource(database=str(project.path(engine)))
    import_module("dashboard_monitor.engines.databricks")  # says which extra to install, if it is missing
    from dashboard_monitor.orchestration.workspace import workspace_resource

    return workspace_resource(engine)


def _settings_for(project: Project, resource: Any) -> WarehouseSettings:
    warehouse = project.settings.warehouse
    if not warehouse.databricks:
        return warehouse.model_copy(update={"duckdb": Path(resource.database)})
    from dashboard_monitor.orchestration.workspace import signed_in

    return warehouse.model_copy(update={"databricks": signed_in(warehouse.databricks, resource)})
