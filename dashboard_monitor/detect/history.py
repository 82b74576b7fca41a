"""What the detectors are given: observations over a run of nights, and the series that they make."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property

from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, Panel, Point, panel_of
from dashboard_monitor.detect.baseline.years import STRETCHES, Stretch, Year
from dashboard_monitor.detect.earlier_years import year_of
from dashboard_monitor.detect.episodes import Episodes, flag_type
from dashboard_monitor.detect.profiles import Profile, profile_points
from dashboard_monitor.model.decisions import Acceptance
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import Series

NIGHTS_READ = LOOKBACK_NIGHTS

_NOT_FINITE = ("NaN", "Infinity", "-Infinity")


def nights_to_read(first: date, last: date) -> set[date]:
    """For judging those from `first` to `last`: the weeks before them, and the same time of earlier years."""
    spans = [(first - timedelta(days=NIGHTS_READ), last), *(stretch.around(first, last) for stretch in STRETCHES)]
    return {day for span in spans for day in _days(*span)}


@dataclass
class Snapshot:
    """One night's observations, by what they are of. It holds only what counts as evidence."""

    date: date
    tiles: dict[Series, Observation] = field(default_factory=dict)
    slicings: dict[tuple[Series, str], list[Observation]] = field(default_factory=dict)
    """By tile and column."""
    profiles: dict[str, Profile] = field(default_factory=dict)
    """By the dataset's id."""

    def __bool__(self) -> bool:
        return bool(self.tiles or self.profiles)

    def add(self, observation: Observation) -> None:
        series = observation.series
        if observation.stage is Stage.PROFILES:
            self.profiles.setdefault(series.entity, Profile()).add(observation)
        elif series.dimensions:
            self.slicings.setdefault((series.total, series.column), []).append(observation)
        else:
            self.tiles[series] = observation


class History:
    """Some widgets and datasets, which are usually those of one dashboard."""

    def __init__(
        self,
        first: date,
        last: date,
        observations: Iterable[Observation],
        results: Iterable[Result] = (),
        accepted: Sequence[Acceptance] = (),
    ) -> None:
        """Observations and results from before `first` serve only as earlier years."""
        self.first, self.last, self.accepted = first, last, accepted
        self._results: dict[date, list[Result]] = defaultdict(list)
        self._episodes: dict[date, Episodes] = {}
        self._seen_at: dict[date, datetime] = {}
        for result in results:
            if result.since:
                self._results[result.date].append(result)
        self.nights = {day: Snapshot(day) for day in _days(first, last)}
        self._snapshots = dict(self.nights)
        self._stretches: dict[Stretch, Panel] = {}
        for observation in observations:
            if observation.is_evidence:
                if observation.date not in self._snapshots:
                    self._snapshots[observation.date] = Snapshot(observation.date)
                self._snapshots[observation.date].add(observation)
            if observation.standing is Standing.OBSERVED:
                self._seen_at[observation.date] = observation.seen_at

    def record(self, night: date, results: Iterable[Result]) -> None:
        """What was just found for a night, in place of what an earlier run of it found."""
        self._results[night] = [result for result in results if result.since]
        self._episodes.clear()

    def episodes(self, night: date) -> Episodes:
        if night not in self._episodes:
            self._episodes[night] = Episodes(night, self.results_before(night), self.accepted, self._seen_at)
        return self._episodes[night]

    def results_before(self, night: date) -> list[Result]:
        """Those that have a `since`, oldest first."""
        return [result for back in range(NIGHTS_READ, 0, -1) for result in self._results[night - timedelta(days=back)]]

    def before(self, night: date) -> list[Snapshot]:
        """Latest first."""
        return [self.nights[night - timedelta(days=back)] for back in range(1, LOOKBACK_NIGHTS + 1)]

    def earlier_tiles(self, tile: Observation) -> list[Observation]:
        """Those in its baseline, latest first."""
        since, series = self.episodes(tile.date).restart(tile.series), tile.series
        return [past.tiles[series] for past in self.before(tile.date) if past.date >= since and series in past.tiles]

    @cached_property
    def panel(self) -> Panel:
        return self._panel(self.first, self.last)

    def years_before(self, tonight: Panel) -> list[Year]:
        """Last year's nights and those of the year before, as far back as there are any."""
        night, years = tonight.days[-1], []
        for stretch in STRETCHES:
            first, last = stretch.around(night, night)
            if not any(self._snapshots.get(day) for day in _days(first, last)):
                break
            if stretch not in self._stretches:
                whole = stretch.around(self.first + timedelta(days=NIGHTS_READ), self.last)
                self._stretches[stretch] = self._panel(*whole)
            if not self._stretches[stretch].series:
                break
            observed = (each for day in _days(first, last) if day in self._seen_at for each in self._results[day])
            flags = (each for each in observed if each.tripped and each.type is flag_type(each.series))
            years.append(year_of(self._stretches[stretch].beside(tonight, first, last), flags, self.accepted))
        return years

    def _panel(self, first: date, last: date) -> Panel:
        nights = [self._snapshots[day] for day in _days(first, last) if day in self._snapshots]
        tiles = (_point(tile, tile) for night in nights for tile in night.tiles.values() if tile.is_judged)
        statistics = profile_points(profile for night in nights for profile in night.profiles.values())
        return panel_of([*tiles, *_slice_points(nights), *statistics], first, last)


def _days(first: date, last: date) -> list[date]:
    return [first + timedelta(days=offset) for offset in range((last - first).days + 1)]


def _slice_points(nights: Iterable[Snapshot]) -> Iterator[Point]:
    known: dict[tuple[Series, str], set[Series]] = defaultdict(set)
    for night in nights:
        for (total, column), slices in night.slicings.items():
            tile, named = night.tiles.get(total), {each.series: each for each in slices if not each.is_other}
            yield from (_point(each, tile) for each in named.values())
            # Under a cap or in a top-N, a slice that is missing may only have been left out.
            if tile and len(named) == len(slices) and not tile.omits_marks:
                form = tile.definition.form
                for series in known[total, column] - named.keys():
                    yield Point(series, night.date, form, 0.0 if form.adds_up else None, 0, tile.period, is_absent=True)
            known[total, column] |= named.keys()


def _point(seen: Observation, tile: Observation | None) -> Point:
    form, is_blank = seen.definition.form, seen.value is None and seen.text in (None, *_NOT_FINITE)
    value = 0.0 if is_blank and seen.text is None and form.adds_up else seen.value
    return Point(seen.series, seen.date, form, value, seen.weight, (tile or seen).period, is_blank)
