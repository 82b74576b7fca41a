"""From a counter's expanded query to a plan."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from dashboard_monitor.dashboards.lakeview.expanding import Expanded
from dashboard_monitor.dashboards.lakeview.model import CounterSpec, Encoding
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.queries import frames
from dashboard_monitor.queries.aggregates import aggregates_in
from dashboard_monitor.queries.plans import Plan, Rows
from dashboard_monitor.sql.syntax import all_of, parse, show, spelling

MAX_ROW_NUMBER = 10_000
_POSITION = "__position"


def plan_counter(spec: CounterSpec, expanded: Expanded) -> Plan:
    source, where, fields, orders = expanded
    value_row = _row_number(spec.shown)
    plan = Plan(
        source,
        where,
        _field(spec.shown, fields),
        _field(spec.target, fields) if spec.target else None,
        _field(spec.period, fields) if spec.period else None,
        value_row=value_row,
        target_row=_target_row(spec.target, value_row) if spec.target else 1,
    )
    keys = [tree for tree in fields.values() if not aggregates_in(tree) and tree.find(exp.Column)]
    aggregated = any(map(aggregates_in, fields.values()))
    if aggregated and keys and spec.query.disaggregated:
        raise UnsupportedError("a disaggregated counter that mixes aggregates with raw columns is not understood")
    if plan.period is not None and aggregates_in(plan.period):
        raise UnsupportedError("a period that is an aggregate is not understood")
    if any(map(frames.frames_in, fields.values())):
        return _framed(plan, keys)
    if aggregated and not keys:
        return plan
    return _picked(plan, [] if spec.query.disaggregated else keys, orders, aggregated=aggregated)


def _field(encoding: Encoding, fields: dict[str, exp.Expr]) -> exp.Expr:
    if encoding.field_name not in fields:
        raise QueryError(f"the counter shows the field {encoding.field_name}, which its query does not have")
    return fields[encoding.field_name]


def _row_number(encoding: Encoding) -> int:
    if not 0 <= encoding.row_number <= MAX_ROW_NUMBER:
        raise UnsupportedError(f"rowNumber {encoding.row_number} is not supported: only 0 to {MAX_ROW_NUMBER:,}")
    return max(encoding.row_number, 1)


def _target_row(target: Encoding, value_row: int) -> int:
    return min(value_row - target.period.offset, MAX_ROW_NUMBER) if target.period else _row_number(target)


def _picked(plan: Plan, keys: list[exp.Expr], orders: Sequence[tuple[exp.Expr, str]], *, aggregated: bool) -> Plan:
    """A counter that shows one row of several."""
    order_by = {show(key): direction for key, direction in orders if key.find(exp.Column, exp.Star)}
    group_by = tuple(dict.fromkeys(map(show, keys)))
    if plan.period is not None:
        period = show(plan.period)
        order_by = {period: "DESC"} | {key: direction for key, direction in order_by.items() if key != period}
        plan = replace(plan, where=all_of([plan.where, exp.paren(plan.period).is_(exp.null()).not_()]))
    if order_by or not plan.source.is_ordered:
        return replace(plan, rows=Rows(group_by, tuple(order_by.items()), is_ordered=bool(order_by)))
    if not group_by or (not aggregated and plan.value_row == plan.target_row == 1):
        return replace(plan, rows=Rows((), (), is_ordered=True))
    # Groups come in the order of their first rows.
    if plan.source.order_by is None:
        raise UnsupportedError(
            "which group comes first is unknown, as the dataset is ordered by something it leaves out"
        )
    numbered = plan.source.with_columns({_POSITION: f"ROW_NUMBER() OVER (ORDER BY {plan.source.order_by})"})
    return replace(plan, source=numbered, rows=Rows(group_by, ((f"MIN({_POSITION})", "ASC"),), is_ordered=True))


def _framed(plan: Plan, keys: list[exp.Expr]) -> Plan:
    """A counter with AGGREGATE OVER: one total, in which each aggregate covers its own frame."""
    shown = [tree for tree in (plan.value, plan.target) if tree is not None]
    orders = [frames.order_of(frame) for tree in shown for frame in frames.frames_in(tree)]
    dimensions = {tree and spelling(tree) for tree in (*keys, *orders, plan.period)}
    if keys and (len(dimensions) > 1 or plan.value_row != 1 or plan.target_row != 1):
        raise UnsupportedError(
            "AGGREGATE OVER is supported only with no grouping, or in the latest period of its order"
        )

    def resolved(tree: exp.Expr) -> exp.Expr:
        return frames.resolve_frames(tree, plan.source.relation, plan.where, plan.period)

    return replace(
        plan,
        value=resolved(plan.value),
        target=plan.target and resolved(plan.target),
        period=plan.period and parse(f"MAX({show(plan.period)})"),
    )
