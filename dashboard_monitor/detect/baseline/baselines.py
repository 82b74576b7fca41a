"""What each series should show on the last night of a panel, and what else would be no surprise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dashboard_monitor.detect.baseline import budget, peers
from dashboard_monitor.detect.baseline.aggregates import Aggregates
from dashboard_monitor.detect.baseline.arrays import (
    Floats,
    Mask,
    after,
    count,
    known_or,
    last_known,
    median,
    ranked,
    tidy,
)
from dashboard_monitor.detect.baseline.caching import cached_property
from dashboard_monitor.detect.baseline.days import Days
from dashboard_monitor.detect.baseline.declared import Declared
from dashboard_monitor.detect.baseline.extremes import Extremes, with_records
from dashboard_monitor.detect.baseline.faults import Faults
from dashboard_monitor.detect.baseline.forecasts import Readings, forecast
from dashboard_monitor.detect.baseline.levelling import Levelling
from dashboard_monitor.detect.baseline.panel import WEEK, Panel
from dashboard_monitor.detect.baseline.presence import Presence
from dashboard_monitor.detect.baseline.rhythms import Months
from dashboard_monitor.detect.baseline.scales import Scale
from dashboard_monitor.detect.baseline.yearly import Yearly
from dashboard_monitor.detect.baseline.years import Year
from dashboard_monitor.detect.baseline.young_data import YoungData
from dashboard_monitor.project.calendars import WEEKDAYS, WorkingDays
from dashboard_monitor.project.rules import FALSE_ALERTS_A_MONTH

NIGHTS_TO_LEARN = 10


@dataclass
class Baseline:
    """Give it a mended panel. A series learns nothing from its `special` nights."""

    panel: Panel
    special: Mask
    faults: Faults
    nights_to_learn: int = NIGHTS_TO_LEARN
    false_alerts_a_month: float = FALSE_ALERTS_A_MONTH
    working: WorkingDays = WEEKDAYS
    declared: Declared | None = None
    years: Sequence[Year] = ()
    """Last year and the one before, as far as they are known."""
    young: YoungData | None = None
    aggregates: Aggregates | None = None

    def __post_init__(self) -> None:
        panel, faults, declared = self.panel, self.faults, self.declared or Declared.none(self.panel)
        self.value, self.in_points, self.is_faulty = panel.values[:, -1], panel.in_points, faults.is_open
        self.previous, nights_unseen = last_known(panel.values[:, :-1])
        self.taught = np.where(self.special, np.nan, panel.values)[:, :-1]
        self.sound = np.where(faults.spoilt[:, :-1], np.nan, self.taught)
        self.nights = (panel.seen & ~self.special)[:, :-1].sum(axis=1)

        young = self.young or YoungData.none(panel)
        aggregates = self.aggregates or Aggregates.none(panel)
        days = self.days = with_records(Days.of(panel, young.is_filling), panel, aggregates.sides)
        # The step back from a fault is no more usual than the fault. Nor are those of a slice that moved with its tile.
        spoilt = faults.spoilt | faults.spoilt[panel.totals]
        is_odd_step = days.is_summed[:, None] & (spoilt | after(spoilt)) & ~faults.spoilt
        untaught = self.special | is_odd_step
        self.presence = Presence.of(panel, days, untaught, faults)
        daily = np.where(is_odd_step | self.presence.empty, np.nan, days.daily(panel.values))[:, :-1]
        self.sizes = np.where(self.special[:, :-1], np.nan, daily)
        self.scale = Scale.of(panel, days, self.sizes)
        months = Months(panel.days, self.working, declared.monthly, self.presence.closed, panel.seen)
        meant = days.daily(np.where(faults.brief, faults.stand_ins, panel.values))[:, :-1]
        readings = (self.sizes, daily, np.where(faults.brief[:, :-1], meant, np.nan))
        self.forecast = forecast(Readings(*map(self.scale.to, readings)), months, days.holds, faults.onsets)
        self.yearly, self.peak = None, np.zeros(len(panel.series))
        if self.years:
            sound, actual = self.scale.to(self.sizes), self.scale.to(days.daily(faults.actual)[:, :-1])
            self.yearly = Yearly(
                self.years, panel, days, self.scale, self.presence, self.forecast, self.working, sound, actual
            )
            self.peak = np.max([self.peak, *self.yearly.peaks.values()], axis=0)
            self.forecast = self.forecast.plus(self.peak)

        # With no step to go by yet, a total to date adds its average day, and a rolling one nothing.
        # One that has had no rows, as when it is first seen on a Sunday the 1st, has no average day.
        self._average_days = np.where(days.accumulates[:, None], (panel.values / young.spans)[:, :-1], np.nan)
        first_step = last_known(self._average_days)[0]
        fallback = np.where(days.is_summed, known_or(first_step, 0), np.nan)
        fallback[days.accumulates & (self.previous == 0)] = np.nan
        sizes = known_or(tidy(self.scale.back(self.forecast.due)), fallback[:, None])
        due = np.where(self.presence.closed & days.adds_up[:, None], 0, sizes)
        # What a declared date should add is unknown, so a total that is wrong carries its fault through it unchanged.
        is_carried = self.special & (days.adds_up & days.accumulates & faults.is_open)[:, None]
        least, most = np.where(declared.busy, due, np.minimum(due, 0)), np.where(declared.busy, np.inf, due)
        due = np.where(is_carried, known_or(np.clip(days.steps(faults.actual), least, most), due), due)
        self._in_doubt = np.where(self.special & ~is_carried & days.missed(panel.values), due, 0).sum(axis=1)
        """What was due on the declared dates among the nights that were missed."""
        self.start, self.nights_missed = days.start(panel.values, due)
        self.size = sizes[:, -1]
        """Tonight's day, if it has rows."""
        self.extremes = Extremes.of(panel, days, aggregates.sides, faults.spoilt | faults.brief)
        self.levelling = Levelling.of(panel, days, aggregates.is_distinct, self.special, faults, young.spans)
        self.own = np.where(self.levelling.applies, self.levelling.likely, self.start + due[:, -1])
        """What the series' own history suggests."""
        if self.extremes:
            self.own = known_or(self.extremes.likely, self.own)
        worth = np.where(self.levelling.applies, self.own, self.size)
        self.worth = np.abs(np.where(days.is_rolling_total, self.own / days.window, worth))
        """What a move is a percentage of: the value or, for a total of many days, one day's worth."""
        self.due = due
        """Each night's day, at tonight's level."""
        self.surprises = days.steps(faults.actual) - np.where(days.is_summed[:, None], due, 0)
        """How far each night's step, tonight's included, was from what was due."""
        self.starts_afresh = (days.restarts[:, ::-1] & (np.arange(due.shape[1]) <= nights_unseen[:, None])).any(axis=1)
        self.last_gap = np.where(self.starts_afresh, 0, faults.last_gap)

    @cached_property
    def learning(self) -> Mask:
        is_young = self.nights < self.nights_to_learn
        is_seldom_seen = (count(self.forecast.errors) < self.nights_to_learn // 2) & np.isnan(self.faults.reach)
        # "Last month" holds still for weeks, and that says nothing about the next month.
        has_turned = self.starts_afresh & ~self.days.accumulates
        is_seldom_seen &= ~self.levelling.applies  # it may seldom have a step, but is not judged by those
        return np.asarray(is_young | is_seldom_seen | has_turned | self.faults.was_learning | np.isnan(self.own))

    @cached_property
    def stand_in(self) -> Floats:
        """What later nights learn from if tonight is flagged. A peak that was only due is no level to carry on."""
        ordinary = self.scale.back((self.forecast.due[:, -1] - self.peak)[:, None])[:, 0]
        return np.where((self.peak > 0) & ~self.days.is_summed, ordinary, self.own)

    @cached_property
    def has_left_its_fault(self) -> Mask:
        """A distinct count or a record starts from nothing, so how far off an earlier period was is no guide."""
        is_off = (self.faults.current & ~np.isnan(self.faults.gaps) & self.days.in_period[:, :-1]).any(axis=1)
        return np.asarray((self.levelling.applies | (self.extremes.applies if self.extremes else False)) & ~is_off)

    @cached_property
    def is_masked(self) -> Mask:
        """A yearly event is due that goes against its fault, and the two together could look ordinary."""
        if self.yearly is None:
            return np.zeros_like(self.is_faulty)
        return np.asarray((self.yearly.effects * self.last_gap[:, None] < 0).any(axis=1))

    @cached_property
    def knows_the_holiday(self) -> Mask:
        """Last year's shows what to expect. A total of many days could not be followed back from a fault on it."""
        is_known = self.yearly.knows_the_holiday if self.yearly else False
        return np.asarray(is_known & ~self.is_faulty & ~self.learning & ~self.days.is_summed)

    @cached_property
    def is_untried(self) -> Mask:
        """It is lower on its first Saturday or Sunday, or higher on its first weekday, as most businesses are."""
        seen = self.panel.seen[:, :-1] & ~self.special[:, :-1]
        if self._is_weekend[-1]:
            is_as_most = ~seen[:, ::WEEK].any(axis=1) & ~(self.value > self.own)
        else:
            is_as_most = ~seen[:, ~self._is_weekend[:-1]].any(axis=1) & (self.value > self.own)
        is_a_volume = (self.days.adds_up & ~self.days.rolls & ~(self.value < self.start)) | self.presence.empty[:, -1]
        return np.asarray(is_as_most & is_a_volume & self.learning & ~self.is_faulty)

    @cached_property
    def _is_weekend(self) -> Mask:
        return np.array([not WEEKDAYS.includes(day) for day in self.panel.days])

    @cached_property
    def busyness(self) -> Floats:
        """Each night's weekday against a usual day."""
        return np.where(self.scale.is_log, np.exp(self.forecast.weekly), 1)

    @cached_property
    def share(self) -> Floats:
        """Of its tile, for a slice."""
        return peers.shares(self.panel, self.days.adds_up)

    @cached_property
    def is_newcomer(self) -> Mask:
        return np.asarray(self.nights < self.nights[self.panel.totals])

    @cached_property
    def may_be_empty(self) -> Mask:
        panel, window = self.panel, self.days.window
        is_unproven = panel.is_slice & ((self.share < budget.MATERIAL) | (self.nights < WEEK))
        # A thin slice is too noisy to show a quiet weekday, but its tile does.
        busyness = np.minimum(self.busyness[:, -1], self.busyness[panel.totals, -1])
        chances = self.presence.chance_of_none(busyness / window, is_unproven)
        # A slice that has only just appeared may as well go again.
        is_passing = self.is_newcomer & (self.nights < self.nights_to_learn + window - 1)
        # A total to date never makes up for a first weekend, so a flag for it would outlast the learning.
        is_unseen = self.days.accumulates & (count(self.days.steps(self.faults.actual)[:, :-1:WEEK]) == 0)
        # A count of failures may never have been anything but 0.
        is_always_zero = ~(np.abs(panel.values) > 0).any(axis=1) & ~panel.blank[:, -1] & ~self.is_faulty
        chances[~panel.seen[:, -1] | is_passing | is_unseen | is_always_zero | (self.nights == 0)] = 1
        if self.yearly:
            chances[self.yearly.was_shut] = 1
        with_its_tile = (panel.totals != np.arange(len(chances))) & self.presence.empty[panel.totals, -1]
        can_be_missed = budget.can_be_missed(panel, chances, self.share, self.false_alerts_a_month)
        return np.asarray(~can_be_missed | with_its_tile)

    @cached_property
    def resting(self) -> Floats:
        """Where a rolling value should come to rest after a fault. Its last sound night may have held an odd day."""
        was_faulty = self.is_faulty | self.faults.aftermath.any(axis=1)
        return np.where(self.days.rolls & was_faulty, median(self.sound[:, -5 * WEEK :]), np.nan)

    @cached_property
    def options(self) -> Floats:
        """A row for each series: its own baseline, and then each other value that would be no surprise."""
        days, sizes, added = self.days, self.sizes, self.value - self.start
        # A rolling total's step is the day that enters, less a usual day.
        leaves = days.is_rolling_total * known_or(self.worth, 0)
        # A total that was first seen on a Friday has no weekday's step on Monday, but had an average day then.
        is_alike = self._is_weekend[:-1] == self._is_weekend[-1]
        like_steps = np.where(is_alike, days.steps(self.panel.values)[:, :-1], np.nan)
        has_no_step = days.is_summed & ~self._is_weekend[-1] & (count(like_steps) == 0)
        like_days = np.where(is_alike, np.where(has_no_step[:, None], self._average_days, sizes), np.nan)
        daily = [
            np.where(self.is_faulty[:, None], np.nan, self.scale.back(self.forecast.alternatives)),
            self._by_the_month(added),
            peers.with_the_rest(self.panel, added + leaves, self.own - self.start + leaves, days.adds_up) - leaves,
            # Where nothing at all would be no surprise, nor is a little.
            np.where(self.may_be_empty & days.adds_up & ~days.rolls, np.clip(added, 0, self.size), np.nan),
            # Until a rhythm is known, last night, the last like day, last week and the last period's first day are
            # each as good a guess.
            *(np.where(self.learning & ~self.is_faulty, last_known(each)[0], np.nan) for each in (sizes, like_days)),
            np.where(self.nights < 3 * WEEK, sizes[:, -WEEK], np.nan),
            np.where(self.starts_afresh, last_known(np.where(days.restarts[:, :-1], sizes, np.nan))[0], np.nan),
        ]
        if self.yearly:
            as_last_year = np.clip(added[:, None], *map(self.scale.back, self.yearly.ranges))
            daily.append(np.where(self.is_faulty[:, None], np.nan, as_last_year))
        others = self.start[:, None] + np.column_stack(daily), self.own[:, None] + self._undoings(), self.resting
        without_holidays = np.where(days.is_summed & (self._in_doubt != 0), self.own - self._in_doubt, np.nan)
        offered = np.column_stack([*others, without_holidays])
        return np.column_stack([self.own, offered[:, ~np.isnan(offered).all(axis=0)]])

    def _by_the_month(self, added: Floats) -> Floats:
        """A big day that is due may be half as big. A band around that as well would hide that it never came."""
        nearest = np.clip(added, *self.scale.back(self.forecast.monthly).T)
        return np.where((added - nearest) * self.forecast.must < 0, np.nan, nearest)

    def _undoings(self) -> Floats:
        """A value of many days holds on to an earlier surprise, and it is no news when it lets go."""
        days, faults, surprises = self.days, self.faults, self.surprises
        entered = surprises.shape[1] - 1 - days.window.astype(int)
        leaving = np.where(days.rolls & (entered >= 0), ranked(surprises, entered), np.nan)
        glitch = np.where(faults.spoilt[:, -2], np.nan, surprises[:, -2])
        # Rows that a fault kept back may be made up for during the week after it.
        arrears = np.nansum(np.where(faults.aftermath, surprises, 0), axis=1)
        stays_off = np.where(faults.is_one_off, self.last_gap, 0)
        shifts = np.column_stack([-leaving, -glitch, -arrears, stays_off, stays_off - leaving])
        return np.where(((days.accumulates | days.rolls) & ~self.starts_afresh)[:, None], shifts, np.nan)
