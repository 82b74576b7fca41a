"""One check at an earlier night's clock, on rows that have moved on: later days have come, and old ones may be gone."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from typing import NamedTuple

from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.checks import Check, TableUnderCheck
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.later_rows import Cut, LaterRows
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome

Run = Callable[[TableUnderCheck, Check], Result]


class Look(NamedTuple):
    """The table and the check are set to the night of the result."""

    table: TableUnderCheck
    check: Check
    result: Result


class Judgement(NamedTuple):
    outcome: Outcome
    fault: Look | None = None
    may_be_the_clock: bool = False
    """The fault is found on a sound night too."""
    may_be_hidden: bool = False
    """No fault was found, but later rows may have made up for one."""


class Survey(NamedTuple):
    """What a `where` on the date matches. For a check with no such condition, nothing is known."""

    is_dated: bool = False
    is_one_night: bool = False
    """No row that it matches tonight is matched tomorrow."""
    empty: frozenset[date] = frozenset()
    """The nights for which it matches no row."""
    dropped: frozenset[date] = frozenset()
    """Those of them that are older than any row that it matches, so the table does not keep them."""
    seen_tonight: frozenset[date] = frozenset()
    """The nights for which it matches only rows that it also matches tonight."""


def reads_the_clock(gate: Gate, check: Check) -> bool:
    with suppress(Exception):  # running the check reports it
        gate.prepare(check.sql, {})
        return _moves(gate, check.nightly_sql)
    return False


def _moves(gate: Gate, sql: str) -> bool:
    # More than a year apart, as a condition may be on the month or the year.
    return gate.prepare(sql, {}) != replace(gate, night=gate.night - 400 * DAY).prepare(sql, {})


class SetBack:
    def __init__(self, table: TableUnderCheck, check: Check, run: Run, sound: date, nights: Sequence[date]) -> None:
        """`sound` is the last night that viewers have, and that the check did not refuse."""
        self._table, self._check, self._run, self._sound = table, check, run, sound
        self._looks: dict[tuple[object, ...], Look] = {}
        self.survey = Survey()
        with suppress(QueryError):  # a `sql` check's condition may be on columns of its own
            if check.options.where and _moves(table.gate, f"SELECT {check.scope}"):
                self.survey = self._survey([sound, *nights])

    def judge(self, night: date, refusal: Result | None) -> Judgement:
        """`refusal` is what the check said on the night itself, if it held the table."""
        looks = {cut: self._look(night, cut) for cut in Cut}
        failed = {cut: look for cut, look in looks.items() if look.result.shuts_gate}
        if fault := next((look for cut, look in failed.items() if self._shows_the_past(cut)), None):
            return Judgement(Outcome.FAILED, fault)
        # The clock alone may be to blame. What was refused stands, unless it has changed and something explains that.
        if failed and refusal:
            is_explained = self._shows_the_past(Cut.FEED) or self._later.have_replaced(night)
            for look in failed.values():
                if _finds_again(look.result, refusal) or not is_explained:
                    return Judgement(Outcome.FAILED, look, may_be_the_clock=not self.survey.is_one_night)
        if self._later.may_hide_a_fault:
            return Judgement(Outcome.NOT_EVALUATED, may_be_hidden=True)
        return Judgement(Outcome.NOT_EVALUATED if failed else looks[Cut.NONE].result.outcome)

    def _shows_the_past(self, cut: Cut) -> bool:
        """Setting the clock back does not by itself make the check fail."""
        return self._is_row_by_row or self._look(self._sound, cut).result.outcome is Outcome.PASSED

    @property
    def _is_row_by_row(self) -> bool:
        """A bad row is bad whichever rows are beside it."""
        return bool(self.survey.is_dated and self._check.whole_rows and not self._check.options.tolerance.size)

    @cached_property
    def _later(self) -> LaterRows:
        """Those that the survey has not already accounted for."""
        is_settled = self.survey.is_one_night or self._is_row_by_row
        rest = self._check.for_earlier_night(self._table.gate.night, lambda where: "TRUE" if is_settled else where)
        return LaterRows(self._table, rest)

    def _look(self, night: date, cut: Cut) -> Look:
        def own_rows(condition: str) -> str:
            later = self._meets(condition, night + DAY)
            return f"({condition}) AND NOT {later}" if self.survey.is_one_night else condition

        left_out = self._later.left_out(night, cut)
        if (key := (night, *left_out.items())) not in self._looks:
            table, check = self._at(night, left_out), self._check.for_earlier_night(self._table.gate.night, own_rows)
            self._looks[key] = Look(table, check, self._run(table, check))
        return self._looks[key]

    def _survey(self, nights: Sequence[date]) -> Survey:
        night, meets = self._table.gate.night, partial(self._meets, self._check.scope)
        conditions = [meets(night), f"{meets(night)} AND {meets(night + DAY)}"]
        for each in nights:
            conditions += (f"{meets(each)} AND NOT {other}" for other in ("FALSE", meets(each + DAY), meets(night)))
        counts = ", ".join(f"COUNT_IF({each})" for each in conditions)
        ((tonight, lasting, *earlier),) = self._table.query(f"SELECT {counts} FROM {self._check.relation}")
        is_one_night = bool(tonight and not lasting)
        matched, own, unseen = (dict(zip(nights, earlier[place::3], strict=True)) for place in range(3))
        empty = frozenset(each for each in nights if not (own if is_one_night else matched)[each])
        oldest = min(set(nights) - empty, default=night)
        return Survey(
            is_dated=True,
            is_one_night=is_one_night,
            empty=empty,
            dropped=frozenset(each for each in empty if each < oldest),
            seen_tonight=frozenset(each for each in nights if not unseen[each]) - empty,
        )

    def _meets(self, condition: str, night: date) -> str:
        """The condition as it is on that night, whatever the clock of the query that it goes into."""
        return self._at(night, {}).gate.prepare(f"SELECT COALESCE(({condition}), FALSE)", {})[0].removeprefix("SELECT ")

    def _at(self, night: date, later_rows: Mapping[str, str]) -> TableUnderCheck:
        return replace(self._table, gate=replace(self._table.gate, night=night, later_rows=later_rows), scanned={})


def _finds_again(found: Result, refusal: Result) -> bool:
    return _finding(found) == _finding(refusal) or any(row in refusal.sample for row in found.sample)


def _finding(result: Result) -> str:
    return f"{result.message} {result.sample}".replace(str(result.date), "")
