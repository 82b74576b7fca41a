"""Learning the columns of all that some dashboards read, in as few statements as will do."""

from collections.abc import Iterable, Sequence

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.model import Compiled, Dashboard, default_sources
from dashboard_monitor.errors import QueryError
from dashboard_monitor.project.settings import Deployment


def describe_ahead(
    runner: Runner, dashboards: Sequence[Dashboard], deployment: Deployment, widgets: Iterable[Compiled]
) -> None:
    """`widgets` may have been compiled without the warehouse."""
    bound = (each.source if isinstance(each.plan, QueryError) else each.rows for each in widgets)
    runner.describe_ahead([*default_sources(dashboards, deployment).values(), *filter(None, bound)])
