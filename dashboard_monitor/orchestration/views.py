"""Reading the warehouse's views once in a run, whichever of its steps comes first."""

from collections import deque
from contextlib import suppress

import dagster as dg

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.gate.opening import refresh_views
from dashboard_monitor.gate.order import checked_against
from dashboard_monitor.lineage.gaps import blind_spots
from dashboard_monitor.lineage.graph import project_lineage
from dashboard_monitor.orchestration.naming import VIEWS_TAG
from dashboard_monitor.project.folder import Project

_done: deque[tuple[str, str]] = deque(maxlen=64)


def refresh_views_once(project: Project, context: dg.AssetExecutionContext | dg.AssetCheckExecutionContext) -> None:
    run, key = context.run, (str(project.root), context.run.run_id)
    if key in _done:
        return
    dashboards = load_dashboards(project, offline=True).readable
    if VIEWS_TAG not in run.tags or run.parent_run_id:  # a run that is executed again inherits the tag
        refresh_views(project, dashboards)
    lineage = project_lineage(project, dashboards)
    for remark in blind_spots(lineage, checked_against(project, lineage.tables).values()).values():
        context.log.warning(remark)
    _done.append(key)


def views_are_fresh(project: Project) -> bool:
    """Refresh them for the graph's sake. If that fails, the steps try again, and record why they could not."""
    with suppress(MonitorError):
        refresh_views(project, load_dashboards(project, offline=True).readable)
        return True
    return False
