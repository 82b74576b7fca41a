"""A night is two jobs: publish, and then monitor whatever publish's outcome. A held night is replayed."""

from collections.abc import Collection, Iterator
from datetime import UTC, date, datetime, time

import dagster as dg

from dashboard_monitor.gate.replay import awaits_replay
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.night.deadlines import night_due, replay_deadline
from dashboard_monitor.orchestration.naming import (
    FOLLOWED_TAG,
    LATE_TAG,
    MONITOR_JOB,
    NIGHT_TAG,
    PUBLISH_JOB,
    REPLAY_JOB,
)
from dashboard_monitor.orchestration.runs import night_of
from dashboard_monitor.project.folder import Project

_RECENT_RUNS = 20
_FAILED = dg.DagsterRunStatus.FAILURE


def daily_schedule(
    project: Project, name: str, job: str, times: Collection[time], description: str
) -> dg.ScheduleDefinition:
    """Each tick is for the latest night that is due."""
    settings = project.settings
    crons = [f"{at.minute} {at.hour} * * *" for at in sorted(times)]

    @dg.schedule(
        name=name,
        description=description,
        cron_schedule=crons if crons[1:] else crons[0],
        execution_timezone=settings.timezone.key,
        job_name=job,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        night = night_due(settings, context.scheduled_execution_time)
        if not (settings.start_date or date.min) <= night <= (settings.end_date or date.max):
            return dg.SkipReason(f"{night} is outside the project's dates")
        return dg.RunRequest(tags={NIGHT_TAG: str(night)}, partition_key=str(night) if job == MONITOR_JOB else None)

    return tick


def _gate_runs(instance: dg.DagsterInstance, limit: int) -> list[dg.RunRecord]:
    """Oldest first."""
    filters = (dg.RunsFilter(job_name=job) for job in (PUBLISH_JOB, REPLAY_JOB))
    records = [record for each in filters for record in instance.get_run_records(each, limit=limit)]
    return sorted(records, key=lambda record: record.storage_id)


def monitor_after_publish(project: Project) -> dg.SensorDefinition:
    @dg.sensor(job_name=MONITOR_JOB, default_status=dg.DefaultSensorStatus.RUNNING)
    def monitor_after_publish(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
        """Monitors each night that was published, held or replayed."""
        for run in (record.dagster_run for record in _gate_runs(context.instance, _RECENT_RUNS)):
            if run.is_finished and FOLLOWED_TAG not in run.tags:
                yield dg.RunRequest(run_key=run.run_id, partition_key=str(night_of(project, run)))

    return monitor_after_publish


def replay_held_night(project: Project) -> dg.SensorDefinition:
    settings = project.settings

    @dg.sensor(job_name=REPLAY_JOB, default_status=dg.DefaultSensorStatus.RUNNING)
    def replay_held_night(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Retries a night that is held or late. It asks the ledger once for each attempt, and never while idle."""
        records, now = _gate_runs(context.instance, 1), datetime.now(UTC)
        run = records[-1].dagster_run if records else None
        if run and not run.is_finished:
            return dg.SkipReason("A night is running.")
        if run is None or context.cursor == run.run_id or not (run.status is _FAILED or LATE_TAG in run.tags):
            return dg.SkipReason("Nothing to retry.")
        night = night_of(project, run)
        if now > (deadline := replay_deadline(settings, night)):
            return dg.SkipReason(f"Retries of {night} ended at {deadline:%Y-%m-%d %H:%M}.")
        if now.timestamp() < (records[-1].end_time or 0) + settings.replay.every.total_seconds():
            return dg.SkipReason(f"Waiting to retry {night}.")
        wanted = awaits_replay(project, project_ledger(project), night)
        context.update_cursor(run.run_id)
        # A run key is spent even if its run fails, so each attempt is keyed by the one before it.
        request = dg.RunRequest(run_key=f"after-{run.run_id}", tags={NIGHT_TAG: str(night)})
        return request if wanted else dg.SkipReason("Nothing to retry.")

    return replay_held_night
