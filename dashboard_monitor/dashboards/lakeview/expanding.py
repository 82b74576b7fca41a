"""A widget's query and the filters that reach it, as expressions over its dataset's columns."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from dashboard_monitor.dashboards.lakeview.calculations import Calculations
from dashboard_monitor.dashboards.lakeview.filters import expand_in_range, field_condition
from dashboard_monitor.dashboards.lakeview.model import Control, Query, Selection
from dashboard_monitor.errors import UnsupportedError
from dashboard_monitor.queries.aggregates import aggregates_in, bare_call
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.syntax import all_of, function_name, parse, show


class Expanded(NamedTuple):
    source: Source
    where: exp.Expr | None
    fields: dict[str, exp.Expr]
    orders: Sequence[tuple[exp.Expr, str]]


class _Expander:
    """Expands one widget's expressions, and moves their window functions ahead of its filters."""

    def __init__(self, source: Source, calculations: Calculations) -> None:
        self.source = source
        self._calculations = calculations

    def expand(self, sql: str) -> exp.Expr:
        return self._calculations.expand(sql).transform(_binned).transform(self._hoisted, copy=False)

    def _hoisted(self, node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Window):
            return node
        inputs = [*bare_call(node.this).expressions, *(node.args.get("partition_by") or []), node.args.get("order")]
        if any(aggregates_in(given) for given in inputs if given is not None):
            raise UnsupportedError(f"a window over aggregates is not supported: {show(node)}")
        name = f"__window_{hashlib.sha256(show(node).encode()).hexdigest()[:8]}"
        if name not in self.source.sql:
            self.source = replace(self.source.with_columns({name: show(node)}), is_ordered=False)
        return exp.column(name)


def expand_query(
    query: Query,
    controls: Sequence[Control],
    source: Source,
    calculations: Calculations,
    first_options: Mapping[str, str],
) -> Expanded:
    expander = _Expander(source, calculations)
    fields = {field.name: expander.expand(field.expression) for field in query.fields}
    orders = [(_order_key(order.expression, fields, expander), order.direction) for order in query.orders]
    filtered = [
        (c, c.default, expander.expand(c.field)) for c in controls if c.field and isinstance(c.default, Selection)
    ]
    own_filters = [expand_in_range(expander.expand(predicate.expression)) for predicate in query.filters]
    if any(aggregates_in(tree) for tree in (*own_filters, *(field for _, _, field in filtered))):
        raise UnsupportedError("a filter on an aggregate is not supported")
    chosen = (field_condition(c, default, field, first_options.get(c.widget)) for c, default, field in filtered)
    where = all_of([*chosen, *own_filters])
    return Expanded(expander.source, where, fields, orders)


def _order_key(sql: str, fields: dict[str, exp.Expr], expander: _Expander) -> exp.Expr:
    key = expander.expand(sql)
    names_a_field = isinstance(key, exp.Column) and key.name in fields
    return fields[key.name] if names_a_field else key


def _binned(node: exp.Expr) -> exp.Expr:
    """`BIN_FLOOR` is the dashboard's own function, and no part of SQL."""
    if function_name(node) != "BIN_FLOOR" or len(node.expressions) != 2:
        return node
    value, width = (show(exp.paren(given)) for given in node.expressions)
    return parse(f"(FLOOR({value} / {width}) * {width})")
