"""Gate gold tables, recompute Databricks AI/BI dashboards, and flag wrong numbers."""

# Each function imports what it needs, so that the commands that need no Dagster never pay for it.

import logging
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from dashboard_monitor.errors import HeldError

if TYPE_CHECKING:
    from dagster import AssetChecksDefinition, Definitions

    from dashboard_monitor.orchestration.own_assets import OwnAsset
    from dashboard_monitor.orchestration.translator import MonitorTranslator

__all__ = ["HeldError", "build_definitions", "build_tripwires", "publish_staged", "require_pass"]

_LOG = logging.getLogger(__name__)


def build_definitions(project_dir: Path | str, translator: "MonitorTranslator | None" = None) -> "Definitions":
    """The Dagster code location for a project folder. A `translator` fits its assets to your own."""
    from dagster import Definitions, in_process_executor

    from dashboard_monitor.orchestration.location import location_definitions
    from dashboard_monitor.project.folder import load_project

    project = load_project(project_dir)
    # For selections launched by hand. DuckDB has one writer, so processes would only wait for each other.
    executor = in_process_executor if project.settings.warehouse.duckdb else None
    return Definitions.merge(location_definitions(project, translator), Definitions(executor=executor))


def build_tripwires(project_dir: Path | str, assets: Mapping[str, "OwnAsset"]) -> list["AssetChecksDefinition"]:
    """The checks in `monitor.yaml`, as blocking checks on your own assets, which are given by table name.

        Definitions(assets=[claims, totals], asset_checks=build_tripwires(".", {"silver.claims": claims}))

    Dagster honours a blocking check only within one run, so `totals` should also call `require_pass` or
    `publish_staged`.
    """
    from dashboard_monitor.orchestration.own_assets import attached_checks
    from dashboard_monitor.project.folder import load_project

    return attached_checks(load_project(project_dir), assets)


def require_pass(project_dir: Path | str, table: str, night: date | None = None) -> None:
    """Check a table as it stands now, and raise HeldError unless it passes. `night` is yesterday by default."""
    from dashboard_monitor.gate.external import check_table
    from dashboard_monitor.operations.banner.writing import tell_viewers
    from dashboard_monitor.project.folder import load_project

    project = load_project(project_dir)
    results = check_table(project, table, night or project.settings.last_closed_night())
    if problem := tell_viewers(project):
        _LOG.error(problem)
    if failures := [result.headline for result in results if result.shuts_gate]:
        raise HeldError("; ".join(failures))


def publish_staged(project_dir: Path | str, staged: Mapping[str, str] | None = None, night: date | None = None) -> None:
    """Audit staged tables, tile gate included, and publish them together, or raise HeldError and publish none.

        publish_staged(".", {"gold.totals": "staging.totals"})

    Without `staged`, it takes every model that dbt staged, and publishes those that pass before it raises.
    """
    from dashboard_monitor.gate.external import publish_models, publish_tables
    from dashboard_monitor.operations.banner.writing import changing_tables
    from dashboard_monitor.project.folder import load_project

    project = load_project(project_dir)
    night = night or project.settings.last_closed_night()
    with changing_tables(project, _LOG.error):
        if staged is not None:
            publish_tables(project, staged, night)
        elif held := publish_models(project, (), night)[1]:
            raise HeldError("; ".join(map(str, held)))
