"""A night is two jobs: publish, and then monitor whatever publish's outcome. A held night is replayed."""

from collections.abc import Collection, Iterator
from datetime import UTC, date, datetime, time

import dagster as dg

from dashboard_monitor.night.deadlines import night_due, replay_deadline
from dashboard_monitor.orchestration import tags
from dashboard_monitor.orchestration.catalog import Catalog
from dashboard_monitor.orchestration.naming import MONITOR_JOB, REPLAY_JOB, owners
from dashboard_monitor.orchestration.report_job import report_request, report_runs_of
from dashboard_monitor.orchestration.tags import Mark
from dashboard_monitor.project.folder import Project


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
        owners=owners(project),
    )
    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        night = night_due(settings, context.scheduled_execution_time)
        if not (settings.start_date or date.min) <= night <= (settings.final_night or date.max):
            return dg.SkipReason(f"{night} is outside the project's dates")
        return dg.RunRequest(tags=_for(night))

    return tick


def monitor_after_publish(catalog: Catalog) -> dg.SensorDefinition:
    """A run-status sensor follows one status, and this follows a run whether it passes or fails."""
    project = catalog.project

    @dg.sensor(
        job_name=MONITOR_JOB,
        default_status=dg.DefaultSensorStatus.RUNNING,
        owners=owners(project),
        description="Monitors each night that was published, held or replayed.",
    )
    def monitor_after_publish(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
        runs = [record.dagster_run for record in reversed(tags.recent_runs(project, context.instance))]
        followed = {run.tags.get(tags.AFTER) for run in runs if run.job_name == MONITOR_JOB}
        for run in runs:
            if run.run_id not in followed and _awaits_monitor(run) and (nights := _nights(catalog, run)):
                which = tags.backfill_tags(*nights) if tags.is_backfill(run) else _for(nights[1])
                yield dg.RunRequest(run_key=run.run_id, tags=which | {tags.AFTER: run.run_id})

    return monitor_after_publish


def replay_held_night(catalog: Catalog, jobs: list[dg.JobDefinition]) -> dg.SensorDefinition:
    project, settings = catalog.project, catalog.project.settings

    @dg.sensor(
        jobs=jobs,
        default_status=dg.DefaultSensorStatus.RUNNING,
        owners=owners(project),
        description="Retries a night that is held or late, once a run of `report` has seen that it still is.",
    )
    def replay_held_night(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        record, now = _last_try(catalog, context.instance), datetime.now(UTC)
        if record is None or not (night := tags.night_of(run := record.dagster_run)):
            return dg.SkipReason("Nothing to retry.")
        if not run.is_finished:
            return dg.SkipReason("A night is running.")
        if run.status is not dg.DagsterRunStatus.FAILURE and not Mark.UNFINISHED.is_on(run):
            return dg.SkipReason("Nothing to retry.")
        if now > (deadline := replay_deadline(settings, night)):
            return dg.SkipReason(f"Retries of {night} ended at {deadline:%Y-%m-%d %H:%M}.")
        asked = next(iter(report_runs_of(project, context.instance, {tags.AFTER: run.run_id})), None)
        after = _for(night) | {tags.AFTER: run.run_id}
        # A run key is spent even if its run fails, so each attempt is keyed by the one before it.
        if asked and asked.dagster_run.is_success:
            request = dg.RunRequest(f"replay-after-{run.run_id}", tags=after, job_name=REPLAY_JOB)
            return request if Mark.UNFINISHED.is_on(asked.dagster_run) else dg.SkipReason("Nothing to retry.")
        last = asked or record
        if now.timestamp() < tags.end_of(last) + settings.replay.every.total_seconds():
            return dg.SkipReason(f"Waiting to retry {night}.")
        if not last.dagster_run.is_finished:
            return dg.SkipReason(f"Asking whether {night} is still held.")
        return report_request(project, after, f"ask-after-{last.dagster_run.run_id}")

    return replay_held_night


def _awaits_monitor(run: dg.DagsterRun) -> bool:
    is_owed = Mark.WANTS_MONITOR.is_on(run) or (tags.is_whole(run) and not tags.is_backfill(run))
    is_over = run.is_finished and run.status is not dg.DagsterRunStatus.CANCELED  # someone has stopped the night
    return is_owed and is_over and not Mark.MONITORED.is_on(run)


def _for(night: date) -> dict[str, str]:
    """By its tag, as a job of nothing but checks has no partitions of its own."""
    return {tags.PARTITION: str(night)}


def _nights(catalog: Catalog, run: dg.DagsterRun) -> tuple[date, date] | None:
    nights = tags.nights_of(run)
    return nights if nights and all(catalog.nights.has_partition_key(str(each)) for each in nights) else None


def _last_try(catalog: Catalog, instance: dg.DagsterInstance) -> dg.RunRecord | None:
    for record in tags.recent_runs(catalog.project, instance):
        run = record.dagster_run
        if tags.is_whole(run) and not tags.is_backfill(run) and _nights(catalog, run):
            return record
    return None
