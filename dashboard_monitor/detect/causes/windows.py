"""A value of many days follows the daily series of the same measure, whose mends and accepted changes are no news.

Since last night, such a window should have moved by the days that entered it, less those that left it, as the daily
series recorded them. Whatever else it moved by is a change to its earlier days. A total of all time is a window that
no day leaves.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from dashboard_monitor.detect.baseline.arrays import known
from dashboard_monitor.detect.episodes import flag_type, reach_of
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.second_looks import MissedLookError, SecondLooks
from dashboard_monitor.model.decisions import Acceptance
from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import Series
from dashboard_monitor.model.wording import listed
from dashboard_monitor.project.rules import Severity, Watch

_MOST_LOOKS = 20
"""For a dashboard, on a night when a window's earlier days have changed against a recent fault."""
_AVERAGES = (Watch.MEAN, Watch.NULL_RATE, Watch.CATEGORY_MIX)
_LARGEST_SHARE = 1.5
"""A move is far larger than what explains it if it is over this many times as large."""


def traced_to_days(examination: Examination, results: Sequence[Result]) -> list[Result]:
    """The same results, in which a new flag that a mend or an acceptance explains only informs."""
    looks, traced = SecondLooks(examination.night.ask, _MOST_LOOKS), list(results)
    new = {place: each for place, each in enumerate(results) if _is_new_alert(examination, each)}
    wrong = {each.series for each in results if each.tripped and each.since}
    mended = []
    for place, flag in new.items():
        for window in _windows(examination, flag):
            if cause := window.mend(looks):
                mended.append(_informing(flag, cause))
            elif window.series not in wrong:
                cause = window.accepted_change()
            if cause:
                traced[place] = _informing(flag, cause)
                break
            if window.acceptance:
                traced[place] = replace(flag, cause=f"{flag.cause} {_in_words(window.acceptance)}")
    for place, flag in new.items():
        if tile := next((each for each in mended if _is_its_row_count(flag, each)), None):
            traced[place] = _informing(flag, f"It has moved with {tile.name}. {tile.cause}")
    return traced


class _Part(NamedTuple):
    amount: float
    """A sum or a count, or the numerator of an average."""
    weight: float


@dataclass
class _Window:
    """A flagged value of many days, beside one daily series of the same measure."""

    examination: Examination
    flag: Result
    whole: Observation
    """Tonight's total of the flag's widget, or row count of its dataset."""
    daily: Observation
    """The same for the daily series."""
    series: Series
    """The daily series, which has the flag's slice or column."""

    def mend(self, looks: SecondLooks) -> str | None:
        """The cause, if looks show that flagged days have been mended by as much as the window has moved."""
        change, move = self._change_to_earlier_days, _move(self.flag)
        if not self._adds_up or change is None or change * move <= 0 or not self._accounts_for(change, move):
            return None
        # A day that was reloaded wrongly in between can come back from the side opposite to its flag.
        return self._mend(looks, change, has_swung=False) or self._mend(looks, change, has_swung=True)

    def _mend(self, looks: SecondLooks, change: float, *, has_swung: bool) -> str | None:
        amount, mended, move = 0.0, {}, _move(self.flag)
        for day, fault in self._faults(either_way=has_swung).items():
            then, was = self._daily_on(day), self._recorded(self.series, fault.date)
            if then is None or was is None:
                continue
            with suppress(MissedLookError):
                own = looks.at(then, fault.series.dimensions)
                if own and own.mends(fault) and (look := looks.at(then, self.series.dimensions)):
                    amount += (look.value or 0) - was.amount
                    mended[day] = f"{fault.name} now shows {then.show_exactly(own.value)} for {day}"
        if not mended:
            return None
        earlier = self._changed_since(self._night_of(min(mended)))
        if not has_swung and earlier * move < 0:
            earlier = 0
        if not (self._accounts_for(amount - earlier, change) and self._accounts_for(amount - earlier, move)):
            return None
        what = "came back" if move > 0 else "were mended"
        moved = self.whole.show(amount - earlier if has_swung else amount)
        if earlier and not has_swung:
            moved += f", {self.whole.show(earlier)} of it before tonight"
        return (
            f"The rows of {listed(list(map(str, mended)))} {what}, which moved it by {moved}. "
            f"{listed(list(mended.values()))}."
        )

    def accepted_change(self) -> str | None:
        """The cause, if the window has moved only by the days of the daily series."""
        change = self._change_to_earlier_days
        if self.acceptance is None or change is None or abs(change) > min(self._leeway, abs(_move(self.flag)) / 2):
            return None
        return f"{_in_words(self.acceptance)} This window has moved only by the days that entered and left it."

    @cached_property
    def acceptance(self) -> Acceptance | None:
        """Of a new normal that began within the window, and so has yet to fill it."""
        nights = {self._night_of(day) for day in _days(self.whole)}
        own = (each for each in self.examination.history.accepted if each.covers(self.series) and not each.one_off)
        return max((each for each in own if each.since in nights), key=lambda each: each.made_at, default=None)

    @property
    def _adds_up(self) -> bool:
        return self.whole.definition.form.adds_up if self.series.is_of_a_widget else self.flag.watch is Watch.ROW_COUNT

    @property
    def _leeway(self) -> float:
        return reach_of(self.flag) or 0

    def _accounts_for(self, amount: float, move: float) -> bool:
        """What is left over would not have been flagged, or is small beside it."""
        return abs(move - amount) <= max(self._leeway, (_LARGEST_SHARE - 1) * abs(amount))

    @cached_property
    def _change_to_earlier_days(self) -> float | None:
        """Since the window was last seen."""
        is_an_average = self.flag.watch in _AVERAGES or self.whole.definition.form in (Form.RATIO, Form.PERCENT)
        if not (self._adds_up or is_an_average):
            return None  # a distinct count, say, cannot be worked out from its days
        before = next(self._earlier_wholes(), None)
        return self._change_between(before, self.whole, self.flag.value or 0) if before else None

    def _changed_since(self, night: date) -> float:
        """How far its earlier days had already moved by last night, as a mend explains only one move."""
        changes = (
            self._change_between(before, after, own.amount) or 0
            for after, before in pairwise(each for each in self._earlier_wholes() if each.date >= night)
            if (own := self._recorded(self.flag.series, after.date))
        )
        return sum(each for each in changes if abs(each) > self._leeway)  # late rows move it a little every night

    def _earlier_wholes(self) -> Iterator[Observation]:
        """Latest first."""
        nights = self.examination.history.before(self.flag.date)
        return filter(None, (night.whole_of(self.flag.series) for night in nights))

    def _change_between(self, before: Observation, after: Observation, value: float) -> float | None:
        """To its earlier days. None if the daily series did not record a day that has entered or left."""
        if before.definition.fingerprint != after.definition.fingerprint:
            return None
        start = self.examination.history.first
        now, then, was = _days(after, start), _days(before, start), self._recorded(self.flag.series, before.date)
        if was is None or not now & then:
            return None
        amount, weight = was
        for day in now ^ then:
            if self._daily_on(day) is None or (own := self._recorded(self.series, self._night_of(day))) is None:
                return None
            sign = 1 if day in now else -1
            amount, weight = amount + sign * own.amount, weight + sign * own.weight
        if self._adds_up:
            return value - amount
        return value - amount / weight if weight > 0 else None

    def _faults(self, *, either_way: bool) -> dict[date, Result]:
        """For each of its days on which the daily tile was wrong against this move, the flag most like this one."""
        history = self.examination.history
        days = {self._night_of(day): day for day in _days(self.whole, history.first)}
        faults = [
            each
            for each in history.results_before(self.flag.date)
            if each.tripped and each.date in days and each.series.total == self.daily.series
            if each.type is flag_type(each.series) and (either_way or _move(each) * _move(self.flag) < 0)
            if not any(a.covers(each.series) and a.since <= each.date <= a.until for a in history.accepted)
        ]
        faults.sort(key=lambda each: (each.date, each.series == self.series, abs(_move(each))))
        return {days[each.date]: each for each in faults}

    def _night_of(self, day: date) -> date:
        """The one on which the daily tile shows a day."""
        return day + (self.daily.date - (self.daily.period.last_day or self.daily.date))

    def _daily_on(self, day: date) -> Observation | None:
        night = self.examination.history.nights.get(self._night_of(day))
        seen = night.whole_of(self.series) if night is not None else None
        is_alike = seen and seen.definition.fingerprint == self.daily.definition.fingerprint and _days(seen) == {day}
        return seen if is_alike else None

    def _recorded(self, series: Series, night: date) -> _Part | None:
        """As it was seen, whatever has been flagged or accepted since. With no rows it is 0."""
        panel = self.examination.history.panel
        row, column = panel.rows.get(series), (night - panel.first).days
        if row is None or not panel.seen[row, column]:
            return None
        value, weight = (known(numbers[row, column]) or 0 for numbers in (panel.values, panel.weights))
        return _Part(value if self._adds_up else value * weight, weight)


def _is_new_alert(examination: Examination, flag: Result) -> bool:
    """Of a band. A fixed limit, and a rule that holds gold, give nothing the benefit of the doubt."""
    if not (flag.tripped and flag.since) or flag.severity is Severity.INFO or flag.blocking:
        return False
    rule, kind = examination.night.rulebook.named(flag.rule), flag_type(flag.series)
    return bool(rule and rule.band) and flag.type is kind and not examination.episodes.open(kind, flag.series)


def _windows(examination: Examination, flag: Result) -> Iterator[_Window]:
    tonight, series, start = examination.tonight, flag.series, examination.history.first
    if (whole := tonight.whole_of(series)) is None or flag.value is None or len(_days(whole, start)) < 2:
        return
    others = tonight.tiles.values() if series.is_of_a_widget else (e.row_count for e in tonight.profiles.values())
    for daily in others:
        if _measure(daily) == _measure(whole) and not daily.grain and len(_days(daily)) == 1:
            own = daily.series if series.is_of_a_widget else series._replace(entity=daily.series.entity)
            yield _Window(examination, flag, whole, daily, own._replace(dimensions=series.dimensions))


def _measure(whole: Observation) -> tuple[object, ...]:
    anatomy = whole.definition.anatomy
    return whole.series.context, whole.definition.tables, anatomy and anatomy.formula.lower()


def _days(tile: Observation, start: date | None = None) -> set[date]:
    """If they are known. Those of a total of all time are counted from `start`."""
    first, last = tile.period.first_day, tile.period.last_day
    if first is None:
        first, last = start, last or tile.date
    if not (first and last) or tile.period.other_terms:
        return set()
    return {first + DAY * offset for offset in range((min(last, tile.date) - first).days + 1)}


def _is_its_row_count(flag: Result, tile: Result) -> bool:
    """A dataset cannot be looked at again, so it goes with a tile of its own that has moved in proportion."""
    if not (flag.watch is Watch.ROW_COUNT and flag.dataset == tile.dataset and flag.expected and tile.expected):
        return False
    share, whole = _move(flag) / flag.expected, _move(tile) / tile.expected
    return not tile.series.is_slice and 0 < share / whole <= _LARGEST_SHARE


def _move(flag: Result) -> float:
    return 0 if flag.expected is None else (flag.value or 0) - flag.expected


def _informing(flag: Result, cause: str) -> Result:
    """It opens no episode, so its baseline learns from tonight."""
    return replace(flag, severity=Severity.INFO, cause=cause, since=None, baseline=None, steady_nights=0)


def _in_words(acceptance: Acceptance) -> str:
    return (
        f"{acceptance.name or acceptance.title} was accepted as the new normal from {acceptance.since}, "
        f"by {acceptance.author} on {acceptance.made_at:%Y-%m-%d}: {acceptance.reason.rstrip('.')}."
    )
