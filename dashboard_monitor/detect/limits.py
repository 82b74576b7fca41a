"""Every series of a dashboard against every rule, for one night."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from dashboard_monitor.detect.baseline.aggregates import Aggregates
from dashboard_monitor.detect.baseline.arrays import Floats, Ints, Mask, divide, known_or, last_known, mean, median
from dashboard_monitor.detect.baseline.arrears import Arrears
from dashboard_monitor.detect.baseline.bands import Expectation
from dashboard_monitor.detect.baseline.baselines import NIGHTS_TO_LEARN
from dashboard_monitor.detect.baseline.caching import cached_property
from dashboard_monitor.detect.baseline.declared import Declared
from dashboard_monitor.detect.baseline.drift import Drifts
from dashboard_monitor.detect.baseline.echoes import echoes
from dashboard_monitor.detect.baseline.faults import Faults
from dashboard_monitor.detect.baseline.panel import WEEK, Panel
from dashboard_monitor.detect.baseline.parts import held_by_slices, held_by_twins
from dashboard_monitor.detect.baseline.spells import spells
from dashboard_monitor.detect.baseline.years import Year
from dashboard_monitor.detect.baseline.young_data import YoungData
from dashboard_monitor.detect.episodes import Episode, flag_type
from dashboard_monitor.detect.history import History
from dashboard_monitor.detect.rulebook import Rulebook, covers
from dashboard_monitor.model.results import Subject
from dashboard_monitor.project.rules import Band, FlagType, Rule, Scope, SpecialDays, Watch

_KNOW_NO_CALENDAR = (Watch.NULL_RATE, Watch.DUPLICATES)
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
    held: Mask | None = None
    """Where it is broken only because other series still show the fault."""
    overshot: Mask | None = None
    """Where a one-sided rule would be broken on its other side."""


class Judgement:
    def __init__(self, history: History, night: date, rulebook: Rulebook, twin: "Judgement | None" = None) -> None:
        """A `twin` is a judgement of the same night under other rules, whose work it shares."""
        self.history, self.tonight, self.rulebook = history, history.nights[night], rulebook
        self._limits: dict[str, Limits] = {}
        self._twin, self.episodes = twin, history.episodes(night)
        whole = twin.panel if twin else history.panel.until(night)
        self._young: YoungData = twin._young if twin else YoungData.of(whole, history.data_starts.of(whole))
        self._seen: Panel = twin._seen if twin else self._since_full(self._since_accepted(whole))
        self.faults: Faults = twin.faults if twin else self.episodes.faults(self._seen, for_a_band=True)
        self.panel: Panel = twin.panel if twin else self._mended(self.faults)

    @cached_property
    def expectation(self) -> Expectation:
        if self._twin:
            return self._twin.expectation
        working, sensitivity = self.rulebook.working, self.rulebook.false_alerts_a_month
        special, monthly, busy = np.zeros((3, *self.panel.seen.shape), dtype=bool)
        for days in self._calendar:
            if any(included := [days.includes(day, working) for day in self.panel.days]):
                nights = np.outer(self._within(days.scope), included)
                special |= nights
                monthly |= nights & bool(days.every_month or days.working_days)
                busy |= nights & (days.expect == "higher")
        declared = Declared(monthly, busy)
        return Expectation(
            self.panel,
            special,
            self.faults,
            NIGHTS_TO_LEARN,
            sensitivity,
            working,
            declared,
            self._years,
            self._young,
            self._aggregates,
        )

    @cached_property
    def arrears(self) -> Arrears:
        return self._twin.arrears if self._twin else Arrears(self.expectation)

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
        rules = (rule for rule in self.rulebook.raising if self._is_for(rule).any())
        return {int(row) for rule in rules for row in np.flatnonzero(self.limits(rule).broken & self._is_for(rule))}

    def limits(self, rule: Rule) -> Limits:
        if rule.name not in self._limits:
            band = rule.band if rule.band and rule.band.method != "plain" else None
            limits = self._learned(rule, band, self.expectation) if band else self._fixed(rule)
            if rule.direction != "either":
                limits = self._one_sided(limits, rule)
                limits = self._without_returns(limits, rule, band) if band else limits
            is_of_totals = rule.type is FlagType.ANOMALY
            self._limits[rule.name] = self._held(limits, rule, band) if band and is_of_totals else limits
        return self._limits[rule.name]

    def episode(self, row: int) -> Episode | None:
        """The one that the series is still in."""
        series = self.panel.series[row]
        return self.episodes.open(flag_type(series), series)

    def excuse(self, row: int, subject: Subject) -> SpecialDays | None:
        """The declared date, if any, that makes tonight's move no surprise."""
        direction = "higher" if self.expectation.value[row] > self.expectation.own[row] else "lower"
        for days in self.rulebook.calendar if self.expectation.knows_the_holiday[row] else self._calendar:
            fits = days.includes(self.tonight.date, self.rulebook.working) and days.expect in (direction, "anything")
            if fits and subject.watch not in _KNOW_NO_CALENDAR and covers(days.scope, subject):
                return days
        return None

    def is_declared(self, row: int, subject: Subject) -> bool:
        """Whether a band cannot say what tonight should show."""
        return bool(self.expectation.special[row, -1]) and subject.watch not in _KNOW_NO_CALENDAR

    def _is_for(self, rule: Rule) -> Mask:
        roster = self.panel.roster
        of_type = {
            FlagType.SLICE_DEVIATION: roster.is_slice,
            FlagType.ANOMALY: roster.is_of_a_widget & ~roster.is_slice,
            FlagType.DRIFT: ~roster.is_of_a_widget,
        }
        return np.asarray(of_type.get(rule.type, False) & (roster.watches == str(rule.watch or "")))

    @cached_property
    def _calendar(self) -> list[SpecialDays]:
        holidays = ((day, self.rulebook.working.holiday(day)) for day in self.panel.days)
        return [*self.rulebook.calendar, *(SpecialDays(name=name, dates=(day,)) for day, name in holidays if name)]

    @cached_property
    def _aggregates(self) -> Aggregates:
        panel, formulas = self.panel, {}
        # Reading a formula takes time, and it matters only to a window that does not just move on by a day each night.
        may_widen = ~(median(np.diff(panel.first_days, axis=1)) == 1) | self._young.is_filling
        for row in map(int, np.flatnonzero(panel.is_of_a_widget & ~panel.is_slice & may_widen)):
            if (tile := self.tonight.tiles.get(panel.series[row])) and (anatomy := tile.definition.anatomy):
                formulas[row] = anatomy.formula
        return Aggregates.of(panel, formulas)

    @cached_property
    def _years(self) -> list[Year]:
        is_timeless = np.isin(self.panel.roster.watches, list(map(str, _KNOW_NO_CALENDAR)))[:, None]
        years = self.history.years_before(self.panel)
        return [replace(year, panel=year.panel.forgetting(is_timeless)) for year in years]

    @cached_property
    def _drifts(self) -> Drifts:
        return self._twin._drifts if self._twin else Drifts(self.expectation)

    @cached_property
    def _echoes(self) -> dict[int, list[int]]:
        return self._twin._echoes if self._twin else echoes(self._seen, self.expectation.days)

    @cached_property
    def _is_loaded_twice(self) -> Mask:
        """Every row has a twin. However rows repeat by chance, that is no likelier than all heads for as many coins."""
        is_of_pairs = self.panel.roster.watches == str(Watch.DUPLICATES)
        is_all = (self.panel.values[:, -1] == 100) & (self.panel.weights[:, -1] >= _COINS)
        return np.asarray(is_of_pairs & is_all)

    def _one_sided(self, limits: Limits, rule: Rule) -> Limits:
        """A blank counts as a fall."""
        rose, no_limit = self.expectation.value > limits.expected, np.full_like(limits.low, np.nan)
        if rule.direction == "up":
            return replace(limits, low=no_limit, broken=limits.broken & rose, overshot=limits.broken & ~rose)
        return replace(limits, high=no_limit, broken=limits.broken & ~rose, overshot=limits.broken & rose)

    def _without_returns(self, limits: Limits, rule: Rule, band: Band) -> Limits:
        """A value passes if it would have, had the series learned nothing from its spells on the unwatched side."""
        found = self.expectation
        is_new = limits.broken & ~found.is_faulty & ~found.learning & self._is_for(rule)
        unwatched = spells(found, band, 1 if rule.direction == "down" else -1) & is_new[:, None]
        if not unwatched.any():
            return limits
        without = replace(found, special=found.special | unwatched)
        is_a_return = unwatched.any(axis=1) & ~without.learning & ~self._learned(rule, band, without).broken
        return replace(limits, broken=limits.broken & ~is_a_return)

    def _held(self, limits: Limits, rule: Rule, band: Band) -> Limits:
        found = self.expectation
        is_back = found.is_faulty & ~limits.broken & ~found.presence.empty[:, -1] & ~self.arrears.is_settled(band)
        if not (is_back := is_back & self._is_for(rule) & self.panel.seen[:, -1]).any():
            return limits
        still_wrong = np.zeros_like(is_back)
        for row in map(int, np.flatnonzero(found.is_faulty & self.panel.is_slice)):
            own = self._last_broken(row)
            still_wrong[row] = own is not None and self.limits(own).broken[row]
        held = is_back & held_by_slices(found, still_wrong)
        held |= is_back & held_by_twins(found, held | limits.broken)
        for row in map(int, np.flatnonzero(held)):
            held[row] = self._last_broken(row) == rule
        return replace(limits, broken=limits.broken | held, held=held)

    def _last_broken(self, row: int) -> Rule | None:
        """The rule that its episode last broke, unless that has been edited since."""
        last = episode.flags[-1] if (episode := self.episode(row)) else None
        rule = self.rulebook.named(last.rule) if last else None
        return rule if last and rule and rule.raised(last.fingerprint) else None

    def _learned(self, rule: Rule, band: Band, found: Expectation) -> Limits:
        is_seen = self.panel.seen[:, -1]
        expected, low, high = found.limits(band)
        lingers = (found.lingers(band) & ~found.has_left_its_fault) | self.arrears.lingers(band)
        for row in map(int, np.flatnonzero(lingers)):  # an edit to the rule may be meant to let this value pass
            lingers[row] = (episode := self.episode(row)) is not None and rule.raised(episode.flags[-1].fingerprint)
        is_off = (self._outside(low, high) | lingers) & ~found.has_resumed(band)
        is_missed, is_empty = found.is_missed(band), found.presence.empty[:, -1]
        # Whether it may be empty is judged by chance alone, unless it is a total of many days that has stalled.
        broken = is_missed | (is_off & (~is_empty | found.days.accumulates & ~self.panel.absent[:, -1]))
        broken |= self._is_loaded_twice & (self.panel.values[:, -1] - found.own > band.min_absolute)
        nights, instead = np.zeros(len(broken), dtype=np.intp), found.own
        if rule.type is not FlagType.DRIFT:
            drift = (self._drifts if found is self.expectation else Drifts(found)).under(band)
            nights = np.where(broken, 0, drift.nights)
            instead = np.where(nights > 0, drift.expected, instead)
        broken = (broken | (nights > 0)) & is_seen & ~self.arrears.is_settled(band)
        for row in map(int, np.flatnonzero(broken & found.days.rolls & ~found.is_faulty & ~is_missed)):
            broken[row] = not self._is_judged_by_day(row, rule)
        shift = np.where(broken, known_or(instead - expected, 0), 0)
        return Limits(expected + shift, low + shift, high + shift, broken, nights)

    def _is_judged_by_day(self, row: int, rule: Rule) -> bool:
        """A rolling value leaves its news to a daily series of the same days, if the same rule watches that."""
        if rule.scope != Scope(dashboard=rule.scope.dashboard):  # it was written for this very series
            return False
        subjects = filter(None, map(self.subject, self._echoes.get(row, ())))
        return any(rule in self.rulebook.applying_to(subject) for subject in subjects)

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
        is_running = self.panel.roster.is_running_total
        if rule.threshold is None:
            low, high = (np.full_like(found.value, np.nan if end is None else end) for end in (rule.min, rule.max))
            low[is_running] = np.nan  # it has the rest of its period to get there
            return found.previous, low, high, blank[:, -1] & ~self.panel.is_slice
        days = np.where(is_running[:, None], self.panel.spans, 1)  # a running total is compared per day
        level = np.where(is_running, last_known(divide(self.panel.values, days)[:, :-1])[0], found.previous)
        if rule.type is FlagType.SLICE_DEVIATION:
            level = known_or(mean(divide(self._sound, days)[:, -1 - WEEK : -1]), level)
        expected = level * days[:, -1]
        # Rounding error must not push a move of exactly the threshold over it.
        reach = rule.threshold * np.where(found.in_points, 1, np.abs(expected) / 100) + 1e-9 * np.abs(expected)
        went_blank = blank[:, -1] & ~blank[:, -2] | self.panel.absent[:, -1] & ~self.panel.absent[:, -2]
        return expected, expected - reach, expected + reach, went_blank & ~np.isnan(expected)

    @cached_property
    def _sound(self) -> Floats:
        return self._mended(self.episodes.faults(self._seen, for_a_band=False)).values

    def _mended(self, faults: Faults) -> Panel:
        return self._since_full(self._seen.mended(faults.spoilt, faults.stand_ins))

    def _since_full(self, panel: Panel) -> Panel:
        return panel.forgetting(self._young.climb) if self._young.climb.any() else panel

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
        return panel.forgetting(np.array([day.toordinal() for day in panel.days]) < starts[:, None])
