"""Which segments hold a change that is known exactly."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate

from dashboard_monitor.detect.past.revisions import Change
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import is_unchanged
from dashboard_monitor.model.results import Segment
from dashboard_monitor.model.series import Dimensions, slice_name
from dashboard_monitor.model.wording import listed

_MOST_NAMED = 5
_ENOUGH = 0.9


def holding_segments(tile: Observation, changes: Mapping[Dimensions, Change]) -> tuple[tuple[Segment, ...], str | None]:
    """The fewest that hold nearly all of it, largest first, and a sentence about them."""
    by_columns = defaultdict(list)
    for key in sorted(changes, key=lambda key: (-abs(changes[key].amount), str(key))):
        if key and not is_unchanged(*changes[key]):
            by_columns[" / ".join(name for name, _ in key)].append(key)
    if not by_columns:
        return (), None
    leaders = {columns: _leaders(keys, changes) for columns, keys in sorted(by_columns.items())}
    columns, named = min(leaders.items(), key=lambda item: len(item[1]))
    if len(named) > _MOST_NAMED:
        return (), f"It is spread across {listed(list(leaders))}."
    if alone := [keys[0] for keys in by_columns.values() if len(keys) == 1]:
        # Each of these columns has all of it in one value, so it lies where they meet.
        segment = {name: value for key in alone for name, value in key}
        # The values are known only by each column, so they are the segment's own only if one key names all of it.
        widest = max(alone, key=len)
        whose = "" if len(widest) == len(segment) else f"{_named(dict(widest))} as a whole went "
        return (segment,), f"All of the change is in {_named(segment)} ({whose}{_from_to(tile, changes[widest])})."
    each = [f"{' / '.join(slice_name(value) for _, value in key)} ({_from_to(tile, changes[key])})" for key in named]
    return tuple(map(dict, named)), f"By {columns}, the change is in {listed(each, _MOST_NAMED)}."


def _leaders(keys: list[Dimensions], changes: Mapping[Dimensions, Change]) -> list[Dimensions]:
    sizes = list(accumulate(abs(changes[key].amount) for key in keys))
    return keys[: 1 + sum(size < _ENOUGH * sizes[-1] for size in sizes)]


def _named(segment: Segment) -> str:
    return listed([f"{name} {slice_name(value)}" for name, value in segment.items()], len(segment))


def _from_to(tile: Observation, change: Change) -> str:
    return f"from {tile.show_exactly(change.then)} to {tile.show_exactly(change.now)}"
