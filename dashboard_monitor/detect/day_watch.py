"""A night's second looks: at the flagged days that are not mended, and then at those that lately were."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta

from dashboard_monitor.detect.flagged_days import FlaggedDay, FlaggedDays
from dashboard_monitor.detect.mends import Mends, Verdict
from dashboard_monitor.detect.widgets_showing import WidgetsShowing
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import underlying
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.series import Series

_MENDS_WATCHED_FOR = timedelta(days=14)
"""A mend that was made by hand is often overwritten by one of the next loads."""


@dataclass
class DayWatch:
    """Of earlier nights, it looks only at the days that some widget still covers."""

    days: FlaggedDays
    showing: WidgetsShowing
    widgets_on: Callable[[date], Mapping[Series, Observation]]
    mends: Mends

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
        yield from self._mended_by_this_rerun()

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
        for flag in day.flags:
            then, mend = self._as_flagged(flag), self.days.last_look_at(flag)
            if then and mend and (verdict := self.mends.relapse(flag, then, self._tonight(flag), mend.value)):
                yield self._result(flag, verdict._replace(state=f"{verdict.state}, after a mend on {mend.date}"))

    def _mended_by_this_rerun(self) -> Iterator[Result]:
        """Their flags are gone, so these looks are what has later nights watch them."""
        for flag in filter(_can_be_looked_at, self.days.withdrawn(self.showing.night)):
            if (then := self._as_flagged(flag)) and (verdict := self.mends.on_its_own_night(flag, then)):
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
            message=f"{flag.name} for {extent.period.in_words} {verdict.state or 'could not be checked again'}",
            cause="The widget has been edited since." if is_edited else "",
            value=verdict.value,
            since=flag.date,
            extent=replace(extent, slices=(), growth=()),
        )


def _last_seen(day: FlaggedDay) -> date:
    return day.last_look.date if day.last_look else day.night


def _can_be_looked_at(flag: Result) -> bool:
    return bool(flag.extent and flag.extent.fingerprint) and underlying(flag.series).is_of_a_widget
