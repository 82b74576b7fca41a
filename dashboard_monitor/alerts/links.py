"""Where a reader goes next."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

from dashboard_monitor.alerts.notices import Link
from dashboard_monitor.engines.dashboard_cache import DashboardCache
from dashboard_monitor.errors import InputError
from dashboard_monitor.project.folder import Project

_MOST_DASHBOARDS = 3


@dataclass(frozen=True)
class Linker:
    project: Project
    run_id: str | None = None

    def __call__(self, dashboards: Iterable[str | None] = ()) -> tuple[Link, ...]:
        given = self.project.routing.links
        known = [name for name in dict.fromkeys(dashboards) if name and name in self._dashboards][:_MOST_DASHBOARDS]
        urls = {f"Dashboard {name}": self._dashboards[name] for name in known}
        if given.dagster:
            urls["Dagster run"] = f"{given.dagster.rstrip('/')}/runs/{self.run_id or ''}"
        if given.app:
            urls["Incidents"] = f"{given.app.rstrip('/')}/incidents"
        return tuple(Link(label=label, url=url) for label, url in urls.items())

    @cached_property
    def _dashboards(self) -> dict[str, str]:
        live, settings = {}, self.project.settings
        if settings.live_dashboards and settings.warehouse.databricks:
            from dashboard_monitor.engines.databricks.workspace import host_of

            with suppress(InputError):  # which may be the very thing that is being reported
                root = f"{host_of(settings.warehouse.databricks)}/dashboardsv3"
                live = {each.name: f"{root}/{quote(each.id)}/published" for each in DashboardCache(self.project)}
        return live | self.project.routing.links.dashboards
