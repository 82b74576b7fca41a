"""What an earlier night's widget shows on today's rows, by setting the clock back where that is sound."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import NamedTuple

from sqlglot import exp

from dashboard_monitor.detect.causes.drilling import Ask
from dashboard_monitor.model.definitions import Anatomy
from dashboard_monitor.model.extents import UsualSlice
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import is_unchanged
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.series import Dimensions, slice_name
from dashboard_monitor.model.values import as_number, as_text
from dashboard_monitor.queries.anatomy import narrowed
from dashboard_monitor.queries.slicing import forgiving
from dashboard_monitor.sql.syntax import parse, quote_name, show

_log = logging.getLogger(__name__)
_Rows = Sequence[Sequence[object]]


class Verdict(NamedTuple):
    """Whether a flagged value has been mended."""

    outcome: Outcome = Outcome.NOT_EVALUATED
    state: str | None = None
    """What it shows, if that can be said."""
    value: float | None = None


class Look(NamedTuple):
    value: float | None
    """None for a blank."""

    def mends(self, flag: Result) -> bool:
        """The flag's limits would have let it pass, and it has come at least half of the way back."""
        now = self.value
        if now is None or (flag.low is not None and now < flag.low) or (flag.high is not None and now > flag.high):
            return False
        if flag.value is None or flag.expected is None:
            return now != (flag.value or 0)
        return abs(now - flag.value) > abs(now - flag.expected)

    def repeats(self, flag: Result, then: Observation) -> bool:
        blank = 0 if then.definition.form.adds_up else None
        now, was = (blank if value is None else value for value in (self.value, flag.value))
        return is_unchanged(now, was)


@dataclass
class SecondLooks:
    ask: Ask | None
    most: int
    """How many statements it may send."""
    _taken: dict[tuple[str, date], _Rows | None] = field(default_factory=dict)

    @property
    def is_spent(self) -> bool:
        return len(self._taken) >= self.most

    def at(self, then: Observation, dimensions: Dimensions) -> Look | None:
        """At a widget's total, or at one slice of it. None if it could not look."""
        rows = self._rows(then, lambda anatomy, statement: narrowed(anatomy, statement, dimensions))
        return None if rows is None else Look(as_number(rows[0][0]) if rows else None)

    def verdict(self, flag: Result, then: Observation, tonight: Observation | None) -> Verdict | None:
        """None if it could not look. `tonight` is None for a widget that has gone."""
        place = flag.extent.place_on_axis if flag.extent else ()
        if (look := self.at(then, (*place, *flag.series.dimensions))) is None:
            return None
        shows, night = _shows(then, look.value), tonight.date if tonight else date.max
        is_back = Look(_as_when_new(flag, flag.series.dimensions, look.value, night)).mends(flag)
        if look.repeats(flag, then) and not is_back:
            return Verdict(Outcome.FAILED, f"still {shows}", look.value)
        has_slid = not tonight or (tonight.period.first_day or date.min) > (then.period.first_day or date.min)
        if has_slid and not is_one_day(then) and (look.value or 0) < (flag.value or 0):
            # The table may only have dropped the window's oldest days.
            return Verdict(Outcome.NOT_EVALUATED, f"now {shows}", look.value)
        if is_back:
            return self._by_its_slices(flag, then, look.value, night)
        # Rows that have all gone are no evidence, as the table may not keep its past.
        return Verdict(Outcome.FAILED, f"now {shows}", look.value) if look.value else Verdict()

    def _by_its_slices(self, flag: Result, then: Observation, value: float | None, night: date) -> Verdict:
        """A reload can bring a value back within its limits, and yet leave a whole slice out."""
        state, by_columns = f"now {_shows(then, value)}", defaultdict(list)
        place, slices = (flag.extent.place_on_axis, flag.extent.slices) if flag.extent else ((), ())
        for each in slices:
            by_columns[tuple(name for name, _ in each.dimensions)].append(each)
        # As on any night, a slice may have moved with its total.
        total = None if flag.series.is_slice else _as_when_new(flag, (), value, night)
        moved = total / flag.expected if total and flag.expected else 1
        for columns, own in by_columns.items():
            if (rows := self._rows(then, partial(_grouped, place, columns))) is None:
                return Verdict(state=f"{state}, but its slices could not be checked")
            found = {tuple(zip(columns, map(as_text, keys), strict=True)): as_number(seen) for seen, *keys in rows}
            young = {each: _as_when_new(flag, each.dimensions, found.get(each.dimensions), night) for each in own}
            if odd := next((each for each in own if not _is_sound(each, young[each], moved)), None):
                series = then.series._replace(dimensions=odd.dimensions)
                fault = f"{series.column} {slice_name(series.member)} {_shows(then, found.get(odd.dimensions))}"
                return Verdict(Outcome.FAILED, f"{state}, but {fault}", value)
        return Verdict(Outcome.PASSED, state, value)

    def _rows(self, then: Observation, sql_of: Callable[[Anatomy, str], str]) -> _Rows | None:
        anatomy, statement = then.definition.anatomy, then.definition.statement
        if not (self.ask and anatomy and statement and can_be_set_back(then)):
            return None
        try:
            key = sql_of(anatomy, statement), then.date
            if key not in self._taken and not self.is_spent:
                self._taken[key] = None  # so that a failure is not tried again
                self._taken[key] = self.ask(then, *key)
        except Exception:  # a look only adds to what is said, so none may fail the night
            _log.info("%s could not be recomputed for %s", then.name, then.date, exc_info=True)
            return None
        return self._taken.get(key)


def _grouped(place: Dimensions, columns: Sequence[str], anatomy: Anatomy, statement: str) -> str:
    """Selects the value, and then the slice that it is of."""
    tree = parse(narrowed(anatomy, statement, place))
    assert isinstance(tree, exp.Select) and not tree.args.get("limit"), "it picks a row"
    keys = [anatomy.dimensions.get(name, quote_name(name)) for name in columns]
    outputs = forgiving(tree.expressions[0].unalias()), *map(parse, keys)
    return show(tree.select(*outputs, append=False).group_by(*map(parse, keys)))


def _as_when_new(flag: Result, dimensions: Dimensions, value: float | None, night: date) -> float | None:
    """Its limits are those of a day that had yet to get its late rows."""
    return flag.extent.as_when_new(dimensions, value, night) if flag.extent else value


def _is_sound(usual: UsualSlice, value: float | None, moved: float) -> bool:
    return usual.may_be_empty if value is None else usual.lets_pass(value) or usual.lets_pass(value / moved)


def _shows(then: Observation, value: float | None) -> str:
    return "has no rows" if value is None else f"shows {then.show_exactly(value)}"


def has_plain_window(seen: Observation) -> bool:
    """Its days are known, which they are not for a window of hours or one that follows the data."""
    return bool(seen.period.first_day and seen.period.last_day and not seen.period.other_terms)


def is_one_day(seen: Observation) -> bool:
    return has_plain_window(seen) and seen.period.first_day == seen.period.last_day


def can_be_set_back(then: Observation) -> bool:
    """A window with no end would now take in later rows, and a row that is picked may now be another."""
    ends_in_time = not then.period.other_terms and (then.period.last_day or date.max) <= then.date
    return ends_in_time and then.definition.keeps_to_its_period and not (then.grain or then.period_shown)
