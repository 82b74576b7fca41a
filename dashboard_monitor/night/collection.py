"""Running one collector for some nights. Whatever fails, the ledger says so."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial

from dashboard_monitor.collect.describing import describe_ahead
from dashboard_monitor.collect.feeds import collect_feeds
from dashboard_monitor.collect.observations import Collectors
from dashboard_monitor.collect.observer import failure
from dashboard_monitor.collect.running import Known, Runner
from dashboard_monitor.dashboards.identities import Identities
from dashboard_monitor.dashboards.loading import Dashboards, load_dashboards
from dashboard_monitor.dashboards.model import compile_widgets
from dashboard_monitor.engines.interface import Warehouse
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.errors import EngineError, InputError, MonitorError
from dashboard_monitor.ledger.holds import held_tables
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import NO_DIMENSIONS, latest_runs, tiles_between
from dashboard_monitor.lineage.graph import project_lineage
from dashboard_monitor.model.costs import Cost
from dashboard_monitor.model.definitions import Place, Placement
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import PeriodValue
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage, StageRun
from dashboard_monitor.night.calendar import Nights, batches
from dashboard_monitor.night.costs import DATASET_COSTS
from dashboard_monitor.project.folder import Project

Reporter = Callable[[Stage, int, int], None]
"""Told a stage, how many nights it has done, and how many it has to do."""

_log = logging.getLogger(__name__)


def unwatched(stage: Stage, done: int, total: int) -> None:
    """Progress that nobody is watching."""


Rows = Sequence[Observation | Result]
Listener = Callable[[date, Rows], None]
"""Told of each night's rows once they are written."""


def unheard(night: date, rows: Rows) -> None:
    """Rows that nobody is waiting for."""


@dataclass
class StageReport:
    listener: Listener = unheard
    nights: list[date] = field(default_factory=list)
    latest: Rows = ()
    """The rows of the last night written."""
    failures: list[Result] = field(default_factory=list)

    def add(self, nights: Sequence[date], rows: Rows) -> None:
        self.nights += nights
        for night in nights:
            self.latest = [row for row in rows if row.date == night]
            self.listener(night, self.latest)


def run_collector(
    stage: Stage,
    project: Project,
    ledger: Ledger,
    nights: Nights,
    progress: Reporter = unwatched,
    listener: Listener = unheard,
) -> StageReport:
    """Raises only if the ledger itself cannot be used."""
    wanted, report = nights.to_write(ledger, stage), StageReport(listener)
    try:
        dashboards = load_dashboards(project)
        identities, lineage = identify(ledger, dashboards), project_lineage(project, dashboards.readable)
        ledger.append(identities.changes)
        held = held_tables(lineage.tables, ledger, nights.last) if nights.observed else {}
        # A backfill must not record a restatement before the night that would tell of it.
        adds_to_past = stage is Stage.CHARTS and (nights.observed or not _has_been_observed(ledger, stage))
        for batch in batches(wanted):
            progress(stage, len(report.nights), len(wanted))
            totals = _totals(ledger, batch, nights.observed) if stage is Stage.SLICES else {}
            with reading(project) as warehouse:
                runner = runner_of(project, warehouse, batch[-1])
                collectors = Collectors(
                    *(project.settings, dashboards.readable, identities, lineage, runner, nights.observed, held),
                    recorded_past=partial(past_before, ledger, batch[0]) if adds_to_past else None,
                    recorded_profiles=partial(_profiles_on, ledger, batch[0] - DAY),
                )
                found = [row for night in batch for row in collectors.collect(stage, night, totals.get(night, ()))]
                if stage is Stage.PROFILES and nights.observed and project.settings.profile.feeds:
                    broken = {row.series for row in found if isinstance(row, Result)}
                    found += collect_feeds(collectors, nights.last, broken)
            observations = [row for row in found if isinstance(row, Observation)]
            failures = [row for row in found if isinstance(row, Result)] + [
                failure(night, stage, collectors.seen_at, InputError(problem), Place(dashboard=name))
                for night in batch
                for name, problem in dashboards.problems.items()
            ]
            outcomes = dict.fromkeys(batch, Outcome.PASSED) | {each.date: Outcome.FAILED for each in failures}
            runs = [
                StageRun(date=night, stage=stage, outcome=outcome, observed=nights.observed, ran_at=collectors.seen_at)
                for night, outcome in outcomes.items()
            ]
            periods = [row for row in found if isinstance(row, PeriodValue)]
            if nights.observed:
                ledger.append_later([*observations, *periods, *failures, *runs])
                project.keep(DATASET_COSTS, list[Cost]).extend(collectors.costs(nights.last))
            else:
                ledger.append([*observations, *periods, *failures, *runs])
            report.add(batch, observations)
            report.failures += failures
    except Exception as error:  # not even a bug in one collector may stop the others
        _log.info("%s crashed", stage, exc_info=True)
        crash = error if isinstance(error, MonitorError) else EngineError(f"{type(error).__name__}: {error}")
        report.failures += _record_crash(stage, ledger, wanted[len(report.nights) :], crash)
    progress(stage, len(wanted), len(wanted))
    return report


def runner_of(project: Project, warehouse: Warehouse, night: date) -> Runner:
    """The runners of one run share what they know of the datasets."""
    settings = project.settings

    def learn() -> Known:
        runner, dashboards = Runner(warehouse, settings.viewed_at(night)), load_dashboards(project).readable
        if settings.warehouse.databricks:  # DuckDB would save nothing
            describe_ahead(runner, dashboards, settings, compile_widgets(dashboards, settings))
        return runner.known

    return Runner(warehouse, settings.viewed_at(night), project.keep("datasets", learn))


def identify(ledger: Ledger, dashboards: Dashboards) -> Identities:
    return Identities(ledger.latest(Placement, ["entity"]), dashboards.readable, dashboards.problems)


def past_before(ledger: Ledger, night: date, entities: Collection[str]) -> list[PeriodValue]:
    return ledger.past(night - DAY, entity=entities)


def _profiles_on(ledger: Ledger, night: date, entities: Collection[str] | None) -> list[Observation]:
    if entities is None:
        return ledger.current(Observation, night, night, stage=Stage.PROFILES, dimensions=NO_DIMENSIONS)
    return ledger.current(Observation, night, night, stage=Stage.PROFILES, entity=entities)


def _has_been_observed(ledger: Ledger, stage: Stage) -> bool:
    return bool(ledger.latest(StageRun, [], stage=stage, observed=True))


def _totals(ledger: Ledger, nights: Sequence[date], observed: bool) -> dict[date, list[Observation]]:
    """Totals from a collector that crashed, or from an observed night being reconstructed, are of other data."""
    runs = (run for run in latest_runs(ledger, nights[0], nights[-1]) if run.stage is Stage.KPIS)
    totals: dict[date, list[Observation]] = {
        run.date: [] for run in runs if run.outcome is not Outcome.ERROR and run.observed == observed
    }
    for tile in tiles_between(ledger, nights[0], nights[-1]):
        if tile.date in totals:
            totals[tile.date].append(tile)
    return totals


def _record_crash(stage: Stage, ledger: Ledger, nights: Sequence[date], error: MonitorError) -> list[Result]:
    if not nights:
        return []
    observed = {run.date for run in ledger.select(StageRun, nights[0], nights[-1], stage=stage) if run.observed}
    now = utc_now()
    failures = [failure(night, stage, now, EngineError(error)) for night in nights]
    runs = [StageRun(date=n, stage=stage, outcome=Outcome.ERROR, observed=n in observed, ran_at=now) for n in nights]
    ledger.append([*failures, *runs])
    return failures
