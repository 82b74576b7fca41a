"""A revision is a period that was seen with one value, and then with another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from dashboard_monitor.detect.history import History, Snapshot
from dashboard_monitor.detect.past.charts import ChartPast
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.past import PeriodValue, is_unchanged
from dashboard_monitor.model.periods import DAY, Period
from dashboard_monitor.model.series import Dimensions

REMEMBERED = DAY * 56


class Change(NamedTuple):
    then: float | None
    now: float | None

    @property
    def amount(self) -> float:
        return (self.now or 0) - (self.then or 0)

    @property
    def share(self) -> float:
        """Of the larger of the two, and negative for a fall."""
        return self.amount / (max(abs(self.then or 0), abs(self.now or 0)) or 1)


@dataclass(frozen=True)
class Revision:
    night: date
    last_seen: date
    """The last night that had the old values."""
    period: Period
    label: str | None
    """On a chart's axis."""
    drawn: dict[Dimensions, Change]
    """Its total, and each mark that changed."""
    slices: dict[Dimensions, Change]

    @property
    def age(self) -> int:
        """The fewest days after its period's end on which the change can have come."""
        return (self.last_seen - (self.period.last_day or self.last_seen)).days + 1

    def followed_by(self, later: "Revision") -> "Revision":
        """The two as one."""

        def joined(first: dict[Dimensions, Change], second: dict[Dimensions, Change]) -> dict[Dimensions, Change]:
            return first | {key: Change(first.get(key, each).then, each.now) for key, each in second.items()}

        return replace(self, drawn=joined(self.drawn, later.drawn), slices=joined(self.slices, later.slices))


class Revisions(NamedTuple):
    """Of one measure of a widget, over the nights that are remembered."""

    revisions: list[Revision]
    """Oldest first."""
    nights: list[date]
    """The observed nights on which any could have been found."""


def revisions_of_a_chart(past: ChartPast, night: date) -> Revisions:
    totals = [each for each in past.totals if each.date <= night]
    last_seen = {later.date: earlier.date for earlier, later in pairwise(totals)}
    changed: dict[tuple[date, date], list[PeriodValue]] = defaultdict(list)
    for row in past.rows:
        if row.is_revision and night - REMEMBERED < row.date <= night:
            changed[row.date, row.first_day].append(row)
    revisions = []
    for (day, first_day), rows in sorted(changed.items()):
        total = past.period(first_day, day).get(())
        changes: dict[Dimensions, Change] = {(): Change(total.value, total.value) if total else Change(None, None)}
        changes |= {row.series.dimensions: Change(row.previous, row.value) for row in rows}
        drawn = {key: change for key, change in changes.items() if past.is_drawn(key)}
        slices = {key: change for key, change in changes.items() if key not in drawn}
        period = Period(first_day, rows[0].last_day)
        revisions.append(Revision(day, last_seen.get(day, day - DAY), period, rows[0].label, drawn, slices))
    return Revisions(revisions, [each.date for each in totals[1:] if each.standing is Standing.OBSERVED])


def revisions_of_a_closed_window(history: History, tile: Observation) -> Revisions:
    """For a tile, or a chart with no time on its axis, whose own window is one period such as last month."""
    series = tile.series
    nights = [
        past for past in (*reversed(history.before(tile.date)), history.nights[tile.date]) if series in past.tiles
    ]
    pairs = [
        (earlier, later)
        for earlier, later in pairwise(nights)
        if tile.date - later.date < REMEMBERED and is_seen_again(earlier.tiles[series], later.tiles[series])
    ]
    observed = [later.date for _, later in pairs if later.tiles[series].standing is Standing.OBSERVED]
    return Revisions([revision for pair in pairs for revision in _revised(tile, *pair)], observed)


def is_seen_again(earlier: Observation, later: Observation) -> bool:
    """The same days, which had all passed."""
    period = earlier.period
    is_closed = period.last_day is not None and period.last_day <= earlier.date and not period.other_terms
    return is_closed and period == later.period and later.definition.keeps_to_its_period and later.text is None


def _revised(tile: Observation, earlier: Snapshot, later: Snapshot) -> Iterator[Revision]:
    before, after = earlier.tiles[tile.series], later.tiles[tile.series]
    is_chart = tile.definition.kind is not None
    if is_chart or not is_unchanged(before.value, after.value):
        columns = (key for key in later.slicings if key[0] == tile.series and key in earlier.slicings)
        parts = dict(change for key in columns for change in _changed(earlier.slicings[key], later.slicings[key]))
        drawn = {(): Change(before.value, after.value)} | (parts if is_chart else {})
        if not all(is_unchanged(*change) for change in drawn.values()):
            yield Revision(later.date, earlier.date, after.period, None, drawn, {} if is_chart else parts)


def _changed(earlier: Sequence[Observation], later: Sequence[Observation]) -> Iterator[tuple[Dimensions, Change]]:
    then, now = (
        {each.series.dimensions: each.value for each in side if not each.is_other} for side in (earlier, later)
    )
    has_all = not any(each.is_other or each.omits_marks for each in (*earlier, *later))
    for key in then.keys() | now.keys() if has_all else then.keys() & now.keys():
        if not is_unchanged(then.get(key), now.get(key)):
            yield key, Change(then.get(key), now.get(key))
