"""Running the code location's own jobs in this process."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

import dagster as dg
from filelock import FileLock, Timeout

from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.errors import EngineError, InputError
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.runs import StageRun
from dashboard_monitor.night.calendar import Nights, plan_nights
from dashboard_monitor.night.collection import Reporter, unwatched
from dashboard_monitor.orchestration.alerting import report_runs
from dashboard_monitor.orchestration.home import dagster_environment
from dashboard_monitor.orchestration.location import project_definitions
from dashboard_monitor.orchestration.naming import (
    BACKFILL_TAG,
    COMMAND_TAG,
    FOLLOWED_TAG,
    MONITOR_JOB,
    NIGHT_TAG,
    PUBLISH_JOB,
    REPLAY_JOB,
    VIEWS_TAG,
)
from dashboard_monitor.orchestration.runs import machinery_failure
from dashboard_monitor.orchestration.views import views_are_fresh
from dashboard_monitor.project.folder import Project

_QUEUE_MINUTES = 30


@dataclass(frozen=True)
class Launcher:
    project: Project
    definitions: dg.Definitions
    instance: dg.DagsterInstance
    verbose: bool
    tags: dict[str, str] = field(default_factory=dict)

    def run(self, first: date, last: date, *, backfill: bool) -> tuple[Nights, bool]:
        """The nights as they were run, and whether every step passed."""
        nights = plan_nights(project_ledger(self.project), first, last, backfill=backfill)
        return self._night(nights, PUBLISH_JOB if nights.observed else None)

    def replay(self, night: date) -> tuple[Nights, bool]:
        return self._night(plan_nights(project_ledger(self.project), night, night, backfill=False), REPLAY_JOB)

    def monitor_again(self, night: date) -> None:
        """Supersede what was observed of a night whose tables have changed since."""
        if any(run.observed for run in project_ledger(self.project).select(StageRun, night, night)):
            self._night(plan_nights(project_ledger(self.project), night, night, backfill=False), None)

    def publish(self, night: date, job: str = PUBLISH_JOB) -> dg.ExecuteInProcessResult:
        return self._execute(job, {NIGHT_TAG: str(night), FOLLOWED_TAG: "true"})

    def _night(self, nights: Nights, first_job: str | None) -> tuple[Nights, bool]:
        results = [self.publish(nights.first, first_job)] if first_job and self._has(first_job) else []
        results.append(self._monitor(nights))
        if nights.observed:
            with open_outbox(self.project) as outbox:
                report_runs(self.project, outbox, self.instance, datetime.now(UTC))
        if error := machinery_failure(event for result in results for event in result.get_step_failure_events()):
            raise error
        return nights, all(result.success for result in results)

    def _monitor(self, nights: Nights) -> dg.ExecuteInProcessResult:
        if nights.observed:
            return self._execute(MONITOR_JOB, {}, str(nights.first))
        span = {
            "dagster/asset_partition_range_start": str(nights.first),
            "dagster/asset_partition_range_end": str(nights.last),
        }
        return self._execute(MONITOR_JOB, {BACKFILL_TAG: "true", **span})

    def _has(self, job: str) -> bool:
        return any(defined.name == job for defined in self.definitions.jobs or ())

    def _execute(self, job: str, tags: dict[str, str], partition: str | None = None) -> dg.ExecuteInProcessResult:
        return self.definitions.resolve_job_def(job).execute_in_process(
            run_config={"loggers": {"console": {"config": {"log_level": "DEBUG" if self.verbose else "CRITICAL"}}}},
            instance=self.instance,
            tags=self.tags | tags | {COMMAND_TAG: str(self.project.root)},
            partition_key=partition,
            raise_on_error=False,
        )


@contextmanager
def launcher(
    project: Project, first: date, last: date, progress: Reporter = unwatched, *, verbose: bool = False
) -> Iterator[Launcher]:
    """For nights from `first` to `last`."""
    start, end = project.settings.start_date, project.settings.end_date
    if last < first:
        raise InputError(f"the range ends ({last}) before it starts ({first})")
    if start and first < start:
        raise InputError(f"{first} is before the project's start_date, {start}")
    if end and last > end:
        raise InputError(f"{last} is after the project's end_date, {end}")
    if project.settings.live_dashboards:
        load_dashboards(project)  # the definitions are built from what was last seen of them
    # On DuckDB, reading views costs so little that the definitions and each job do it for themselves.
    tags = {VIEWS_TAG: "true"} if project.settings.warehouse.databricks and views_are_fresh(project) else {}
    definitions, environment = project_definitions(project, (first, last), progress), dagster_environment(project)
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = environment["DAGSTER_DISABLE_TELEMETRY"]
    with _turn(project), dg.DagsterInstance.from_config(environment["DAGSTER_HOME"]) as instance:
        _close_killed_runs(project, instance)
        yield Launcher(project, definitions, instance, verbose, tags)


def _turn(project: Project) -> AbstractContextManager[object]:
    """Commands queue as the daemon's runs do: two that set up Dagster's storage at once would both fail."""
    try:
        return FileLock(project.root / ".monitor" / "run.lock").acquire(timeout=60 * _QUEUE_MINUTES)
    except Timeout:
        raise EngineError(f"another run of this project was still going after {_QUEUE_MINUTES} minutes") from None


def _close_killed_runs(project: Project, instance: dg.DagsterInstance) -> None:
    """With the turn held, no other command is alive. A run of one that is left open would stall the daemon's queue."""
    open_statuses = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]
    for run in instance.get_runs(dg.RunsFilter(statuses=open_statuses, tags={COMMAND_TAG: str(project.root)})):
        instance.report_run_failed(run, "The command that was running this was killed.")
