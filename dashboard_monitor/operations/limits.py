"""What the gate cannot do for a project as it stands. `status` lists it, and every run repeats it."""

from collections.abc import Iterator

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.gate.order import checked_against
from dashboard_monitor.lineage.gaps import blind_spots, bypasses
from dashboard_monitor.lineage.graph import project_lineage
from dashboard_monitor.operations.attention import Concern
from dashboard_monitor.project.folder import Project


def gate_limits(project: Project) -> Iterator[Concern]:
    """By the views and the workspace's dashboards as they were last seen."""
    lineage = project_lineage(project, load_dashboards(project, offline=True).readable)
    for bypass in bypasses(project, lineage):
        owner, details = project.settings.owner_of(bypass.dashboard), bypass._asdict()
        yield Concern("bypass", bypass.dashboard, str(bypass), owner, details)
    for view, message in blind_spots(lineage, checked_against(project, lineage.tables).values()).items():
        yield Concern("lineage", view, message)
    for left_out in project.dbt.left_out:
        yield Concern("dbt_test", left_out.test, str(left_out))
