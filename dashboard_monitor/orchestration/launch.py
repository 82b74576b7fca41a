"""Running the code location's own jobs in this process."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from uuid import uuid4

import dagster as dg
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.definitions.repository_definition import SINGLETON_REPOSITORY_NAME
from dagster._core.execution.api import execute_run
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteRepositoryOrigin
from filelock import FileLock, Timeout

from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.errors import EngineError, InputError, MonitorError
from dashboard_monitor.gate.opening import survey
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.runs import StageRun
from dashboard_monitor.night.calendar import Nights, plan_nights, refuse_a_slip
from dashboard_monitor.night.collection import Reporter, unwatched
from dashboard_monitor.orchestration import tags
from dashboard_monitor.orchestration.failures import machinery_failure
from dashboard_monitor.orchestration.home import dagster_environment, event_log_kept_open
from dashboard_monitor.orchestration.location import project_definitions
from dashboard_monitor.orchestration.monitor_run import note_survey
from dashboard_monitor.orchestration.naming import LOCATION, MONITOR_JOB, PUBLISH_JOB, REPLAY_JOB
from dashboard_monitor.orchestration.run_reports import report_runs
from dashboard_monitor.orchestration.state import save_state
from dashboard_monitor.project.folder import Project

_QUEUE_MINUTES = 30


@dataclass(frozen=True)
class Launcher:
    project: Project
    definitions: dg.Definitions
    instance: dg.DagsterInstance
    verbose: bool
    is_surveyed: bool = False
    """Whether the cache has just been brought up to date, so that the runs need not."""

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

    def publish(self, night: date, job: str = PUBLISH_JOB) -> dg.JobExecutionResult:
        return self._execute(job, {tags.PARTITION: str(night)})

    def _night(self, nights: Nights, first_job: str | None) -> tuple[Nights, bool]:
        results = [self.publish(nights.first, first_job)] if first_job and self._has(first_job) else []
        which = (
            {tags.PARTITION: str(nights.first)} if nights.observed else tags.backfill_tags(nights.first, nights.last)
        )
        results.append(self._execute(MONITOR_JOB, which | {tags.AFTER: results[0].run_id if results else "command"}))
        if nights.observed:
            with open_outbox(self.project) as outbox:
                report_runs(self.project, outbox, self.instance, datetime.now(UTC))
        if error := machinery_failure(event for result in results for event in result.get_step_failure_events()):
            raise error
        return nights, all(result.success for result in results)

    def _has(self, job: str) -> bool:
        return any(defined.name == job for defined in self.definitions.jobs or ())

    def _execute(self, name: str, given: dict[str, str]) -> dg.JobExecutionResult:
        """The run says which location has its job, so that Dagster's UI can execute it again."""
        job, run_id = self.definitions.resolve_job_def(name), str(uuid4())
        repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(LOCATION), SINGLETON_REPOSITORY_NAME)
        run = self.instance.create_run_for_job(
            job,
            run_id=run_id,
            run_config={"loggers": {"console": {"config": {"log_level": "DEBUG" if self.verbose else "CRITICAL"}}}},
            tags={**job.run_tags, **given, tags.COMMAND: str(self.project.root), tags.Mark.MONITORED.value: run_id},
            remote_job_origin=repository.get_job_origin(name),
        )
        project_ledger(self.project).forget()
        if self.is_surveyed:
            note_survey(self.project, run_id)
        with event_log_kept_open(Path(self.instance.root_directory), run_id):
            return execute_run(InMemoryJob(job), run, self.instance)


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
    refuse_a_slip(project.settings, project_ledger(project), last)
    environment = dagster_environment(project)
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = environment["DAGSTER_DISABLE_TELEMETRY"]
    with _turn(project), dg.DagsterInstance.from_config(environment["DAGSTER_HOME"]) as instance:
        surveyed = project.for_one_run()
        is_surveyed = _survey(surveyed)
        definitions = project_definitions(project, (first, last), progress)
        _close_killed_runs(project, instance)
        if is_surveyed:
            save_state(project, instance)
        yield Launcher(surveyed, definitions, instance, verbose, is_surveyed)


def _survey(project: Project) -> bool:
    """For the graph's sake. Returns whether the runs can rely on it too."""
    if project.settings.warehouse.databricks:
        survey(project)
        return True
    # On DuckDB it costs so little that each run makes its own, and records why if it cannot.
    with suppress(MonitorError):
        survey(project)
    return False


def _turn(project: Project) -> AbstractContextManager[object]:
    """Commands queue as the daemon's runs do: two that set up Dagster's storage at once would both fail."""
    try:
        return FileLock(project.root / ".monitor" / "run.lock").acquire(timeout=60 * _QUEUE_MINUTES)
    except Timeout:
        raise EngineError(f"another run of this project was still going after {_QUEUE_MINUTES} minutes") from None


def _close_killed_runs(project: Project, instance: dg.DagsterInstance) -> None:
    """With the turn held, no other command is alive. A run of one that is left open would stall the daemon's queue."""
    open_statuses = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]
    for run in instance.get_runs(dg.RunsFilter(statuses=open_statuses, tags={tags.COMMAND: str(project.root)})):
        if not run.parent_run_id:  # one that was executed again is the daemon's
            instance.report_run_failed(run, "The command that was running this was killed.")
