"""A track is many nights of one series in compact form. History is held so, as most of it is wanted only as arrays."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date
from math import nan
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dashboard_monitor.model.observations import Observation


class Numbers(NamedTuple):
    """What a track holds of each night. Days are ordinals, and NaN stands for None."""

    night: float
    value: float
    weight: float
    first_day: float
    last_day: float


class Track(NamedTuple):
    """Observations of one series that differ only in their `Numbers` and in details that no band reads."""

    sample: Observation
    """It has what they share."""
    numbers: NDArray[np.float64]
    """A row of `Numbers` for each."""
    observation: Callable[[int], Observation]
    """Makes the whole of one, given its row."""


_shared = attrgetter(
    *("series", "stage", "definition.id", "standing", "status", "text"),
    *("is_arbitrary", "is_other", "omits_marks", "is_judged"),
)


def tracks_of(observations: Iterable[Observation]) -> list[Track]:
    alike = defaultdict(list)
    for each in observations:
        alike[_shared(each)].append(each)
    return [Track(own[0], np.array(list(map(_numbers, own))), own.__getitem__) for own in alike.values()]


def observations_in(tracks: Iterable[Track]) -> list[Observation]:
    return [track.observation(row) for track in tracks for row in range(len(track.numbers))]


def _numbers(seen: Observation) -> Numbers:
    value, weight = (nan if each is None else each for each in (seen.value, seen.weight))
    return Numbers(_ordinal(seen.date), value, weight, _ordinal(seen.period.first_day), _ordinal(seen.period.last_day))


def _ordinal(day: date | None) -> float:
    return float(day.toordinal()) if day else nan
