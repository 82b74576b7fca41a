"""What keeps later rows out of a query: the clock, or a date that someone typed."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date

from sqlglot import exp

from dashboard_monitor.sql.clock import reads_clock
from dashboard_monitor.sql.names import stored_tables, table_name
from dashboard_monitor.sql.syntax import function_name

_COMPARISONS = (exp.Between, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.EQ)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def ends_at_clock(query: exp.Expr, within: frozenset[str] = frozenset()) -> bool:
    """Whether rows from after the clock are kept out, so that setting it back shows the past."""
    if isinstance(query, exp.Subquery):
        return ends_at_clock(query.this, within)
    if isinstance(query, exp.SetOperation):
        sides = (ends_at_clock(side, within) for side in (query.left, query.right))
        return all(sides) if isinstance(query, exp.Union) else next(sides)
    if isinstance(query, exp.Table):
        name = query.name.lower()
        named = (cte for cte in query.root().find_all(exp.CTE) if cte.alias.lower() == name)
        return not query.db and name not in within and any(ends_at_clock(cte.this, within | {name}) for cte in named)
    if not isinstance(query, exp.Select):
        return False
    # An outer join keeps every row of its other side, and a cross join limits nothing.
    joins = [join for join in query.args.get("joins") or () if not join.side]
    where, first = query.args.get("where"), query.args.get("from_")
    conditions = [clause.this for clause in (where, query.args.get("having")) if clause]
    conditions += filter(None, (join.args.get("on") for join in joins))
    sources = [first.this] if first else []
    sources += [join.this for join in joins if where or join.args.get("on") or join.args.get("using")]
    return any(map(bounds_rows, conditions)) or any(ends_at_clock(source, within) for source in sources)


def bounds_rows(condition: exp.Expr) -> bool:
    """Whether every row that meets it is from before the clock."""
    if isinstance(condition, exp.Paren):
        return bounds_rows(condition.this)
    if isinstance(condition, exp.And):
        return bounds_rows(condition.left) or bounds_rows(condition.right)
    if isinstance(condition, exp.Or):
        return all(bounds_rows(side) or _is_never_true(side.unnest()) for side in (condition.left, condition.right))
    return isinstance(condition, _COMPARISONS) and any(
        lesser.find(exp.Column) and not reads_clock(lesser) and reads_clock(greater)
        for lesser, greater in _orderings(condition)
    )


def bounds_aggregate(aggregate: exp.Expr) -> bool:
    """Whether it takes only rows from before the clock, by a FILTER or by a condition on what it is given."""
    if isinstance(aggregate, exp.Filter):
        return bounds_rows(aggregate.expression.this)
    given = (
        aggregate.expressions[0] if isinstance(aggregate, exp.Anonymous) and aggregate.expressions else aggregate.this
    )
    given = given.expressions[0] if isinstance(given, exp.Distinct) else given
    if function_name(aggregate) == "COUNT_IF":
        return bounds_rows(given)
    if isinstance(given, exp.Case):
        conditions, otherwise = [branch.this for branch in given.args["ifs"]], given.args.get("default")
    elif isinstance(given, exp.Anonymous) and function_name(given) in ("IF", "IFF"):
        conditions, otherwise = given.expressions[:1], given.expressions[-1]
    else:
        return False
    adds_nothing = function_name(aggregate) == "SUM" and otherwise == exp.Literal.number(0)
    return (otherwise is None or isinstance(otherwise, exp.Null) or adds_nothing) and all(map(bounds_rows, conditions))


def typed_ends(query: exp.Expr) -> list[date]:
    """The dates that are written out as the last that a column may have."""
    ends: list[date] = []
    for comparison in query.find_all(*_COMPARISONS):
        for lesser, greater in _orderings(comparison):
            is_bound = lesser.find(exp.Column) and not (greater.find(exp.Column) or reads_clock(greater))
            for literal in greater.find_all(exp.Literal) if is_bound else ():
                with suppress(ValueError):
                    ends += map(date.fromisoformat, _DAY.findall(literal.name))
    return ends


def is_read_up_to_clock(query: exp.Expr, tables: Collection[str]) -> bool:
    """Whether every SELECT that reads one of them has a WHERE that keeps later rows out."""
    readers = (each.parent_select for each in stored_tables(query) if table_name(each) in tables)
    conditions = [reader and reader.args.get("where") for reader in readers]
    return all(where and bounds_rows(where.this) for where in conditions)


def only_filters(query: exp.Expr) -> bool:
    """Whether it returns every row that it did, whichever rows are added to its tables."""
    if not isinstance(query, exp.Select) or any(join.side or join.kind == "ANTI" for join in query.find_all(exp.Join)):
        return False
    return len(list(query.find_all(exp.Select))) == 1 and not query.find(exp.Having, exp.Qualify, exp.Offset)


def _orderings(comparison: exp.Expr) -> list[tuple[exp.Expr, exp.Expr]]:
    """The pairs that a comparison requires to be in order."""
    left, right = comparison.this, comparison.args.get("high") or comparison.expression
    if isinstance(comparison, exp.EQ):
        return [(left, right), (right, left)]
    return [(right, left)] if isinstance(comparison, exp.GT | exp.GTE) else [(left, right)]


def _is_never_true(condition: exp.Expr) -> bool:
    """As `:end IS NULL` is, once the parameter is a relative date."""
    return isinstance(condition, exp.Is) and reads_clock(condition.this) and not condition.find(exp.Column)
