"""What the steps of one run share: the project on its warehouse, the night, and one survey of the workspace."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import cast

import dagster as dg

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.errors import MonitorError, OutOfTurnError
from dashboard_monitor.gate.gate import Gate, later_build
from dashboard_monitor.gate.opening import grouped_tables, open_gate, survey
from dashboard_monitor.gate.order import checked_against
from dashboard_monitor.gate.read_ahead import read_for_the_gate
from dashboard_monitor.gate.replay import unfinished_tables
from dashboard_monitor.gate.ties import known_ties
from dashboard_monitor.gate.versions import BUILT
from dashboard_monitor.ledger.holds import last_gated_night, published_tables
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.ledger.remembering import RememberingLedger
from dashboard_monitor.lineage.gaps import blind_spots
from dashboard_monitor.lineage.graph import project_lineage
from dashboard_monitor.lineage.tables import Medallion
from dashboard_monitor.night.calendar import Nights, plan_nights
from dashboard_monitor.night.costs import record_costs
from dashboard_monitor.night.read_ahead import for_collectors
from dashboard_monitor.operations.banner.writing import tell_viewers
from dashboard_monitor.orchestration import tags, threads
from dashboard_monitor.orchestration.catalog import Catalog
from dashboard_monitor.orchestration.failures import as_failures
from dashboard_monitor.orchestration.naming import RESOURCE
from dashboard_monitor.orchestration.state import save_state
from dashboard_monitor.orchestration.tags import Mark
from dashboard_monitor.project.cache import packed_cache, unpack_cache, write_cache
from dashboard_monitor.project.connections import WarehouseSettings
from dashboard_monitor.project.folder import Project, load_project
from dashboard_monitor.project.kept import Kept

StepContext = dg.AssetExecutionContext | dg.AssetCheckExecutionContext

_SURVEYED_FOR = "surveyed-for"
_LOG = dg.get_dagster_logger()


def survey_for(project: Project, instance: dg.DagsterInstance, run_id: str) -> None:
    survey(project)
    note_survey(project, run_id)
    if project.settings.warehouse.databricks:
        save_state(project, instance)


def note_survey(project: Project, run_id: str) -> None:
    """So that the run's other steps on this disk need not make their own."""
    write_cache(project, _SURVEYED_FOR, run_id)


@contextmanager
def step(context: StepContext, leads_to: Collection[dg.AssetKey] = ()) -> Iterator["MonitorRun"]:
    """Around the whole of a step. If the run goes on to one of `leads_to`, that can write this step's records too."""
    run = cast(MonitorRun, getattr(context.resources, RESOURCE))
    is_alone = tags.is_job_of_ours(run.run) and context.job_def.executor_def.name in ("in_process", threads.NAME)
    with as_failures():
        run.begin(set(context.job_def.asset_layer.executable_asset_keys))
        run.begun.update(context.op_execution_context.selected_asset_keys)
        if run.has_only_checks and run.is_backfill:
            raise run.refusal("A backfill runs no checks, as today's rows say nothing of a past night.")
        if not is_alone:
            run.forget()  # a team's own step may have written tables or the ledger meanwhile
        try:
            yield run
        except Exception:
            with suppress(MonitorError):  # the step's own error is the one to show
                run.flush()
            raise
        if not (is_alone and any(map(run.is_to_come, leads_to))):
            run.flush()


@dataclass
class MonitorRun:
    """Steps that run in one process get the same one."""

    catalog: Catalog
    state: Mapping[str, str]
    """The cache as the graph was built from it."""
    instance: dg.DagsterInstance
    run: dg.DagsterRun
    sign_in: Callable[[], WarehouseSettings]
    begun: set[dg.AssetKey] = field(default_factory=set)
    _selected: Collection[dg.AssetKey] | None = None
    _is_refused: bool = False
    _is_changing: bool = False
    _kept: Kept = field(default_factory=Kept)
    _turn: threading.RLock = field(default_factory=threading.RLock)

    def begin(self, selected: Collection[dg.AssetKey]) -> None:
        with self._turn:
            if self._selected is None:
                self._selected = selected
                tags.claim(self.catalog.project, self.instance, self.run)
                if self.selects_all(self.catalog.gate_keys):
                    self.mark(Mark.WHOLE)

    def flush(self) -> None:
        for ledger in self._kept.all_of(RememberingLedger):
            ledger.flush()

    def forget(self) -> None:
        self._kept.get(BUILT, dict).clear()
        for ledger in self._kept.all_of(RememberingLedger):
            ledger.forget()

    def end(self) -> None:
        self.flush()
        if self._selected is not None and not self.is_backfill:
            self.tell_viewers(self.project)
        night = tags.night_of(self.run)
        if self._selected and night and not (self.is_backfill or self._is_refused):
            record_costs(self.project, project_ledger(self.project), night)

    def tell_viewers(self, project: Project) -> None:
        if problem := tell_viewers(project):
            _LOG.error(problem)

    def begin_changing(self) -> None:
        """Before the first table is written, so that a run which is killed leaves no banner saying all is well."""
        with self._turn:
            if not self._is_changing:
                self._is_changing = True
                tell_viewers(self.project, is_changing=True)

    def mark(self, mark: Mark) -> None:
        with self._turn:
            mark.put(self.instance, self.run)

    def selects(self, key: dg.AssetKey) -> bool:
        return self.catalog.key(key) in (self._selected or ())

    def is_to_come(self, key: dg.AssetKey) -> bool:
        return self.selects(key) and self.catalog.key(key) not in self.begun

    def selects_all(self, keys: Collection[dg.AssetKey]) -> bool:
        return bool(keys) and all(map(self.selects, keys))

    def refusal(self, reason: str) -> OutOfTurnError:
        """Of the whole run, which the sensors then pass over."""
        self.mark(Mark.REFUSED)
        self._is_refused = True
        return OutOfTurnError(f"{reason} Nothing was changed.")

    @property
    def has_only_checks(self) -> bool:
        """Such a run would pass by doing nothing, if its checks were skipped."""
        return not self._selected

    @property
    def is_backfill(self) -> bool:
        return tags.is_backfill(self.run)

    @cached_property
    def project(self) -> Project:
        """As it was when its steps and checks were defined."""
        project = self.catalog.project.on(self.sign_in()).for_one_run(self._kept)
        if not packed_cache(project):
            unpack_cache(project, self.state)
        return project

    @cached_property
    def project_afresh(self) -> Project:
        """So that an edit needs no reload."""
        fresh = load_project(self.catalog.project.root).for_one_run(self._kept)
        loaded = self.catalog.project.settings.warehouse
        return fresh.on(self.project.settings.warehouse) if fresh.settings.warehouse == loaded else fresh

    @cached_property
    def nights(self) -> tuple[date, date]:
        given, nights = tags.partitions_of(self.run), tags.nights_of(self.run)
        if given is None:
            raise self.refusal("Choose a night: this run has no partition.")
        if nights is None or nights[0] > nights[1] or not all(map(self.catalog.nights.has_partition_key, given)):
            named = " to ".join(dict.fromkeys(given))
            raise self.refusal(f"{named} is not one of the project's nights, which are written as 2026-03-14.")
        return nights

    @cached_property
    def night_to_check(self) -> date:
        """Checks also run with no partition: by themselves, or on a team's own assets."""
        if self._selected is not None and any(map(self.selects, self.catalog.gate_keys | self.catalog.monitor_keys)):
            return self.nights[1]
        is_by_hand = self.has_only_checks and self.catalog.gate_keys
        night = tags.night_of(self.run) or (last_gated_night(project_ledger(self.project)) if is_by_hand else None)
        return night or self.project.settings.last_closed_night()

    @cached_property
    def why_past(self) -> str | None:
        ledger, tables = project_ledger(self.project), list(self.catalog.medallion)
        read_for_the_gate(ledger, self.night_to_check, tables)
        later = later_build(ledger, self.night_to_check, tables) if self.catalog.gate_keys else None
        return f"{later}." if later else None

    def night_to_write(self) -> date:
        if self.why_past:
            raise self.refusal(self.why_past)
        self.begin_changing()
        return self.nights[1]

    def nights_to_monitor(self) -> Nights:
        """A night that the gate has yet to publish would be stored as blanks, and flagged."""
        ledger = project_ledger(self.project)
        if not self.is_backfill:
            with ledger.reading_ahead() as ahead:
                for_collectors(ahead, self.nights[1])
        nights = plan_nights(ledger, *self.nights, backfill=self.is_backfill)
        if tags.AFTER in self.run.tags or (nights.observed and self.selects_all(self.catalog.gate_keys)):
            return nights
        published = [each.date for each in published_tables(ledger).values()]
        is_ahead = nights.observed or nights.last > max(published, default=date.max)
        if is_ahead and (left := unfinished_tables(self.project, ledger, nights.last)):
            raise self.refusal(
                f"{left[0]} has not been through the gate for {nights.last}. Run the job publish for it."
            )
        return nights

    @cached_property
    def medallion(self) -> Medallion:
        """By the dashboards and views as they are now. The graph may be older, and no guarantee rests on it."""
        project = self.project
        self.survey()
        lineage = project_lineage(project, load_dashboards(project, offline=True).readable)
        for remark in blind_spots(lineage, checked_against(project, lineage.tables).values()).values():
            _LOG.warning(remark)
        in_the_graph = [table.together for table in self.catalog.medallion.values()]
        return grouped_tables(project, lineage, [*known_ties(project), *in_the_graph])

    def survey(self) -> None:
        """Once in a run, by whichever of its steps comes first."""
        with self._turn:
            if self._is_surveyed():
                return
            survey_for(self.project, self.instance, self.run.run_id)
            if packed_cache(self.project) != self.state:
                _LOG.warning("Dashboards or views have changed. Reload the code location to see them in the graph.")

    @contextmanager
    def gate(self, night: date) -> Iterator[Gate]:
        with open_gate(self.project, night, self.medallion) as gate:
            yield gate

    def _is_surveyed(self) -> bool:
        with suppress(FileNotFoundError):
            return self.project.cached(_SURVEYED_FOR).read_text("utf-8") == self.run.run_id
        return False
