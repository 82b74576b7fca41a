"""Reading the ledger into the outbox and the telemetry sinks. It is safe to repeat at any time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta

from dashboard_monitor.alerts.gate_witness import LOOK_BACK, GateWitness
from dashboard_monitor.alerts.links import Linker
from dashboard_monitor.alerts.notices import HEARTBEAT, Alert, Kind
from dashboard_monitor.alerts.outbox.filing import file_alerts, open_alerts, post_once
from dashboard_monitor.alerts.outbox.spool import spooled
from dashboard_monitor.alerts.outbox.store import Outbox, write_mark
from dashboard_monitor.alerts.own_troubles import Trouble, open_troubles, record_troubles, report_troubles, trouble
from dashboard_monitor.alerts.secrets import scrub
from dashboard_monitor.alerts.telemetry.events import Event, Pipeline
from dashboard_monitor.alerts.telemetry.sinks import emit
from dashboard_monitor.alerts.tracking import (
    LAST_NIGHT,
    REPORTED_UNTIL,
    REREAD_AT,
    last_reported_night,
    recent_incidents,
    reported_until,
    track_incidents,
)
from dashboard_monitor.detect.telling import flag_owner
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.gate.hold_status import AT_RISK, Hold
from dashboard_monitor.ledger.incidents import acknowledged_severities, open_incidents
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import flags_between, latest_runs
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.incidents import Incident
from dashboard_monitor.model.records import as_stored, utc_now
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import MONITOR_STAGES, Outcome, Stage, StageRun
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import Severity

# A warehouse that is asked every few minutes never goes to sleep.
_SECOND_READ, _LATER_READS = timedelta(minutes=5), timedelta(hours=1)
_UNREAD = "The night's results cannot be read, so its flags and failed checks are not being told."


def report_night(
    project: Project,
    outbox: Outbox,
    now: datetime,
    run_id: str | None = None,
    failed: Sequence[Result] | None = None,
    of_night: date | None = None,
) -> None:
    """`failed` has the runs that did, and `of_night` is the last one's. Both are given when a run has just ended."""
    marks, night = outbox.marks(), project.settings.last_closed_night()
    links, began = Linker(project, run_id or marks.get("run")), utc_now()
    try:
        ledger = project_ledger(project.for_one_run())
        witness, monitored = track_incidents(project, ledger, outbox, now, of_night), last_reported_night(ledger)
        night, since = witness.night, witness.night - LOOK_BACK
        over = list(_over_before_told(ledger, outbox, night, links))
        alerts = _alerts(ledger, outbox, night, links) + [ending for _, ending in over]
        acknowledged = acknowledged_severities(ledger, {alert.id for alert in alerts})
        runs = [run for run in latest_runs(ledger, since, night) if run.observed]
        events = list(_events(project, ledger, witness, runs, marks))
        holds = witness.holds.values()
    except Exception as error:  # whatever it is, it must not pass for a quiet night
        wait = _LATER_READS if open_troubles(outbox, Trouble.LEDGER) else _SECOND_READ
        if failed is not None:
            report_troubles(project, outbox, Trouble.RUN, failed, night, now, links)
        report_troubles(project, outbox, Trouble.LEDGER, [_unreadable(project, night, error)], night, now, links)
        outbox.mark(REREAD_AT, (now + wait).isoformat())
        return

    with outbox.transaction() as connection:
        if over:
            file_alerts(connection, project.routing, [opening for opening, _ in over], as_stored(now), remind=False)
        file_alerts(connection, project.routing, alerts, as_stored(now), acknowledged)
        write_mark(connection, REPORTED_UNTIL, began.isoformat())
    report_troubles(project, outbox, Trouble.LEDGER, [], night, now, links)
    if not project.settings.status_table:  # no write will come to end it
        report_troubles(project, outbox, Trouble.STATUS_TABLE, [], night, now, links)
    if failed is not None:
        report_troubles(project, outbox, Trouble.RUN, failed, night, now, links)
        if all(each.date <= (monitored or date.min) for each in open_troubles(outbox, Trouble.SILENCE)):
            report_troubles(project, outbox, Trouble.SILENCE, [], night, now, links)
    record_troubles(project, outbox)

    turns = [turn for hold in holds for turn in _turns(project, hold) if turn > now]
    outbox.mark(REREAD_AT, min(turns).isoformat() if turns else "")
    outbox.mark(LAST_NIGHT, str(monitored or ""))
    outbox.mark("run", links.run_id or "")
    finished = {run.stage for run in runs if run.date == night and run.outcome is not Outcome.ERROR}
    if project.routing.heartbeat and failed is not None and finished == set(MONITOR_STAGES) and not (failed or holds):
        beat = Alert(id=f"heartbeat-{night}", night=night, severity=Severity.INFO, title="")
        post_once(outbox, Kind.HEARTBEAT, beat, [HEARTBEAT], as_stored(now))
    emit(project, outbox, events, since)


def report_unread(project: Project, outbox: Outbox, cause: str, since: datetime, now: datetime) -> None:
    """Say that a report which was asked for has not come, unless another has since."""
    if reported_until(outbox) < as_stored(since) and not open_troubles(outbox, Trouble.LEDGER):
        night, links = project.settings.last_closed_night(), Linker(project, None)
        report_troubles(project, outbox, Trouble.LEDGER, [trouble("ledger", night, _UNREAD, cause)], night, now, links)


def _alerts(ledger: Ledger, outbox: Outbox, night: date, links: Linker) -> list[Alert]:
    """Of the open incidents, and of those that were open when people were last told."""
    told = {each.alert.id: each.alert for each in open_alerts(outbox)}
    incidents = {each.id: each for each in open_incidents(ledger) if each.observed}
    last = {each.id: each for each in recent_incidents(ledger, night)}
    incidents |= {
        name: last[name] for name in told.keys() - incidents.keys() if name in last and not last[name].is_open
    }
    if ended := told.keys() - incidents.keys():
        incidents |= {each.id: each for each in ledger.latest(Incident, ["id"], id=ended, observed=True)}
    alerts = [Alert.of(each, links(party.dashboard for party in each.parties)) for each in incidents.values()]
    lost = {"is_over": True, "cause": "The ledger has no record of it, so whether it is mended is unknown."}
    with outbox.transaction(writes=False) as connection:
        unknown = told.keys() - incidents.keys() - {each.id for each in spooled(connection)}
    return alerts + [told[name].model_copy(update=lost) for name in unknown]


def _over_before_told(ledger: Ledger, outbox: Outbox, night: date, links: Linker) -> Iterator[tuple[Alert, Alert]]:
    """The opening and the ending of each incident that had both since the last report."""
    since, told = reported_until(outbox), {each.alert.id for each in open_alerts(outbox)}
    lives = defaultdict(list)
    for row in recent_incidents(ledger, night):
        lives[row.id].append(row)
    for first, *_, last in (rows for name, rows in lives.items() if rows[1:] and name not in told):
        if first.is_open and not last.is_open and last.recorded_at > since:
            related = links(party.dashboard for party in first.parties)
            yield Alert.of(first, related), Alert.of(last, related)


def without_secrets(project: Project, text: str) -> str:
    return scrub(text, filter(None, [*project.routing.secret_names, project.settings.outbox.url_env]))


def _unreadable(project: Project, night: date, error: Exception) -> Result:
    cause = without_secrets(project, str(error) if isinstance(error, MonitorError) else repr(error))
    return trouble("ledger", night, _UNREAD, cause)


def _turns(project: Project, hold: Hold) -> tuple[datetime, datetime]:
    """When it becomes more urgent with nothing new having happened."""
    start = project.settings.viewed_at(hold.night)
    return start + AT_RISK * (hold.due - start), hold.due


def _events(
    project: Project, ledger: Ledger, witness: GateWitness, runs: Sequence[StageRun], marks: Mapping[str, str]
) -> Iterator[Event]:
    pipeline, tables = Pipeline(project.name, project.settings.telemetry.tags), witness.lineage.tables
    since = witness.night - LOOK_BACK
    for result in ledger.select(Result, since, witness.night, stage=(Stage.GATE, Stage.LAST_MILE)):
        if result.stage is Stage.LAST_MILE:
            yield pipeline.check(result, "last_mile")
        elif result.table in tables:
            check, layer = witness.check_of(result), tables[result.table].layer
            yield pipeline.check(result, layer.value, *((check.columns, check.options.tags) if check else ()))
    observed = {run.date for run in runs if run.stage is Stage.FLAGS}
    since = min(date.fromisoformat(marks.get(LAST_NIGHT, str(since))), witness.night)
    for flag in flags_between(ledger, since, witness.night) if observed else ():
        if flag.date in observed:
            yield pipeline.flag(flag, flag_owner(project, flag))
