"""What each condition of a query compares, through its aliases and subqueries, and whether that moves with time."""

import re
from collections.abc import Iterable, Iterator
from math import ceil
from typing import NamedTuple

from sqlglot import exp

from dashboard_monitor.sql.clock import is_reading, reads_clock
from dashboard_monitor.sql.names import stored_tables, table_name
from dashboard_monitor.sql.syntax import function_name, show

_DAYS_IN = {"week": 7, "month": 31, "quarter": 92, "year": 366}
_SECONDS_IN_AN_HOUR, _SECONDS_IN_A_DAY = 3600, 86_400


class TableColumn(NamedTuple):
    table: str
    name: str


class Condition(NamedTuple):
    columns: frozenset[TableColumn] = frozenset()
    """A name that is written without its table is listed for each table that it could belong to."""
    moves: bool = False
    """It compares them with the clock, or one of them with its own newest value."""
    is_range: bool = True
    """More than one value can meet it."""
    is_between_columns: bool = False
    days_back: int = 0
    """If it is about days, the most that its numbers and units could go back by."""


def conditions_of(query: exp.Expr) -> list[Condition]:
    found = map(_condition, query.find_all(exp.Predicate, exp.Where, exp.Having, exp.Window))
    # What becomes of a clock that is given to a table function, or listed in VALUES, is not followed.
    unfollowed = (
        Condition(moves=True) for each in query.find_all(exp.Table, exp.Values, exp.Lateral) if reads_clock(each)
    )
    return [*(each for each in found if each.columns), *unfollowed]


def moves_nightly(query: exp.Expr) -> bool:
    return any(each.moves for each in conditions_of(query))


def _condition(node: exp.Expr) -> Condition:
    sides = [list(_terms(side, frozenset())) for side in node.iter_expressions()]
    terms = [term for side in sides for term in side]
    named = [_names(side) for side in sides]
    newest = [_names(each for term in side if _is_newest(term, node) for each in term.walk()) for side in sides]
    takes_newest = isinstance(node, exp.Predicate) and any(
        (own - own_newest) & other for own, own_newest in zip(named, newest, strict=True) for other in newest
    )
    return Condition(
        columns=frozenset(each for term in terms if isinstance(term, exp.Column) for each in _stored(term)),
        moves=takes_newest or any(map(is_reading, terms)),
        is_range=takes_newest or not isinstance(node, exp.EQ | exp.NullSafeEQ),
        is_between_columns=isinstance(node, exp.Predicate) and sum(map(bool, named)) > 1,
        days_back=_days_back(node, terms),
    )


def _terms(node: exp.Expr, within: frozenset[str]) -> Iterator[exp.Expr]:
    """All that it is made of, through the query's aliases. A condition inside it stands by itself."""
    for term in node.walk(prune=lambda each: isinstance(each, exp.Predicate)):
        yield term
        if isinstance(term, exp.Column) and (name := term.name.lower()) not in within:
            for alias in (each for each in node.root().find_all(exp.Alias) if each.alias.lower() == name):
                yield from _terms(alias, within | {name})


def _is_newest(term: exp.Expr, condition: exp.Expr) -> bool:
    """A MAX of the group that is being tested is no mark to choose its rows by."""
    is_of_other_rows = term.parent_select is not condition.parent_select or isinstance(term.parent, exp.Window)
    return function_name(term) == "MAX" and is_of_other_rows


def _names(terms: Iterable[exp.Expr]) -> set[str]:
    return {each.name.lower() for each in terms if isinstance(each, exp.Column)}


def _days_back(node: exp.Expr, terms: list[exp.Expr]) -> int:
    """A window, as in `LAG(n) OVER (ORDER BY day)`, goes back by a row at least."""
    numbers = [int(each.name) for each in terms if isinstance(each, exp.Literal) and each.name.isdecimal()]
    numbers = [ceil(each / _SECONDS_IN_A_DAY) if each >= _SECONDS_IN_AN_HOUR else each for each in numbers]
    units = [days for unit, days in _DAYS_IN.items() if re.search(rf"(\b|_){unit}s?\b", show(node), re.IGNORECASE)]
    return max(numbers, default=int(bool(units) or isinstance(node, exp.Window))) * max(units, default=1)


def _stored(column: exp.Column) -> Iterator[TableColumn]:
    """One that is not read straight from a table may come from any of them."""
    tables = list(stored_tables(column.root()))
    if column.table:
        nearest = [each for each in tables if each.alias_or_name.lower() == column.table.lower()]
    else:
        nearest = [each for each in tables if each.parent_select is column.parent_select]
    return (TableColumn(table_name(each), column.name.lower()) for each in nearest or tables)
