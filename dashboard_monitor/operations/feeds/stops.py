"""The datasets whose rows used to come regularly and no longer do. A widget over one may show no change at all."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from dashboard_monitor.detect.rulebook import covers
from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.checks import checks_of
from dashboard_monitor.gate.checks.freshness import Freshness
from dashboard_monitor.ledger.date_columns import DateColumn, DateColumns, Span
from dashboard_monitor.ledger.feeds import Feeds, read_feeds
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import gate_results
from dashboard_monitor.ledger.suppressions import current_suppressions
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Subject
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.series import EntityKind
from dashboard_monitor.night.history import read_coverage
from dashboard_monitor.operations.feeds.pace import Pace
from dashboard_monitor.operations.feeds.schedule import Schedule
from dashboard_monitor.project.calendars import WorkingDays
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import Scope, SpecialDays, read_calendar

_Paces = Mapping[str, Pace | Schedule]
"""Of the columns of one dataset or table."""


class Stop(NamedTuple):
    dataset: Observation
    table: str | None
    """None if the column is the dataset's own."""
    column: str
    pace: Pace | Schedule
    has_failed_a_check: bool = False
    """A freshness check that only warns leaves its dashboards right, so it does not replace this."""

    @property
    def last_day(self) -> date:
        return self.pace.last_day

    @property
    def message(self) -> str:
        dataset = f"the dataset {self.dataset.definition.dataset_label}"
        rows = f"{self.table}, which {dataset} reads," if self.table else dataset
        check = "A freshness check on its table would alert, and would decide this instead."
        check = "Its table has failed a freshness check too." if self.has_failed_a_check else check
        return (
            f"The rows of {rows} end on {self.last_day}, going by its column {self.column}. {self.pace.habit} {check} "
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
        """At most one of each dataset. Leaves out the datasets that read any of these tables."""
        coverage = read_coverage(self.ledger, self.night, self.night)[self.night]
        readers = defaultdict(list)
        for tile in coverage.tiles:
            readers[tile.dashboard, tile.definition.dataset].append(tile)
        for dataset in sorted(coverage.datasets, key=lambda each: (each.dashboard, each.title)):
            widgets = readers[dataset.dashboard, dataset.definition.dataset]
            if widgets and self.lineage.read_by(dataset.definition.tables).isdisjoint(explained):
                yield from islice(filter(None, map(self._unless_fresh, self._stops(dataset, widgets))), 1)

    def _stops(self, dataset: Observation, widgets: Sequence[Observation]) -> Iterator[Stop]:
        """Its own columns show a stop sooner, and one that its filter picks out. Its tables show all the others."""
        # SQL that is about the past wants no later rows.
        wanted = min(dataset.period.last_day or date.max, max(each.period.last_day or date.max for each in widgets))
        tables = dataset.definition.tables
        for table, paces in chain([(None, self._paces(dataset, widgets))], self._schedules(tables, widgets).items()):
            if column := _stopped_column(paces, self.night, wanted):
                if not any(_covers(scope, widgets, column) for scope in self._suppressed):
                    yield Stop(dataset, table, column, paces[column])
                elif not tables[1:]:  # it is the same feed, whatever its table calls the column
                    return

    def _paces(self, dataset: Observation, widgets: Sequence[Observation]) -> _Paces:
        columns = [each for each in self.columns.get(dataset.series.entity, ()) if each.last_profiled == self.night]
        if not any(each.is_behind for each in columns):
            return {}
        paces = {each.name: Pace(self._spans_of(each), self._days_off(widgets, each.name)) for each in columns}
        return {name: pace for name, pace in paces.items() if pace.follows_the_nights}

    def _schedules(self, tables: Iterable[str], widgets: Sequence[Observation]) -> Mapping[str, _Paces]:
        """By table. Beside a live feed, a column that had already ended is left out."""
        feeds = [
            (table, name, schedule)
            for table in tables
            for name, arrivals in self._feeds.get(EntityKind.FEED.id(table), {}).items()
            if (schedule := Schedule(arrivals, self._days_off(widgets, name))).is_a_feed
        ]
        live = [(table, name, each) for table, name, each in feeds if not each.had_ended]
        found: dict[str, dict[str, Schedule]] = defaultdict(dict)
        for table, name, schedule in live if any(not each.is_ahead for *_, each in live) else feeds:
            found[table][name] = schedule
        return found

    def _days_off(self, widgets: Sequence[Observation], column: str) -> Callable[[date], bool]:
        working = self._working_days
        declared = [each for each in self._calendar if _covers(each.scope, widgets, column)]
        return lambda day: bool(working.holiday(day)) or any(each.includes(day, working) for each in declared)

    def _unless_fresh(self, stop: Stop) -> Stop | None:
        tables = self.lineage.read_by([stop.table] if stop.table else stop.dataset.definition.tables)
        # In a join, a check on another column may be about a table whose feed goes on.
        column = stop.column if len(tables - self.lineage.views.keys()) > 1 else None
        outcomes = {outcome for table in tables for outcome in self._freshness(table, column)}
        has_failed = Outcome.FAILED in outcomes
        return stop._replace(has_failed_a_check=has_failed) if has_failed or Outcome.PASSED not in outcomes else None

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
    def _feeds(self) -> Feeds:
        return read_feeds(self.ledger, self.night)

    @cached_property
    def _working_days(self) -> WorkingDays:
        return WorkingDays(self.project.settings.holidays)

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


def _stopped_column(paces: _Paces, night: date, last_day_wanted: date) -> str | None:
    """Rare events may pause while the rows go on, and may go on for old rows while no new ones come."""
    stopped = {name: pace for name, pace in paces.items() if pace.has_stopped(night, last_day_wanted)}
    # The time of a load moves on even if the load brings nothing new.
    moving = [pace for name, pace in paces.items() if name not in stopped and not pace.is_ahead]
    for name, pace in sorted(stopped.items(), key=lambda item: item[1].last_day, reverse=True):
        if not any(other.last_moved > pace.last_moved and other.spacing <= pace.spacing for other in moving):
            return name
    return None


def _covers(scope: Scope, widgets: Iterable[Observation], column: str) -> bool:
    return all(covers(scope, Subject(**each.definition.names(), series=each.series, column=column)) for each in widgets)
