"""What the clock alone makes due: a night that is missing, a hold that is running out of time, the morning summary."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from dashboard_monitor.alerts.links import Linker
from dashboard_monitor.alerts.notices import Alert, Kind
from dashboard_monitor.alerts.outbox.filing import open_alerts, post_once, resolved_since
from dashboard_monitor.alerts.outbox.store import Outbox
from dashboard_monitor.alerts.own_troubles import Trouble, open_troubles, report_troubles, trouble
from dashboard_monitor.alerts.tracking import LAST_NIGHT, REREAD_AT
from dashboard_monitor.model.incidents import MOST_DETAILS
from dashboard_monitor.model.records import as_stored
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.wording import elapsed
from dashboard_monitor.night.deadlines import night_owed
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import Severity

_WATCHING_SINCE = "watching since"


@dataclass(frozen=True)
class Unfinished:
    """A run that is queued or going."""

    run_id: str
    job: str
    night: date
    since: datetime


def watch(project: Project, outbox: Outbox, now: datetime, run: Unfinished | None = None) -> None:
    """It never reads the ledger, so a warehouse that is asleep or down cannot delay it."""
    marks = outbox.marks()
    if _WATCHING_SINCE not in marks:
        outbox.mark(_WATCHING_SINCE, now.isoformat())
    known = next((each.message for each in open_troubles(outbox, Trouble.SILENCE)), None)
    silence = _silence(project, outbox, now, run)
    if (silence and silence.message) != known:
        night, links = night_owed(project.settings, now), Linker(project, run.run_id if run else None)
        report_troubles(project, outbox, Trouble.SILENCE, [silence] if silence else [], night, now, links)
        outbox.mark(REREAD_AT, now.isoformat())  # a report takes it to the ledger, where it can be acknowledged
    _summarize(project, outbox, now)


def _silence(project: Project, outbox: Outbox, now: datetime, run: Unfinished | None) -> Result | None:
    within, missing = project.routing.night_within, _missing_night(project, outbox, now)
    if run and (missing or now >= run.since + within):
        night, title = missing or run.night, f"The night of {missing or run.night} has not finished."
        cause = f"A run of {run.job} has been queued or going for {elapsed(now - run.since)}."
    elif missing:
        night, title = missing, f"The night of {missing} was not monitored."
        cause = f"It was due {project.settings.viewed_at(missing):%Y-%m-%d %H:%M %Z}, and no run is under way."
    else:
        return None
    return trouble("silence", night, title, cause)


def _missing_night(project: Project, outbox: Outbox, now: datetime) -> date | None:
    settings, marks = project.settings, outbox.marks()
    night = night_owed(settings, now - project.routing.night_within)
    if LAST_NIGHT in marks:
        is_owed = date.fromisoformat(marks[LAST_NIGHT]) < night
    else:  # a new project owes nothing from before it was deployed
        is_owed = settings.viewed_at(night) >= datetime.fromisoformat(marks[_WATCHING_SINCE])
    if not is_owed or night < (settings.start_date or night):
        return None
    has_failed = any(each.date >= night for each in open_troubles(outbox, Trouble.RUN))
    return None if has_failed else night


def _summarize(project: Project, outbox: Outbox, now: datetime) -> None:
    wanted, local, marks = project.routing.summary, now.astimezone(project.settings.timezone), outbox.marks()
    name = f"summary-{local.date()}"
    if not wanted or local.time() < wanted.at or marks.get(Kind.SUMMARY) == name:
        return
    still_open, ended = open_alerts(outbox), resolved_since(outbox, as_stored(now) - timedelta(days=1))
    lines = [
        f"[{each.alert.severity.upper()}{', acknowledged' if each.is_acknowledged else ''}] {each.alert.title}"
        for each in still_open
    ]
    lines += [f"[RESOLVED] {alert.title}" for alert in ended]
    night, last = night_owed(project.settings, now), marks.get(LAST_NIGHT, "none")
    monitored = "was monitored" if last == str(night) else f"has NOT been monitored (the last was {last})"
    summary = Alert(
        id=name,
        night=night,
        severity=Severity.INFO,
        title=f"The night {monitored}: {len(still_open):,} open, {len(ended):,} resolved in the last day.",
        details=tuple(lines[:MOST_DETAILS]),
        findings=1 + len(lines),
        links=Linker(project, marks.get("run"))(),
    )
    post_once(outbox, Kind.SUMMARY, summary, wanted.notify, as_stored(now))
