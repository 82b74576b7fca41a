"""The detectors' incidents, as alerts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from dashboard_monitor.alerts.links import Linker
from dashboard_monitor.alerts.notices import MOST_DETAILS, Alert, Party
from dashboard_monitor.alerts.telemetry.events import flag_tags
from dashboard_monitor.detect.incidents import subject_of, subjects_of
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.base import utc_now
from dashboard_monitor.ledger.records.monitoring import Flag, Incident, Stage, StageRun
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType


@dataclass(frozen=True)
class Detected:
    night: date | None
    """The last that was observed. A backfill counts for nothing here."""
    incidents: Sequence[Incident]
    flags: Sequence[Flag]
    """Those of every night that an open incident has lasted, back to its last flags."""


def read_detected(ledger: Ledger) -> Detected:
    runs = [run for run in ledger.select(StageRun, stage=Stage.FLAGS) if run.observed]
    night = max(runs, key=lambda run: run.finished_at).date if runs else None
    # A night on which every collector crashed has its incidents, though it does not count as observed.
    rows = [row for row in ledger.select(Incident, night, night and max(night, utc_now().date())) if row.observed]
    night = max((row.date for row in rows), default=night)
    incidents = [row for row in rows if row.date == night]
    flags = ledger.select(Flag, night, night) if night else []
    if unjudged := [each for each in incidents if each.is_open and not each.flags]:
        flags += ledger.select(Flag, min(each.opened for each in unjudged), night, incident=[i.id for i in unjudged])
    return Detected(night, incidents, flags)


def incident_alerts(project: Project, detected: Detected, links: Linker) -> list[Alert]:
    members = defaultdict(list)
    for flag in detected.flags:
        members[flag.incident].append(flag)
    return [_alert(project, each, members[each.id], links) for each in detected.incidents if each.is_open]


def muted_incidents(detected: Detected) -> dict[str, str]:
    """Those that ended only because a suppression now covers them, which must not read as a recovery."""
    muted = {subject_of(flag): flag.suppression for flag in detected.flags if flag.suppressed}
    return {
        incident.id: f"It is still flagged, but is now suppressed by {muted[subject]}."
        for incident in detected.incidents
        for subject in subjects_of(incident) & muted.keys()
    }


def flag_owner(project: Project, flag: Flag) -> str | None:
    metric, level = project.metrics.get(flag.metric or ""), project.settings.service_levels.get(flag.dashboard or "")
    return (metric and metric.owner) or (level.owner if level else None)


def _alert(project: Project, incident: Incident, flags: Sequence[Flag], links: Linker) -> Alert:
    last = max((flag.date for flag in flags), default=None)
    flags = sorted(
        (flag for flag in flags if flag.date == last),
        key=lambda flag: (
            (flag.dashboard, flag.message) != (incident.dashboard, incident.message),
            -flag.severity.rank,
            -_size(flag),
            flag.message,
        ),
    )
    parties = (Party(owner=flag_owner(project, f), dashboard=f.dashboard, tags=flag_tags(f)) for f in flags)
    return Alert(
        subject=incident.id,
        id=incident.id,
        night=incident.date,
        severity=incident.severity,
        title=_placed(incident),
        cause=incident.cause if incident.flags else f"It could not be judged tonight. Before that: {incident.cause}",
        customers_see=_seen(flags) if incident.flags else "",
        details=tuple(map(_placed, flags[1 : 1 + MOST_DETAILS])),
        findings=len(flags) or 1,
        parties=tuple(dict.fromkeys(parties)),
        links=links(flag.dashboard for flag in flags),
    )


def _size(flag: Flag) -> float:
    if flag.value is None or flag.expected is None:
        return 0
    return abs(flag.value - flag.expected) / (max(abs(flag.value), abs(flag.expected)) or 1)


def _placed(finding: Flag | Incident) -> str:
    return f"{finding.dashboard}: {finding.message}" if finding.dashboard else finding.message


def _seen(flags: Sequence[Flag]) -> str:
    if all(flag.type is FlagType.FAILURE for flag in flags):
        return "unknown, as it could not be computed"
    whole = next((flag for flag in flags if flag.widget and flag.display and not flag.slice_column), None)
    return f"{whole.title} at {whole.display}, which is not held" if whole else "this data, which is not held"
