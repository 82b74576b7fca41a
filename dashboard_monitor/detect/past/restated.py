"""Which of a measure's periods stand restated tonight, under one rule."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import chain

from dashboard_monitor.detect.past.revisions import Revision, Revisions
from dashboard_monitor.detect.past.settling import A_WEEK, Settling, learn_settling
from dashboard_monitor.model.decisions import Acceptance
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import Aspect, is_unchanged
from dashboard_monitor.model.periods import Grain, Period
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import Dimensions, Series
from dashboard_monitor.model.wording import percent_from
from dashboard_monitor.project.rules import FlagType, Rule

_MOVES = (FlagType.ANOMALY, FlagType.SLICE_DEVIATION)


def series_of_period(tile: Observation, period: Period) -> Series:
    """Without its dimension, it stands for all the periods that have no flag of their own."""
    return Aspect.SETTLED_PERIODS.of(tile.series).at("period", f"{period.first_day or ''}/{period.last_day}")


@dataclass
class Findings:
    restated: dict[Series, Revision] = field(default_factory=dict)
    """Each period's revisions since it was last as it should be, as one."""
    back: dict[Series, Revision] = field(default_factory=dict)
    settling: Settling = field(default_factory=lambda: Settling.declared(0))


@dataclass
class Comparison:
    tile: Observation
    seen: Revisions
    results: Sequence[Result]
    """Of the same measure, on earlier nights."""
    accepted: Sequence[Acceptance]
    nearby: Sequence[Result] = ()
    """Of the whole dashboard, on earlier nights."""

    def findings(self, rule: Rule) -> Findings:
        found = Findings(settling=self._settling(rule))
        for revision in self.seen.revisions:
            series = series_of_period(self.tile, revision.period)
            if self._acceptance(revision):
                continue
            if series in found.restated:
                found.restated[series] = whole = found.restated[series].followed_by(revision)
                is_young = whole.age <= found.settling.days and found.settling.is_too_large(self._first(whole))
                if not _differs(whole, 0) or (is_young and not found.settling.is_too_large(whole)):
                    found.back[series] = found.restated.pop(series)
            elif self._is_a_restatement(revision, found.settling):
                found.restated[series] = revision
        found.restated = {key: each for key, each in found.restated.items() if _differs(each, rule.threshold or 0)}
        return found

    def _settling(self, rule: Rule) -> Settling:
        if rule.settles_after is not None:
            return Settling.declared(rule.settles_after)

        def teaches(revision: Revision) -> bool:
            acceptance = self._acceptance(revision)
            is_usual_now = acceptance is not None and not acceptance.one_off and revision.age <= A_WEEK
            was_news = self._was_flagged(revision) or self._is_a_mend(revision)
            return _differs(revision, rule.threshold or 0) and (is_usual_now or not was_news)

        tile = self.tile
        return learn_settling(self.seen, tile.date, tile.grain, teaches, adds_up=tile.definition.form.adds_up)

    def _is_a_restatement(self, revision: Revision, settling: Settling) -> bool:
        if revision.age < 1 or self._is_a_mend(revision):
            return False
        if self._was_flagged(revision):
            return revision.age > settling.days_of_habit or settling.is_too_large(revision)
        if revision.night == self.tile.date:
            return revision.age > settling.days or settling.is_too_large(revision)
        # Its own night's detection may not have run.
        return (self.tile.date - revision.night).days <= A_WEEK and revision.age > max(settling.days, A_WEEK)

    def _first(self, whole: Revision) -> Revision:
        return next(each for each in self.seen.revisions if (each.night, each.period) == (whole.night, whole.period))

    def _acceptance(self, revision: Revision) -> Acceptance | None:
        series = series_of_period(self.tile, revision.period)
        return next((each for each in self.accepted if revision.night <= each.until and each.covers(series)), None)

    def _was_flagged(self, revision: Revision) -> bool:
        series = series_of_period(self.tile, revision.period)
        return not self._told.isdisjoint({(revision.night, series), (revision.night, series.total)})

    def _is_a_mend(self, revision: Revision) -> bool:
        """The period was flagged while it was new, and has come nearer to what was expected."""
        changes, ended = revision.drawn | revision.slices, revision.period.last_day or date.max
        own = (
            flag
            for flag in self._flagged_when_new
            if (flag.period == revision.period.first_day if self.tile.grain else flag.date >= ended)
        )
        # Another widget may have flagged the very same number, as a tile of yesterday does for a daily chart's slice.
        alike = (
            flag
            for key, change in changes.items()
            for flag in self._flagged_nearby.get((ended, key), ())
            if change.then and is_unchanged(flag.value, change.then)
        )
        for flag in chain(own, alike):
            change = changes.get(flag.series.dimensions)
            if change and flag.date < revision.night and flag.expected is not None:
                before, after = (abs((value or 0) - flag.expected) for value in change)
                if after < before / 2:
                    return True
        return False

    @cached_property
    def _flagged_nearby(self) -> dict[tuple[date, Dimensions], list[Result]]:
        flags = defaultdict(list)
        for each in self.nearby:
            if each.tripped and each.type in _MOVES and each.series.context == self.tile.series.context:
                flags[each.date, each.series.dimensions].append(each)
        return flags

    @cached_property
    def _told(self) -> set[tuple[date, Series]]:
        return {(each.date, each.series) for each in self.results if each.type is FlagType.RESTATEMENT}

    @cached_property
    def _flagged_when_new(self) -> list[Result]:
        moves = (each for each in self.results if each.type in _MOVES)
        is_to_date = self.tile.grain is not Grain.DAY
        return [each for each in moves if each.tripped and not (is_to_date and Aspect.NEWEST_PERIOD.has(each.series))]


def _differs(revision: Revision, threshold: float) -> bool:
    return any(not is_unchanged(*each) and percent_from(*each) > threshold for each in revision.drawn.values())
