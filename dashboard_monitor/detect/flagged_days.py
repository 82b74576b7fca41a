"""A flagged day outlasts its incident: it counts against every widget that covers it, until it is mended or accepted.

Nothing here is stored but the second looks. So a day that nobody could look at is still there, as not checked.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import chain

from dashboard_monitor.detect.rulebook import covers, suppresses
from dashboard_monitor.model.decisions import Acceptance
from dashboard_monitor.model.extents import Extent
from dashboard_monitor.model.periods import Period
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.rules import Suppression

_Flagged = tuple[Series, date | None, Period]
_Episode = tuple[Series, date | None]


@dataclass(frozen=True)
class FlaggedDay:
    """What one incident flagged on one night, in one viewer's rows of some tables."""

    flags: Sequence[Result]
    """Totals come before slices. None has been accepted or suppressed."""
    columns: frozenset[str] | None
    """None for any."""
    last_look: Result | None
    """The latest at any of those flags."""

    @property
    def incident(self) -> str:
        return self.flags[0].incident or ""

    @property
    def night(self) -> date:
        return self.flags[0].date

    @cached_property
    def day(self) -> date:
        return _newest_day(self.flags[0])

    @property
    def first_day(self) -> date:
        """Of the window that was flagged."""
        return _first_day(self.flags[0])

    @property
    def is_known(self) -> bool:
        """Otherwise `day` only stands for a window, in which any day may be the wrong one."""
        return _is_of_one_day(self.flags[0])

    @property
    def is_undecided(self) -> bool:
        return self.last_look is not None and self.last_look.outcome is Outcome.NOT_EVALUATED

    @property
    def in_words(self) -> str:
        if self.is_known:
            return str(self.day)
        return f"a day up to {self.day}" if self.extent.is_of_all_time else f"a day from {self.first_day} to {self.day}"

    @property
    def extent(self) -> Extent:
        return _extent(self.flags[0])


class FlaggedDays:
    """`results` are flags, recoveries and second looks, of which only those with an extent count."""

    def __init__(
        self,
        results: Iterable[Result],
        superseded: Iterable[Result],
        accepted: Sequence[Acceptance],
        suppressions: Sequence[Suppression],
    ) -> None:
        flags: list[Result] = []
        self._looks: dict[_Flagged, Result] = {}
        self._recoveries: dict[_Episode, Result] = {}
        for each in sorted((each for each in results if each.extent), key=lambda each: (each.date, each.name or "")):
            if each.stage is Stage.SECOND_LOOKS:
                self._looks[_what_was_flagged(each)] = each
            elif not each.tripped:
                self._recoveries[each.series, each.since] = each
            elif each.incident:
                flags.append(each)
        self._withdrawn = _withdrawn(superseded, flags)
        seen_mended = [flag for flag in self._withdrawn if self.last_look_at(flag)]
        self._by_day = [*_by_day(_unexplained(flags, self._looks, self._recoveries)), *_by_day(seen_mended)]
        # A series has many flags, and few of these decisions are about it.
        latest = {flag.series: flag for flag in (*seen_mended, *flags)}.values()
        self._silencing = {flag.series: [each for each in suppressions if covers(each.scope, flag)] for flag in latest}
        self._accepting = {flag.series: [each for each in accepted if each.covers(flag.series)] for flag in latest}

    def unmended(self) -> list[FlaggedDay]:
        """Oldest first."""
        return self._days(lambda flag: not self._is_mended(flag))

    def mended(self) -> list[FlaggedDay]:
        """Oldest first. A day of which only some series are mended is in both lists."""
        return self._days(self._is_mended)

    def withdrawn(self, night: date) -> list[FlaggedDay]:
        """The flags of a night's earlier runs that its latest does not raise. One counts only once it has a look."""
        days = _by_day(flag for flag in self._withdrawn if flag.date == night)
        return [FlaggedDay(_totals_first(flags), None, None) for flags in days]

    def last_look_at(self, flag: Result) -> Result | None:
        return self._looks.get(_what_was_flagged(flag))

    def _days(self, is_wanted: Callable[[Result], bool]) -> list[FlaggedDay]:
        days = []
        for together in self._by_day:
            if flags := [each for each in _speaking(together) if is_wanted(each) and not self._is_excused(each)]:
                columns = [_extent(each).columns for each in together]
                named = None if None in columns else frozenset(name for each in columns for name in each or ())
                looks = filter(None, map(self.last_look_at, flags))
                days.append(
                    FlaggedDay(_totals_first(flags), named, max(looks, key=lambda each: each.date, default=None))
                )
        return sorted(days, key=lambda each: each.night)

    def _is_mended(self, flag: Result) -> bool:
        look = self.last_look_at(flag)
        return look is not None and look.outcome is Outcome.PASSED

    def _is_excused(self, flag: Result) -> bool:
        return (
            _has_recovered_in_place(flag, self.last_look_at(flag), self._recoveries.get((flag.series, flag.since)))
            or any(suppresses(each, flag) for each in self._silencing[flag.series])
            or any(each.since <= flag.date <= each.until for each in self._accepting[flag.series])
        )


def _what_was_flagged(result: Result) -> _Flagged:
    """The same for a flag and the looks at it. One night can flag several days of a chart."""
    night = result.since if result.stage is Stage.SECOND_LOOKS else result.date
    return result.series, night, _extent(result).period


def _withdrawn(superseded: Iterable[Result], standing: Iterable[Result]) -> list[Result]:
    flags = (each for each in superseded if each.stage is Stage.FLAGS and each.tripped and each.incident)
    latest = {_what_was_flagged(each): each for each in sorted(flags, key=lambda each: each.found_at)}
    raised = set(map(_what_was_flagged, standing)) if latest else set()
    return [flag for key, flag in latest.items() if key not in raised]


def _unexplained(
    flags: Sequence[Result], looks: Mapping[_Flagged, Result], recoveries: Mapping[_Episode, Result]
) -> Iterator[Result]:
    """An incident's flagged days explain its windows, except one that stays wrong once those days are found mended."""
    explained_until: dict[tuple[object, ...], date] = {}
    for daily in chain.from_iterable(map(_speaking, _by_day(filter(_is_of_one_day, flags)))):
        look = looks.get(_what_was_flagged(daily))
        mended = look.date if look and look.outcome is Outcome.PASSED else date.max
        explained_until[_source(daily)] = max(mended, explained_until.get(_source(daily), date.min))
    for flag in flags:
        until, recovery = explained_until.get(_source(flag)), recoveries.get((flag.series, flag.since))
        if _is_of_one_day(flag) or until is None or (flag.date >= until and (recovery is None or recovery.ending)):
            yield flag


def _by_day(flags: Iterable[Result]) -> Iterable[list[Result]]:
    """A window of many days stays flagged while it holds a bad one, so its later nights name no further day."""
    begun, days = set(), defaultdict(list)
    for flag in flags:
        episode = flag.series, flag.since, flag.period
        if _is_of_one_day(flag) or episode not in begun:
            days[_source(flag), flag.date, _newest_day(flag)].append(flag)
        begun.add(episode)
    return days.values()


def _speaking(together: list[Result]) -> list[Result]:
    """A dataset's flag is not looked at by itself, so it goes with the widgets that were flagged beside it."""
    return [each for each in together if each.series.is_of_a_widget] or together


def _totals_first(flags: Iterable[Result]) -> list[Result]:
    return sorted(flags, key=lambda each: each.series.is_slice)


def _source(flag: Result) -> tuple[object, ...]:
    return flag.incident, flag.viewer, _extent(flag).tables


def _has_recovered_in_place(flag: Result, look: Result | None, recovery: Result | None) -> bool:
    """Where no look can decide, it is evidence that the series recovered while it still covered the day.

    A total of all time that is back where it was expected lacks nothing, whichever day the rows came on.
    """
    if recovery is None or recovery.ending:
        return False
    if _extent(flag).is_of_all_time:
        return _extent(recovery).is_of_all_time
    is_undecided = look is not None and look.outcome is Outcome.NOT_EVALUATED and look.value
    if _extent(flag).fingerprint and not is_undecided:
        return False
    return (_extent(recovery).period.first_day or date.max) <= _newest_day(flag)


def _is_of_one_day(flag: Result) -> bool:
    return _first_day(flag) >= _newest_day(flag)


def _first_day(flag: Result) -> date:
    """A window that follows the data is taken to show its night's day."""
    extent = _extent(flag)
    return date.min if extent.is_of_all_time else extent.period.first_day or _newest_day(flag)


def _newest_day(flag: Result) -> date:
    return min(_extent(flag).period.last_day or date.max, flag.date)


def _extent(result: Result) -> Extent:
    assert result.extent
    return result.extent
