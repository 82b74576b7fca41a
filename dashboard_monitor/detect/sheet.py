"""Tracks laid out with a row for each series and a column for each night. Only what counts as evidence is on it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from dashboard_monitor.detect.baseline.arrays import Ints, Mask
from dashboard_monitor.detect.baseline.caching import cached_property
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import Series
from dashboard_monitor.model.tracks import Numbers, Track

K = TypeVar("K")
V = TypeVar("V")

NOTHING = -1
"""The cell of a night with no observation, and the row of a series with none. Its numbers are all NaN."""


class Sheet:
    """A cell is the number of an observation. Cells index `value` and the other arrays."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self._tracks = [each for each in tracks if each.sample.is_evidence]
        sizes = [len(each.numbers) for each in self._tracks]
        self._starts = np.cumsum([0, *sizes]).tolist()
        self._track_of = np.repeat(np.arange(len(sizes) + 1), [*sizes, 1])
        numbers = np.concatenate([*(each.numbers for each in self._tracks), np.full((1, len(Numbers._fields)), np.nan)])
        self.night, self.value, self.weight, self.first_day, self.last_day = np.ascontiguousarray(numbers.T)

        self.series: list[Series] = []
        self.tiles: dict[Series, int] = {}
        self.slicings: dict[tuple[Series, str], list[int]] = defaultdict(list)
        """By tile and column."""
        self.profiles: dict[str, dict[str | None, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
        """By dataset, column and metric. Those of the whole dataset have no column."""
        self._rows: dict[tuple[Series, bool, bool], int] = {}
        rows = np.repeat(np.array([self._row_for(each.sample) for each in self._tracks], dtype=np.intp), sizes)

        nights, columns = np.unique(self.night[:-1].astype(np.intp), return_inverse=True)
        self._nights = nights
        self._columns = {night: column for column, night in enumerate(nights.tolist())}
        self._cells = np.full((len(self.series) + 1, len(nights) + 1), NOTHING)
        self._cells[rows, columns] = np.arange(len(rows))
        self._traits: dict[object, NDArray[Any]] = {}
        self._made: dict[int, Observation] = {}

    def between(self, first: date, last: date) -> Ints:
        """The cells of every row on those nights."""
        nights = range(first.toordinal(), last.toordinal() + 1)
        return self._cells[:, [self._columns.get(night, NOTHING) for night in nights]]

    def along(self, row: int, first: date, last: date) -> Ints:
        """The cells of one row on those of the nights that are on the sheet."""
        start, end = np.searchsorted(self._nights, [first.toordinal(), last.toordinal() + 1])
        return np.asarray(self._cells[row, start:end])

    def on(self, night: date) -> list[int]:
        """The cell of every row."""
        cells: list[int] = self._cells[:, self._columns.get(night.toordinal(), NOTHING)].tolist()
        return cells

    def has_evidence(self, night: date) -> bool:
        """Of a tile or a dataset. Slices alone say nothing."""
        return bool(self._has_evidence[self._columns.get(night.toordinal(), NOTHING)])

    def observation(self, cell: int) -> Observation:
        if cell not in self._made:
            track = self._track_of[cell]
            self._made[cell] = self._tracks[track].observation(cell - self._starts[track])
        return self._made[cell]

    def samples(self, cells: Ints) -> list[Observation]:
        """Each has what its cell's observation shares with its track, and costs nothing to make."""
        return [self._tracks[track].sample for track in self._track_of[cells].tolist()]

    def trait(self, of: Callable[[Observation], object], nothing: object) -> NDArray[Any]:
        """For each cell, something that the observations of a track share. Each function is applied only once."""
        if of not in self._traits:
            self._traits[of] = np.array([*(of(each.sample) for each in self._tracks), nothing])[self._track_of]
        return self._traits[of]

    @cached_property
    def _has_evidence(self) -> Mask:
        statistics = (row for columns in self.profiles.values() for rows in columns.values() for row in rows.values())
        return np.asarray((self._cells[[*self.tiles.values(), *statistics]] != NOTHING).any(axis=0))

    def _row_for(self, sample: Observation) -> int:
        series, is_statistic = sample.series, sample.stage is Stage.PROFILES
        row = self._rows.setdefault((series, sample.is_other, is_statistic), len(self.series))
        if row == len(self.series):
            self.series.append(series)
            if is_statistic:
                self.profiles[series.entity][series.dimension("column")][series.measure] = row
            elif series.dimensions:
                self.slicings[series.total, series.column].append(row)
            else:
                self.tiles[series] = row
        return row


class OnDemand(Mapping[K, V]):
    """A value is made from its source when it is asked for."""

    def __init__(self, sources: Mapping[K, Any], make: Callable[[Any], V]) -> None:
        self._sources, self._make = sources, make

    def __getitem__(self, key: K) -> V:
        return self._make(self._sources[key])

    def __contains__(self, key: object) -> bool:
        return key in self._sources

    def __iter__(self) -> Iterator[K]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)
