"""What an earlier night's widget shows on today's rows, by setting the clock back where that is sound."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import NamedTuple

from sqlglot import exp

from dashboard_monitor.detect.causes.drilling import Ask
from dashboard_monitor.model.definitions import Anatomy
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import is_unchanged
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import Dimensions
from dashboard_monitor.model.values import as_number, as_text
from dashboard_monitor.queries.anatomy import narrowed
from dashboard_monitor.queries.slicing import forgiving
from dashboard_monitor.sql.syntax import parse, quote_name, show

_log = logging.getLogger(__name__)
_Rows = Sequence[Sequence[object]]


class UndecidedError(Exception):
    """Whether a day has been mended cannot be told. Its message says why."""


class MissedLookError(UndecidedError):
    """Its statement failed, or the night had none left. Another night's look may succeed."""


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
    _slices: dict[object, dict[tuple[str | None, ...], float | None]] = field(default_factory=dict)

    @property
    def is_spent(self) -> bool:
        return len(self._taken) >= self.most

    def at(self, then: Observation, dimensions: Dimensions) -> Look | None:
        """At a widget's total, or at one slice of it. None if no statement can recompute it."""
        rows = self._rows(then, lambda anatomy, statement: narrowed(anatomy, statement, dimensions))
        return None if rows is None else Look(as_number(rows[0][0]) if rows else None)

    def at_slice(self, then: Observation, place: Dimensions, dimensions: Dimensions) -> Look | None:
        """Like `at`, but one statement serves every slice of the same columns."""
        columns = tuple(name for name, _ in dimensions)
        if (key := (then.definition, then.date, place, columns)) not in self._slices:
            if (rows := self._rows(then, partial(_grouped, place, columns))) is None:
                return None
            self._slices[key] = {tuple(map(as_text, members)): as_number(value) for value, *members in rows}
        return Look(self._slices[key].get(tuple(member for _, member in dimensions)))

    def _rows(self, then: Observation, sql_of: Callable[[Anatomy, str], str]) -> _Rows | None:
        anatomy, statement = then.definition.anatomy, then.definition.statement
        if not (self.ask and anatomy and statement and can_be_set_back(then)):
            return None
        try:
            key = sql_of(anatomy, statement), then.date
        except Exception:  # no look may fail the night
            _log.info("%s has no statement for %s", then.name, then.date, exc_info=True)
            return None
        if key not in self._taken and not self.is_spent:
            try:
                self._taken[key] = self.ask(then, *key)
            except Exception:
                _log.info("%s could not be recomputed for %s", then.name, then.date, exc_info=True)
                self._taken[key] = None  # so that it is not tried again
        if (rows := self._taken.get(key)) is None:
            raise MissedLookError("it could not be checked in full")
        return rows


def _grouped(place: Dimensions, columns: Sequence[str], anatomy: Anatomy, statement: str) -> str:
    """Selects the value, and then the slice that it is of."""
    tree = parse(narrowed(anatomy, statement, place))
    assert isinstance(tree, exp.Select) and not tree.args.get("limit"), "it picks a row"
    keys = [anatomy.dimensions.get(name, quote_name(name)) for name in columns]
    outputs = forgiving(tree.expressions[0].unalias()), *map(parse, keys)
    return show(tree.select(*outputs, append=False).group_by(*map(parse, keys)))


def has_plain_window(seen: Observation) -> bool:
    """Its days are known, which they are not for a window of hours or one that follows the data."""
    return bool(seen.period.first_day and seen.period.last_day and not seen.period.other_terms)


def is_one_day(seen: Observation) -> bool:
    return has_plain_window(seen) and seen.period.first_day == seen.period.last_day


def can_be_set_back(then: Observation) -> bool:
    """A window with no end would now take in later rows, and a row that is picked may now be another."""
    ends_in_time = not then.period.other_terms and (then.period.last_day or date.max) <= then.date
    return ends_in_time and then.definition.keeps_to_its_period and not (then.grain or then.period_shown)
