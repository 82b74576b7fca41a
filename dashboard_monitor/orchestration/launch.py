"""Running the code location's own jobs in this process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

import dagster as dg

from dashboard_monitor.errors import EngineError, InputError
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.night.calendar import Nights, plan_nights
from dashboard_monitor.night.collection import Progress, unwatched
from dashboard_monitor.orchestration.home import dagster_environment
from dashboard_monitor.orchestration.location import project_definitions
from dashboard_monitor.orchestration.naming import BACKFILL_TAG, FOLLOWED_TAG, MONITOR_JOB, NIGHT_TAG, PUBLISH_JOB
from dashboard_monitor.project.folder import Project

# The ledger has the details of these. Any other error in a step means that the machinery failed.
_ABOUT_THE_DATA = {"DagsterAssetCheckFailedError", "HeldError", "QueryError", "UnsupportedError"}


@dataclass(frozen=True)
class Launcher:
    project: Project
    definitions: dg.Definitions
    instance: dg.DagsterInstance
    verbose: bool

    def run(self, first: date, last: date, *, backfill: bool) -> tuple[Nights, bool]:
        """The nights as they were run, and whether every step passed."""
        nights = plan_nights(project_ledger(self.project), first, last, backfill=backfill)
        results = [self.publish(first)] if nights.observed and self._has(PUBLISH_JOB) else []
        results.append(self._monitor(nights))
        for result in results:
            _raise_machinery_failure(result)
        return nights, all(result.success for result in results)

    def publish(self, night: date) -> dg.ExecuteInProcessResult:
        return self._execute(PUBLISH_JOB, {NIGHT_TAG: str(night), FOLLOWED_TAG: "true"})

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
            run_config={"loggers": {"console": {"config": {"log_level": "INFO" if self.verbose else "CRITICAL"}}}},
            instance=self.instance,
            tags=tags,
            partition_key=partition,
            raise_on_error=False,
        )


@contextmanager
def launcher(
    project: Project, first: date, last: date, progress: Progress = unwatched, *, verbose: bool = False
) -> Iterator[Launcher]:
    """For nights from `first` to `last`."""
    start, end = project.settings.start_date, project.settings.end_date
    if last < first:
        raise InputError(f"the range ends ({last}) before it starts ({first})")
    if start and first < start:
        raise InputError(f"{first} is before the project's start_date, {start}")
    if end and last > end:
        raise InputError(f"{last} is after the project's end_date, {end}")
    definitions, environment = project_definitions(project, (first, last), progress), dagster_environment(project)
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = environment["DAGSTER_DISABLE_TELEMETRY"]
    with dg.DagsterInstance.from_config(environment["DAGSTER_HOME"]) as instance:
        yield Launcher(project, definitions, instance, verbose)


def _raise_machinery_failure(result: dg.ExecuteInProcessResult) -> None:
    for event in result.get_step_failure_events():
        wrapped = event.step_failure_data.error
        error = wrapped and (wrapped.cause or wrapped)
        if error and error.cls_name not in _ABOUT_THE_DATA:
            message = error.message.partition(": ")[2].strip()
            raise InputError(message) if error.cls_name == "InputError" else EngineError(f"{event.step_key}: {message}")
