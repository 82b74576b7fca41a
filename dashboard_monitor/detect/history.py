"""What the detectors are given: observations over a run of nights, and the series that they make."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property

from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, Panel, Point, panel_of
from dashboard_monitor.detect.episodes import Episodes
from dashboard_monitor.detect.profiles import Profile, profile_points
from dashboard_monitor.model.decisions import Acceptance
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import Series

NIGHTS_READ = LOOKBACK_NIGHTS

_NOT_FINITE = ("NaN", "Infinity", "-Infinity")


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
        self.first, self.last, self.accepted = first, last, accepted
        self._results: dict[date, list[Result]] = defaultdict(list)
        self._episodes: dict[date, Episodes] = {}
        self._seen_at: dict[date, datetime] = {}
        for result in results:
            if result.since:
                self._results[result.date].append(result)
        days = (first + timedelta(days=offset) for offset in range((last - first).days + 1))
        self.nights = {day: Snapshot(day) for day in days}
        for observation in observations:
            if observation.is_evidence:
                self.nights[observation.date].add(observation)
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
        nights = self.nights.values()
        tiles = (_point(tile, tile) for night in nights for tile in night.tiles.values() if tile.is_judged)
        statistics = profile_points(profile for night in nights for profile in night.profiles.values())
        return panel_of([*tiles, *self._slice_points(), *statistics], self.first, self.last)

    def _slice_points(self) -> Iterator[Point]:
        known: dict[tuple[Series, str], set[Series]] = defaultdict(set)
        for night in self.nights.values():
            for (total, column), slices in night.slicings.items():
                tile, named = night.tiles.get(total), {each.series: each for each in slices if not each.is_other}
                yield from (_point(each, tile) for each in named.values())
                # Under a cap or in a top-N, a slice that is missing may only have been left out.
                if tile and len(named) == len(slices) and not tile.omits_marks:
                    form = tile.definition.form
                    for series in known[total, column] - named.keys():
                        yield Point(
                            series, night.date, form, 0.0 if form.adds_up else None, 0, tile.period, is_absent=True
                        )
                known[total, column] |= named.keys()


def _point(seen: Observation, tile: Observation | None) -> Point:
    form, is_blank = seen.definition.form, seen.value is None and seen.text in (None, *_NOT_FINITE)
    value = 0.0 if is_blank and seen.text is None and form.adds_up else seen.value
    return Point(seen.series, seen.date, form, value, seen.weight, (tile or seen).period, is_blank)
