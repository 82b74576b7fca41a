"""The day on which each dataset's rows begin, as its profiles tell it. A window that opens earlier is partly empty."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from math import inf, nan
from typing import NamedTuple, Self

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Mask
from dashboard_monitor.detect.baseline.baselines import NIGHTS_TO_LEARN
from dashboard_monitor.detect.baseline.panel import Panel
from dashboard_monitor.detect.baseline.young_data import Starts
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.tracks import Numbers, Track

_Dataset = tuple[str | None, str | None]
"""Its dashboard's name and its own."""
_METRICS = ("earliest", "latest", "distinct_count")


class _Dates(NamedTuple):
    """Of one column on one night, as ordinals."""

    earliest: float
    latest: float


class _Wait(NamedTuple):
    """For a dataset's first rows. Nights are ordinals."""

    first_rows: float
    """The first night that had any, or infinity."""
    empty: list[float]
    """The nights before that on which it is known to have had none."""
    observed: list[float]
    """Those of them that were no backfill's."""

    @classmethod
    def of(cls, row_counts: list[Track], oldest: dict[float, _Dates]) -> Self:
        counted = [(row, track.sample.standing) for track in row_counts for row in _rows(track) if row.value >= 0]
        # An undated profile also counts the rows that came after its night.
        arrivals = (
            oldest[row.night].earliest if standing is Standing.UNDATED and row.night in oldest else row.night
            for row, standing in counted
            if row.value > 0
        )
        first_rows = min(arrivals, default=inf)
        empty = [(row.night, standing) for row, standing in counted if row.night < first_rows]
        observed = [night for night, standing in empty if standing is Standing.OBSERVED]
        return cls(first_rows, [night for night, _ in empty], observed)

    def before_rows(self, nights: list[int]) -> Mask:
        """Which of them only came before the data, as seen from the last."""
        tonight = nights[-1]
        if sum(night < tonight for night in self.observed) >= NIGHTS_TO_LEARN:  # it is of rare events, and not new
            return np.isin(nights, [])
        if tonight not in self.observed:
            return np.isin(nights, self.empty)
        # Viewers see it empty, so it is judged. That takes one earlier night, but a week of them would excuse it.
        return np.isin(nights, sorted(set(self.empty) - set(self.observed))[:-1])


class DataStarts:
    def __init__(self, tracks: Iterable[Track]) -> None:
        """A profile need not count as evidence, as later rows do not change where the first ones are."""
        columns: dict[tuple[_Dataset, str | None], dict[str, list[Track]]] = defaultdict(lambda: defaultdict(list))
        self._samples: dict[str, Observation] = {}
        row_counts: dict[_Dataset, list[Track]] = defaultdict(list)
        for track in tracks:
            sample = track.sample
            if not sample.series.dimensions:
                self._samples[sample.series.entity] = sample
                if sample.stage is Stage.PROFILES and sample.series.measure == "row_count":
                    row_counts[_dataset_of(sample)].append(track)
            elif sample.stage is Stage.PROFILES and sample.series.measure in _METRICS:
                columns[_dataset_of(sample), sample.series.dimension("column")][sample.series.measure].append(track)
        self._oldest: dict[_Dataset, dict[float, _Dates]] = defaultdict(dict)
        for (dataset, _), metrics in columns.items():
            for night, dates in _daily_dates(metrics) if "earliest" in metrics else ():
                self._oldest[dataset][night] = min(dates, self._oldest[dataset].get(night, dates))
        self._waits = {
            dataset: _Wait.of(counts, self._oldest.get(dataset, {})) for dataset, counts in row_counts.items()
        }

    def of(self, panel: Panel) -> Starts:
        """As they are known on the panel's last night."""
        nights = [day.toordinal() for day in panel.days]
        starts = {dataset: _start(oldest, nights) for dataset, oldest in self._oldest.items()}
        first_days = np.full(len(panel.series), nan)
        has_stood, takes_all = np.zeros((2, len(panel.series)), dtype=bool)
        empty = {dataset: wait.before_rows(nights) for dataset, wait in self._waits.items() if wait.empty}
        before_rows = np.zeros_like(panel.seen)
        for row in np.flatnonzero(panel.totals == np.arange(len(panel.series))):
            if (sample := self._samples.get(panel.series[row].entity)) is None:
                continue
            before_rows[row] = empty.get(_dataset_of(sample), False)
            if _dataset_of(sample) in starts:
                first_days[row], has_stood[row], is_kept = starts[_dataset_of(sample)]
                takes_all[row] = has_stood[row] and is_kept and _is_not_confined(sample)
        totals = panel.totals
        return Starts(first_days[totals], has_stood[totals], takes_all[totals], before_rows[totals])


def _dataset_of(seen: Observation) -> _Dataset:
    return seen.definition.dashboard, seen.definition.dataset


def _is_not_confined(seen: Observation) -> bool:
    """By anything that its first and last days leave unsaid."""
    anatomy = seen.definition.anatomy
    return not (seen.period.other_terms or (anatomy and anatomy.picks))


def _daily_dates(metrics: dict[str, list[Track]]) -> Iterator[tuple[float, _Dates]]:
    """The nights on which a column could be the one that dates the rows. A month or a date of birth is not."""
    latest = {row.night: _day(track) for track in metrics["latest"] for row in _rows(track)}
    distinct = {row.night: row.value for track in metrics["distinct_count"] for row in _rows(track)}
    for track in metrics["earliest"]:
        earliest = _day(track)
        for row in _rows(track):
            dates = _Dates(earliest, latest.get(row.night, nan))
            has_most_days = 2 * distinct.get(row.night, nan) >= dates.latest - earliest + 1
            if has_most_days and not earliest < row.first_day:
                yield row.night, dates


def _start(oldest: dict[float, _Dates], nights: list[int]) -> tuple[float, bool, bool]:
    """The earliest day, whether it stayed so while later ones came, and whether it still is."""
    known = [oldest[night] for night in nights if night in oldest]
    if not known:
        return nan, False, False
    first = min(known).earliest
    ends = [each.latest for each in known if each.earliest == first]
    return first, len(ends) > 1 and max(ends) > first, known[-1].earliest == first


def _rows(track: Track) -> Iterator[Numbers]:
    return map(Numbers._make, track.numbers.tolist())


def _day(track: Track) -> float:
    try:
        return date.fromisoformat((track.sample.text or "")[:10]).toordinal()
    except ValueError:  # it has no rows, or is no date
        return nan
