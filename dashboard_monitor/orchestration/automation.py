"""A night is two jobs: publish, and then monitor whatever publish's outcome."""

from collections.abc import Iterator
from datetime import date, timedelta

import dagster as dg

from dashboard_monitor.orchestration.naming import FOLLOWED_TAG, MONITOR_JOB, NIGHT_TAG, PUBLISH_JOB
from dashboard_monitor.orchestration.table_assets import night_of
from dashboard_monitor.project.folder import Project

_FINISHED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]
_RECENT_RUNS = 20


def nightly_schedule(project: Project, *, publishes: bool) -> dg.ScheduleDefinition:
    settings = project.settings

    @dg.schedule(
        cron_schedule=f"0 {settings.hour} * * *",
        execution_timezone=settings.timezone.key,
        job_name=PUBLISH_JOB if publishes else MONITOR_JOB,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def nightly(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Closes yesterday."""
        night = context.scheduled_execution_time.date() - timedelta(days=1)
        if not (settings.start_date or date.min) <= night <= (settings.end_date or date.max):
            return dg.SkipReason(f"{night} is outside the project's dates")
        return dg.RunRequest(tags={NIGHT_TAG: str(night)}) if publishes else dg.RunRequest(partition_key=str(night))

    return nightly


def monitor_after_publish(project: Project) -> dg.SensorDefinition:
    @dg.sensor(job_name=MONITOR_JOB, default_status=dg.DefaultSensorStatus.RUNNING)
    def monitor_after_publish(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
        """Monitors each night that was published, or held."""
        finished = context.instance.get_runs(
            dg.RunsFilter(job_name=PUBLISH_JOB, statuses=_FINISHED), limit=_RECENT_RUNS
        )
        for run in reversed(finished):
            if FOLLOWED_TAG not in run.tags:
                yield dg.RunRequest(run_key=run.run_id, partition_key=str(night_of(project, run)))

    return monitor_after_publish
