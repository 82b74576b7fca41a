"""What an incident's page shows of one flag: its history, its slices and its definition."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from difflib import SequenceMatcher
from functools import cached_property
from statistics import median
from typing import NamedTuple

from dashboard_monitor.app.charts import Chart, chart
from dashboard_monitor.app.context import Visit
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK
from dashboard_monitor.detect.edits import latest_edit
from dashboard_monitor.detect.profiles import show_statistic
from dashboard_monitor.ledger.nights import widgets_between
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import underlying
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import slice_name
from dashboard_monitor.night.hindsight import BandedValue, series_history, series_of

_MOST_SLICES = 8


class SliceChange(NamedTuple):
    column: str
    slice: str
    before: float | None
    after: float | None
    pull: float
    """The size of the move, weighed by how much of a ratio the slice is."""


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
    flagged: Collection[date]

    def show(self, value: float | None) -> str:
        return self._tiles[0].show(value) if self._tiles else show_statistic(value, self.flag.watch)

    def change(self, move: SliceChange) -> str:
        if move.before is None or move.after is None:
            return "new" if move.before is None else "gone"
        return f"{'up' if move.after > move.before else 'down'} {self.show(abs(move.after - move.before))}"

    @cached_property
    def readings(self) -> list[BandedValue]:
        until = min(self.flag.date + timedelta(days=2 * WEEK), self.visit.night or date.max)
        if self.flag.widget is None and (self.flag.watch is None or self.flag.watch.is_event):
            return []
        return series_history(
            self.visit.project, self.visit.ledger, series_of(self.flag), LOOKBACK_NIGHTS, max(until, self.flag.date)
        )

    @cached_property
    def chart(self) -> Chart | None:
        return chart(self.readings, self.flagged, self.show)

    @cached_property
    def slices(self) -> list[SliceChange]:
        """Those that moved most, against their median over the week before the incident opened."""
        if not self._tiles or self.flag.series.total != underlying(self.flag.series):
            return []
        tile, night = self._tiles[0], self.flag.date
        before: dict[tuple[str, str | None], list[Observation]] = defaultdict(list)
        for row in self._slices(self.opened - timedelta(days=WEEK), self.opened - timedelta(days=1)):
            if row.is_evidence and not row.is_other:
                before[row.series.column, row.series.member].append(row)
        tonight = self._slices(night, night)
        after = {(row.series.column, row.series.member): row for row in tonight if not row.is_other}
        # Under a cap, a slice that is missing may only have become one of the others.
        whole = {column for column, _ in after} - {
            row.series.column for row in tonight if row.is_other or row.omits_marks
        }
        moves = []
        for key in (after.keys() | {key for key in before if key[0] in whole}) if before else ():
            rows = [*before.get(key, []), *([after[key]] if key in after else [])]
            values = [row.value for row in before.get(key, []) if row.value is not None]
            old, new = median(values) if values else None, after[key].value if key in after else None
            weight = 1 if tile.definition.form.adds_up else rows[-1].weight or 1
            if old != new:
                moves.append(SliceChange(key[0], slice_name(key[1]), old, new, abs((new or 0) - (old or 0)) * weight))
        own = (self.flag.slice_column, slice_name(self.flag.slice))
        return sorted(moves, key=lambda move: (move[:2] != own, -move.pull, move[:2]))[:_MOST_SLICES]

    @cached_property
    def redefinition(self) -> Redefinition | None:
        """The tile's latest edit within its baseline."""
        if (edit := latest_edit(self._tiles)) is None:
            return None
        old, new = (re.findall(r"\s*(?:\w+|\S)", side.definition.statement or "") for side in (edit.old, edit.new))
        return Redefinition(edit.new.date, edit.description, _marked(old, new))

    @cached_property
    def _tiles(self) -> list[Observation]:
        """The flag's tile on each night, latest first."""
        night, total = self.flag.date, underlying(self.flag.series)
        since = night - timedelta(days=LOOKBACK_NIGHTS)
        rows = widgets_between(self.visit.ledger, since, night, entity=total.entity) if self.flag.widget else []
        return sorted((row for row in rows if row.series == total), key=lambda row: row.date, reverse=True)

    def _slices(self, since: date, until: date) -> list[Observation]:
        """Or a chart's marks."""
        total, stages = self.flag.series.total, (Stage.SLICES, Stage.CHARTS)
        rows = self.visit.ledger.current(Observation, since, until, stage=stages, entity=total.entity)
        return [row for row in rows if row.series.dimensions and row.series.total == total]


def _marked(old: Sequence[str], new: Sequence[str]) -> list[tuple[str, str]]:
    pieces = []
    for step, start, end, new_start, new_end in SequenceMatcher(a=old, b=new).get_opcodes():
        was, now = "".join(old[start:end]), "".join(new[new_start:new_end])
        pieces += [("same", now)] if step == "equal" else [("removed", was), ("added", now)]
    return [piece for piece in pieces if piece[1]]
