"""When a dashboard was refreshed, as far as the workspace can tell."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice

from databricks.sdk import WorkspaceClient
from databricks.sdk.service.dashboards import Schedule, SchedulePauseStatus
from databricks.sdk.service.jobs import RunResultState
from databricks.sdk.service.sql import ListQueriesResponse, QueryFilter, QueryStatus, TimeRange

from dashboard_monitor.engines.dashboard_cache import DashboardCache
from dashboard_monitor.engines.databricks.jobs import millis, moment
from dashboard_monitor.engines.databricks.policies import varies_by_reader
from dashboard_monitor.engines.databricks.reader import DatabricksReader
from dashboard_monitor.engines.databricks.statements import Statements
from dashboard_monitor.engines.databricks.workspace import ForbiddenError, MissingError, asking, workspace_client
from dashboard_monitor.engines.databricks.writer import DatabricksWriter
from dashboard_monitor.engines.interface import Warehouse
from dashboard_monitor.engines.refreshes import Refresh
from dashboard_monitor.project.folder import Project
from dashboard_monitor.sql.viewers import Principal

_LONGEST_RUN = timedelta(days=1)
_LONGEST_HISTORY = timedelta(days=30)
_HISTORY_PAGES, _HISTORY_PAGE_SIZE = 50, 999  # the API takes less than 1,000


class WorkspaceWarehouse(DatabricksWriter):
    """A warehouse that is also a RefreshLog, and has Principals."""

    def __init__(self, statements: Statements, project: Project) -> None:
        super().__init__(statements, project.settings.timezone, project.kept)
        self._cache = DashboardCache(project)
        self._others: dict[Principal, Warehouse] = {}

    def signed_in_as(self, principal: Principal) -> Warehouse:
        if principal not in self._others:
            self._others[principal] = DatabricksReader(self._statements.signed_in_as(principal), self._zone, self._kept)
        return self._others[principal]

    def varies_by_reader(self, tables: Collection[str]) -> bool:
        return varies_by_reader(self._statements.settings, tables)

    def refreshes(self, dashboard: str, since: datetime, until: datetime) -> list[Refresh] | None:
        identity = next((cached.id for cached in self._cache if cached.name == dashboard), None)
        if identity is None:
            return None
        settings = self._statements.settings
        client = workspace_client(settings)
        try:
            with asking(f"the refreshes of {dashboard}"):
                jobs = [job for job in settings.jobs if _has_task(client, job, identity)]
                if jobs:
                    found = [refresh for job in jobs for refresh in _of_job(client, job, identity, since, until)]
                elif not (found := _in_history(client, identity, since, until)):
                    return None  # the history may be late, or hidden from these credentials
        except (ForbiddenError, MissingError):
            return None
        return [refresh for refresh in found if since <= refresh.finished_at <= until]


def _has_task(client: WorkspaceClient, job: int, dashboard: str) -> bool:
    settings = client.jobs.get(job).settings
    tasks = (settings and settings.tasks) or []
    return any(task.dashboard_task and task.dashboard_task.dashboard_id == dashboard for task in tasks)


def _of_job(client: WorkspaceClient, job: int, dashboard: str, since: datetime, until: datetime) -> list[Refresh]:
    runs = client.jobs.list_runs(
        job_id=job, expand_tasks=True, start_time_from=millis(since - _LONGEST_RUN), start_time_to=millis(until)
    )
    return [
        Refresh(moment(task.end_time), task.state.result_state is RunResultState.SUCCESS)
        for run in runs
        for task in run.tasks or ()
        if task.dashboard_task and task.dashboard_task.dashboard_id == dashboard and task.end_time and task.state
    ]


def _in_history(client: WorkspaceClient, dashboard: str, since: datetime, until: datetime) -> list[Refresh]:
    """Each of its queries that ended. One with no schedule runs only when viewed, so a gap says nothing of it."""
    schedules = active_schedules(client, dashboard)
    if not schedules or until - since > _LONGEST_HISTORY:
        return []
    warehouses = {client.lakeview.get_published(dashboard).warehouse_id, *(s.warehouse_id for s in schedules)}
    found: list[Refresh] = []
    for page in islice(history_pages(client, filter(None, warehouses), since, until), _HISTORY_PAGES):
        # The API cannot filter by dashboard.
        found += [
            Refresh(moment(query.query_end_time_ms), query.status is QueryStatus.FINISHED)
            for query in page.res or ()
            if query.query_source and query.query_source.dashboard_id == dashboard
            if query.query_end_time_ms and query.status in (QueryStatus.FINISHED, QueryStatus.FAILED)
        ]
        if not page.has_next_page:
            return found
    return []


def active_schedules(client: WorkspaceClient, dashboard: str) -> list[Schedule]:
    return [s for s in client.lakeview.list_schedules(dashboard) if s.pause_status is not SchedulePauseStatus.PAUSED]


def history_pages(
    client: WorkspaceClient, warehouses: Iterable[str], since: datetime, until: datetime
) -> Iterator[ListQueriesResponse]:
    wanted = QueryFilter(
        query_start_time_range=TimeRange(start_time_ms=millis(since), end_time_ms=millis(until)),
        warehouse_ids=sorted(warehouses),
    )
    yield (page := client.query_history.list(filter_by=wanted, max_results=_HISTORY_PAGE_SIZE))
    while page.has_next_page:
        yield (page := client.query_history.list(page_token=page.next_page_token, max_results=_HISTORY_PAGE_SIZE))
