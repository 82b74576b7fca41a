"""The settings that say where a project's warehouse, dashboards and ledger are."""

from pathlib import Path

from pydantic import Field

from dashboard_monitor.project.tables import Names
from dashboard_monitor.project.yaml_files import Strict


class WarehouseSettings(Strict):
    duckdb: Path
    attach: dict[str, Path] = {}


class Connections(Strict):
    warehouse: WarehouseSettings
    dashboards: Names = Field(min_length=1)
    ledger: Path = Path(".monitor/ledger.duckdb")
