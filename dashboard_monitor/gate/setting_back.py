"""One check at an earlier night's clock, on rows that have moved on: later days have come, and old ones may be gone."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from typing import NamedTuple

from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.checks import Check, TableUnderCheck
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome

Run = Callable[[TableUnderCheck, Check], Result]


class Look(NamedTuple):
    """The table and the check are set to the night of the result."""

    table: TableUnderCheck
    check: Check
    result: Result


def reads_the_clock(gate: Gate, check: Check) -> bool:
    with suppress(Exception):  # running the check reports it
        return _moves(gate, check.nightly_sql)
    return False


def _moves(gate: Gate, sql: str) -> bool:
    # More than a year apart, as a condition may be on the month or the year.
    return gate.prepare(sql, {}) != replace(gate, night=gate.night - 400 * DAY).prepare(sql, {})


class SetBack:
    def __init__(self, table: TableUnderCheck, check: Check, run: Run, shown: date, nights: Sequence[date]) -> None:
        """`shown` is the last night that viewers have, and that the check did not refuse."""
        self._table, self._check, self._run, self._shown = table, check, run, shown
        self.empty: set[date] = set()
        """Of the `nights`, those for which its `where` matches no row."""
        self.needless: set[date] = set()
        """And those for which it matches none but the rows that it judged tonight."""
        self._has_dated_where = self._is_one_night = False
        with suppress(QueryError):  # a `sql` check's condition may be on columns of its own
            if check.options.where and _moves(table.gate, f"SELECT {check.scope}"):
                self._survey(nights)

    def _survey(self, nights: Sequence[date]) -> None:
        night, meets = self._table.gate.night, partial(self._meets, self._check.scope)
        conditions = [meets(night), f"{meets(night)} AND {meets(night + DAY)}"]
        for each in nights:
            conditions += (f"{meets(each)} AND NOT {other}" for other in ("FALSE", meets(each + DAY), meets(night)))
        counts = ", ".join(f"COUNT_IF({each})" for each in conditions)
        ((tonight, lasting, *earlier),) = self._table.query(f"SELECT {counts} FROM {self._check.relation}")
        self._has_dated_where, self._is_one_night = True, bool(tonight and not lasting)
        matched, own, unseen = (dict(zip(nights, earlier[place::3], strict=True)) for place in range(3))
        self.empty = {each for each in nights if not (own if self._is_one_night else matched)[each]}
        self.needless = self.empty | {each for each in nights if not unseen[each]}

    def _meets(self, condition: str, night: date) -> str:
        """The condition as it is on that night, whatever the clock of the query that it goes into."""
        return self._at(night).gate.prepare(f"SELECT COALESCE(({condition}), FALSE)", {})[0].removeprefix("SELECT ")

    def _at(self, night: date) -> TableUnderCheck:
        return replace(self._table, gate=replace(self._table.gate, night=night), scanned={})

    def look(self, night: date) -> Look:
        def own_rows(condition: str) -> str:
            """One with no end, such as `day >= :date`, would take in the nights that have come since."""
            return f"({condition}) AND NOT {self._meets(condition, night + DAY)}" if self._is_one_night else condition

        table, check = self._at(night), self._check.for_earlier_night(self._table.gate.night, own_rows)
        return Look(table, check, self._run(table, check))

    def is_real(self, failure: Look, refusal: Result | None) -> bool:
        """Whether the night's rows are at fault, rather than the clock. `refusal` is the failure on record for it."""
        check, found = self._check, failure.result
        if self._has_dated_where and check.whole_rows and not check.options.tolerance.size:
            return True  # a bad row is bad whichever rows are beside it
        if (refusal and self._is_one_night) or self._when_shown.outcome is Outcome.PASSED:
            return True
        # It now fails a published night too, so only what it refused on the night itself counts.
        if refusal is None or _finding(found) == _finding(self._tomorrow):
            return False
        if any(row in refusal.sample for row in found.sample):
            return True
        # A query such as `day > :date` objects to every later row, and so to more the further back it is set.
        return not self._tomorrow.tripped and (found.offending_rows or 0) >= (self._when_shown.offending_rows or 0)

    @cached_property
    def _when_shown(self) -> Result:
        return self.look(self._shown).result

    @cached_property
    def _tomorrow(self) -> Result:
        """What it says of a night that has no rows."""
        return self.look(self._table.gate.night + DAY).result


def _finding(result: Result) -> str:
    return str(result.sample).replace(str(result.date), "")
