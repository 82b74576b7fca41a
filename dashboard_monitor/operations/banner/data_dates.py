"""How far a dashboard's data is known to reach. A night can pass with no new rows, so its own date does not say."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import NamedTuple

from dashboard_monitor.ledger.date_columns import RECENT, Span
from dashboard_monitor.ledger.holds import nights_showing, published_tables
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.gate import Publication
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.night.history import read_coverage
from dashboard_monitor.operations.feeds.ends import End, end_of
from dashboard_monitor.operations.feeds.pace import Pace
from dashboard_monitor.operations.health import DashboardHealth, Health

_Dataset = tuple[str, str]
"""Its dashboard's name and its own."""


class DataDates(NamedTuple):
    night: date | None
    """That of the oldest rows that the gate gave it or, if it gave none, the last that was observed."""
    up_to: date | None = None
    """A day that all of its data reaches."""
    part_ends: date | None = None
    """If there is no such day, one before the night on which some of its data ends."""


@dataclass
class Dating:
    """It reads the ledger, and none of the data."""

    ledger: Ledger
    health: Health
    observed: date | None

    def of(self, dashboard: DashboardHealth) -> DataDates:
        name, lineage = dashboard.name, self.health.lineage
        if (night := self._night_of(lineage.tables_of(name))) is None:
            return DataDates(None)
        tables = {
            dataset: lineage.tables_of(name, dataset) - lineage.views.keys()
            for dataset in {tile.definition.dataset or "" for tile in dashboard.tiles}
        }
        # A profile is of the monitor's own rows, whose last day may be another tenant's.
        private = {
            tile.definition.dataset
            for tile in dashboard.tiles
            if tile.definition.depends_on_viewer or tile.series.context.viewer is not None
        }
        ends = {each: End() if each in private else self._end((name, each), tables[each]) for each in tables}
        feeds = {each for each, end in ends.items() if end.is_daily and (name, each) not in self._of_the_past}
        # A total, or a comparison with last week, is as new as the tables that it shares with those.
        dated = {table for each in feeds for table in tables[each]}
        counted = [end for each, end in ends.items() if each in feeds or each in private or tables[each] - dated]
        first = min((end.known for end in counted if end.known), default=night)
        # A table may have stopped behind a dataset that has no date, or that takes its dates from another.
        stops = (each.details for each in dashboard.concerns if each.kind == "stopped")
        stopped = min((each["last_day"] for each in stops if each["dataset"] not in private), default=first)
        if stopped < first:
            return DataDates(night, part_ends=stopped)
        if counted and all(end.is_sure for end in counted):
            return DataDates(night, up_to=min(first, night))
        return DataDates(night, part_ends=first if first < night else None)

    def _night_of(self, tables: Collection[str]) -> date | None:
        nights = [self._showing.get(table) for table in tables if table in self._showing or table in self._held]
        return None if None in nights else min(filter(None, nights), default=self.observed)

    def _end(self, dataset: _Dataset, tables: Collection[str]) -> End:
        changes = [self._published[each].changed_at for each in tables if each in self._published]
        changed_at, is_gated = max(changes, default=datetime.min), len(changes) == len(tables)

        def is_of_these_rows(span: Span) -> bool:
            """Only the gate can vouch for an earlier night's, which dates a window that has since moved past them."""
            return span.seen_at > changed_at and (is_gated or span.night == self.observed)

        return end_of(list(filter(None, self._spans(dataset))), is_of_these_rows)

    def _spans(self, dataset: _Dataset) -> Iterator[list[Span]]:
        """Of each column. A feed keeps its date however long ago it stopped, but an odd edit of long ago gives none."""
        if profile := self._profiles.get(dataset):
            since = profile.date - RECENT
            for column in self.health.date_columns.get(profile.series.entity, ()):
                if column.last_profiled >= since:
                    is_a_feed = Pace(column.spans).follows_the_nights
                    yield [each for each in column.spans if is_a_feed or each.night >= since]

    @cached_property
    def _of_the_past(self) -> set[_Dataset]:
        """Those whose own SQL stops short of the night."""
        return {dataset for dataset, each in self._profiles.items() if (each.period.last_day or date.max) < each.date}

    @cached_property
    def _profiles(self) -> dict[_Dataset, Observation]:
        found = read_coverage(self.ledger, night, night)[night].datasets if (night := self.observed) else []
        return {(each.dashboard, each.definition.dataset or ""): each for each in found}

    @cached_property
    def _published(self) -> dict[str, Publication]:
        return published_tables(self.ledger)

    @cached_property
    def _showing(self) -> dict[str, date | None]:
        return nights_showing(self.ledger)

    @cached_property
    def _held(self) -> set[str]:
        return {table for group in self.health.holds for table in group.tables}
