"""Definition or data? What was edited in a tile, and how much of a move the edit explains."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from dashboard_monitor.detect.baseline.panel import WEEK
from dashboard_monitor.detect.history import History
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.queries.anatomy import Difference, describe_edit, differences

Rerun = Callable[[Observation, date], float | None]
"""An old observation's definition, run on a later night's data. It may raise a MonitorError."""


def compare(one: Observation, other: Observation) -> list[Difference]:
    mine, theirs = one.definition.anatomy, other.definition.anatomy
    return differences(mine, theirs) if mine and theirs else []


class TableEdit(NamedTuple):
    table: str
    night: date
    description: str


@dataclass
class Edit:
    old: Observation
    new: Observation
    rerun: Rerun | None

    @cached_property
    def description(self) -> str:
        return describe_edit(compare(self.old, self.new))

    @cached_property
    def is_in_dataset(self) -> bool:
        return any(found.is_in_dataset for found in compare(self.old, self.new))

    @property
    def origins(self) -> tuple[str, ...]:
        """Tiles that one edit moved, or that were edited alike, are one incident."""
        definition = self.new.definition
        return (f"edit {definition.dashboard}/{definition.dataset if self.is_in_dataset else self.description}",)

    @cached_property
    def old_value_today(self) -> float | MonitorError | None:
        old = replace(self.old, period_shown=self.new.period_shown)
        try:
            return self.rerun(old, self.new.date) if self.rerun else MonitorError("no warehouse was read")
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
        result = f"{what} On today's data the old definition gives {self.old.show(old)}"
        if share == 0:
            return f"{result} too, so the edit moved nothing."
        if share is None:
            return f"{result} and the new one {self.new.display}."
        portion = "all" if share > 0.995 else "none" if share < 0 else f"{share:.0%}"
        return f"{result}, so the edit explains {portion} of the move."


def recent_edit(history: History, tile: Observation, rerun: Rerun | None) -> Edit | None:
    """If its definition is not last night's, or not the one that most of its recent baseline came from."""
    recent = history.earlier_tiles(tile, WEEK)
    others = [past for past in recent if past.definition.fingerprint != tile.definition.fingerprint]
    if not others:
        return None
    usual = Counter(past.definition.fingerprint for past in reversed(recent)).most_common(1)[0][0]
    old = next((past for past in others if past is recent[0] or past.definition.fingerprint == usual), None)
    return Edit(old, tile, rerun) if old else None


def latest_edit(nights: Iterable[Observation]) -> Edit | None:
    """From one tile's last night under its old definition to its first under the present one."""
    compiled = sorted(
        (each for each in nights if each.definition.fingerprint), key=lambda each: each.date, reverse=True
    )
    edits = (Edit(old, new, None) for new, old in pairwise(compiled))
    return next((edit for edit in edits if edit.old.definition.fingerprint != edit.new.definition.fingerprint), None)
