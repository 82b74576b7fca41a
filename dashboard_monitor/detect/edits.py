"""Definition or data? What was edited in a tile, and how much of a move the edit explains."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from dashboard_monitor.detect.history import History
from dashboard_monitor.detect.rulebook import Rulebook, raised_by
from dashboard_monitor.detect.series import LOOKBACK_NIGHTS, WEEK, SeriesKey
from dashboard_monitor.detect.wording import shown, tile_name
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.ledger.records.monitoring import Flag, KpiSnapshot, TileKey
from dashboard_monitor.project.rules import FlagType, Watch
from dashboard_monitor.queries.anatomy import Anatomy, Difference, describe_edit, differences

Rerun = Callable[[KpiSnapshot, date], float | None]
"""An old snapshot's definition, run on a later night's data. It may raise a MonitorError."""


def compare(one: KpiSnapshot, other: KpiSnapshot) -> list[Difference]:
    if not (one.anatomy and other.anatomy):
        return []
    return differences(Anatomy.from_json(one.anatomy), Anatomy.from_json(other.anatomy))


@dataclass
class Edit:
    old: KpiSnapshot
    new: KpiSnapshot
    rerun: Rerun | None

    @cached_property
    def description(self) -> str:
        return describe_edit(*(Anatomy.from_json(side.anatomy or "") for side in (self.old, self.new)))

    @cached_property
    def is_in_dataset(self) -> bool:
        return any(found.is_in_dataset for found in compare(self.old, self.new))

    @cached_property
    def old_value_today(self) -> float | MonitorError | None:
        try:
            return self.rerun(self.old, self.new.date) if self.rerun else MonitorError("no warehouse was read")
        except MonitorError as error:
            return error

    def share_of(self, expected: float | None) -> float | None:
        """How much of the move from `expected` is the edit's doing, where that can be said."""
        old, new = self.old_value_today, self.new.value
        if isinstance(old, MonitorError):
            return None
        if old is None or new is None:
            return float(old != new)
        if math.isclose(old, new):
            return 0.0
        return None if expected is None or expected == new else (new - old) / (new - expected)

    def is_to_blame(self, expected: float | None) -> bool:
        share = self.share_of(expected)
        return share is None or share >= 0.5

    def account(self, expected: float | None = None) -> str:
        what = f"Its definition was edited after {self.old.date}: {self.description}."
        old, share = self.old_value_today, self.share_of(expected)
        if isinstance(old, MonitorError):
            return f"{what} The old definition was not run on today's data: {old}."
        result = f"{what} On today's data the old definition gives {shown(old, self.old)}"
        if share == 0:
            return f"{result} too, so the edit moved nothing."
        if share is None:
            return f"{result} and the new one {self.new.display}."
        portion = "all" if share > 0.995 else "none" if share < 0 else f"{share:.0%}"
        return f"{result}, so the edit explains {portion} of the move."


def recent_edits(history: History, night: date, rerun: Rerun | None) -> dict[TileKey, Edit]:
    """Tiles whose definition is not last night's, or not the one that most of their recent baseline came from."""
    edits = {}
    for key, tile in history.nights[night].tiles.items():
        recent = _since_accepted(history, key, night)[:WEEK]
        if any(past.fingerprint != tile.fingerprint for past in recent):
            usual = Counter(past.fingerprint for past in reversed(recent)).most_common(1)[0][0]
            olds = (
                p for p in recent if p.fingerprint != tile.fingerprint and (p is recent[0] or p.fingerprint == usual)
            )
            if old := next(olds, None):
                edits[key] = Edit(old, tile, rerun)
    return edits


def governed_edits(history: History, night: date, rulebook: Rulebook, rerun: Rerun | None) -> Iterator[Flag]:
    """It stays a flag until the edit is accepted or undone, or no night in the baseline knew another definition."""
    for key, tile in history.nights[night].tiles.items():
        earlier = _since_accepted(history, key, night)
        if not earlier or earlier[-1].fingerprint == tile.fingerprint:
            continue
        agreed = next(past for past in earlier if past.fingerprint == earlier[-1].fingerprint)
        # Retitling a tile in the same edit does not take it out of governance.
        metric = rulebook.metric_of(tile) or rulebook.metric_of(agreed)
        target = rulebook.target(FlagType.DRIFT, tile)._replace(watch=Watch.DEFINITION, metric=metric)
        if metric and (rules := rulebook.applying_to(target)):
            edit = Edit(agreed, tile, rerun)
            old = None if isinstance(edit.old_value_today, MonitorError) else edit.old_value_today
            yield Flag(
                date=night,
                **target._asdict(),
                **raised_by(rules),
                value=tile.value,
                expected=old,
                previous=earlier[0].value,
                display=tile.display,
                expected_display=None if old is None else shown(old, agreed),
                message=f"{tile_name(tile)} shows the governed metric {metric}, and was edited.",
                cause=f"{edit.account()} If that was deliberate, record it with `dashboard-monitor accept`.",
                sql=tile.sql,
            )


def _since_accepted(history: History, key: TileKey, night: date) -> list[KpiSnapshot]:
    """Latest first."""
    since = history.restart(SeriesKey(*key), night)
    return [
        past.tiles[key] for past in history.before(night, LOOKBACK_NIGHTS) if past.date >= since and key in past.tiles
    ]
