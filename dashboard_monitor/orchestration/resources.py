"""The project's warehouse as a resource, which a team's own assets in the code location can use too."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

import dagster as dg
import duckdb
from dagster_duckdb import DuckDBResource

from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor.project.folder import Project


class WarehouseResource(DuckDBResource):
    """Takes turns with the monitor, downloads no extension, and lets go of the file even after an error."""

    @contextmanager
    def get_connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with connect(Path(self.database), write=True) as connection:
            yield connection


@dataclass(frozen=True)
class Platform:
    """What the project's engine adds to the code location."""

    resources: dict[str, object]
    hooks: set[dg.HookDefinition] = field(default_factory=set)
    """For every job."""
    monitor_assets: list[dg.AssetsDefinition] = field(default_factory=list)


def platform_of(project: Project) -> Platform:
    engine = project.settings.warehouse.engine
    if isinstance(engine, Path):
        return Platform({"duckdb": WarehouseResource(database=str(project.path(engine)))})
    import_module("dashboard_monitor.engines.databricks")  # says which extra to install, if it is missing
    from dashboard_monitor.orchestration import workspace

    refresh = [workspace.refresh_asset(project)] if engine.refresh_job else []
    return Platform({workspace.RESOURCE: workspace.workspace_resource(engine)}, {workspace.with_workspace}, refresh)
