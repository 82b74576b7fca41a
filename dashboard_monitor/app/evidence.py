"""What an incident's page shows of one flag: its history, its slices and its definition."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import NamedTuple, TypeVar

from dashboard_monitor.app.charts import Chart, chart
from dashboard_monitor.app.visits import Visit
from dashboard_monitor.detect.edits import Edit
from dashboard_monitor.detect.rulebook import slice_name
from dashboard_monitor.detect.series import LOOKBACK_NIGHTS, WEEK
from dashboard_monitor.detect.wording import shown
from dashboard_monitor.ledger.records.monitoring import Flag, KpiSnapshot, SliceSnapshot
from dashboard_monitor.night.hindsight import Reading, series_history, series_of
from dashboard_monitor.project.rules import Watch

OfOneTile = TypeVar("OfOneTile", KpiSnapshot, SliceSnapshot)

_MOST_SLICES = 8


class SliceMove(NamedTuple):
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
class Evidence:
    visit: Visit
    flag: Flag
    opened: date
    flagged: Collection[date]

    def show(self, value: float | None) -> str:
        if value is not None and self.flag.watch in (Watch.NULL_RATE, Watch.CATEGORY_MIX):
            return f"{shown(value, None)}%"
        return shown(value, self._snapshots[0] if self._snapshots else None)

    def change(self, move: SliceMove) -> str:
        if move.before is None or move.after is None:
            return "new" if move.before is None else "gone"
        return f"{'up' if move.after > move.before else 'down'} {self.show(abs(move.after - move.before))}"

    @cached_property
    def readings(self) -> list[Reading]:
        key, until = series_of(self.flag), min(self.flag.date + timedelta(days=2 * WEEK), self.visit.night or date.max)
        if key.widget is None and (key.watch is None or key.watch.is_event):
            return []
        return series_history(self.visit.project, self.visit.ledger, key, LOOKBACK_NIGHTS, max(until, self.flag.date))

    @cached_property
    def chart(self) -> Chart | None:
        return chart(self.readings, self.flagged, self.show)

    @cached_property
    def slices(self) -> list[SliceMove]:
        """Those that moved most, against their median over the week before the incident opened."""
        if not self._snapshots:
            return []
        tile, night = self._snapshots[0], self.flag.date
        week = self._select(SliceSnapshot, self.opened - timedelta(days=WEEK), self.opened - timedelta(days=1))
        before: dict[tuple[str, str | None], list[SliceSnapshot]] = defaultdict(list)
        for row in week:
            if row.standing.is_evidence and not row.is_other:
                before[row.slice_column, row.slice].append(row)
        tonight = self._select(SliceSnapshot, night, night)
        after = {(row.slice_column, row.slice): row for row in tonight if not row.is_other}
        # Under a cap, a slice that is missing may only have become one of the others.
        whole = {row.slice_column for row in tonight} - {row.slice_column for row in tonight if row.is_other}
        moves = []
        for key in (after.keys() | {key for key in before if key[0] in whole}) if before else ():
            rows = [*before.get(key, []), *([after[key]] if key in after else [])]
            values = [row.value for row in before.get(key, []) if row.value is not None]
            old, new = median(values) if values else None, after[key].value if key in after else None
            weight = 1 if tile.form in ("count", "sum") else rows[-1].weight or 1
            if old != new:
                moves.append(SliceMove(key[0], slice_name(key[1]), old, new, abs((new or 0) - (old or 0)) * weight))
        own = (self.flag.slice_column, slice_name(self.flag.slice))
        return sorted(moves, key=lambda move: (move[:2] != own, -move.pull, move[:2]))[:_MOST_SLICES]

    @cached_property
    def redefinition(self) -> Redefinition | None:
        """The tile's latest edit within its baseline."""
        known = [row for row in self._snapshots if row.fingerprint and row.anatomy]
        for new, old in pairwise(known):
            if new.fingerprint != old.fingerprint:
                words = _marked(*(re.findall(r"\s*(?:\w+|\S)", side.definition or "") for side in (old, new)))
                return Redefinition(new.date, Edit(old, new, None).description, words)
        return None

    @cached_property
    def _snapshots(self) -> list[KpiSnapshot]:
        """Latest first."""
        rows = self._select(KpiSnapshot, self.flag.date - timedelta(days=LOOKBACK_NIGHTS), self.flag.date)
        return sorted(rows, key=lambda row: row.date, reverse=True)

    def _select(self, table: type[OfOneTile], since: date, until: date) -> list[OfOneTile]:
        key = series_of(self.flag).tile
        if not key.widget:
            return []
        rows = self.visit.ledger.select(table, since, until, dashboard=key.dashboard, widget=key.widget)
        return [row for row in rows if row.tile == key]


def _marked(old: Sequence[str], new: Sequence[str]) -> list[tuple[str, str]]:
    pieces = []
    for step, start, end, new_start, new_end in SequenceMatcher(a=old, b=new).get_opcodes():
        was, now = "".join(old[start:end]), "".join(new[new_start:new_end])
        pieces += [("same", now)] if step == "equal" else [("removed", was), ("added", now)]
    return [piece for piece in pieces if piece[1]]
