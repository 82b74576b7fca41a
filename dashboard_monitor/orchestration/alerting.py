"""The sensors that tell people. While nothing is happening they read only Dagster's runs and the outbox."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import takewhile

import dagster as dg

from dashboard_monitor.alerts.outbox.store import Outbox, open_outbox
from dashboard_monitor.alerts.own_troubles import trouble
from dashboard_monitor.alerts.reporting import report_night, without_secrets
from dashboard_monitor.alerts.sender import Effort
from dashboard_monitor.alerts.sending import send_notices
from dashboard_monitor.alerts.watching import Unfinished, watch
from dashboard_monitor.errors import InputError
from dashboard_monitor.model.results import Result
from dashboard_monitor.night.deadlines import night_due
from dashboard_monitor.orchestration.naming import (
    DAILY_CHECKS_JOB,
    LAST_MILE_JOB,
    MONITOR_JOB,
    PROJECT_TAG,
    PUBLISH_JOB,
    REPLAY_JOB,
)
from dashboard_monitor.orchestration.runs import is_backfill, machinery_failure, tagged_night
from dashboard_monitor.project.folder import Project, load_project
from dashboard_monitor.project.rules import Severity

_RECENT_RUNS = 50
_WAIT_FOR_MONITOR = timedelta(minutes=10)
_REPORTED_UNTIL = "runs reported until"
_NIGHTLY = (PUBLISH_JOB, REPLAY_JOB, MONITOR_JOB)
_JOBS = (*_NIGHTLY, DAILY_CHECKS_JOB, LAST_MILE_JOB)


def alert_sensors(loaded: Project) -> list[dg.SensorDefinition]:
    """Two, so that a ledger that hangs cannot stop retries or the watch for silence."""

    @dg.sensor(default_status=dg.DefaultSensorStatus.RUNNING)
    def route_alerts(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Routes the flags, tripped checks and failures of each run that ends, and sends them."""
        project = _afresh(loaded, context)
        with open_outbox(project) as outbox:
            if not report_runs(project, outbox, context.instance, datetime.now(UTC), patient=True):
                return dg.SkipReason("No night has ended.")
            return _send(project, outbox, context)

    @dg.sensor(default_status=dg.DefaultSensorStatus.RUNNING)
    def deliver_alerts(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Retries, reminds and escalates, and raises an alert for a night that hangs or never starts."""
        project = _afresh(loaded, context)
        with open_outbox(project) as outbox:
            watch(project, outbox, datetime.now(UTC), _unfinished(project, _recent(project, context.instance)))
            return _send(project, outbox, context)

    return [route_alerts, deliver_alerts]


def report_runs(
    project: Project, outbox: Outbox, instance: dg.DagsterInstance, now: datetime, *, patient: bool = False
) -> bool:
    """Whether any had ended since last time. A patient caller lets monitor catch up, to make one digest of both."""
    until = float(outbox.marks().get(_REPORTED_UNTIL, 0))
    ended = sorted((each for each in _recent(project, instance) if each.dagster_run.is_finished), key=_end)
    if not (new := [each for each in ended if _end(each) > until]):
        return False
    last = new[-1].dagster_run
    is_half_done = last.job_name in (PUBLISH_JOB, REPLAY_JOB)
    if patient and is_half_done and now.timestamp() < _end(new[0]) + _WAIT_FOR_MONITOR.total_seconds():
        return False
    latest = {_stage(record.dagster_run): record for record in ended if record.dagster_run.job_name in _JOBS}
    failed = [found for record in latest.values() if (found := _failure(project, instance, record))]
    report_night(project, outbox, now, last.run_id, failed)
    outbox.mark(_REPORTED_UNTIL, repr(_end(new[-1])))
    return True


def _afresh(loaded: Project, context: dg.SensorEvaluationContext) -> Project:
    """An edit needs no reload, and one that breaks the project must not silence the alert about that."""
    try:
        return load_project(loaded.root)
    except InputError as error:
        context.log.error(f"Routing as when the code location was loaded: {error}")
        return loaded


def _send(project: Project, outbox: Outbox, context: dg.SensorEvaluationContext) -> dg.SkipReason:
    attempts = send_notices(project, outbox, Effort.DUE, context.log.warning)
    return dg.SkipReason("; ".join(dict.fromkeys(map(str, attempts))) or "Nothing to send.")


def _recent(project: Project, instance: dg.DagsterInstance) -> list[dg.RunRecord]:
    """Newest first."""
    records = instance.get_run_records(dg.RunsFilter(tags={PROJECT_TAG: project.name}), limit=_RECENT_RUNS)
    return [record for record in records if not is_backfill(record.dagster_run)]


def _end(record: dg.RunRecord) -> float:
    return record.end_time or record.update_timestamp.timestamp()


def _stage(run: dg.DagsterRun) -> str:
    """A replay that passes makes up for a publish that failed."""
    return PUBLISH_JOB if run.job_name == REPLAY_JOB else run.job_name


def _night(project: Project, record: dg.RunRecord) -> date:
    return tagged_night(record.dagster_run) or night_due(project.settings, record.create_timestamp)


def _unfinished(project: Project, records: Sequence[dg.RunRecord]) -> Unfinished | None:
    """A killed process leaves its run started for ever, so one that a later run has overtaken does not count."""
    own = (record for record in records if record.dagster_run.job_name in _JOBS)
    if not (going := list(takewhile(lambda record: not record.dagster_run.is_finished, own))):
        return None
    run = going[-1].dagster_run
    return Unfinished(run.run_id, run.job_name, _night(project, going[-1]), going[-1].create_timestamp)


def _failure(project: Project, instance: dg.DagsterInstance, record: dg.RunRecord) -> Result | None:
    run, night = record.dagster_run, _night(project, record)
    if run.is_success:
        return None
    logged = instance.all_logs(run.run_id, {dg.DagsterEventType.STEP_FAILURE, dg.DagsterEventType.RUN_FAILURE})
    events = [entry.dagster_event for entry in logged if entry.dagster_event]
    steps = [event for event in events if event.is_step_failure]
    if run.status is dg.DagsterRunStatus.CANCELED:
        cause = "It was cancelled."
    elif not steps:
        cause = next((event.message for event in events if event.message), "It stopped with no step having failed.")
    elif error := machinery_failure(steps):
        cause = str(error)
    else:
        return None
    severity = Severity.CRITICAL if run.job_name in _NIGHTLY else Severity.HIGH
    return trouble(
        _stage(run), night, f"The {run.job_name} run for {night} failed.", without_secrets(project, cause), severity
    )
