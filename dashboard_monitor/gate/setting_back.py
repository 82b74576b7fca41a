"""One check at an earlier night's clock, on rows that have moved on: later days have come, and old ones may be gone."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property, partial
from typing import NamedTuple

from sqlglot import exp

from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.checks import Check, TableUnderCheck
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.sql.bounds import open_ended
from dashboard_monitor.sql.placeholders import fill
from dashboard_monitor.sql.syntax import parse, quote_name

Run = Callable[[TableUnderCheck, Check], Result]


class Look(NamedTuple):
    """The table and the check are set to the night of the result."""

    table: TableUnderCheck
    check: Check
    result: Result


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
        return _moves(gate, check.nightly_sql)
    return False


def _moves(gate: Gate, sql: str) -> bool:
    # More than a year apart, as a condition may be on the month or the year.
    return gate.prepare(sql, {}) != replace(gate, night=gate.night - 400 * DAY).prepare(sql, {})


class SetBack:
    def __init__(self, table: TableUnderCheck, check: Check, run: Run, sound: date, nights: Sequence[date]) -> None:
        """`sound` is the last night that viewers have, and that the check did not refuse."""
        self._table, self._check, self._run, self._sound = table, check, run, sound
        self.survey = Survey()
        with suppress(QueryError):  # a `sql` check's condition may be on columns of its own
            if check.options.where and _moves(table.gate, f"SELECT {check.scope}"):
                self.survey = self._survey([sound, *nights])

    def look(self, night: date) -> Look:
        def own_rows(condition: str) -> str:
            """One with no end, such as `day >= :date`, would take in the nights that have come since."""
            later = self._meets(condition, night + DAY)
            return f"({condition}) AND NOT {later}" if self.survey.is_one_night else condition

        table, check = self._at(night), self._check.for_earlier_night(self._table.gate.night, own_rows)
        look = Look(table, check, self._run(table, check))
        if look.result.shuts_gate or self.survey.is_one_night or self._lag is None:
            return look
        # Later rows may have made up for what the night lacks, as in `day >= :date HAVING COUNT(*) < 100`.
        table = replace(table, gate=replace(table.gate, last_day=night - self._lag))
        alone = self._run(table, check)
        return Look(table, check, alone) if alone.outcome is Outcome.FAILED else look

    def is_real(self, found: Result, refusal: Result | None) -> bool:
        """Whether a night's failure is the fault of its rows. What was refused stands, unless the clock explains it."""
        return self.shows_the_past or (refusal is not None and not self._is_down_to_the_clock(found, refusal))

    @cached_property
    def shows_the_past(self) -> bool:
        """Setting the clock back does not by itself make the check fail."""
        # A bad row is bad whichever rows are beside it.
        is_row_by_row = self.survey.is_dated and self._check.whole_rows and not self._check.options.tolerance.size
        return bool(is_row_by_row) or self._when_sound.outcome is Outcome.PASSED

    def _is_down_to_the_clock(self, found: Result, refusal: Result) -> bool:
        if self.survey.is_one_night or _finds_again(found, refusal):
            return False
        tomorrow = self.look(self._table.gate.night + DAY).result
        if tomorrow.tripped:
            # `MAX(day) <> :date` says the same of any other night, as a count does of any night that has no rows.
            return _finding(found) == _finding(tomorrow)
        # `day > :date` objects to every later row, and so to more the further back it is set.
        return _size(self._when_sound) > _size(self.look(self._sound + DAY).result)

    @cached_property
    def _lag(self) -> timedelta | None:
        """How old the newest rows are, by the column of a condition with no end. None if it has no such condition."""
        gate, check = self._table.gate, self._check
        columns: list[exp.Column] = []
        with suppress(QueryError):  # the column may be another table's
            if columns := open_ended(parse(fill(check.nightly_sql, gate.project.settings.variables))):
                day = f"CAST({quote_name(columns[0].name)} AS DATE)"
                ((newest,),) = self._table.query(f"SELECT MAX({day}) FROM {check.relation} WHERE {day} <= :date")
                return gate.night - (newest or gate.night)
        return timedelta() if columns else None

    @cached_property
    def _when_sound(self) -> Result:
        return self.look(self._sound).result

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
        return self._at(night).gate.prepare(f"SELECT COALESCE(({condition}), FALSE)", {})[0].removeprefix("SELECT ")

    def _at(self, night: date) -> TableUnderCheck:
        return replace(self._table, gate=replace(self._table.gate, night=night), scanned={})


def _finds_again(found: Result, refusal: Result) -> bool:
    return _finding(found) == _finding(refusal) or any(row in refusal.sample for row in found.sample)


def _finding(result: Result) -> str:
    return f"{result.message} {result.sample}".replace(str(result.date), "")


def _size(result: Result) -> int:
    """Its offenders or, for a check that has none, the rows that it measured."""
    return (result.checked_rows if result.offending_rows is None else result.offending_rows) or 0
