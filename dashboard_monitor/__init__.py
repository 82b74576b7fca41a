"""Gate gold tables, recompute Databricks AI/BI dashboards, and flag wrong numbers."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dagster import Definitions

__all__ = ["build_definitions"]


def build_definitions(project_dir: Path | str) -> "Definitions":
    """The Dagster code location for a project folder."""
    # Imported here, so that the commands that need no Dagster never pay for it.
    from dashboard_monitor.orchestration.location import project_definitions
    from dashboard_monitor.project.folder import load_project

    return project_definitions(load_project(project_dir))
