"""One check at an earlier night's clock, on rows that have moved on: later days have come, and old ones may be gone."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from typing import NamedTuple

from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.checks import Check, OffenderCheck, TableUnderCheck
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.moved_rows import Cut, MovedRows
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.sql.conditions import moves_nightly
from dashboard_monitor.sql.names import stored_tables, table_name
from dashboard_monitor.sql.syntax import parse

Run = Callable[[TableUnderCheck, Check], Result]

_FORTNIGHT = 14 * DAY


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
    blindness: str | None = None
    """Why a fault would not have been found, in words that lead up to the night."""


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


def judges_other_rows_each_night(gate: Gate, check: Check) -> bool:
    """It reads the clock, or takes the table's newest rows, itself or through a view."""
    with suppress(Exception):  # running the check reports it
        query = parse(gate.prepare(check.nightly_sql, {})[0])
        views = gate.lineage.moving_views(map(table_name, stored_tables(query)))
        return _moves(gate, check.nightly_sql) or moves_nightly(query) or bool(views)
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
                self.survey = self._survey(sorted(dates(sound - _FORTNIGHT, sound)), nights)

    def judge(self, night: date, refusal: Result | None) -> Judgement:
        """`refusal` is what the check said on the night itself, if it held the table."""
        failed = self._failures(night, self._moved.cuts)
        suspect = [look for cut, look in self._failures(night, self._moved.deeper_cuts) if self._shows_the_past(cut)]
        faults = [look for cut, look in failed if self._shows_the_past(cut)]
        if faults := faults or [look for look in suspect if refusal and _finds_again(look, refusal)]:
            return Judgement(Outcome.FAILED, faults[0])
        # The clock alone may be to blame. What was refused stands, unless it has changed and something explains that.
        if failed and refusal:
            is_explained = self._shows_the_past(self._moved.likeliest_cut) or self._moved.has_dropped(night)
            for _, look in failed:
                if not is_explained or _finds_again(look, refusal):
                    return Judgement(Outcome.FAILED, look, may_be_the_clock=not self.survey.is_one_night)
        blindness = self._moved.why_a_pass_proves_nothing(night)
        outcome = Outcome.NOT_EVALUATED if failed or suspect or blindness else self._look(night, {}).result.outcome
        return Judgement(outcome, blindness=blindness)

    def _failures(self, night: date, cuts: Sequence[Cut]) -> list[tuple[Cut, Look]]:
        return [(cut, look) for cut in cuts if (look := self._look(night, cut)).result.shuts_gate]

    def _shows_the_past(self, cut: Cut) -> bool:
        """Setting the clock back does not by itself make the check fail."""
        return self._is_row_by_row or self._look(self._sound, cut).result.outcome is Outcome.PASSED

    @property
    def _is_row_by_row(self) -> bool:
        """A bad row is bad whichever rows are beside it."""
        return bool(self.survey.is_dated and self._check.whole_rows and not self._check.options.tolerance.size)

    @cached_property
    def _moved(self) -> MovedRows:
        """As far as the survey has not already accounted for them."""
        is_settled = self.survey.is_one_night or self._is_row_by_row
        rest = self._check.for_earlier_night(self._table.gate.night, lambda where: "TRUE" if is_settled else where)
        return MovedRows(self._table, rest)

    def _look(self, night: date, cut: Cut) -> Look:
        def own_rows(condition: str) -> str:
            later = self._meets(condition, night + DAY)
            return f"({condition}) AND NOT {later}" if self.survey.is_one_night else condition

        left_out = self._moved.left_out(night, cut)
        if (key := (night, *left_out.items())) not in self._looks:
            table, check = self._at(night, left_out), self._check.for_earlier_night(self._table.gate.night, own_rows)
            self._looks[key] = Look(table, check, self._run(table, check))
        return self._looks[key]

    def _survey(self, published: Sequence[date], unseen: Sequence[date]) -> Survey:
        nights = [*published, *unseen]
        night, meets = self._table.gate.night, partial(self._meets, self._check.scope)
        conditions = [meets(night), f"{meets(night)} AND {meets(night + DAY)}"]
        for each in nights:
            conditions += (f"{meets(each)} AND NOT {other}" for other in ("FALSE", meets(each + DAY), meets(night)))
        counts = ", ".join(f"COUNT_IF({each})" for each in conditions)
        ((tonight, lasting, *earlier),) = self._table.query(f"SELECT {counts} FROM {self._check.relation}")
        matched, own, not_tonight = (dict(zip(nights, earlier[place::3], strict=True)) for place in range(3))
        # With "the last working day", several nights share their rows, though tonight may not.
        first = min((each for each in published if own[each]), default=date.max)
        is_shared = any(matched[each] and not own[each] for each in published if each > first)
        is_one_night = bool(tonight and not lasting and not is_shared)
        empty = frozenset(each for each in nights if not (own if is_one_night else matched)[each])
        oldest = min(set(nights) - empty, default=night)
        return Survey(
            is_dated=True,
            is_one_night=is_one_night,
            empty=empty,
            dropped=frozenset(each for each in empty if each < oldest),
            seen_tonight=frozenset(each for each in nights if not not_tonight[each]) - empty,
        )

    def _meets(self, condition: str, night: date) -> str:
        """The condition as it is on that night, whatever the clock of the query that it goes into."""
        return self._at(night, {}).gate.prepare(f"SELECT COALESCE(({condition}), FALSE)", {})[0].removeprefix("SELECT ")

    def _at(self, night: date, later_rows: Mapping[str, str]) -> TableUnderCheck:
        return replace(self._table, gate=replace(self._table.gate, night=night, later_rows=later_rows), scanned={})


def _finds_again(look: Look, refusal: Result) -> bool:
    if _finding(look.result) == _finding(refusal):
        return True
    return isinstance(look.check, OffenderCheck) and look.check.finds_any(look.table, refusal.sample)


def _finding(result: Result) -> str:
    return f"{result.message} {result.sample}".replace(str(result.date), "")
