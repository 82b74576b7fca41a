"""Where the trials write."""

from dataclasses import replace
from pathlib import Path
from typing import Protocol

from dashboard_monitor.engines.duckdb.scratch import DuckDBScratch
from dashboard_monitor.project.connections import DeltaSchema
from dashboard_monitor.project.folder import Project


class Scratch(Protocol):
    """The few statements that the monitor itself never sends."""

    schema: str

    def create(self) -> None: ...

    def create_view(self, view: str, table: str) -> None: ...

    def remove(self) -> None:
        """With all that is in it. Does nothing if it was never made."""


def scratch_of(project: Project, name: str) -> Scratch:
    engine = project.settings.warehouse.engine
    if isinstance(engine, Path):
        return DuckDBScratch(project.path(engine), name)
    from dashboard_monitor.engines.databricks.scratch import DatabricksScratch

    return DatabricksScratch(engine, name)


def with_scratch_ledger(project: Project, name: str, folder: Path) -> Project:
    """Its ledger is on the same kind of store as the project's own."""
    is_file = isinstance(project.settings.ledger_place, Path)
    place = folder / "ledger.duckdb" if is_file else DeltaSchema.model_validate({"schema": name})
    return replace(project, settings=project.settings.model_copy(update={"ledger": place}))
