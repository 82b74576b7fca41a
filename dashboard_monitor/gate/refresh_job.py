"""Starting the project's refresh job once gold has been published."""

import hashlib
from collections.abc import Iterable

from dashboard_monitor.errors import EngineError
from dashboard_monitor.model.gate import Publication
from dashboard_monitor.project.folder import Project


def start_refresh(project: Project, published: Iterable[Publication]) -> int | None:
    """The run's id, if there is a job and a publish. However often it is asked, one publish starts one run."""
    databricks, latest = project.settings.warehouse.databricks, max((p.published_at for p in published), default=None)
    if not (databricks and databricks.refresh_job and latest):
        return None
    from dashboard_monitor.engines.databricks.jobs import start_job

    token = hashlib.sha256(f"{databricks.refresh_job} {latest.isoformat()}".encode()).hexdigest()
    try:
        return start_job(databricks, databricks.refresh_job, token)
    except EngineError as error:
        raise EngineError(f"the tables were written, but the dashboards were not refreshed: {error}") from error
