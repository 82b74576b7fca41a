"""What the detectors are given: observations over a run of nights, and the series that they make."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from functools import cache

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Ints
from dashboard_monitor.detect.baseline.caching import cached_property
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, Panel
from dashboard_monitor.detect.baseline.years import STRETCHES, Stretch, Year
from dashboard_monitor.detect.data_starts import DataStarts
from dashboard_monitor.detect.earlier_years import year_of
from dashboard_monitor.detect.episodes import Episodes, flag_type
from dashboard_monitor.detect.panels import panel_between
from dashboard_monitor.detect.profiles import Profile, Statistics
from dashboard_monitor.detect.sheet import NOTHING, K, OnDemand, Sheet
from dashboard_monitor.model.decisions import Acceptance
from dashboard_monitor.model.definitions import Definition
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import Series
from dashboard_monitor.model.tracks import Track, tracks_of

NIGHTS_READ = LOOKBACK_NIGHTS


def nights_to_read(first: date, last: date) -> set[date]:
    """For judging those from `first` to `last`: the weeks before them, and the same time of earlier years."""
    spans = [(first - timedelta(days=NIGHTS_READ), last), *(stretch.around(first, last) for stretch in STRETCHES)]
    return {day for span in spans for day in _days(*span)}


class Snapshot:
    """One night's observations, by what they are of. It holds only what counts as evidence."""

    def __init__(self, sheet: Sheet, night: date) -> None:
        self._sheet, self.date = sheet, night

    def __bool__(self) -> bool:
        return self._sheet.has_evidence(self.date)

    @cached_property
    def tiles(self) -> Mapping[Series, Observation]:
        return OnDemand(self._seen(self._sheet.tiles), self._sheet.observation)

    @cached_property
    def slicings(self) -> Mapping[tuple[Series, str], Sequence[Observation]]:
        """By tile and column."""
        seen = {key: self._seen(dict(enumerate(rows))) for key, rows in self._sheet.slicings.items()}
        cells = {key: list(own.values()) for key, own in seen.items() if own}
        return OnDemand(cells, lambda own: list(map(self._sheet.observation, own)))

    @cached_property
    def profiles(self) -> Mapping[str, Profile]:
        """By the dataset's id."""
        seen = {dataset: rows for dataset, rows in self._sheet.profiles.items() if self._seen(rows[None])}
        return OnDemand(seen, self._profile)

    def whole_of(self, series: Series) -> Observation | None:
        """The total of its widget, or the row count of its dataset."""
        if series.is_of_a_widget:
            return self.tiles.get(series.total)
        return profile.row_count if (profile := self.profiles.get(series.entity)) else None

    def _profile(self, rows: Mapping[str | None, Mapping[str, int]]) -> Profile:
        of = {column: Statistics(self._seen(own), self._sheet.observation) for column, own in rows.items()}
        return Profile(of[None], {column: own for column, own in of.items() if column is not None and own})

    def _seen(self, rows: Mapping[K, int]) -> dict[K, int]:
        """The cells of those that have one."""
        cells = self._cells
        return {key: cells[row] for key, row in rows.items() if cells[row] != NOTHING}

    @cached_property
    def _cells(self) -> list[int]:
        return self._sheet.on(self.date)


class History:
    """Some widgets and datasets, which are usually those of one dashboard."""

    def __init__(
        self,
        first: date,
        last: date,
        observations: Iterable[Observation],
        results: Iterable[Result] = (),
        accepted: Sequence[Acceptance] = (),
        tracks: Sequence[Track] = (),
        dashboards: Sequence[Collection[str]] = (),
    ) -> None:
        """`tracks` hold further observations. Whatever is from before `first` serves only as earlier years.

        If it is of several `dashboards`, give the entities of each. Each is then judged as it would be alone.
        """
        self._dashboards = {entity: number for number, entities in enumerate(dashboards) for entity in entities}
        self.first, self.last, self.accepted = first, last, accepted
        self._results: dict[date, list[Result]] = defaultdict(list)
        self._times: dict[int, Mapping[date, datetime]] = {}
        self._gap_ends: dict[tuple[str, date, datetime], date] = {}
        self._episodes: dict[date, Episodes] = {}
        self.add(results)
        self._tracks = [*tracks_of(observations), *tracks]
        self._sheet = Sheet(self._tracks)
        self.nights = {day: Snapshot(self._sheet, day) for day in _days(first, last)}
        self._stretches: dict[Stretch, Panel] = {}

    def dashboard_of(self, series: Series) -> int:
        return self._dashboards.get(series.entity, 0)

    def record(self, night: date, results: Iterable[Result]) -> None:
        """What was just found for a night, in place of what an earlier run of it found."""
        self._results[night] = []
        self.add(results)

    def add(self, results: Iterable[Result]) -> None:
        for result in (each for each in results if each.since):
            self._results[result.date].append(result)
        self._episodes.clear()

    def episodes(self, night: date) -> Episodes:
        if night not in self._episodes:
            self._episodes[night] = Episodes(night, self.results_before(night), self.accepted, self._gap_end)
        return self._episodes[night]

    def results_before(self, night: date) -> list[Result]:
        """Those that have a `since`, oldest first."""
        return [result for back in range(NIGHTS_READ, 0, -1) for result in self._results[night - timedelta(days=back)]]

    def before(self, night: date) -> list[Snapshot]:
        """Latest first."""
        return [self.nights[night - timedelta(days=back)] for back in range(1, LOOKBACK_NIGHTS + 1)]

    def earlier_tiles(self, tile: Observation, most: int = LOOKBACK_NIGHTS) -> list[Observation]:
        """Those in its baseline, latest first."""
        return list(map(self._sheet.observation, self._earlier_cells(tile)[:most].tolist()))

    def first_definition(self, tile: Observation) -> Definition:
        """That of the oldest of its `earlier_tiles`, or else its own."""
        return next(iter(self._sheet.samples(self._earlier_cells(tile)[-1:])), tile).definition

    @cached_property
    def panel(self) -> Panel:
        return panel_between(self._sheet, self.first, self.last, self.dashboard_of)

    @cached_property
    def data_starts(self) -> DataStarts:
        return DataStarts(self._tracks)

    def years_before(self, tonight: Panel) -> list[Year]:
        """Last year's nights and those of the year before, as far back as there are any."""
        night, years = tonight.days[-1], []
        for stretch in STRETCHES:
            first, last = stretch.around(night, night)
            if not any(map(self._sheet.has_evidence, _days(first, last))):
                break
            if stretch not in self._stretches:
                whole = stretch.around(self.first + timedelta(days=NIGHTS_READ), self.last)
                self._stretches[stretch] = panel_between(self._sheet, *whole, self.dashboard_of)
            if not self._stretches[stretch].series:
                break
            observed = (e for day in _days(first, last) for e in self._results[day] if day in self._seen_at(e.series))
            flags = (each for each in observed if each.tripped and each.type is flag_type(each.series))
            years.append(year_of(self._stretches[stretch].beside(tonight, first, last), flags, self.accepted))
        return years

    def _earlier_cells(self, tile: Observation) -> Ints:
        since = max(self.episodes(tile.date).restart(tile.series), tile.date - timedelta(days=LOOKBACK_NIGHTS))
        cells = self._sheet.along(self._sheet.tiles.get(tile.series, NOTHING), since, tile.date - DAY)
        return np.asarray(cells[cells != NOTHING][::-1])

    def _gap_end(self, result: Result) -> date:
        if (key := (result.series.entity, result.date, result.found_at)) not in self._gap_ends:
            seen_at = self._seen_at(result.series)
            later = (day for day in seen_at if day > result.date)
            self._gap_ends[key] = next((day for day in later if seen_at[day] < result.found_at), date.max)
        return self._gap_ends[key]

    def _seen_at(self, series: Series) -> Mapping[date, datetime]:
        """When its dashboard was seen, on each night that was observed, oldest first."""
        if (dashboard := self.dashboard_of(series)) not in self._times:
            own = (each for each in self._tracks if self.dashboard_of(each.sample.series) == dashboard)
            self._times[dashboard] = _times_observed(own)
        return self._times[dashboard]


def _times_observed(tracks: Iterable[Track]) -> Mapping[date, datetime]:
    """By night. Totals tell it, as a slice or a column's statistic never comes without one."""
    totals = (e for e in tracks if e.sample.standing is Standing.OBSERVED and not e.sample.series.dimensions)
    found = {night: (each, row) for each in totals for row, night in enumerate(each.numbers[:, 0].tolist())}

    @cache
    def seen_at(night: float) -> datetime:
        track, row = found[night]
        return track.observation(row).seen_at

    return OnDemand({date.fromordinal(int(night)): night for night in sorted(found)}, seen_at)


def _days(first: date, last: date) -> list[date]:
    return [first + timedelta(days=offset) for offset in range((last - first).days + 1)]
