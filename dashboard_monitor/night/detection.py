"""Running the detectors over what the collectors left in the ledger."""

from datetime import date, timedelta

from dashboard_monitor.detect.flags import detect, worst_first
from dashboard_monitor.detect.history import LOOKBACK_NIGHTS, Night
from dashboard_monitor.ledger.interface import Ledger, Partition
from dashboard_monitor.ledger.records.base import Outcome, utc_now
from dashboard_monitor.ledger.records.monitoring import (
    Failure,
    Flag,
    KpiSnapshot,
    ProfileMetric,
    SliceSnapshot,
    Stage,
    StageRun,
)
from dashboard_monitor.ledger.rules import current_rules, seed_rules
from dashboard_monitor.night.calendar import Nights, batches, dates
from dashboard_monitor.night.collection import Progress, StageReport, unwatched
from dashboard_monitor.project.folder import Project


def run_detection(project: Project, ledger: Ledger, nights: Nights, progress: Progress = unwatched) -> StageReport:
    seed_rules(ledger, project.seed_rules)
    rules, wanted, report = current_rules(ledger), nights.to_write(ledger, Stage.FLAGS), StageReport()
    for batch in batches(wanted):
        progress(Stage.FLAGS, len(report.nights), len(wanted))
        history = read_history(ledger, batch[0] - timedelta(days=LOOKBACK_NIGHTS), batch[-1])
        flags, runs = [], []
        for day in batch:
            night, earlier = (
                history[day],
                [history[day - timedelta(days=back)] for back in range(1, LOOKBACK_NIGHTS + 1)],
            )
            flags += detect(night, earlier, rules, project.metrics)
            observed = nights.observed and any(run.observed for run in night.runs)
            runs.append(
                StageRun(date=day, stage=Stage.FLAGS, outcome=Outcome.PASSED, observed=observed, finished_at=utc_now())
            )
        ledger.replace(Partition(Flag, batch, flags), Partition(StageRun, batch, runs, {"stage": Stage.FLAGS.value}))
        report.add(batch, worst_first(flags))
    progress(Stage.FLAGS, len(wanted), len(wanted))
    return report


def read_history(ledger: Ledger, first: date, last: date) -> dict[date, Night]:
    nights = {day: Night(day) for day in dates(first, last)}
    for kpi in ledger.select(KpiSnapshot, first, last):
        nights[kpi.date].kpis.append(kpi)
    for row in ledger.select(SliceSnapshot, first, last):
        nights[row.date].slices.append(row)
    for metric in ledger.select(ProfileMetric, first, last, metric="null_pct"):
        nights[metric.date].profiles.append(metric)
    for run in ledger.select(StageRun, first, last):
        nights[run.date].runs.append(run)
    for failure in ledger.select(Failure, first, last):
        nights[failure.date].failures.append(failure)
    return nights
