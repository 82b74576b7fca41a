"""Every series of a dashboard against every rule, for one night."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Mask, count, known_or, mean, median
from dashboard_monitor.detect.baseline.bands import Expectation, expect
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK, Panel
from dashboard_monitor.detect.baseline.sampling import is_sliver
from dashboard_monitor.detect.history import History
from dashboard_monitor.detect.rulebook import Rulebook, covers
from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.results import Subject
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.rules import FlagType, Rule, Scope, SpecialDays, Watch

_NIGHTS_TO_ACCEPT = 4
_ROWS_THAT_DO_NOT_VANISH_BY_CHANCE = 10


@dataclass(frozen=True)
class Limits:
    """One rule's view of every series."""

    expected: Floats
    low: Floats
    high: Floats
    broken: Mask


class Judgement:
    def __init__(self, history: History, night: date, rulebook: Rulebook) -> None:
        self.history, self.tonight, self.rulebook = history, history.nights[night], rulebook
        self._days = [night - timedelta(days=back) for back in range(LOOKBACK_NIGHTS, -1, -1)]
        self._limits: dict[str, Limits] = {}
        self._twin: Judgement | None = None
        self.panel = self._since_accepted(history.panel.until(night))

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
        return expect(self.panel, special)

    def subject(self, row: int) -> Subject | None:
        """None for a series whose tile or dataset is no evidence tonight."""
        series = self.panel.series[row]
        if not series.is_of_a_widget:
            profile = self.tonight.profiles.get(series.entity)
            return profile.subject(series) if profile else None
        if (tile := self.tonight.tiles.get(series.total)) is None:
            return None
        subject = self.rulebook.subject(flag_type(series), tile)
        column, value = series.dimensions[0] if series.dimensions else (None, None)
        return replace(subject, series=series, slice_column=column, slice=value)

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
            expected, low, high, also = self._bounds(rule)
            value = self.panel.values[:, -1]
            outside = ((value < low) | (value > high)) & ~self.panel.absent[:, -1]
            self._limits[rule.name] = Limits(expected, low, high, (outside | also) & self.panel.seen[:, -1])
        return self._limits[rule.name]

    def excuse(self, row: int, subject: Subject) -> SpecialDays | None:
        """The declared date, if any, that makes tonight's move no surprise."""
        direction = "higher" if self.expectation.value[row] > self.expectation.expected[row] else "lower"
        for days in self.rulebook.calendar:
            fits = days.includes(self.tonight.date) and days.expect in (direction, "anything")
            if fits and subject.watch is not Watch.NULL_RATE and covers(days.scope, subject):
                return days
        return None

    def _bounds(self, rule: Rule) -> tuple[Floats, Floats, Floats, Mask]:
        found, blank = self.expectation, self.panel.blank
        if rule.band:
            return *found.limits(rule.band), self._gone & (rule.band.method != "plain")
        if rule.threshold is None:
            low, high = (np.full_like(found.value, np.nan if end is None else end) for end in (rule.min, rule.max))
            return found.previous, low, high, blank[:, -1] & ~self.panel.is_slice
        is_slice = rule.type is FlagType.SLICE_DEVIATION
        expected = known_or(mean(self.panel.values[:, -1 - WEEK : -1]), found.previous) if is_slice else found.previous
        # Rounding error must not push a move of exactly the threshold over it.
        reach = rule.threshold * np.where(found.in_points, 1, np.abs(expected) / 100) + 1e-9 * np.abs(expected)
        went_blank = blank[:, -1] & ~blank[:, -2] | self.panel.absent[:, -1] & ~self.panel.absent[:, -2]
        return expected, expected - reach, expected + reach, went_blank & ~np.isnan(expected)

    @cached_property
    def _gone(self) -> Mask:
        """Blank, vanished or zero, where that is neither usual, nor chance, nor by now the new normal."""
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
        matters = ample | ~panel.is_slice | (~is_sliver(panel, usual_rows) & (count(record) >= _NIGHTS_TO_ACCEPT))
        unusual = np.where(
            is_total & ~panel.blank[:, -1], never & (found.own > 6 * found.chance), (never & matters) | (seldom & ample)
        )
        nights_empty = (streak & panel.seen).sum(axis=1)
        not_due_yet = panel.is_slice & found.accumulates & (panel.spans[:, -1] <= nights_empty) & ~ample
        is_news = empty[:, -1] & (nights_empty <= _NIGHTS_TO_ACCEPT) & ~not_due_yet
        return np.asarray(is_news & unusual & ~self._peers_are(empty[:, -1]))

    def _peers_are(self, empty: Mask) -> Mask:
        """True for the slices of a tile that is itself empty: its own flag says it all."""
        tiles = {series for series, is_empty in zip(self.panel.series, empty, strict=True) if is_empty}
        return np.array([series.is_slice and series.total in tiles for series in self.panel.series], dtype=bool)

    def _within(self, scope: Scope) -> Mask:
        subjects = map(self.subject, range(len(self.panel.series)))
        return np.array([subject is not None and covers(scope, subject) for subject in subjects], dtype=bool)

    def _since_accepted(self, panel: Panel) -> Panel:
        if not self.history.accepted:
            return panel
        starts = np.array([self.history.restart(each.entity, self.tonight.date).toordinal() for each in panel.series])
        return panel.forgetting(np.array([day.toordinal() for day in self._days]) < starts[:, None])


def flag_type(series: Series) -> FlagType:
    return (
        FlagType.SLICE_DEVIATION if series.is_slice else FlagType.ANOMALY if series.is_of_a_widget else FlagType.DRIFT
    )
