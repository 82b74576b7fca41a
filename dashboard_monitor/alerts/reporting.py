"""Reading the ledger into the outbox and the telemetry sinks. It is safe to repeat at any time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from dashboard_monitor.alerts.acknowledging import acknowledged
from dashboard_monitor.alerts.checks import Checks
from dashboard_monitor.alerts.incidents import flag_owner, incident_alerts, muted_incidents, read_detected
from dashboard_monitor.alerts.links import Linker
from dashboard_monitor.alerts.notices import HEARTBEAT, Alert, Kind
from dashboard_monitor.alerts.outbox.filing import Report, file_report, open_alerts, post_once
from dashboard_monitor.alerts.outbox.store import Outbox
from dashboard_monitor.alerts.secrets import scrub
from dashboard_monitor.alerts.telemetry.events import Event, Pipeline
from dashboard_monitor.alerts.telemetry.sinks import emit
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.gate.hold_status import AT_RISK, Hold, last_gated_night
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.ledger.records.base import Outcome
from dashboard_monitor.ledger.records.monitoring import Flag, Stage, StageRun
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import Severity

RUNS, SILENCE = "runs", "silence"
"""Sources of alerts that the ledger knows nothing of."""
LAST_NIGHT, REREAD_AT = "night", "reread at"
"""Marks in the outbox, which let a sensor decide what to do without asking the ledger."""

_LOOK_BACK = timedelta(days=7)
# A warehouse that is asked every few minutes never goes to sleep.
_SECOND_READ, _LATER_READS = timedelta(minutes=5), timedelta(hours=1)


def report_night(
    project: Project, outbox: Outbox, now: datetime, run_id: str | None = None, failed: Sequence[Alert] | None = None
) -> None:
    """`failed` has the runs that did, and is given only when a run has just ended."""
    marks, stamp = outbox.marks(), naive(now)
    links, tracked = Linker(project, run_id or marks.get("run")), open_alerts(outbox)
    report = Report(project.settings.last_closed_night(), stamp, {} if failed is None else {RUNS: failed})
    try:
        ledger = project_ledger(project)
        detected = read_detected(ledger)
        night = max(filter(None, [detected.night, last_gated_night(ledger)]), default=report.night)
        checks = Checks(project, ledger, night - _LOOK_BACK, night, now, links)
        found = {"flags": incident_alerts(project, detected, links), "checks": list(checks.alerts()), "ledger": []}
        endings = muted_incidents(detected) | checks.endings()
        seen = acknowledged(ledger, {each.alert.id for each in tracked} | {each.id for each in found["flags"]})
        runs = [run for run in ledger.select(StageRun, checks.since, night) if run.observed]
        events = list(_events(project, ledger, checks, runs, marks))
    except Exception as error:  # whatever it is, it must not pass for a quiet night
        trouble = _unreadable(project, report.night, error, links)
        file_report(outbox, project.routing, replace(report, alerts={**report.alerts, "ledger": [trouble]}), stamp)
        wait = _LATER_READS if any(each.source == "ledger" for each in tracked) else _SECOND_READ
        outbox.mark(REREAD_AT, (now + wait).isoformat())
        return
    awaited = [each.alert.night for each in tracked if each.source == SILENCE]
    if failed is not None and awaited and max(awaited) <= (detected.night or date.min):
        found[SILENCE] = []
    file_report(outbox, project.routing, Report(night, stamp, {**report.alerts, **found}, endings, seen), stamp)
    turns = [turn for hold in checks.holds for turn in _turns(project, hold) if turn > now]
    outbox.mark(REREAD_AT, min(turns).isoformat() if turns else "")
    outbox.mark(LAST_NIGHT, str(detected.night or ""))
    outbox.mark("run", links.run_id or "")
    finished = {run.stage for run in runs if run.date == night and run.outcome is not Outcome.ERROR}
    if project.routing.heartbeat and failed is not None and finished == set(Stage) and not (failed or checks.holds):
        beat = Alert(subject="heartbeat", id=f"heartbeat-{night}", night=night, severity=Severity.INFO, title="")
        post_once(outbox, Kind.HEARTBEAT, beat, [HEARTBEAT], stamp)
    emit(project, outbox, events, checks.since)


def naive(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None)


def without_secrets(project: Project, text: str) -> str:
    return scrub(text, filter(None, [*project.routing.secret_names, project.settings.outbox.url_env]))


def _unreadable(project: Project, night: date, error: Exception, links: Linker) -> Alert:
    return Alert(
        subject="ledger",
        night=night,
        severity=Severity.CRITICAL,
        title="The night's results cannot be read, so its flags and tripped checks are not being told.",
        cause=without_secrets(project, str(error) if isinstance(error, MonitorError) else repr(error)),
        links=links(),
    )


def _turns(project: Project, hold: Hold) -> tuple[datetime, datetime]:
    """When it becomes more urgent with nothing new having happened."""
    start = project.settings.viewed_at(hold.night)
    return start + AT_RISK * (hold.due - start), hold.due


def _events(
    project: Project, ledger: Ledger, checks: Checks, runs: Sequence[StageRun], marks: Mapping[str, str]
) -> Iterator[Event]:
    pipeline = Pipeline(project.name, project.settings.telemetry.tags)
    for verdict in checks.verdicts:
        check, layer = checks.declared.get((verdict.table, verdict.check)), checks.medallion[verdict.table].layer
        yield pipeline.check(verdict, layer.value, check.columns if check else (), checks.tags(verdict))
    yield from map(pipeline.last_mile, checks.last_mile)
    raised = {run.date: run.finished_at for run in runs if run.stage is Stage.FLAGS}
    since = min(date.fromisoformat(marks.get(LAST_NIGHT, str(checks.since))), checks.night)
    for flag in ledger.select(Flag, since, checks.night) if raised else ():
        if flag.date in raised:
            yield pipeline.flag(flag, raised[flag.date], flag_owner(project, flag))
