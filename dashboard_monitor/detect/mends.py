"""Whether a flagged day has been mended: it must now pass as it would have had to on an ordinary night."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import NamedTuple

from dashboard_monitor.detect.dataset_looks import DatasetLooks
from dashboard_monitor.detect.recall import Neighbour, Recall, Yardstick
from dashboard_monitor.detect.second_looks import Look, MissedLookError, SecondLooks, UndecidedError, is_one_day
from dashboard_monitor.model.extents import Extent
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import is_unchanged
from dashboard_monitor.model.periods import Period
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.series import Dimensions, slice_name

_Growth = Callable[[Dimensions], float]
"""What late rows have made of a total or a slice by now, as a multiple of its first value."""


class Verdict(NamedTuple):
    """Whether a flagged value has been mended."""

    outcome: Outcome = Outcome.NOT_EVALUATED
    state: str | None = None
    """What it shows, if that can be said."""
    value: float | None = None


class _Fault(NamedTuple):
    dimensions: Dimensions
    value: float | None


@dataclass
class Mends:
    recall: Recall
    looks: SecondLooks
    looks_at_others: SecondLooks
    """They have their own limit, as a day is not mended until one night has seen them all."""
    datasets: DatasetLooks

    def verdict(
        self, flag: Result, then: Observation, tonight: Observation | None, *, has_waited: bool = False
    ) -> Verdict | None:
        """None if it could not look. `tonight` is None for a widget that has gone.

        `has_waited` means that the last look left the day undecided.
        """
        own = _yardstick(flag, then)
        try:
            look = self._look_at(own)
        except MissedLookError:
            return None
        if look is None:
            return None
        shows = _shows(then, look.value)
        as_when_new = _over(look.value, own.extent.grown(self.recall.night.date, own.dimensions))
        if look.repeats(flag, then) and not own.is_sound(as_when_new):
            return Verdict(Outcome.FAILED, f"still {shows}", look.value)
        try:
            if (look.value or 0) < (flag.value or 0) and self._may_have_lost_its_oldest_days(then, tonight):
                return Verdict(Outcome.NOT_EVALUATED, f"now {shows}", look.value)
            if not (look.value or own.is_sound(look.value)):
                return Verdict()  # rows that have all gone are no evidence, as the table may not keep its past
            objection = self._objection(flag, own, has_waited)
        except UndecidedError as why:
            return Verdict(state=f"now {shows}, but {why}")
        return Verdict(
            Outcome.PASSED if objection is None else Outcome.FAILED, f"now {shows}{objection or ''}", look.value
        )

    def relapse(self, flag: Result, then: Observation, tonight: Observation | None, mended: float | None) -> Verdict:
        """Whether a `mended` value and its slices are still sound, but for late rows and the expiry of old ones."""
        own = _yardstick(flag, then)
        try:
            if (look := self._look_at(own)) is None:
                return Verdict()
            is_as_mended = is_unchanged(look.value, mended) and self._passes_as_new(own)
            if is_as_mended or self._has_expired(then, tonight, look.value, mended):
                return Verdict(Outcome.PASSED)
            objection = self._own_objection(own, has_waited=True)
        except UndecidedError:
            return Verdict()
        if objection is None:
            return Verdict(Outcome.PASSED)
        return Verdict(Outcome.FAILED, f"now {_shows(then, look.value)}{objection}", look.value)

    def on_its_own_night(self, flag: Result, then: Observation) -> Verdict | None:
        """Of a flag that a rerun withdrew. None if no later night can watch it, or if only its rule has changed."""
        own = _yardstick(flag, then)
        try:
            if (look := self._look_at(own)) is None or not self._passes_as_new(own):
                return None
        except MissedLookError:  # the rerun has just judged these rows, and the next night looks again
            return Verdict(Outcome.PASSED, "passed when its night was run again")
        except UndecidedError:
            return None
        return Verdict(Outcome.PASSED, f"now {_shows(then, look.value)}", look.value)

    def _passes_as_new(self, own: Yardstick) -> bool:
        """This reads no history."""
        return _Check(own, self.looks, self.recall, has_waited=False).fault_at(_no_growth) is None

    def _has_expired(
        self, then: Observation, tonight: Observation | None, now: float | None, mended: float | None
    ) -> bool:
        if not now:
            return not self._keeps_older_days(then)
        return now < (mended or 0) and self._may_have_lost_its_oldest_days(then, tonight)

    def _look_at(self, own: Yardstick) -> Look | None:
        return self.looks.at(own.then, (*own.extent.place_on_axis, *own.dimensions))

    def _may_have_lost_its_oldest_days(self, then: Observation, tonight: Observation | None) -> bool:
        has_slid = not tonight or (tonight.period.first_day or date.min) > (then.period.first_day or date.min)
        return has_slid and not is_one_day(then) and not self._keeps_older_days(then)

    def _keeps_older_days(self, then: Observation) -> bool:
        """A table that still has all of an earlier window has not dropped this one's."""
        earlier = [each for each in self.recall.earlier(then) if _reaches_back(each.then, then)]
        return any((_total_growth(self.looks, each) or 0) >= 1 for each in earlier)

    def _own_objection(self, own: Yardstick, has_waited: bool) -> str | None:
        if (fault := _Check(own, self.looks, self.recall, has_waited).fault()) is None:
            return None
        return "" if fault.dimensions == own.dimensions else f", but {_in_words(own.then, fault)}"

    def _objection(self, flag: Result, own: Yardstick, has_waited: bool) -> str | None:
        """None for a mend, and empty if the flagged value itself is not back."""
        if (objection := self._own_objection(own, has_waited)) is not None:
            return objection
        if objection := next(self._objections_to(own.extent.period, flag, has_waited), None):
            return f", but {objection}"
        for day in self.recall.days_missed_beside(own):
            if objection := next(self._objections_to(day, flag, has_waited), None):
                return f", but on {day.in_words}, which no observed night judged, {objection}"
        return None

    def _objections_to(self, days: Period, flag: Result, has_waited: bool) -> Iterator[str]:
        """Of the other widgets that show just those days, and then of the datasets."""
        for other in self.recall.other_widgets(flag, days):
            name = other.then.name + (f" on {other.then.dashboard}" if other.then.dashboard != flag.dashboard else "")
            try:
                fault = _Check(other, self.looks_at_others, self.recall, has_waited).fault()
            except UndecidedError:
                raise UndecidedError(f"{name} could not be checked") from None
            if fault:
                yield f"{name} {'for ' if fault.dimensions else ''}{_in_words(other.then, fault)}"
        for drift in filter(None, map(self.datasets.fault, self.recall.datasets(flag, days))):
            name = drift.name or ""
            yield f"{name[:1].lower()}{name[1:]} is {drift.display}"


@dataclass
class _Check:
    """Of one widget. Its limits are those of a new day, so what late rows have added since is taken out."""

    yardstick: Yardstick
    looks: SecondLooks
    recall: Recall
    has_waited: bool

    def fault(self) -> _Fault | None:
        """It is decided only if it comes out the same at every growth that the day may have had."""
        if not (growths := self._possible_growths()):
            if fault := self.fault_at(_no_growth):
                return fault
            raise UndecidedError("no earlier day shows what late rows add")
        faults = list(map(self.fault_at, growths))
        if not (any(faults) or self._grows_by_habit()):
            faults.append(self.fault_at(_no_growth))
        if any(faults) and not all(faults):
            raise UndecidedError("it is not yet known what late rows have added")
        return faults[0]

    def fault_at(self, growth: _Growth) -> _Fault | None:
        """A reload can bring a value back within its limits, and yet leave a whole slice out."""
        then, extent, dimensions, is_sound, expected = self.yardstick
        value = self._now(then, dimensions)
        if not is_sound(young := _over(value, growth(dimensions))):
            return _Fault(dimensions, value)
        # As on any night, a slice may have moved with its total.
        moved = young / expected if young and expected and not dimensions else 1
        for usual in extent.slices:
            value = self._now(then, usual.dimensions)
            young = _over(value, growth(usual.dimensions))
            if not (usual.lets_pass(young) or usual.lets_pass(_over(young, moved))):
                return _Fault(usual.dimensions, value)
        return None

    def _possible_growths(self) -> list[_Growth]:
        """A chart over time records its own. A tile's is between an older and a younger day's, if it can be known."""
        then, extent = self.yardstick.then, self.yardstick.extent
        if extent.place_on_axis:
            return [partial(extent.grown, self.recall.night.date)]
        older = next(filter(self._total_growth, self.recall.earlier(then)), None)
        if older is None or (grown := self._total_growth(older)) is None:
            return []
        if is_unchanged(grown, 1):
            return [_no_growth]
        younger = self.recall.later(then)
        # Days that have shrunk may have lost rows in the same reload as this one.
        has_lost_rows = then.definition.form.adds_up and grown < 1
        is_measured = younger and not has_lost_rows and self._total_growth(younger)
        return [partial(self._growth, older), partial(self._growth, younger) if younger and is_measured else _no_growth]

    def _grows_by_habit(self) -> bool:
        """A reload that inflates every day alike looks like growth, until a day that came after it fails to grow."""
        if self.yardstick.extent.place_on_axis:
            return True
        if not self.has_waited:
            return False
        last = self.recall.last_night(self.yardstick.then)
        return last is not None and not is_unchanged(self._total_growth(last) or 1, 1)

    def _total_growth(self, neighbour: Neighbour) -> float | None:
        return _total_growth(self.looks, neighbour)

    def _growth(self, neighbour: Neighbour, dimensions: Dimensions) -> float:
        """A slice that had no rows on that day is taken to grow as its total does."""
        recorded = neighbour.recorded.get(dimensions)
        own = _ratio(self._now(neighbour.then, dimensions), recorded) if recorded else None
        return own or self._total_growth(neighbour) or 1

    def _now(self, then: Observation, dimensions: Dimensions) -> float | None:
        """The slices of one column share a statement."""
        place = self.yardstick.extent.place_on_axis
        is_alone = dimensions in ((), self.yardstick.dimensions)
        look = self.looks.at(then, (*place, *dimensions)) if is_alone else self.looks.at_slice(then, place, dimensions)
        if look is None:
            raise UndecidedError("its slices could not be checked")
        return look.value


def _yardstick(flag: Result, then: Observation) -> Yardstick:
    extent = flag.extent or Extent(then.period, (), None, None)
    return Yardstick(then, extent, flag.series.dimensions, partial(_is_back, flag, then), flag.expected)


def _is_back(flag: Result, then: Observation, value: float | None) -> bool:
    """A slice of many days may have been expected to keep a fault for which only its tile had been flagged."""
    slices = flag.extent.slices if flag.extent and value is not None and not is_one_day(then) else ()
    usual = (each for each in slices if each.dimensions == flag.series.dimensions and not each.lets_pass(flag.value))
    return Look(value).mends(flag) or any(each.lets_pass(value) for each in usual)


def _total_growth(looks: SecondLooks, neighbour: Neighbour) -> float | None:
    look = looks.at(neighbour.then, ())
    return _ratio(look.value, neighbour.then.value) if look else None


def _reaches_back(earlier: Observation, then: Observation) -> bool:
    """A sum or a count shows whether its oldest days are there. Any other value shows only that some days are."""
    ends_before = (earlier.period.last_day or date.max) <= (then.period.first_day or date.min)
    return bool(earlier.value) and (then.definition.form.adds_up or ends_before)


def _no_growth(_: Dimensions) -> float:
    return 1


def _ratio(now: float | None, then: float | None) -> float | None:
    if is_unchanged(now, then):
        return 1
    return now / then if now and then and now / then > 0 else None


def _over(value: float | None, divisor: float) -> float | None:
    return None if value is None else value / divisor


def _in_words(then: Observation, fault: _Fault) -> str:
    series = then.series._replace(dimensions=fault.dimensions)
    shows = _shows(then, fault.value)
    return f"{series.column} {slice_name(series.member)} {shows}" if fault.dimensions else shows


def _shows(then: Observation, value: float | None) -> str:
    return "has no rows" if value is None else f"shows {then.show_exactly(value)}"
