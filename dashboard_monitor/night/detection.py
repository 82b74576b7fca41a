"""Running the detectors over what the collectors left in the ledger."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache
from itertools import chain

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.detect.causes import Upstream
from dashboard_monitor.detect.edits import Rerun
from dashboard_monitor.detect.failures import Attempt, failures
from dashboard_monitor.detect.flags import Detection, worst_first
from dashboard_monitor.detect.incidents import Tracker
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.medallion import load_medallion
from dashboard_monitor.ledger.incidents import acknowledged_severities, last_evaluated
from dashboard_monitor.ledger.interface import Ledger, Partition
from dashboard_monitor.ledger.records.base import Outcome, utc_now
from dashboard_monitor.ledger.records.gating import Verdict
from dashboard_monitor.ledger.records.monitoring import (
    Failure,
    Flag,
    Incident,
    KpiSnapshot,
    Learning,
    ProfileMetric,
    Stage,
    StageRun,
)
from dashboard_monitor.night.calendar import Nights, batches, dates
from dashboard_monitor.night.collection import Progress, StageReport, unwatched
from dashboard_monitor.night.history import read_history, rerun, rulebook_of, rules_in_force
from dashboard_monitor.night.retention import forget_old_nights
from dashboard_monitor.night.workspace_flags import notices
from dashboard_monitor.project.folder import Project

_DAY = timedelta(days=1)


def run_detection(project: Project, ledger: Ledger, nights: Nights, progress: Progress = unwatched) -> StageReport:
    rulebook = rulebook_of(project, ledger, rules_in_force(project, ledger))
    wanted, report = nights.to_write(ledger, Stage.FLAGS), StageReport()
    for batch in batches(wanted):
        progress(Stage.FLAGS, len(report.nights), len(wanted))
        attempts, dashboards = _attempts(ledger, batch[0], batch[-1])
        upstream, again = _upstream(project, ledger, batch), _rerun_on(project)
        detections = [Detection(day, project.settings.viewed_at(day), rulebook, upstream[day], again) for day in batch]
        for dashboard in dashboards:
            history = read_history(ledger, dashboard, batch[0], batch[-1])
            for detection in detections:
                detection.examine(history)
        flags, runs = [], []
        incidents: dict[date, list[Incident]] = {}
        recorded = ledger.select(Incident, batch[0], batch[-1])
        for detection in detections:
            day, attempt = detection.night, attempts[detection.night]
            before = _open_before(ledger, day, nights.observed, incidents, recorded)
            tracker = Tracker(attempt, acknowledged_severities(ledger, before), nights.observed)
            others = [*failures(attempt, rulebook), *(notices(project, day) if nights.observed else ())]
            found, incidents[day] = tracker.advance(before, detection.findings(*others))
            flags += found
            observed = nights.observed and any(run.observed for run in attempt.runs)
            runs.append(
                StageRun(date=day, stage=Stage.FLAGS, outcome=Outcome.PASSED, observed=observed, finished_at=utc_now())
            )
        # A night whose collectors crashed can be backfilled, but what it announced still has to be resolved.
        announced = [row for row in recorded if row.observed and row.date in incidents and not nights.observed]
        rows = {(row.date, row.id): row for row in (*chain(*incidents.values()), *announced)}
        ledger.replace(
            Partition(Flag, batch, flags),
            Partition(Incident, batch, list(rows.values())),
            Partition(Learning, batch, [row for detection in detections for row in detection.learning]),
            Partition(StageRun, batch, runs, {"stage": Stage.FLAGS.value}),
        )
        report.add(batch, worst_first(flags))
    if nights.observed:
        forget_old_nights(ledger, nights.last, project.settings.keep_nights)
    progress(Stage.FLAGS, len(wanted), len(wanted))
    return report


def _attempts(ledger: Ledger, first: date, last: date) -> tuple[dict[date, Attempt], list[str]]:
    attempts, dashboards = {day: Attempt(day) for day in dates(first, last)}, set()
    for kpi in ledger.select(KpiSnapshot, first, last):
        attempts[kpi.date].kpis[kpi.tile] = kpi
        dashboards.add(kpi.dashboard)
    for count in ledger.select(ProfileMetric, first, last, metric="row_count"):
        dashboards.add(count.dashboard)
        if not count.standing.is_evidence:
            attempts[count.date].datasets_set_aside.add((count.dashboard, count.dataset))
    for run in ledger.select(StageRun, first, last):
        attempts[run.date].runs.append(run)
    for failure in ledger.select(Failure, first, last):
        attempts[failure.date].failures.append(failure)
    return attempts, sorted(dashboards)


def _open_before(
    ledger: Ledger, night: date, observed: bool, written: dict[date, list[Incident]], recorded: Sequence[Incident]
) -> list[Incident]:
    """What a night inherits. One that is observed takes nothing from a backfill, which told nobody."""
    rows = written.get(night - _DAY)
    if rows is None:
        last = last_evaluated(ledger, night - _DAY, observed=observed)
        # A night on which every collector crashed has its incidents, though it does not count as observed.
        since = (
            ledger.select(Incident, last, night - _DAY)
            if observed
            else ledger.select(Incident, last, last)
            if last
            else []
        )
        rows = list(
            {row.id: row for row in sorted(since, key=lambda r: r.date) if row.observed or not observed}.values()
        )
    inherited = {row.id: row for row in rows if row.is_open}
    # Whatever an earlier run of this night opened may have been announced, so it has to be resolved too.
    superseded = {row.id: row for row in recorded if row.date == night and row.observed and observed}
    return list((superseded | inherited).values())


def _upstream(project: Project, ledger: Ledger, nights: Sequence[date]) -> dict[date, Upstream]:
    try:
        built_from = {name: table.upstream for name, table in load_medallion(project).items()}
    except InputError:  # the collectors have reported it, and that report must become a flag
        built_from = {}
    verdicts = sorted(ledger.select(Verdict, nights[0], nights[-1]), key=lambda verdict: verdict.checked_at)
    latest = {(verdict.date, verdict.table, verdict.check): verdict for verdict in verdicts}.values()
    failed = [verdict for verdict in latest if verdict.outcome in (Outcome.FAILED, Outcome.ERROR)]
    return {night: Upstream(built_from, [v for v in failed if v.date == night]) for night in nights}


def _rerun_on(project: Project) -> Rerun:
    @cache
    def in_warehouse(old: KpiSnapshot, night: date) -> float | None:
        with reading(project) as warehouse:
            return rerun(old, Runner(warehouse, project.settings.viewed_at(night)))

    return in_warehouse
