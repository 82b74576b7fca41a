"""Every series of a dashboard against every rule, for one night."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Ints, Mask, count, known_or, mean, median
from dashboard_monitor.detect.baseline.bands import Expectation, expect
from dashboard_monitor.detect.baseline.drift import drift_of
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK, Panel
from dashboard_monitor.detect.baseline.sampling import is_sliver
from dashboard_monitor.detect.episodes import Episode, flag_type
from dashboard_monitor.detect.history import History
from dashboard_monitor.detect.rulebook import Rulebook, covers
from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.results import Subject
from dashboard_monitor.project.rules import Band, FlagType, Rule, Scope, SpecialDays, Watch

_NIGHTS_TO_BE_MISSED = 4
_ROWS_THAT_DO_NOT_VANISH_BY_CHANCE = 10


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
        special = np.zeros_like(self.panel.seen)
        for days in self.rulebook.calendar:
            if any(included := [days.includes(day) for day in self._days]):
                special |= np.outer(self._within(days.scope), included)
        return expect(self.panel, special, self.faults)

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
            self._limits[rule.name] = self._learned(rule, rule.band) if rule.band and is_learned else self._fixed(rule)
        return self._limits[rule.name]

    def episode(self, row: int) -> Episode | None:
        """The one that the series is still in."""
        series = self.panel.series[row]
        return self.episodes.open(flag_type(series), series)

    def excuse(self, row: int, subject: Subject) -> SpecialDays | None:
        """The declared date, if any, that makes tonight's move no surprise."""
        direction = "higher" if self.expectation.value[row] > self.expectation.expected[row] else "lower"
        for days in self.rulebook.calendar:
            fits = days.includes(self.tonight.date) and days.expect in (direction, "anything")
            if fits and subject.watch is not Watch.NULL_RATE and covers(days.scope, subject):
                return days
        return None

    def _learned(self, rule: Rule, band: Band) -> Limits:
        found, is_seen = self.expectation, self.panel.seen[:, -1]
        expected, low, high = found.limits(band)
        lingers = found.lingers(band)
        for row in map(int, np.flatnonzero(lingers)):  # an edit to the rule may be meant to let this value pass
            lingers[row] = (episode := self.episode(row)) is not None and rule.raised(episode.flags[-1].fingerprint)
        broken = (self._outside(low, high) | lingers & ~self.panel.absent[:, -1]) & ~found.has_resumed(
            band
        ) | self._gone
        nights, instead = np.zeros(len(broken), dtype=np.intp), found.own
        if rule.type is not FlagType.DRIFT:
            drift = drift_of(self.panel, found, band)
            nights = np.where(broken, 0, drift.nights)
            instead = np.where(nights > 0, drift.expected, instead)
        broken = (broken | (nights > 0)) & is_seen
        shift = np.where(broken, known_or(instead - expected, 0), 0)
        return Limits(expected + shift, low + shift, high + shift, broken, nights)

    def _fixed(self, rule: Rule) -> Limits:
        expected, low, high, also = self._bounds(rule)
        return Limits(expected, low, high, (self._outside(low, high) | also) & self.panel.seen[:, -1])

    def _outside(self, low: Floats, high: Floats) -> Mask:
        value = self.panel.values[:, -1]
        return np.asarray(((value < low) | (value > high)) & ~self.panel.absent[:, -1])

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

    @cached_property
    def _gone(self) -> Mask:
        """Blank, vanished or zero, where that is neither usual nor chance."""
        panel, found = self.panel, self.expectation
        is_total = panel.is_form(Form.COUNT, Form.SUM) & ~panel.is_slice
        empty = panel.blank | panel.absent | (is_total[:, None] & (panel.values == 0))
        streak = np.logical_and.accumulate((empty | ~panel.seen)[:, ::-1], axis=1)[:, ::-1]
        record = np.where(panel.seen & ~streak, empty, np.nan)
        never, on_this_weekday = mean(record) == 0, known_or(mean(record[:, ::WEEK]), 0)
        seldom = (mean(record) < 0.35) & (on_this_weekday < 0.3)
        # What a month-to-date slice is due on the 1st is one day's rows.
        rows = np.where(streak, np.nan, panel.weights) / np.where(
            found.accumulates[:, None], known_or(panel.spans, 1), 1
        )
        usual_rows = known_or(median(rows[:, ::WEEK]), median(rows))
        ample = usual_rows >= _ROWS_THAT_DO_NOT_VANISH_BY_CHANCE
        matters = ample | ~panel.is_slice | (~is_sliver(panel, usual_rows) & (count(record) >= _NIGHTS_TO_BE_MISSED))
        unusual = np.where(
            is_total & ~panel.blank[:, -1], never & (found.own > 6 * found.chance), (never & matters) | (seldom & ample)
        )
        nights_empty = (streak & panel.seen).sum(axis=1)
        not_due_yet = panel.is_slice & found.accumulates & (panel.spans[:, -1] <= nights_empty) & ~ample
        is_news = empty[:, -1] & (nights_empty <= _NIGHTS_TO_BE_MISSED) & ~not_due_yet
        return np.asarray(is_news & unusual & ~self._peers_are(empty[:, -1]))

    def _peers_are(self, empty: Mask) -> Mask:
        """True for the slices of a tile that is itself empty: its own flag says it all."""
        tiles = {series for series, is_empty in zip(self.panel.series, empty, strict=True) if is_empty}
        return np.array([series.is_slice and series.total in tiles for series in self.panel.series], dtype=bool)

    def _within(self, scope: Scope) -> Mask:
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
