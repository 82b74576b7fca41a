"""Judging earlier nights on tonight's rows, by setting the clock back wherever that is known to show the past."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

from dashboard_monitor.collect.observer import Collected
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.engines.interface import Warehouse
from dashboard_monitor.model.definitions import Place
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.past import PeriodValue
from dashboard_monitor.model.periods import Grain, Period
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.series import VALUE, View
from dashboard_monitor.night.comparisons import Comparison
from dashboard_monitor.night.history import stages_judged_by
from dashboard_monitor.night.preview import Judged, Preview
from dashboard_monitor.night.unjudged import subject_of
from dashboard_monitor.project.rules import FlagType, Rule, Watch

_LEAST_KEPT = 0.98
"""The share of a window's rows that must still be there. A few may be deleted from a table that keeps its past."""


class EarlierNight(NamedTuple):
    night: date
    flags: list[Result]
    """Under blocking rules. Only a tile's own has a `display`."""
    judged: list[Observation]
    """Tonight's total of each widget or dataset that a blocking rule covers, and that was judged for this night."""
    unjudged: list[Observation]
    """And of each that could not be, although the night's rows may be there."""
    comparisons: list[Comparison]
    totals: dict[View, Observation]
    """With the clock at this night."""


class EarlierNights:
    def __init__(self, tonight: Preview, published: Warehouse, last_shown: date) -> None:
        """`published` has the rows that viewers see, which are those of the night `last_shown`."""
        rules = {rule.name for rule in tonight.rulebook.raising if _judges_one_night(rule)}
        self._tonight, self._published, self._last_shown = tonight, published, last_shown
        self._preview = replace(tonight, rulebook=replace(tonight.rulebook, only=rules))

    @cached_property
    def guarded(self) -> dict[View, Observation]:
        """What a blocking rule covers, less what shows all time: tonight's value of that has every night's rows."""
        totals = totals_in(self._tonight.collected).items()
        return {view: each for view, each in totals if self._is_covered(each) and not shows_all_time(each)}

    def judge(self, night: date) -> EarlierNight:
        collected = self._preview.collect(night, observed=False)
        totals = totals_in(collected)
        # A chart by day dates its rows by its axis, even if its window has no end.
        by_axis = {view for view, each in totals.items() if each.grain is Grain.DAY and not each.is_evidence}
        if by_axis:
            collected = [row for row in collected if row.series.view not in by_axis]
            collected += (row for row in self._preview.collect(night) if row.series.view in by_axis)
        with_days = {row.series.view for row in collected if isinstance(row, PeriodValue) and row.value is not None}
        sound = {view for view, each in totals.items() if self._shows_the_past(each, has_new_days=view in with_days)}
        evidence = list(_as_evidence(collected, sound))
        flags, comparisons = self._preview.judge(night, evidence) if sound & self.guarded.keys() else Judged([], [])
        compared = sound - {each.total.series.view for each in comparisons if not each.has_baseline}
        places = {_place(totals[view].definition) for view in sound}
        return EarlierNight(
            night,
            [
                replace(flag, display=_display(flag, totals))
                for flag in flags
                if flag.blocking and (flag.outcome is not Outcome.ERROR or _place(flag) in places)
            ],
            judged=[each for view, each in self.guarded.items() if view in compared],
            unjudged=[
                each
                for view, each in self.guarded.items()
                if view in totals and view not in sound and _may_hide(totals[view], each)
            ],
            comparisons=comparisons,
            totals=totals,
        )

    def _is_covered(self, total: Observation) -> bool:
        rulebook = self._preview.rulebook
        return any(
            (Stage.PROFILES in stages_judged_by([rule])) == (total.stage is Stage.PROFILES)
            and rule in rulebook.applying_to(subject := subject_of(rule, rulebook, total.definition))
            and (rule.type is not FlagType.CONSISTENCY or subject.metric is not None)
            for rule in rulebook.raising
        )

    def _shows_the_past(self, then: Observation, *, has_new_days: bool) -> bool:
        """One day is whole if it is there at all. A blank or a longer window needs a table that keeps its past."""
        if not (then.stage is Stage.PROFILES or then.definition.keeps_to_its_period):
            return False
        if then.grain is Grain.DAY and has_new_days:
            return True
        if not then.standing.is_evidence or (then.status == "ok" and shows_all_time(then)):
            return False
        is_one_day = then.period.first_day is not None and then.period.first_day == then.period.last_day
        return (is_one_day and _size(then) > 0) or then.series.view in self._kept

    @cached_property
    def _kept(self) -> set[View]:
        """Those that still find, at the clock of the last published night, the rows that they showed then."""
        published = replace(self._preview, runner=Runner(self._published, self._preview.runner.now))
        now, then = (totals_in(each.collect(self._last_shown, observed=False)) for each in (self._preview, published))
        return {view for view in now.keys() & then.keys() if _size(now[view]) >= _LEAST_KEPT * _size(then[view]) > 0}


def _judges_one_night(rule: Rule) -> bool:
    """Tonight's look at settled periods, columns and definitions already takes in whatever changed since."""
    return rule.type is not FlagType.RESTATEMENT and rule.watch not in (Watch.COLUMNS, Watch.DEFINITION)


def _place(place: Place) -> tuple[str | None, ...]:
    return place.dashboard, place.page, place.widget, place.dataset


def totals_in(collected: Sequence[Collected]) -> dict[View, Observation]:
    seen = (each for each in collected if isinstance(each, Observation) and not each.series.dimensions)
    return {
        each.series.view: each
        for each in seen
        if each.series.measure == ("row_count" if each.stage is Stage.PROFILES else VALUE)
    }


def _size(total: Observation) -> float:
    """Its rows or, where they are not counted, its value."""
    return abs((total.value if total.weight is None else total.weight) or 0)


def shows_all_time(total: Observation) -> bool:
    return is_all_time(total.period, total.grain)


def is_all_time(period: Period, grain: Grain | None) -> bool:
    """A chart over time is judged by its newest period, whatever its window."""
    return not (grain or period.first_day or period.other_terms)


def _may_hide(then: Observation, tonight: Observation) -> bool:
    """Whether the night may have rows that tonight's value leaves out."""
    if then.is_evidence and not _size(then):
        return False
    last_day = min(then.period.last_day or then.date, then.date)
    return bool(tonight.grain or tonight.period.other_terms) or (tonight.period.first_day or date.min) > last_day


def _as_evidence(collected: Sequence[Collected], sound: set[View]) -> Iterable[Collected]:
    """The others stay as undated values, so that no tile is compared with one of them."""
    for row in collected:
        if row.series.view in sound or isinstance(row, Result):
            yield row
        elif isinstance(row, Observation):
            yield replace(row, standing=Standing.UNDATED)


def _display(flag: Result, totals: dict[View, Observation]) -> str | None:
    total = totals.get(flag.series.view)
    return total.display if total and total.stage is Stage.KPIS else None
