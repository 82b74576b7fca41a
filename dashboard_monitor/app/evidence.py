"""What an incident's page shows of one flag: its history, its slices and its definition.

It is all from the run that raised the flag, even if the rows were then mended and the night was run again.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

from dashboard_monitor.app.cards import narrowed_to
from dashboard_monitor.app.charts import Chart, chart, whole_of
from dashboard_monitor.app.context import Visit
from dashboard_monitor.app.slices import SliceChange, slice_changes, slices_of
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK
from dashboard_monitor.detect.edits import latest_edit
from dashboard_monitor.detect.profiles import show_statistic
from dashboard_monitor.ledger.earlier_runs import as_seen_by
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import widgets_between
from dashboard_monitor.model.decisions import Acceptance, RuleVersion, SuppressionVersion
from dashboard_monitor.model.definitions import Placement
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import underlying
from dashboard_monitor.model.results import Result
from dashboard_monitor.night.hindsight import BandedValue, series_history, series_of

NIGHTS_CHARTED = 4 * WEEK
"""Each night's band is worked out afresh, which is most of a page's time."""
AFTERMATH = timedelta(days=WEEK)
"""How far a chart goes on after the night that it is about."""

_MOST_SLICES = 8


class Redefinition(NamedTuple):
    night: date
    description: str
    words: list[tuple[str, str]]
    """The SQL in pieces, each `same`, `removed` or `added`."""


@dataclass
class FlagEvidence:
    visit: Visit
    flag: Result
    opened: date

    def __post_init__(self) -> None:
        self._ledger = as_seen_by(self.visit.ledger, [self.flag])
        with self._ledger.reading_ahead() as ahead:
            ask_what_bands_need(ahead)
            self._flags_in(ahead)
            if self.flag.widget:
                self._tiles_in(ahead)
                slices_of(ahead, underlying(self.flag.series), self.flag.date, self.opened)

    @property
    def was_run_again(self) -> bool:
        return self._ledger is not self.visit.ledger

    def show(self, value: float | None) -> str:
        return self.tile.show(value) if self.tile else show_statistic(value, self.flag.watch)

    @cached_property
    def readings(self) -> list[BandedValue]:
        until = min(self.flag.date + AFTERMATH, self.visit.night or date.max)
        if self.flag.widget is None and (self.flag.watch is None or self.flag.watch.is_event):
            return []
        ledger = as_seen_by(self.visit.ledger, [*self._flags_charted, self.flag])
        return series_history(
            self.visit.project, ledger, series_of(self.flag), NIGHTS_CHARTED, max(until, self.flag.date)
        )

    @cached_property
    def chart(self) -> Chart | None:
        if not self.readings:
            return None
        flagged = {each.date for each in self._flags_charted}
        whole = whole_of(self.tile) if self.tile else 100 if self.show(1).endswith("%") else None
        return chart(self.readings, flagged, self.show, whole)

    @cached_property
    def slices(self) -> list[SliceChange]:
        """Those that moved most, against their median over the week before the incident opened."""
        if self.tile is None or self.flag.series.total != underlying(self.flag.series):
            return []
        found = slice_changes(self._ledger, self.tile, self.flag.date, self.opened)
        moved = (each for each in found if each.has_past and each.before != each.after)
        ranked = sorted(moved, key=lambda m: (m.series != self.flag.series, -m.pull, m.series.column, m.name))
        return ranked[:_MOST_SLICES]

    @cached_property
    def redefinition(self) -> Redefinition | None:
        """The tile's latest edit within its baseline."""
        return next(redefinitions(self._tiles), None)

    @property
    def tile(self) -> Observation | None:
        return next(iter(self._tiles), None)

    @cached_property
    def _tiles(self) -> list[Observation]:
        return self._tiles_in(self._ledger) if self.flag.widget else []

    @cached_property
    def _flags_charted(self) -> list[Result]:
        """In the order in which they were raised."""
        own = (each for each in self._flags_in(self._ledger) if series_of(each) == series_of(self.flag))
        return sorted(own, key=lambda each: each.found_at)

    def _tiles_in(self, ledger: Ledger) -> list[Observation]:
        """The flag's tile on each night, latest first."""
        night, total = self.flag.date, underlying(self.flag.series)
        since, where = night - timedelta(days=LOOKBACK_NIGHTS), {"entity": {total.entity}} | narrowed_to([total])
        rows = widgets_between(ledger, since, night, **where)
        return sorted((row for row in rows if row.series == total), key=lambda row: row.date, reverse=True)

    def _flags_in(self, ledger: Ledger) -> list[Result]:
        """The incident's, on this widget or dataset, over any night that the chart may show."""
        flag, since = self.flag, self.flag.date - timedelta(days=NIGHTS_CHARTED)
        return ledger.select(
            Result, since, flag.date + AFTERMATH, incident=flag.incident or "", entity=flag.series.entity
        )


def ask_what_bands_need(ahead: Ledger) -> None:
    """All that `series_history` asks, apart from the history itself."""
    for table in (Acceptance, RuleVersion, SuppressionVersion):
        ahead.select(table)
    ahead.latest(Placement, ["entity"])


def redefinitions(nights: Iterable[Observation]) -> Iterator[Redefinition]:
    """Each edit to one widget over these nights, latest first."""
    left = list(nights)
    while edit := latest_edit(left):
        old, new = (re.findall(r"\s*(?:\w+|\S)", side.definition.statement or "") for side in (edit.old, edit.new))
        yield Redefinition(edit.new.date, edit.description, _marked(old, new))
        left = [each for each in left if each.date <= edit.old.date]


def _marked(old: Sequence[str], new: Sequence[str]) -> list[tuple[str, str]]:
    pieces = []
    for step, start, end, new_start, new_end in SequenceMatcher(a=old, b=new).get_opcodes():
        was, now = "".join(old[start:end]), "".join(new[new_start:new_end])
        pieces += [("same", now)] if step == "equal" else [("removed", was), ("added", now)]
    return [piece for piece in pieces if piece[1]]
