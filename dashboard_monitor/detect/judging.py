"""Every series of a dashboard against every rule, for one night."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from dashboard_monitor.detect.bands import Expectation, expect
from dashboard_monitor.detect.chance import is_sliver
from dashboard_monitor.detect.history import History
from dashboard_monitor.detect.robust import Floats, Mask, count, known_or, mean, median
from dashboard_monitor.detect.rulebook import Rulebook, Target, covers
from dashboard_monitor.detect.series import LOOKBACK_NIGHTS, WEEK, Panel, SeriesKey
from dashboard_monitor.project.rules import FlagType, Rule, Scope, SpecialDays, Watch
from dashboard_monitor.queries.arithmetic import Form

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
        self.history, self.night, self.rulebook = history, history.nights[night], rulebook
        self._days = [night - timedelta(days=back) for back in range(LOOKBACK_NIGHTS, -1, -1)]
        self._limits: dict[str, Limits] = {}
        self.panel = self._since_accepted(history.panel.until(night))

    @cached_property
    def expectation(self) -> Expectation:
        special = np.zeros_like(self.panel.seen)
        for days in self.rulebook.calendar:
            if any(included := [days.includes(day) for day in self._days]):
                special |= np.outer(self._within(days.scope), included)
        return expect(self.panel, special)

    def target(self, key: SeriesKey) -> Target:
        if key.watch:
            return Target(
                key.type, key.dashboard, dataset=key.dataset, column=key.column, slice=key.slice, watch=key.watch
            )
        tile = self.night.tiles.get(key.tile)
        known = self.rulebook.target(key.type, tile) if tile else Target(key.type, *key.tile)
        return known._replace(slice_column=key.slice_column, slice=key.slice)

    def breaches(self) -> Iterator[tuple[int, list[Rule]]]:
        """Each series that breaks a rule, by its row in the panel."""
        kinds = [(key.type, key.watch) for key in self.panel.keys]
        present, suspects = set(kinds), set()
        for rule in self.rulebook.raising:
            if (rule.type, rule.watch) in present:
                rows = np.flatnonzero(self.limits(rule).broken)
                suspects |= {int(row) for row in rows if kinds[row] == (rule.type, rule.watch)}
        for row in sorted(suspects):
            applying = self.rulebook.applying_to(self.target(self.panel.keys[row]))
            if broken := [rule for rule in applying if self.limits(rule).broken[row]]:
                yield row, broken

    def limits(self, rule: Rule) -> Limits:
        if rule.name not in self._limits:
            expected, low, high, also = self._bounds(rule)
            value = self.panel.values[:, -1]
            outside = ((value < low) | (value > high)) & ~self.panel.absent[:, -1]
            self._limits[rule.name] = Limits(expected, low, high, (outside | also) & self.panel.seen[:, -1])
        return self._limits[rule.name]

    def excuse(self, row: int) -> SpecialDays | None:
        """The declared date, if any, that makes tonight's move no surprise."""
        key, found = self.panel.keys[row], self.expectation
        direction = "higher" if found.value[row] > found.expected[row] else "lower"
        for days in self.rulebook.calendar:
            fits = days.includes(self.night.date) and days.expect in (direction, "anything")
            if fits and key.watch is not Watch.NULL_RATE and covers(days.scope, self.target(key)):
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
        tiles = {
            key[:4] for key, is_empty in zip(self.panel.keys, empty, strict=True) if is_empty and not key.slice_column
        }
        return np.array([bool(key.slice_column) and key[:4] in tiles for key in self.panel.keys], dtype=bool)

    def _within(self, scope: Scope) -> Mask:
        return np.array([scope == Scope() or covers(scope, self.target(key)) for key in self.panel.keys], dtype=bool)

    def _since_accepted(self, panel: Panel) -> Panel:
        if not self.history.accepted:
            return panel
        starts = np.array([self.history.restart(key, self.night.date).toordinal() for key in panel.keys])
        return panel.forgetting(np.array([day.toordinal() for day in self._days]) < starts[:, None])
