"""The sensors that tell people. They read only Dagster's runs and the outbox, and never the ledger."""

from datetime import UTC, datetime, timedelta

import dagster as dg

from dashboard_monitor.alerts.outbox.store import Outbox, open_outbox
from dashboard_monitor.alerts.reporting import report_unread
from dashboard_monitor.alerts.sender import Effort
from dashboard_monitor.alerts.sending import send_notices
from dashboard_monitor.alerts.tracking import is_reading_due
from dashboard_monitor.alerts.watching import watch
from dashboard_monitor.errors import InputError
from dashboard_monitor.orchestration import tags
from dashboard_monitor.orchestration.naming import REPORT_JOB, owners
from dashboard_monitor.orchestration.report_job import report_request, report_runs_of
from dashboard_monitor.orchestration.run_reports import cause_of_failure, is_report_due, unfinished, unreported
from dashboard_monitor.project.folder import Project, load_project

_REPORT_WITHIN = timedelta(minutes=20)
# A warehouse that is asked every few minutes never goes to sleep.
_SECOND_TRY, _LATER_TRIES = timedelta(minutes=5), timedelta(hours=1)


def alert_sensors(loaded: Project) -> list[dg.SensorDefinition]:
    @dg.sensor(
        job_name=REPORT_JOB,
        default_status=dg.DefaultSensorStatus.RUNNING,
        owners=owners(loaded),
        description="Starts the job `report` when a run has ended, to route its flags, tripped checks and failures.",
    )
    def route_alerts(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        project, now = _afresh(loaded, context), datetime.now(UTC)
        with open_outbox(project) as outbox:
            if not (is_report_due(unreported(project, outbox, context.instance), now) or is_reading_due(outbox, now)):
                return dg.SkipReason("No night has ended.")
            if now < _next_try(report_runs_of(project, context.instance, {tags.OUTBOX: outbox.id()})):
                return dg.SkipReason("The last report is still going, or has only just failed.")
            return report_request(project, {tags.OUTBOX: outbox.id()})

    @dg.sensor(
        default_status=dg.DefaultSensorStatus.RUNNING,
        owners=owners(loaded),
        description="Sends, retries, reminds and escalates, and tells of a night that hangs or never starts.",
    )
    def deliver_alerts(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        project, now = _afresh(loaded, context), datetime.now(UTC)
        with open_outbox(project) as outbox:
            _watch_reports(project, outbox, context.instance, now)
            new = unreported(project, outbox, context.instance)
            is_about_to_be_told = new and now.timestamp() < tags.end_of(new[0]) + _REPORT_WITHIN.total_seconds()
            if not is_about_to_be_told:
                watch(project, outbox, now, unfinished(project, context.instance))
            attempts = send_notices(project, outbox, Effort.DUE, context.log.warning)
        return dg.SkipReason("; ".join(dict.fromkeys(map(str, attempts))) or "Nothing to send.")

    return [route_alerts, deliver_alerts]


def _afresh(loaded: Project, context: dg.SensorEvaluationContext) -> Project:
    """An edit needs no reload, and one that breaks the project must not silence the alert about that."""
    try:
        return load_project(loaded.root)
    except InputError as error:
        context.log.error(f"Routing as when the code location was loaded: {error}")
        return loaded


def _next_try(reports: list[dg.RunRecord]) -> datetime:
    if not reports or reports[0].dagster_run.is_success:
        return datetime.min.replace(tzinfo=UTC)
    is_first_failure = reports[0].dagster_run.is_finished and all(each.dagster_run.is_success for each in reports[1:])
    return reports[0].create_timestamp + (_SECOND_TRY if is_first_failure else _LATER_TRIES)


def _watch_reports(project: Project, outbox: Outbox, instance: dg.DagsterInstance, now: datetime) -> None:
    """A report that fails or hangs must not pass for a quiet night."""
    last = next(iter(report_runs_of(project, instance, {tags.OUTBOX: outbox.id()})), None)
    if last is None or last.dagster_run.is_success:
        return
    if last.dagster_run.is_finished:
        cause = f"The report run failed: {cause_of_failure(project, instance, last.dagster_run)}"
    elif now >= last.create_timestamp + _REPORT_WITHIN:
        cause = "The report run is still queued, or waiting for the warehouse."
    else:
        return
    report_unread(project, outbox, cause, last.create_timestamp, now)
