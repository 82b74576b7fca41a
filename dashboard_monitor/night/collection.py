"""Running one collector for some nights. Whatever fails, the ledger says so."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.gate.holds import held_tables
from dashboard_monitor.gate.medallion import load_medallion
from dashboard_monitor.ledger.interface import Ledger, Partition
from dashboard_monitor.ledger.records.base import Nightly, Outcome, utc_now
from dashboard_monitor.ledger.records.monitoring import (
    Failure,
    KpiSnapshot,
    ProfileMetric,
    SliceSnapshot,
    Stage,
    StageRun,
)
from dashboard_monitor.night.calendar import Nights, batches
from dashboard_monitor.night.collectors import Collection, kpi_rows, profile_rows, slice_rows
from dashboard_monitor.project.folder import Project

Progress = Callable[[Stage, int, int], None]
"""Told a stage, how many nights it has done, and how many it has to do."""

_COLLECTORS: dict[Stage, tuple[type[Nightly], Callable[[Collection, list[date]], Iterator[Nightly]]]] = {
    Stage.PROFILES: (ProfileMetric, profile_rows),
    Stage.KPIS: (KpiSnapshot, kpi_rows),
    Stage.SLICES: (SliceSnapshot, slice_rows),
}

_log = logging.getLogger(__name__)


def unwatched(stage: Stage, done: int, total: int) -> None:
    """Progress that nobody is watching."""


@dataclass
class StageReport:
    nights: list[date] = field(default_factory=list)
    rows: int = 0
    latest: Sequence[Nightly] = ()
    """The rows of the last night written."""
    failures: list[Failure] = field(default_factory=list)

    def add(self, nights: Sequence[date], rows: Sequence[Nightly]) -> None:
        self.nights += nights
        self.rows += len(rows)
        self.latest = [row for row in rows if row.date == nights[-1]]


def run_collector(
    stage: Stage, project: Project, ledger: Ledger, nights: Nights, progress: Progress = unwatched
) -> StageReport:
    """Raises only if the ledger itself cannot be used."""
    wanted, report = nights.to_write(ledger, stage), StageReport()
    table, collector = _COLLECTORS[stage]
    try:
        dashboards = load_dashboards(project)
        held = held_tables(load_medallion(project), ledger, nights.last) if nights.observed else {}
        for batch in batches(wanted):
            progress(stage, len(report.nights), len(wanted))
            with reading(project) as warehouse:
                runner = Runner(warehouse, project.settings.viewed_at(batch[-1]))
                collection = Collection(
                    project.settings, dashboards.readable, runner, ledger, nights.observed, frozenset(held)
                )
                found = list(collector(collection, list(batch)))
            rows = [row for row in found if not isinstance(row, Failure)]
            failures = [row for row in found if isinstance(row, Failure)] + [
                Failure(date=night, stage=stage, dashboard=name, message=problem)
                for night in batch
                for name, problem in dashboards.problems.items()
            ]
            failed = {failure.date for failure in failures}
            runs = [_run(stage, n, Outcome.FAILED if n in failed else Outcome.PASSED, nights.observed) for n in batch]
            ledger.replace(Partition(table, batch, rows), *_bookkeeping(stage, runs, failures))
            report.add(batch, rows)
            report.failures += failures
    except Exception as error:  # not even a bug in one collector may stop the others
        _log.info("%s crashed", stage, exc_info=True)
        message = str(error) if isinstance(error, MonitorError) else f"{type(error).__name__}: {error}"
        report.failures += _record_crash(stage, ledger, wanted[len(report.nights) :], message)
    progress(stage, len(wanted), len(wanted))
    return report


def _record_crash(stage: Stage, ledger: Ledger, nights: Sequence[date], message: str) -> list[Failure]:
    """Rows from an earlier run of these nights stay: they are better than none."""
    if not nights:
        return []
    observed = {run.date for run in ledger.select(StageRun, nights[0], nights[-1], stage=stage) if run.observed}
    failures = [Failure(date=night, stage=stage, message=message) for night in nights]
    ledger.replace(*_bookkeeping(stage, [_run(stage, n, Outcome.ERROR, n in observed) for n in nights], failures))
    return failures


def _run(stage: Stage, night: date, outcome: Outcome, observed: bool) -> StageRun:
    return StageRun(date=night, stage=stage, outcome=outcome, observed=observed, finished_at=utc_now())


def _bookkeeping(stage: Stage, runs: Sequence[StageRun], failures: Sequence[Failure]) -> list[Partition]:
    nights, where = [run.date for run in runs], {"stage": stage.value}
    return [Partition(Failure, nights, failures, where), Partition(StageRun, nights, runs, where)]
