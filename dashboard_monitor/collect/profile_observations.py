"""Each night's profiles as observations, with no more work than the night needs."""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from sqlglot import exp

from dashboard_monitor.collect.observer import Collected, Observer, failure
from dashboard_monitor.collect.periods import collect_periods
from dashboard_monitor.collect.profiles import Measurement, collect_profiles
from dashboard_monitor.dashboards.model import dataset_place
from dashboard_monitor.engines.interface import KeepsHistory
from dashboard_monitor.errors import QueryError
from dashboard_monitor.model.definitions import Definition, Place, dates_in, pieces_of
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.periods import DAY, UNKNOWN_PERIOD, Period
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import Series
from dashboard_monitor.queries import windows
from dashboard_monitor.queries.closed_periods import has_one_window
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.syntax import function_name, parse

_INPUTS, _REUSED = "inputs", "profile_reused"
_WEEK = 7
_UNSTEADY = ("RAND", "UUID", "SHUFFLE", "AI_", "READ_", "HTTP_")
"""How the names start of functions that can answer differently over the same tables."""


@dataclass
class ProfileCollector:
    observer: Observer
    _sizes: dict[Source, float] = field(default_factory=dict)
    """Each dataset's rows when this collector last counted them."""

    def collect(self, night: date) -> Iterator[Collected]:
        runner, settings = self.observer.on(night), self.observer.settings.profile
        inputs = self._inputs(night)
        profiles: dict[Source, list[Measurement] | QueryError] = {**self._reused(night, inputs)}
        due = [source for source in self._entities if source not in profiles]
        lightly = {each for each in due if self._size(each) > settings.large_rows and not self._has_turn(each, night)}
        for taken, found in collect_profiles(due, runner, settings, lightly).items():
            if not isinstance(found, QueryError):
                self._sizes[taken] = next((each.value or 0 for each in found if each.metric == "row_count"), 0)
                found += [Measurement(None, _INPUTS, None, inputs[taken])] if taken in inputs else []
            profiles[taken] = found
        periods = collect_periods(map(windows.of_source, self._entities), runner)
        for place, source in self._sources.items():
            profile = profiles[source] if isinstance(source, Source) else source
            if isinstance(profile, QueryError):
                series = Series(self.observer.identities.of(place))
                yield failure(night, Stage.PROFILES, self.observer.seen_at, profile, place, series)
            elif isinstance(source, Source):
                self.observer.datasets.setdefault(source, Place(dashboard=place.dashboard, dataset=place.dataset))
                yield from self._observations(night, place, source, profile, periods[windows.of_source(source)])

    def _observations(
        self, night: date, place: Place, source: Source, profile: list[Measurement], period: Period
    ) -> Iterator[Observation]:
        observer = self.observer
        entity, sql = observer.identities.of(place), source.runnable(source.sql, observer.settings.viewed_at(night))
        definition = Definition(
            **place.names(),
            tables=tuple(sorted(source.tables)),
            statement=source.in_session(source.bind_viewer(source.sql)),
            sql_pieces=pieces_of(sql),
            keeps_to_its_period=has_one_window(source),
        )
        standing = observer.standing(source.tables, ends_at_clock=source.ends_at_clock)
        for found in profile:
            yield Observation(
                date=night,
                stage=Stage.PROFILES,
                seen_at=observer.seen_at,
                series=found.series_of(entity),
                period=period if period.first_day else UNKNOWN_PERIOD,
                definition=definition,
                sql_dates=dates_in(sql) if found.column is None else (),
                standing=standing,
                value=found.value,
                text=found.label,
            )

    def _inputs(self, night: date) -> dict[Source, str]:
        """A hash of all that decides a profile, for the datasets that could be the same tomorrow."""
        warehouse, settings = self.observer.runner.warehouse, self.observer.settings
        if not (self.observer.observed and isinstance(warehouse, KeepsHistory)):
            return {}

        def sql(source: Source, day: date) -> str:
            return source.runnable(source.sql, settings.viewed_at(day))

        steady = [each for each in self._entities if sql(each, night) == sql(each, night + DAY) and _is_steady(each)]
        states = warehouse.recorded_states({table for source in steady for table in source.tables})
        return {
            source: _hash(sql(source, night), settings.profile, [states[t].version for t in sorted(source.tables)])
            for source in steady
            if source.tables and source.tables <= states.keys()
        }

    def _reused(self, night: date, inputs: Mapping[Source, str]) -> dict[Source, list[Measurement]]:
        """Each is taken afresh once a week all the same, as a new row filter leaves no mark on a table's history."""
        unchanged = {
            self._entities[source]: source
            for source, hashed in inputs.items()
            if (last := self._last(source, _INPUTS)) and last.text == hashed and not self._has_turn(source, night)
        }
        profiles: dict[Source, list[Measurement]] = defaultdict(list)
        for each in self._recorded(unchanged) if unchanged else ():
            found = Measurement(each.series.dimension("column"), each.series.measure, each.value, each.text)
            profiles[unchanged[each.series.entity]].append(found)
        for source, profile in profiles.items():
            if not self._last(source, _REUSED):
                reason = f"its tables and its SQL have not changed since {night - DAY}"
                profile.append(Measurement(None, _REUSED, 1, reason))
        return profiles

    def _has_turn(self, source: Source, night: date) -> bool:
        """Each dataset has a weekday of its own, which spreads the work."""
        return night.toordinal() % _WEEK == zlib.crc32(self._entities[source].encode()) % _WEEK

    def _size(self, source: Source) -> float:
        last = self._last(source, "row_count")
        return self._sizes.get(source, (last and last.value) or 0)

    def _last(self, source: Source, metric: str) -> Observation | None:
        return self._last_night.get(Series(self._entities[source], measure=metric))

    def _recorded(self, entities: Collection[str] | None) -> list[Observation]:
        return self.observer.recorded_profiles(entities) if self.observer.recorded_profiles else []

    @cached_property
    def _last_night(self) -> dict[Series, Observation]:
        return {each.series: each for each in self._recorded(None)}

    @cached_property
    def _sources(self) -> dict[Place, Source | QueryError]:
        return {
            dataset_place(dashboard, name): dashboard.source(name, self.observer.settings)
            for dashboard in self.observer.dashboards
            for name in dashboard.datasets
        }

    @cached_property
    def _entities(self) -> dict[Source, str]:
        """Datasets with the same SQL share a profile, and one of them speaks for all."""
        identify = self.observer.identities.of
        return {source: identify(place) for place, source in self._sources.items() if isinstance(source, Source)}


def _is_steady(source: Source) -> bool:
    """A function with a schema in its name is someone's own, and may read any table."""
    return not any(
        isinstance(node, exp.TableSample)
        or (function_name(node) or "").startswith(_UNSTEADY)
        or (isinstance(node, exp.Func) and isinstance(node.parent, exp.Dot | exp.Table))
        for node in parse(source.sql).walk()
    )


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
