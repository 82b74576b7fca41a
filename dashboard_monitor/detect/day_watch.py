"""A night's second looks: at the flagged days that are not mended, and then at those that lately were."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import islice

from dashboard_monitor.detect.flagged_days import FlaggedDay, FlaggedDays
from dashboard_monitor.detect.mends import Mends, Verdict
from dashboard_monitor.detect.widgets_showing import WidgetsShowing
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import underlying
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.series import Series

_UNCHECKED = "could not be checked again"
_MENDS_WATCHED_FOR = timedelta(days=14)
"""A mend that was made by hand is often overwritten by one of the next loads."""
_MOST_SERIES_WATCHED = 10
"""Of one mended day. A load that spoils it again shows in its first few totals, however many widgets it has."""


@dataclass
class DayWatch:
    """Of earlier nights, it looks only at the days that some widget still covers."""

    days: FlaggedDays
    showing: WidgetsShowing
    widgets_on: Callable[[date], Mapping[Series, Observation]]
    mends: Mends
    watched_mends: Mends
    """Its statements have their own limit, so that unmended days cannot use them up."""

    def looks(self) -> Iterator[Result]:
        """The unmended day that has waited longest goes first, as statements may run out."""
        unmended = self.days.unmended()
        for day in filter(self._is_shown, sorted(unmended, key=_last_seen)):
            yield from self._until_one_is_not_mended(day)
        partly_mended = {(each.incident, each.night) for each in unmended}
        for day in sorted(self.days.mended(), key=_last_seen, reverse=True):
            is_recent = self.showing.night - _last_seen(day) <= _MENDS_WATCHED_FOR
            if (is_recent or (day.incident, day.night) in partly_mended) and self._is_shown(day):
                yield from self._relapses(day)
        for day in self.days.withdrawn(self.showing.night):
            yield from self._mended_by_this_rerun(day)

    def _is_shown(self, day: FlaggedDay) -> bool:
        return day.night < self.showing.night and any(self.showing.covering(day))

    def _until_one_is_not_mended(self, day: FlaggedDay) -> Iterator[Result]:
        for flag in filter(_can_be_looked_at, day.flags):
            then, tonight = self._as_flagged(flag), self._tonight(flag)
            verdict = self.mends.verdict(flag, then, tonight, has_waited=day.is_undecided) if then else Verdict()
            if verdict is None and self.mends.looks.is_spent:
                return
            look = self._result(flag, verdict or Verdict())
            yield look
            if look.outcome is not Outcome.PASSED:
                return

    def _relapses(self, day: FlaggedDay) -> Iterator[Result]:
        """A mend that still holds needs no new record. Any other counts as unmended again."""
        for flag in _watched(day):
            then, mend = self._as_flagged(flag), self.days.last_look_at(flag)
            assert mend
            verdict = self.watched_mends.relapse(flag, then, self._tonight(flag), mend.value) if then else Verdict()
            if verdict.outcome is not Outcome.PASSED:
                state = f"{verdict.state or _UNCHECKED}, after a mend on {mend.date}"
                yield self._result(flag, verdict._replace(state=state))

    def _mended_by_this_rerun(self, day: FlaggedDay) -> Iterator[Result]:
        """Its flags are gone, so these looks are what has later nights watch it."""
        for flag in _watched(day):
            if (then := self._as_flagged(flag)) and (verdict := self.watched_mends.on_its_own_night(flag, then)):
                yield self._result(flag, verdict)

    def _tonight(self, flag: Result) -> Observation | None:
        return self.widgets_on(self.showing.night).get(underlying(flag.series))

    def _as_flagged(self, flag: Result) -> Observation | None:
        """The question is whether the rows were mended, which only the definition that was flagged can answer."""
        assert flag.extent
        for night in (self.showing.night, flag.date):
            widget = self.widgets_on(night).get(underlying(flag.series))
            if widget and widget.definition.fingerprint == flag.extent.fingerprint:
                return replace(widget, date=flag.date, period=flag.extent.period, grain=None)
        return None

    def _result(self, flag: Result, verdict: Verdict) -> Result:
        extent, tonight = flag.extent, self._tonight(flag)
        assert extent
        is_edited = tonight is not None and tonight.definition.fingerprint != extent.fingerprint
        return Result(
            **flag.names(),
            series=flag.series,
            type=flag.type,
            name=flag.name,
            date=self.showing.night,
            stage=Stage.SECOND_LOOKS,
            outcome=verdict.outcome,
            message=f"{flag.name} for {extent.period.in_words} {verdict.state or _UNCHECKED}",
            cause="The widget has been edited since." if is_edited else "",
            value=verdict.value,
            since=flag.date,
            extent=replace(extent, slices=(), growth=()),
        )


def _last_seen(day: FlaggedDay) -> date:
    return day.last_look.date if day.last_look else day.night


def _watched(day: FlaggedDay) -> Iterator[Result]:
    return islice(filter(_can_be_looked_at, day.flags), _MOST_SERIES_WATCHED)


def _can_be_looked_at(flag: Result) -> bool:
    return bool(flag.extent and flag.extent.fingerprint) and underlying(flag.series).is_of_a_widget
