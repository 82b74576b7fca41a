"""The conditions in which a query compares its tables' columns with the clock, however they are written."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from dashboard_monitor.sql.clock import is_reading, reads_clock
from dashboard_monitor.sql.names import stored_tables, table_name


class TableColumn(NamedTuple):
    table: str
    name: str


class ClockCondition(NamedTuple):
    columns: frozenset[TableColumn]
    """A name that is written without its table is listed for each table that it could belong to."""
    is_equality: bool


def clock_conditions(query: exp.Expr) -> list[ClockCondition]:
    found = []
    for condition in query.find_all(exp.Predicate, exp.Where, exp.Having):
        terms = list(_terms(condition, frozenset()))
        columns = frozenset(each for term in terms if isinstance(term, exp.Column) for each in _stored(term))
        if columns and any(map(is_reading, terms)):
            found.append(ClockCondition(columns, isinstance(condition, exp.EQ | exp.NullSafeEQ)))
    # What becomes of a clock that is given to a table function, or listed in VALUES, is not followed.
    sources = query.find_all(exp.Table, exp.Values, exp.Lateral)
    return found + [ClockCondition(frozenset(), is_equality=False) for each in sources if reads_clock(each)]


def _terms(node: exp.Expr, within: frozenset[str]) -> Iterator[exp.Expr]:
    """All that it is made of, through the query's aliases. A condition inside it stands by itself."""
    for term in node.walk(prune=lambda each: each is not node and isinstance(each, exp.Predicate)):
        yield term
        if isinstance(term, exp.Column) and (name := term.name.lower()) not in within:
            for alias in (each for each in node.root().find_all(exp.Alias) if each.alias.lower() == name):
                yield from _terms(alias, within | {name})


def _stored(column: exp.Column) -> Iterator[TableColumn]:
    """One that is not read straight from a table may come from any of them."""
    tables = list(stored_tables(column.root()))
    if column.table:
        nearest = [each for each in tables if each.alias_or_name.lower() == column.table.lower()]
    else:
        nearest = [each for each in tables if each.parent_select is column.parent_select]
    return (TableColumn(table_name(each), column.name.lower()) for each in nearest or tables)
