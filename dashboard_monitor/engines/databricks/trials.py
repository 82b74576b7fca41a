"""The trials of `doctor --full` that are about a workspace's own APIs. They report counts, never content."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice

from databricks.sdk.service.sql import Disposition

from dashboard_monitor.engines.dashboard_cache import DashboardCache
from dashboard_monitor.engines.databricks.alerts import Alert, existing_alerts, save_alert, trash_alerts
from dashboard_monitor.engines.databricks.jobs import latest_run
from dashboard_monitor.engines.databricks.refreshes import active_schedules, history_pages
from dashboard_monitor.engines.databricks.workspace import PRODUCT, ApiClosedError, asking, workspace_client
from dashboard_monitor.engines.diagnosis import NotTriedError, Trial, expect
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.engines.principals import Principals
from dashboard_monitor.model.wording import counted
from dashboard_monitor.project.connections import DatabricksSettings
from dashboard_monitor.project.folder import Project
from dashboard_monitor.sql.viewers import Principal

_LARGE_ROWS, _LARGE_ROW_BYTES = 26, 2**20
"""More than the 25 MiB that can come inline."""


class WorkspaceTrials:
    def __init__(self, project: Project, settings: DatabricksSettings, name: str) -> None:
        self._project, self._settings, self._alert_name = project, settings, f"{PRODUCT}: {name}"

    def listed(self) -> list[Trial]:
        storage = "Let this machine reach the workspace's cloud storage."
        return [
            Trial("large result", self._large_result, "queries", storage),
            Trial("cancel a statement", self._cancel, "queries"),
            Trial("viewers' principals", self._viewers, "queries"),
            Trial("dashboard schedules", self._schedules, "credentials"),
            Trial("query history", partial(_if_allowed, self._history), "warehouse"),
            Trial("job runs", self._job_runs, "credentials"),
            Trial("start a job", self._start_job, "credentials"),
            Trial("SQL alert", partial(_if_allowed, self._alert), "warehouse"),
        ]

    def _large_result(self) -> str:
        with reading(self._project) as warehouse:
            rows = warehouse.query(f"SELECT repeat('x', {_LARGE_ROW_BYTES}) FROM range({_LARGE_ROWS})")
        expect("its size", sum(len(text) for (text,) in rows), _LARGE_ROWS * _LARGE_ROW_BYTES)
        return f"{_LARGE_ROWS} MiB came whole"

    def _cancel(self) -> str:
        api, settings = workspace_client(self._settings).statement_execution, self._settings
        with asking("cancelling a statement"):
            sent = api.execute_statement(
                f'/* {{"app": "{PRODUCT}", "purpose": "doctor"}} */\nSELECT 1',
                settings.warehouse_id,
                catalog=settings.catalog,
                disposition=Disposition.INLINE,
                byte_limit=_LARGE_ROW_BYTES,
                wait_timeout="0s",
            )
            api.cancel_execution(str(sent.statement_id))
            api.get_statement(str(sent.statement_id))
        return "the requests to cancel and to poll one were accepted"

    def _viewers(self) -> str:
        viewers = self._project.settings.viewers.values()
        principals = {
            Principal(each.client_id_env, each.client_secret_env)
            for each in viewers
            if each.client_id_env and each.client_secret_env
        }
        if not principals:
            raise NotTriedError("no viewer names a service principal")
        with reading(self._project) as warehouse:
            assert isinstance(warehouse, Principals)
            for principal in principals:
                expect("a constant", warehouse.signed_in_as(principal).query("SELECT 1"), [(1,)])
        return f"{counted(len(principals), 'principal')} ran a query"

    def _schedules(self) -> str:
        labels = {source.label for source in self._project.settings.live_dashboards}
        dashboards = [each.id for each in DashboardCache(self._project) if each.source in labels]
        if not dashboards:
            raise NotTriedError("no dashboard of the workspace is monitored")
        with asking("listing schedules"):
            scheduled = sum(bool(active_schedules(workspace_client(self._settings), each)) for each in dashboards)
        return f"{scheduled} of {counted(len(dashboards), 'dashboard')} on a schedule"

    def _history(self) -> str:
        client, now = workspace_client(self._settings), datetime.now(UTC)
        with asking("reading the query history"):
            pages = history_pages(client, [self._settings.warehouse_id], now - timedelta(hours=1), now)
            return f"queries seen in the last hour: {sum(len(page.res or ()) for page in islice(pages, 2))}"

    def _job_runs(self) -> str:
        if not (jobs := self._settings.jobs):
            raise NotTriedError("the project names no job")
        ran = sum(latest_run(self._settings, job, datetime.now(UTC)) is not None for job in jobs)
        return f"{ran} of {counted(len(jobs), 'job')} with a run on record"

    def _start_job(self) -> str:
        raise NotTriedError("it would run your job" if self._settings.refresh_job else "there is no refresh_job")

    def _alert(self) -> str:
        settings, name = self._settings, self._alert_name
        alert = Alert(name, "SELECT 0 AS problems", "problems", "0 0 0 1 1 ?", "UTC", emails=(), destinations=())
        existing_alerts(settings, name)  # what could not be found again is not made
        try:
            created = save_alert(settings, alert)
            expect("the id of the updated alert", save_alert(settings, replace(alert, cron="0 0 0 2 1 ?")), created)
        finally:
            trash_alerts(settings, name)
        expect("the alerts that are left", existing_alerts(settings, name), [])
        return "one with no recipients was created, updated and moved to the trash"


def _if_allowed(probe: Callable[[], str]) -> str:
    """For an API that a project can do without, and so may leave out of its scopes."""
    try:
        return probe()
    except ApiClosedError as error:
        raise NotTriedError(str(error)) from None
