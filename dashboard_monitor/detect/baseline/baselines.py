"""What each series should show on the last night of a panel, and what else would be no surprise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dashboard_monitor.detect.baseline import budget, peers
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
from dashboard_monitor.detect.baseline.days import Days
from dashboard_monitor.detect.baseline.declared import Declared
from dashboard_monitor.detect.baseline.faults import Faults
from dashboard_monitor.detect.baseline.forecasts import Readings, forecast
from dashboard_monitor.detect.baseline.panel import WEEK, Panel
from dashboard_monitor.detect.baseline.presence import Presence
from dashboard_monitor.detect.baseline.rhythms import Months
from dashboard_monitor.detect.baseline.scales import Scale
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

    def __post_init__(self) -> None:
        panel, faults, declared = self.panel, self.faults, self.declared or Declared.none(self.panel)
        self.value, self.in_points, self.is_faulty = panel.values[:, -1], panel.in_points, faults.is_open
        self.previous, nights_unseen = last_known(panel.values[:, :-1])
        self.taught = np.where(self.special, np.nan, panel.values)[:, :-1]
        self.sound = np.where(faults.spoilt[:, :-1], np.nan, self.taught)
        self.nights = (panel.seen & ~self.special)[:, :-1].sum(axis=1)

        days = self.days = Days.of(panel)
        # The step back from a fault is no more usual than the fault.
        is_step_back = days.is_summed[:, None] & after(faults.spoilt) & ~faults.spoilt
        untaught = self.special | is_step_back
        self.presence = Presence.of(panel, days, untaught, faults)
        daily = np.where(is_step_back | self.presence.empty, np.nan, days.daily(panel.values))[:, :-1]
        self.sizes = np.where(self.special[:, :-1], np.nan, daily)
        self.scale = Scale.of(panel, days, self.sizes)
        months = Months(panel.days, self.working, declared.monthly, self.presence.closed, panel.seen)
        meant = days.daily(np.where(faults.brief, faults.stand_ins, panel.values))[:, :-1]
        readings = (self.sizes, daily, np.where(faults.brief[:, :-1], meant, np.nan))
        self.forecast = forecast(Readings(*map(self.scale.to, readings)), months, days.holds, faults.onsets)

        # With no step to go by yet, a total to date adds its average day, and a rolling one nothing.
        # One that has had no rows, as when it is first seen on a Sunday the 1st, has no average day.
        first_step = np.where(days.accumulates, last_known((panel.values / panel.spans)[:, :-1])[0], 0)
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
        self.own = self.start + due[:, -1]
        """What the series' own history suggests."""
        self.worth = np.abs(np.where(days.is_rolling_total, self.own / days.window, self.size))
        """What a move is a percentage of: the value or, for a total of many days, one day's worth."""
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
        return np.asarray(is_young | is_seldom_seen | has_turned | self.faults.was_learning | np.isnan(self.own))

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
        is_untried = self.days.accumulates & (count(self.days.steps(self.faults.actual)[:, :-1:WEEK]) == 0)
        chances[~panel.seen[:, -1] | is_passing | is_untried | (self.nights == 0)] = 1
        with_its_tile = (panel.totals != np.arange(len(chances))) & self.presence.empty[panel.totals, -1]
        return np.asarray(~budget.can_be_missed(chances, self.share, self.false_alerts_a_month) | with_its_tile)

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
        daily = [
            np.where(self.is_faulty[:, None], np.nan, self.scale.back(self.forecast.alternatives)),
            np.clip(added, *self.scale.back(self.forecast.monthly).T),
            peers.with_the_rest(self.panel, added + leaves, self.own - self.start + leaves, days.adds_up) - leaves,
            # Where nothing at all would be no surprise, nor is a little.
            np.where(self.may_be_empty & days.adds_up & ~days.rolls, np.clip(added, 0, self.size), np.nan),
            # Until a rhythm is known, last night, last week and the last period's first day are as good a guess.
            np.where(self.learning & ~self.is_faulty, last_known(sizes)[0], np.nan),
            np.where(self.nights < 3 * WEEK, sizes[:, -WEEK], np.nan),
            np.where(self.starts_afresh, last_known(np.where(days.restarts[:, :-1], sizes, np.nan))[0], np.nan),
        ]
        others = self.start[:, None] + np.column_stack(daily), self.own[:, None] + self._undoings(), self.resting
        without_holidays = np.where(days.is_summed & (self._in_doubt != 0), self.own - self._in_doubt, np.nan)
        return np.column_stack([self.own, *others, without_holidays])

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
