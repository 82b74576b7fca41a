"""A widget's slices or marks on one night, each beside what it was before."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from statistics import median
from typing import NamedTuple

from dashboard_monitor.app.cards import narrowed_to
from dashboard_monitor.detect.baseline.panel import WEEK
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import PeriodValue
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import Series, slice_name


class SliceChange(NamedTuple):
    series: Series
    before: float | None
    after: float | None
    weight: float = 1
    """How much of a ratio the slice is."""
    has_past: bool = True
    """Whether there is a like time before to compare with."""

    @property
    def name(self) -> str:
        return slice_name(self.series.member)

    @property
    def pull(self) -> float:
        return abs((self.after or 0) - (self.before or 0)) * self.weight

    def in_words(self, tile: Observation) -> str:
        if not self.has_past or self.before == self.after:
            return ""
        if self.before is None or self.after is None:
            return "new" if self.before is None else "gone"
        size = tile.show(abs(self.after - self.before)).replace("%", " points")
        return f"{'up' if self.after > self.before else 'down'} {size}"


def slices_of(ledger: Ledger, total: Series, night: date, since: date) -> list[Observation]:
    """On the night, and over the week before `since`."""
    week = [since - timedelta(days=back) for back in range(1, WEEK + 1)]
    where = {"entity": {total.entity}, "measure": {total.measure}} | narrowed_to([total])
    found = ledger.current(
        Observation, week[-1], night, date=[night, *week], stage=(Stage.SLICES, Stage.CHARTS), **where
    )
    return [row for row in found if row.series.dimensions and row.series.total == total]


def slice_changes(ledger: Ledger, tile: Observation, night: date, since: date) -> list[SliceChange]:
    """Against each one's median over the week before `since`."""
    rows = slices_of(ledger, tile.series, night, since)
    before: dict[Series, list[Observation]] = defaultdict(list)
    for row in rows:
        if row.date != night and row.is_evidence and not row.is_other:
            before[row.series].append(row)
    tonight = [row for row in rows if row.date == night]
    after = {row.series: row for row in tonight if not row.is_other}
    # Under a cap, a slice that is missing may only have become one of the others.
    whole = {each.column for each in after} - {row.series.column for row in tonight if row.is_other or row.omits_marks}
    changes = []
    for series in after.keys() | {each for each in before if each.column in whole}:
        earlier, now = before.get(series, []), after.get(series)
        values = [row.value for row in earlier if row.value is not None]
        weight = 1 if tile.definition.form.adds_up else (now or earlier[-1]).weight or 1
        old, new = median(values) if values else None, now.value if now else None
        changes.append(SliceChange(series, old, new, weight, bool(before)))
    return changes


def period_changes(periods: Iterable[PeriodValue], night: date) -> list[SliceChange]:
    """Of a chart over time: the slices of its newest period, against the period before."""
    by_period: dict[date, dict[Series, float]] = defaultdict(dict)
    for row in periods:
        if row.series.dimensions and row.value is not None:
            by_period[row.last_day][row.series] = row.value
    before, after = (by_period[day] for day in [date.min, date.min, *sorted(by_period)][-2:])
    is_alike = bool(before) and max(by_period) <= night  # a period that is still running is no match for a whole one
    return [SliceChange(each, before.get(each), after.get(each), 1, is_alike) for each in before | after]
