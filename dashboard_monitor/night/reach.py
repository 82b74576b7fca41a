"""What a rule has to judge. Places go by today's names, as the next night will know them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from dashboard_monitor.detect.episodes import flag_type
from dashboard_monitor.detect.history import History, Snapshot
from dashboard_monitor.detect.rulebook import Rulebook, covers
from dashboard_monitor.model.definitions import Place
from dashboard_monitor.model.results import Subject
from dashboard_monitor.model.series import Series
from dashboard_monitor.night.unjudged import subject_of
from dashboard_monitor.project.rules import FlagType, Rule, Scope, Watch

_EVERYWHERE = Scope()


@dataclass(frozen=True)
class Reach:
    rule: Rule
    rulebook: Rulebook

    @property
    def is_of_datasets(self) -> bool:
        return self.rule.watch not in (None, Watch.DEFINITION)

    def takes_in(self, place: Place, series: Series | None = None) -> bool:
        """Whether its scope names this widget or dataset, whatever its slices. A series adds a viewer or column."""
        if (place.widget is None) != self.is_of_datasets:
            return False
        return self.rule.scope == _EVERYWHERE or covers(self.rule.scope, self._whole(place, series))

    def watches(self, place: Place, series: Series) -> bool:
        """Whether it takes that in, and no other rule stands in for it on all that it would judge there."""
        return self.takes_in(place) and self.rule in self.rulebook.applying_to(self._whole(place, series))

    def judges(self, place: Place, series: Series) -> bool:
        """Whether it applies to this series of that place, and no other rule stands in for it there."""
        rule = self.rule
        is_its_kind = flag_type(series) is rule.type and rule.watch in (None, series.measure)
        if self._is_of_moves and not is_its_kind:
            return False
        subject = self._subject(place, series)
        is_ungoverned = rule.watch is Watch.DEFINITION and subject.metric is None
        return not is_ungoverned and any(each.name == rule.name for each in self.rulebook.applying_to(subject))

    def nights_in(self, history: History, places: Mapping[str, Place], days: Collection[date]) -> set[date]:
        """Those of `days` on which it had something to judge. `places` are those that it takes in, by entity."""
        if not self._is_of_moves:
            return {day for day in days if any(self._judged_on(history.nights[day], places))}
        panel, found = history.panel, set[date]()
        pending = [day for day in days if history.nights[day]]
        unasked = np.ones(len(panel.series), dtype=bool)
        # The first series that it applies to usually answers for every night.
        while pending:
            seen = panel.seen[:, [(day - panel.first).days for day in pending]]
            for row in np.flatnonzero(unasked & seen.any(axis=1)):
                series, unasked[row] = panel.series[row], False
                if series.entity in places and self.judges(places[series.entity], series):
                    found.update(day for day, is_seen in zip(pending, seen[row], strict=True) if is_seen)
                    pending = [day for day in pending if day not in found]
                    break
            else:
                break
        return found

    @property
    def _is_of_moves(self) -> bool:
        watch = self.rule.watch
        return not watch.is_event if watch else self.rule.type in (FlagType.ANOMALY, FlagType.SLICE_DEVIATION)

    def _judged_on(self, night: Snapshot, places: Mapping[str, Place]) -> Iterator[bool]:
        if self.rule.watch and self.is_of_datasets:
            profiles = (night.profiles[entity] for entity in night.profiles if entity in places)
            every = (each.series(self.rule.watch, column) for each in profiles for column in each.columns)
        else:
            every = (series for series in night.tiles if series.entity in places)
        return (self.judges(places[series.entity], series) for series in every)

    def _whole(self, place: Place, series: Series | None) -> Subject:
        subject = subject_of(self.rule, self.rulebook, place)
        if series is None:
            return subject
        column = series.dimension("column") if self.is_of_datasets else subject.column
        return replace(subject, series=series.total, column=column)

    def _subject(self, place: Place, series: Series) -> Subject:
        subject = replace(subject_of(self.rule, self.rulebook, place), series=series)
        if self.is_of_datasets:
            return replace(subject, column=series.dimension("column"), slice=series.dimension("category"))
        return replace(subject, column=None, slice_column=series.column or None, slice=series.member)
