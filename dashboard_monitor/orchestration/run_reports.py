"""What Dagster's runs have to tell: which have ended, which failed, and which never will."""

from datetime import date, datetime, timedelta
from itertools import takewhile

import dagster as dg

from dashboard_monitor.alerts.outbox.store import Outbox
from dashboard_monitor.alerts.own_troubles import trouble
from dashboard_monitor.alerts.reporting import report_night, without_secrets
from dashboard_monitor.alerts.watching import Unfinished
from dashboard_monitor.model.results import Result
from dashboard_monitor.night.deadlines import night_due
from dashboard_monitor.orchestration import tags
from dashboard_monitor.orchestration.failures import machinery_failure, root_cause
from dashboard_monitor.orchestration.naming import DAILY_CHECKS_JOB, GATE_JOBS, LAST_MILE_JOB, MONITOR_JOB, PUBLISH_JOB
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import Severity

_WAIT_FOR_MONITOR = timedelta(minutes=10)
_REPORTED_UNTIL = "runs reported until"


def unreported(project: Project, outbox: Outbox, instance: dg.DagsterInstance) -> list[dg.RunRecord]:
    """The runs that have ended since the last report, oldest first."""
    until = float(outbox.marks().get(_REPORTED_UNTIL, 0))
    return [record for record in _ended(project, instance) if tags.end_of(record) > until]


def is_report_due(new: list[dg.RunRecord], now: datetime) -> bool:
    """It lets monitor catch up with publish, to make one digest of both."""
    if not new:
        return False
    last = new[-1].dagster_run
    has_monitored = tags.Mark.MONITORED.is_on(last) and last.job_name not in GATE_JOBS
    is_half_done = _part(last) == PUBLISH_JOB and not has_monitored and last.status is not dg.DagsterRunStatus.CANCELED
    return not is_half_done or now.timestamp() >= tags.end_of(new[0]) + _WAIT_FOR_MONITOR.total_seconds()


def report_runs(project: Project, outbox: Outbox, instance: dg.DagsterInstance, now: datetime) -> None:
    """Read the ledger into the outbox, along with the failures of any runs that have ended since last time."""
    if not (new := unreported(project, outbox, instance)):
        return report_night(project, outbox, now)
    latest = {part: record for record in _ended(project, instance) if (part := _part(record.dagster_run))}
    failed = [found for part, record in latest.items() if (found := _failure(project, instance, part, record))]
    report_night(project, outbox, now, new[-1].dagster_run.run_id, failed, tags.night_of(new[-1].dagster_run))
    return outbox.mark(_REPORTED_UNTIL, repr(tags.end_of(new[-1])))


def unfinished(project: Project, instance: dg.DagsterInstance) -> Unfinished | None:
    """A killed process leaves its run started for ever, so one that a later run has overtaken does not count."""
    own = (record for record in _recent(project, instance) if _part(record.dagster_run))
    if not (going := list(takewhile(lambda record: not record.dagster_run.is_finished, own))):
        return None
    run = going[-1].dagster_run
    return Unfinished(run.run_id, run.job_name, _night(project, going[-1]), going[-1].create_timestamp)


def cause_of_failure(project: Project, instance: dg.DagsterInstance, run: dg.DagsterRun) -> str | None:
    """None if it was the data, which the ledger tells of."""
    kinds = dg.DagsterEventType
    logged = instance.all_logs(run.run_id, {kinds.STEP_FAILURE, kinds.RUN_FAILURE, kinds.ENGINE_EVENT})
    events = [entry.dagster_event for entry in logged if entry.dagster_event]
    if run.status is dg.DagsterRunStatus.CANCELED:
        return "It was cancelled."
    if steps := [event for event in events if event.is_step_failure]:
        error = machinery_failure(steps)
        return without_secrets(project, str(error)) if error else None
    # No step began, as when the project cannot be loaded or the warehouse cannot be signed in to.
    errors = (getattr(event.event_specific_data, "error", None) for event in events)
    said = [root_cause(error) for error in errors if error] + [each.message for each in events if each.is_run_failure]
    return without_secrets(project, next(filter(None, said), "It stopped with no step having failed."))


def _recent(project: Project, instance: dg.DagsterInstance) -> list[dg.RunRecord]:
    return [record for record in tags.recent_runs(project, instance) if not tags.is_backfill(record.dagster_run)]


def _ended(project: Project, instance: dg.DagsterInstance) -> list[dg.RunRecord]:
    return sorted((each for each in _recent(project, instance) if each.dagster_run.is_finished), key=tags.end_of)


def _part(run: dg.DagsterRun) -> str | None:
    """Of the day's work. A run that passes makes up for an earlier one of the same part that failed."""
    if tags.is_whole(run):
        return PUBLISH_JOB
    return run.job_name if run.job_name in (MONITOR_JOB, DAILY_CHECKS_JOB, LAST_MILE_JOB) else None


def _night(project: Project, record: dg.RunRecord) -> date:
    return tags.night_of(record.dagster_run) or night_due(project.settings, record.create_timestamp)


def _failure(project: Project, instance: dg.DagsterInstance, part: str, record: dg.RunRecord) -> Result | None:
    run, night = record.dagster_run, _night(project, record)
    if run.is_success or not (cause := cause_of_failure(project, instance, run)):
        return None
    severity = Severity.CRITICAL if part in (PUBLISH_JOB, MONITOR_JOB) else Severity.HIGH
    return trouble(part, night, f"The {run.job_name} run for {night} failed.", cause, severity)
