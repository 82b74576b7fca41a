"""The detectors' incidents, and acceptances. Format 1 kept all other incidents in the outbox, which hands them over."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from dashboard_monitor.ledger.migrations.format_1.results import flagged_series
from dashboard_monitor.ledger.migrations.format_1.tables import OldLedger, OldRow, series_of
from dashboard_monitor.model.decisions import EVERY_MEASURE, Acceptance
from dashboard_monitor.model.incidents import Ending, EndingKind, Incident, IncidentState, Party, Symptom, Watcher
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Stage, StageRun
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.rules import FlagType, Severity

_SUBJECT = ("type", "dashboard", "page", "widget", "parameter_set", "dataset", "column")
_UNKNOWN_ENDING = Ending(EndingKind.RETIRED, "It ended before endings were recorded.")
_MOVES = (FlagType.ANOMALY, FlagType.SLICE_DEVIATION, FlagType.DRIFT)
_TICK = timedelta(microseconds=1)


def incidents(old: OldLedger, flags: Sequence[Result], runs: Sequence[StageRun]) -> Iterator[Incident]:
    detections = {run.date: run for run in runs if run.stage is Stage.FLAGS}
    members = defaultdict(list)
    for flag in flags:
        members[flag.incident].append(flag)
    latest: dict[str, Incident] = {}
    for row in sorted(old.rows("incidents"), key=lambda row: row["date"]):
        at = detections[row["date"]].ran_at if row["date"] in detections else datetime.min
        if row["id"] in latest:  # a backfill may have run an earlier night after a later one
            at = max(at, latest[row["id"]].recorded_at + _TICK)
        latest[row["id"]] = _incident(row, at, [flag for flag in members[row["id"]] if flag.date <= row["date"]])
        yield latest[row["id"]]
    # Only the last night's incidents counted as open, whatever earlier rows said.
    observed = max((run for run in detections.values() if run.observed), key=lambda run: run.ran_at, default=None)
    for last in latest.values():
        if last.is_open and last.observed and observed and last.date < observed.date:
            ended = last.recorded_at + _TICK
            yield replace(last, state=IncidentState.RESOLVED, ending=_UNKNOWN_ENDING, recorded_at=ended)


def _incident(row: OldRow, at: datetime, flags: Sequence[Result]) -> Incident:
    subjects = [dict(zip(_SUBJECT, subject, strict=True)) for subject in json.loads(row.pop("subjects"))]
    row |= {"state": IncidentState(row["state"]), "severity": Severity(row["severity"])}
    ending = _UNKNOWN_ENDING if row["state"] is IncidentState.RESOLVED else None
    last_night = max((flag.date for flag in flags), default=None)
    last = [flag for flag in flags if flag.date == last_night]
    return Incident(
        **row,
        recorded_at=at,
        watcher=Watcher.DETECTION,
        ending=ending,
        symptoms=tuple(
            replace(symptom, ending=ending) for subject in subjects for symptom in _symptoms(subject, row, flags)
        ),
        findings=len(last) or 1,
        parties=tuple(dict.fromkeys(Party(None, flag.dashboard, flag.tags) for flag in last)),
    )


def _symptoms(subject: OldRow, incident: OldRow, flags: Sequence[Result]) -> list[Symptom]:
    """A subject named no slice and no statistic, so those come from its last flags."""
    own = [
        flag
        for flag in flags
        if (flag.type, flag.column) == (subject["type"], subject["column"])
        and flag.series[:2] == series_of(subject)[:2]
    ]
    night = max((flag.date for flag in own), default=incident["date"])
    found = {flag.series: flag.severity for flag in own if flag.date == night}
    return [
        Symptom(subject["type"], series, None, severity is Severity.INFO, subject["dashboard"], severity, night)
        for series, severity in (found or {flagged_series(subject): incident["severity"]}).items()
    ]


def with_episodes(old: OldLedger, flags: Sequence[Result]) -> list[Result]:
    """The series of an incident that is still open are frozen from the night on which each was first flagged."""
    rows = old.rows("incidents")
    last = max((row["date"] for row in rows), default=None)
    still_open = {row["id"] for row in rows if row["date"] == last and row["state"] != IncidentState.RESOLVED}
    firsts: dict[Series, Result] = {}

    def frozen(flag: Result) -> Result:
        is_a_move = flag.type in _MOVES and not (flag.watch and flag.watch.is_event)
        if flag.incident not in still_open or flag.severity is Severity.INFO or not is_a_move:
            return flag
        return replace(flag, since=firsts.setdefault(flag.series, flag).date, baseline=flag.expected)

    return [frozen(flag) for flag in sorted(flags, key=lambda flag: flag.date)]


def acceptances(old: OldLedger) -> Iterator[Acceptance]:
    return (
        Acceptance(**row, series=Series(series_of(row).entity, measure=EVERY_MEASURE), until=row["since"])
        for row in old.rows("accepted_changes")
    )
