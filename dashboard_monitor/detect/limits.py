"""Every series of a dashboard against every rule, for one night."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Ints, Mask, known_or, mean
from dashboard_monitor.detect.baseline.bands import Expectation
from dashboard_monitor.detect.baseline.drift import drift_of
from dashboard_monitor.detect.baseline.echoes import echoes
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK, Panel
from dashboard_monitor.detect.episodes import Episode, flag_type
from dashboard_monitor.detect.history import History
from dashboard_monitor.detect.rulebook import Rulebook, covers
from dashboard_monitor.model.results import Subject
from dashboard_monitor.project.rules import Band, FlagType, Rule, Scope, SpecialDays, Watch

_COINS = 10
"""All heads is then one chance in a thousand."""


@dataclass(frozen=True)
class Limits:
    """One rule's view of every series."""

    expected: Floats
    low: Floats
    high: Floats
    broken: Mask
    drift_nights: Ints | None = None
    """Where it is only a drift that breaks the rule, over how many nights."""


class Judgement:
    def __init__(self, history: History, night: date, rulebook: Rulebook) -> None:
        self.history, self.tonight, self.rulebook = history, history.nights[night], rulebook
        self._days = [night - timedelta(days=back) for back in range(LOOKBACK_NIGHTS, -1, -1)]
        self._limits: dict[str, Limits] = {}
        self._twin: Judgement | None = None
        self.episodes = history.episodes(night)
        self._seen = self._since_accepted(history.panel.until(night))
        self.faults = self.episodes.faults(self._seen, for_a_band=True)
        self.panel = self._seen.mended(self.faults.spoilt, self.faults.stand_ins)

    def forecast_as(self, other: "Judgement") -> None:
        """Share the work with a judgement of the same night under other rules."""
        self._twin = other

    @cached_property
    def expectation(self) -> Expectation:
        if self._twin:
            return self._twin.expectation
        working, sensitivity = self.rulebook.working, self.rulebook.false_alerts_a_month
        special = np.zeros_like(self.panel.seen)
        for days in self._calendar:
            if any(included := [days.includes(day, working) for day in self._days]):
                special |= np.outer(self._within(days.scope), included)
        return Expectation(self.panel, special, self.faults, false_alerts_a_month=sensitivity, working=working)

    def subject(self, row: int) -> Subject | None:
        """None for a series whose tile or dataset is no evidence tonight."""
        series = self.panel.series[row]
        if not series.is_of_a_widget:
            profile = self.tonight.profiles.get(series.entity)
            return profile.subject(series) if profile else None
        if (tile := self.tonight.tiles.get(series.total)) is None:
            return None
        return self.rulebook.subject(flag_type(series), tile, series)

    def suspects(self) -> set[int]:
        """The rows that break some rule of their kind, whatever its scope."""
        kinds = [(flag_type(each), None if each.is_of_a_widget else each.measure) for each in self.panel.series]
        rules = (rule for rule in self.rulebook.raising if (rule.type, rule.watch) in kinds)
        return {
            int(row)
            for rule in rules
            for row in np.flatnonzero(self.limits(rule).broken)
            if kinds[row] == (rule.type, rule.watch)
        }

    def limits(self, rule: Rule) -> Limits:
        if rule.name not in self._limits:
            is_learned = rule.band and rule.band.method != "plain"
            limits = self._learned(rule, rule.band) if rule.band and is_learned else self._fixed(rule)
            self._limits[rule.name] = limits if rule.direction == "either" else self._one_sided(limits, rule)
        return self._limits[rule.name]

    def episode(self, row: int) -> Episode | None:
        """The one that the series is still in."""
        series = self.panel.series[row]
        return self.episodes.open(flag_type(series), series)

    def excuse(self, row: int, subject: Subject) -> SpecialDays | None:
        """The declared date, if any, that makes tonight's move no surprise."""
        direction = "higher" if self.expectation.value[row] > self.expectation.own[row] else "lower"
        for days in self._calendar:
            fits = days.includes(self.tonight.date, self.rulebook.working) and days.expect in (direction, "anything")
            if fits and subject.watch not in (Watch.NULL_RATE, Watch.DUPLICATES) and covers(days.scope, subject):
                return days
        return None

    @cached_property
    def _calendar(self) -> list[SpecialDays]:
        holidays = ((day, self.rulebook.working.holiday(day)) for day in self._days)
        return [*self.rulebook.calendar, *(SpecialDays(name=name, dates=(day,)) for day, name in holidays if name)]

    @cached_property
    def _echoes(self) -> Mask:
        return echoes(self._seen, self.expectation.days)

    @cached_property
    def _is_loaded_twice(self) -> Mask:
        """Every row has a twin. However rows repeat by chance, that is no likelier than all heads for as many coins."""
        is_of_pairs = np.array([series.measure == Watch.DUPLICATES for series in self.panel.series], dtype=bool)
        is_all = (self.panel.values[:, -1] == 100) & (self.panel.weights[:, -1] >= _COINS)
        return np.asarray(is_of_pairs & is_all & ~self.panel.is_of_a_widget)

    def _one_sided(self, limits: Limits, rule: Rule) -> Limits:
        """A blank counts as a fall."""
        rose, no_limit = self.expectation.value > limits.expected, np.full_like(limits.low, np.nan)
        if rule.direction == "up":
            return replace(limits, low=no_limit, broken=limits.broken & rose)
        return replace(limits, high=no_limit, broken=limits.broken & ~rose)

    def _learned(self, rule: Rule, band: Band) -> Limits:
        found, is_seen = self.expectation, self.panel.seen[:, -1]
        expected, low, high = found.limits(band)
        lingers = found.lingers(band)
        for row in map(int, np.flatnonzero(lingers)):  # an edit to the rule may be meant to let this value pass
            lingers[row] = (episode := self.episode(row)) is not None and rule.raised(episode.flags[-1].fingerprint)
        is_off = (self._outside(low, high) | lingers) & ~found.has_resumed(band)
        is_missed, is_empty = found.is_missed(band), found.presence.empty[:, -1]
        # Whether it may be empty is judged by chance alone, unless it is a total of many days that has stalled.
        broken = is_missed | (is_off & (~is_empty | found.days.accumulates & ~self.panel.absent[:, -1]))
        broken |= self._is_loaded_twice & (self.panel.values[:, -1] - found.own > band.min_absolute)
        nights, instead = np.zeros(len(broken), dtype=np.intp), found.own
        if rule.type is not FlagType.DRIFT:
            drift = drift_of(self.panel, found, band)
            nights = np.where(broken, 0, drift.nights)
            instead = np.where(nights > 0, drift.expected, instead)
        broken = (broken | (nights > 0)) & is_seen
        # A rule that picks out some tiles may not watch the daily one.
        if rule.scope == Scope(dashboard=rule.scope.dashboard):
            broken &= ~self._echoes | found.is_faulty | is_missed
        shift = np.where(broken, known_or(instead - expected, 0), 0)
        return Limits(expected + shift, low + shift, high + shift, broken, nights)

    def _fixed(self, rule: Rule) -> Limits:
        expected, low, high, also = self._bounds(rule)
        is_outside = self._outside(low, high) & ~self.panel.absent[:, -1]
        return Limits(expected, low, high, (is_outside | also) & self.panel.seen[:, -1])

    def _outside(self, low: Floats, high: Floats) -> Mask:
        value = self.panel.values[:, -1]
        return np.asarray((value < low) | (value > high))

    def _bounds(self, rule: Rule) -> tuple[Floats, Floats, Floats, Mask]:
        found, blank = self.expectation, self.panel.blank
        if rule.band:
            return *found.limits(rule.band), np.zeros_like(blank[:, -1])
        if rule.threshold is None:
            low, high = (np.full_like(found.value, np.nan if end is None else end) for end in (rule.min, rule.max))
            return found.previous, low, high, blank[:, -1] & ~self.panel.is_slice
        is_slice = rule.type is FlagType.SLICE_DEVIATION
        expected = known_or(mean(self._sound[:, -1 - WEEK : -1]), found.previous) if is_slice else found.previous
        # Rounding error must not push a move of exactly the threshold over it.
        reach = rule.threshold * np.where(found.in_points, 1, np.abs(expected) / 100) + 1e-9 * np.abs(expected)
        went_blank = blank[:, -1] & ~blank[:, -2] | self.panel.absent[:, -1] & ~self.panel.absent[:, -2]
        return expected, expected - reach, expected + reach, went_blank & ~np.isnan(expected)

    @cached_property
    def _sound(self) -> Floats:
        faults = self.episodes.faults(self._seen, for_a_band=False)
        return self._seen.mended(faults.spoilt, faults.stand_ins).values

    def _within(self, scope: Scope) -> Mask:
        if scope == Scope():
            return np.ones(len(self.panel.series), dtype=bool)
        subjects = map(self.subject, range(len(self.panel.series)))
        return np.array([subject is not None and covers(scope, subject) for subject in subjects], dtype=bool)

    def _since_accepted(self, panel: Panel) -> Panel:
        if not self.episodes.has_restarts:
            return panel
        starts = np.array([self.episodes.restart(each).toordinal() for each in panel.series])
        # A rolling window climbs to a new level for as long as it is wide, and that climb is no trend.
        rolls = (np.diff(panel.first_days[:, -2:])[:, 0] == 1) & (panel.spans[:, -1] >= WEEK)
        settled = np.minimum(starts + known_or(panel.spans[:, -1], 1) - 1, self.tonight.date.toordinal() - 1)
        starts = np.where(rolls, np.maximum(starts, settled), starts)
        return panel.forgetting(np.array([day.toordinal() for day in self._days]) < starts[:, None])
