"""The datasets whose rows used to follow the nights and no longer do. A widget over one may show no change at all."""

from calendar import day_name
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

from dashboard_monitor.detect.rulebook import covers
from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.checks import checks_of
from dashboard_monitor.gate.checks.freshness import Freshness
from dashboard_monitor.ledger.date_columns import DateColumn, DateColumns, Span
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import gate_results
from dashboard_monitor.ledger.suppressions import current_suppressions
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Subject
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.wording import counted, listed
from dashboard_monitor.night.history import read_coverage
from dashboard_monitor.operations.feeds.pace import Pace
from dashboard_monitor.project.calendars import WorkingDays
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import Scope, SpecialDays, read_calendar


class Stop(NamedTuple):
    dataset: Observation
    column: str
    pace: Pace
    has_failed_a_check: bool = False
    """A freshness check that only warns leaves its dashboards right, so it does not replace this."""

    @property
    def last_day(self) -> date:
        return self.pace.spans[-1].latest

    @property
    def message(self) -> str:
        weekdays, wait = [day_name[each] for each in sorted(self.pace.weekdays)], self.pace.usual_wait
        nights = "every night" if len(weekdays) == len(day_name) else f"on the nights of {listed(weekdays, most=6)}"
        gaps = f", with gaps of up to {counted(wait, 'night')}" if wait else ""
        check = "A freshness check on its table would alert, and would decide this instead."
        check = "Its table has failed a freshness check too." if self.has_failed_a_check else check
        return (
            f"The rows of the dataset {self.dataset.definition.dataset_label} end on {self.last_day}, "
            f"going by its column {self.column}. It usually has new rows {nights}{gaps}. {check} "
            "If no more rows are due, add a suppression for that dataset and column."
        )


@dataclass
class Stops:
    """On an observed night. It reads the ledger, and none of the data."""

    project: Project
    ledger: Ledger
    lineage: Lineage
    night: date
    columns: DateColumns

    def outside(self, explained: Collection[str]) -> Iterator[Stop]:
        """Leaves out the datasets that read any of these tables."""
        coverage = read_coverage(self.ledger, self.night, self.night)[self.night]
        readers = defaultdict(list)
        for tile in coverage.tiles:
            readers[tile.dashboard, tile.definition.dataset].append(tile)
        for dataset in sorted(coverage.datasets, key=lambda each: (each.dashboard, each.title)):
            widgets = readers[dataset.dashboard, dataset.definition.dataset]
            if widgets and (stop := self._stop(dataset, widgets)):
                tables = self.lineage.read_by(dataset.definition.tables)
                # In a join, a check on another column may be about a table whose feed goes on.
                column = stop.column if len(tables - self.lineage.views.keys()) > 1 else None
                outcomes = {outcome for table in tables for outcome in self._freshness(table, column)}
                has_failed = Outcome.FAILED in outcomes
                if tables.isdisjoint(explained) and (has_failed or Outcome.PASSED not in outcomes):
                    yield stop._replace(has_failed_a_check=has_failed)

    def _stop(self, dataset: Observation, widgets: Sequence[Observation]) -> Stop | None:
        columns = [each for each in self.columns.get(dataset.series.entity, ()) if each.last_profiled == self.night]
        if not (behind := {each.name for each in columns if each.is_behind}):
            return None
        paces = {each.name: pace for each in columns if (pace := self._pace(each, widgets)).follows_the_nights}
        # SQL that is about the past wants no later rows.
        wanted = min(dataset.period.last_day or date.max, max(each.period.last_day or date.max for each in widgets))
        stopped = {
            name: pace for name, pace in paces.items() if name in behind and pace.has_stopped(self.night, wanted)
        }
        # The time of a load moves on even if the load brings nothing new.
        moving = [pace for name, pace in paces.items() if name not in stopped and not pace.spans[-1].is_ahead]
        for name, pace in sorted(stopped.items(), key=lambda item: item[1].spans[-1].latest, reverse=True):
            # Rare events may pause while the rows go on, and may go on for old rows while no new ones come.
            goes_on = any(other.last_moved > pace.last_moved and other.limit <= pace.limit for other in moving)
            if not goes_on:
                is_fine = any(_covers(scope, widgets, name) for scope in self._suppressed)
                return None if is_fine else Stop(dataset, name, pace)
        return None

    def _pace(self, column: DateColumn, widgets: Sequence[Observation]) -> Pace:
        working = WorkingDays(self.project.settings.holidays)
        declared = [each for each in self._calendar if _covers(each.scope, widgets, column.name)]

        def is_day_off(day: date) -> bool:
            return bool(working.holiday(day)) or any(each.includes(day, working) for each in declared)

        return Pace(self._spans_of(column), is_day_off)

    def _spans_of(self, column: DateColumn) -> list[Span]:
        """A dataset that was renamed or copied during a stop has never moved, so it goes by the one before it."""
        last_days = {span.latest for span in column.spans if not span.is_backfilled}
        return self._ended.get((column.name, *last_days), column.spans) if len(last_days) == 1 else column.spans

    @cached_property
    def _ended(self) -> dict[tuple[object, ...], list[Span]]:
        """By name and last day, the columns that followed the nights, and are now behind or no longer profiled."""
        columns = (each for own in self.columns.values() for each in own)
        ended = (each for each in columns if each.is_behind or each.last_profiled < self.night)
        return {(e.name, e.spans[-1].latest): e.spans for e in ended if Pace(e.spans).follows_the_nights}

    def _freshness(self, table: str, column: str | None) -> list[Outcome]:
        """What its freshness checks found that night, on that column if one is given."""
        if table in self.lineage.tables:
            with suppress(InputError):  # `status` reports it
                checks = (e for e in checks_of(self.project, self.lineage.tables[table]) if isinstance(e, Freshness))
                names = {each.name for each in checks if not column or each.settings.column.lower() == column.lower()}
                results = gate_results(self.ledger, self.night) if names else []
                return [each.outcome for each in results if each.table == table and each.rule in names]
        return []

    @cached_property
    def _calendar(self) -> list[SpecialDays]:
        with suppress(InputError):  # the night reports it, and the overview must still open
            return [each for each in read_calendar(self.project.root) if each.expect != "higher"]
        return []

    @cached_property
    def _suppressed(self) -> list[Scope]:
        """One that names a type of flag is about those flags alone."""
        untyped = (each for each in current_suppressions(self.ledger) if each.type is None)
        return [each.scope for each in untyped if self.night <= (each.expires or date.max)]


def _covers(scope: Scope, widgets: Iterable[Observation], column: str) -> bool:
    return all(covers(scope, Subject(**each.definition.names(), series=each.series, column=column)) for each in widgets)
