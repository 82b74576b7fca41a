"""The statements that compute charts: one for all that share a dataset, or one for a chart alone."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp

from dashboard_monitor.engines.interface import Column
from dashboard_monitor.model.definitions import Form
from dashboard_monitor.queries.aggregates import aggregates_in
from dashboard_monitor.queries.chart_plans import ChartPlan
from dashboard_monitor.queries.partials import RollingScan, can_roll_up
from dashboard_monitor.queries.slicing import forgiving
from dashboard_monitor.queries.statements import Scan
from dashboard_monitor.sql.syntax import parse, quote_name, show

Grouping = tuple[str, ...]
"""The SQL of some keys. With none, it is the total."""


class Request(NamedTuple):
    """Some aggregates of a chart's rows, under several groupings."""

    plan: ChartPlan
    values: tuple[exp.Expr, ...]
    groupings: tuple[Grouping, ...]
    """The first is the chart's own."""


class Layout(NamedTuple):
    """Where things are in the rows of a shared statement."""

    grouping: int
    """Position of the text that says which keys a row is grouped by."""
    keys: dict[str, int]
    rows: list[int]
    """For each request, the position of its row count."""
    values: list[list[int]]

    def code(self, grouping: Grouping) -> str:
        return "".join("0" if key in grouping else "1" for key in self.keys)


@lru_cache(maxsize=1024)
def shared_statement(requests: tuple[Request, ...], schema: tuple[Column, ...], limit: int) -> tuple[str, Layout]:
    """One scan. A grouping that has more than `limit` groups gives any `limit` of them."""
    source, types = requests[0].plan.source, {column.name.lower(): column for column in schema}
    conditions = [each.plan.where for each in requests]
    keys = list(dict.fromkeys(key for each in requests for grouping in each.groupings for key in grouping))
    rolls_up = keys and can_roll_up(
        (a for each in requests for tree in each.values for a in aggregates_in(tree)), types
    )
    scan = RollingScan(conditions, types) if rolls_up else Scan(conditions)
    columns = {key: scan.key(key) for key in keys}
    code = " || ".join(f"CAST(GROUPING({column}) AS STRING)" for column in columns.values()) or "''"
    layout = Layout(scan.select(code), {key: scan.select(column) for key, column in columns.items()}, [], [])
    for request in requests:
        is_own = f"{code} = '{layout.code(request.groupings[0])}'"
        layout.rows.append(scan.select(parse("COUNT(*)"), request.plan.where))
        layout.values.append([scan.select(_strict_if(is_own, tree), request.plan.where) for tree in request.values])
    select, steps = scan.query(source.relation)
    if not keys:
        return source.statement(select, **steps), layout
    sets = {frozenset(grouping): grouping for each in requests for grouping in each.groupings}.values()
    listed = ", ".join(f"({', '.join(columns[key] for key in grouping)})" for grouping in sets)
    place = f"ROW_NUMBER() OVER (PARTITION BY __c{layout.grouping} ORDER BY __c{layout.grouping})"
    capped = f"SELECT * FROM __marks\nQUALIFY {place} <= {limit}"
    return source.statement(capped, **steps, __marks=f"{select}\nGROUP BY GROUPING SETS ({listed})"), layout


def _strict_if(is_own: str, value: exp.Expr) -> exp.Expr:
    """A division by zero breaks a chart only in a mark that it shows."""
    lenient = forgiving(value)
    if lenient == value:
        return value
    return parse(f"CASE WHEN {is_own} AND COUNT(*) > 0 THEN {show(value)} ELSE {show(lenient)} END")


def largest_statement(request: Request, grouping: Grouping, limit: int) -> str:
    """The keys and then the values of one grouping's largest groups. It is plain enough for a metric view."""
    plan, is_own = request.plan, grouping == request.groupings[0]
    values = [show(tree if is_own else forgiving(tree)) for tree in request.values]
    columns = ",\n  ".join(f"{sql} AS __c{position}" for position, sql in enumerate((*grouping, *values)))
    if not grouping:
        return _statement(plan, columns)
    first, form = f"__c{len(grouping)}", plan.measures[0].form
    # What is no sum, count or ratio may be a date or text.
    size = f"TRY_CAST(CAST({first} AS STRING) AS DOUBLE)" if form is Form.OTHER else first
    order = [f"ABS({size}) DESC NULLS LAST", *(f"__c{position}" for position in range(len(grouping)))]
    return _statement(plan, columns, grouping, order, limit)


@lru_cache(maxsize=4096)
def marks_statement(plan: ChartPlan, limit: int | None = None) -> str:
    """The query that the dashboard itself would run. Under a `limit`, it keeps the largest marks."""
    columns = ",\n  ".join(f"{show(tree)} AS {quote_name(name)}" for name, tree in plan.fields.items()) or "*"
    keys = [sql for name, sql in plan.keys.items() if plan.fields[name].find(exp.Column)] if plan.is_grouped else []
    order = [f"{key} {direction}" for key, direction in plan.order_by]
    if limit and not (plan.counts_rows or plan.is_grouped):
        order = [f"ABS({show(plan.fields[plan.measures[0].name])}) DESC NULLS LAST"]
    return _statement(plan, columns, list(dict.fromkeys(keys)), order, limit)


def _statement(
    plan: ChartPlan, columns: str, keys: Sequence[str] = (), order: Sequence[str] = (), limit: int | None = None
) -> str:
    where = None if plan.where is None else show(plan.where)
    clauses = {"WHERE": where, "GROUP BY": ", ".join(keys), "ORDER BY": ", ".join(order), "LIMIT": limit}
    rest = "".join(f"\n{clause} {sql}" for clause, sql in clauses.items() if sql)
    return plan.source.statement(f"SELECT {columns}\nFROM {plan.source.relation}{rest}")
