"""The day on which each dataset's rows begin, as its profiles tell it. A window that opens earlier is partly empty."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from math import nan
from typing import NamedTuple

import numpy as np

from dashboard_monitor.detect.baseline.panel import Panel
from dashboard_monitor.detect.baseline.young_data import Starts
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.tracks import Numbers, Track

_Dataset = tuple[str | None, str | None]
"""Its dashboard's name and its own."""
_METRICS = ("earliest", "latest", "distinct_count")


class _Dates(NamedTuple):
    """Of one column on one night, as ordinals."""

    earliest: float
    latest: float


class DataStarts:
    def __init__(self, tracks: Iterable[Track]) -> None:
        """A profile need not count as evidence, as later rows do not change where the first ones are."""
        columns: dict[tuple[_Dataset, str | None], dict[str, list[Track]]] = defaultdict(lambda: defaultdict(list))
        self._samples: dict[str, Observation] = {}
        for track in tracks:
            sample = track.sample
            if not sample.series.dimensions:
                self._samples[sample.series.entity] = sample
            elif sample.stage is Stage.PROFILES and sample.series.measure in _METRICS:
                columns[_dataset_of(sample), sample.series.dimension("column")][sample.series.measure].append(track)
        self._oldest: dict[_Dataset, dict[float, _Dates]] = defaultdict(dict)
        for (dataset, _), metrics in columns.items():
            for night, dates in _daily_dates(metrics) if "earliest" in metrics else ():
                self._oldest[dataset][night] = min(dates, self._oldest[dataset].get(night, dates))

    def of(self, panel: Panel) -> Starts:
        """As they are known on the panel's last night."""
        nights = [day.toordinal() for day in panel.days]
        starts = {dataset: _start(oldest, nights) for dataset, oldest in self._oldest.items()}
        first_days = np.full(len(panel.series), nan)
        has_stood, takes_all = np.zeros((2, len(panel.series)), dtype=bool)
        for row in np.flatnonzero(panel.totals == np.arange(len(panel.series))):
            if (sample := self._samples.get(panel.series[row].entity)) and _dataset_of(sample) in starts:
                first_days[row], has_stood[row], is_kept = starts[_dataset_of(sample)]
                takes_all[row] = has_stood[row] and is_kept and _is_not_confined(sample)
        return Starts(first_days[panel.totals], has_stood[panel.totals], takes_all[panel.totals])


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
