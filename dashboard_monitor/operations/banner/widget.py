"""The banner of one of a project's dashboards."""

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.dashboards.model import Dashboard, compile_widgets
from dashboard_monitor.errors import InputError
from dashboard_monitor.project.folder import SETTINGS_FILE, Project
from dashboard_monitor.project.yaml_files import suggest
from dashboard_monitor.queries.banner import banner_query
from dashboard_monitor.sql.viewers import Trait

_NOT_NAMED = (
    f"a banner reads the status table, and this project has none. Add a line such as\n\n"
    f"    status_table: monitoring.dashboard_status\n\nto {SETTINGS_FILE}. "
    "On Databricks, `dashboard-monitor doctor` then prints the grants that it needs."
)


def banner_sql(project: Project, name: str) -> str:
    table, databricks = project.settings.status_table, project.settings.warehouse.databricks
    if table is None:
        raise InputError(_NOT_NAMED)
    dashboards = load_dashboards(project)
    if name in dashboards.problems:
        raise InputError(f"{name} cannot be read: {dashboards.problems[name]}")
    known = {each.name: each for each in dashboards.readable}
    if name not in known:
        raise InputError(f"the project has no dashboard {name}; {suggest(name, list(known))}")
    # The dashboard may have a default catalog of its own.
    return banner_query(databricks.full_name(table) if databricks else table, name, traits_of(project, known[name]))


def traits_of(project: Project, dashboard: Dashboard) -> set[Trait]:
    """What its widgets ask about their viewer."""
    return {trait for each in compile_widgets([dashboard], project.settings) for trait in each.traits_asked}
