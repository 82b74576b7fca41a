"""Expanding a dataset's calculations and measures into expressions over its columns."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from sqlglot import exp

from dashboard_monitor.dashboards.lakeview.metric_views import SOURCE, view_fields
from dashboard_monitor.dashboards.lakeview.model import Dataset
from dashboard_monitor.dashboards.lakeview.parameters import Arguments, bind
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.queries import frames
from dashboard_monitor.queries.aggregates import aggregates_in
from dashboard_monitor.queries.scripts import Names, refuse_markers, refuse_placeholders
from dashboard_monitor.sql.names import resolve_identifiers
from dashboard_monitor.sql.syntax import call, function_name, parse, quote_name, show

MAX_NODES = 20_000
MAX_DEPTH = 200

_TAKE_A_UNIT = {"DATEADD", "DATE_ADD", "DATEDIFF", "DATE_DIFF", "TIMESTAMPADD", "TIMESTAMPDIFF", "TIMEDIFF"}


class _Definition(NamedTuple):
    name: str
    sql: str | UnsupportedError
    in_view: bool


class Calculations:
    """The names that a tile can use on one bound dataset. `has_column` takes a lower-case name."""

    def __init__(self, dataset: Dataset, arguments: Arguments, names: Names, has_column: Callable[[str], bool]) -> None:
        in_view = view_fields(dataset.config) if dataset.config else ()
        definitions = [_Definition(name, sql, in_view=True) for name, sql in in_view]
        definitions += [_Definition(c.display_name, c.expression, in_view=False) for c in dataset.columns]
        self._definitions = {definition.name.lower(): definition for definition in definitions}
        self._may_be_metric_view = dataset.asset_name is not None
        self.arguments = arguments
        self._names, self._has_column = names, has_column
        self.columns_tested: dict[str, bool] = {}
        """Whether the dataset has a column of each name that an expansion has depended on."""
        self._expanded: dict[str, exp.Expr] = {}

    def dimension(self, name: str) -> exp.Expr | None:
        """The row-level calculation of this name, if there is one."""
        if name.lower() not in self._definitions:
            return None
        expression = self.expand(quote_name(name))
        return None if aggregates_in(expression) or expression.find(exp.Window) else expression

    def expand(self, sql: str) -> exp.Expr:
        return self._expand(sql, ())

    def finds_the_same(self, columns_tested: Mapping[str, bool]) -> bool:
        return all(self._has_column(name) == found for name, found in columns_tested.items())

    def _is_a_column(self, name: str) -> bool:
        self.columns_tested[name] = self._has_column(name)
        return self.columns_tested[name]

    def _expand(self, sql: str, path: tuple[_Definition, ...]) -> exp.Expr:
        bound = bind(sql, self.arguments)
        refuse_placeholders(bound)
        tree = parse(self._names.resolved(frames.as_calls(resolve_identifiers(bound))))
        refuse_markers(tree)
        if tree.find(exp.Query, exp.DML, exp.DDL, exp.Command, exp.Alias):
            raise UnsupportedError(f"{' '.join(sql.split())[:60]} is not a plain expression")
        size = 0

        def expanded(node: exp.Expr) -> exp.Expr:
            nonlocal size
            replacement = self._replacement(node, path)
            if replacement is None:
                return node
            size += sum(1 for _ in replacement.walk())
            if size > MAX_NODES:
                raise UnsupportedError(f"the calculations expand to more than the limit of {MAX_NODES:,} terms")
            is_operand = node.parent is not None and not isinstance(node.parent, exp.Anonymous | exp.Paren)
            is_atom = isinstance(replacement, exp.Anonymous | exp.Column | exp.Literal | exp.Paren)
            return exp.paren(replacement) if is_operand and not is_atom else replacement.copy()

        return tree.transform(expanded, copy=False)

    def _replacement(self, node: exp.Expr, path: tuple[_Definition, ...]) -> exp.Expr | None:
        name = function_name(node)
        if name == "MEASURE":
            return self._measure(node, path)
        if name == "COUNT" and len(node.expressions) == 1 and _means_every_row(node.expressions[0]):
            return call("COUNT", exp.Star())
        if not isinstance(node, exp.Column) or _is_unit(node):
            return None
        in_view = bool(path) and path[-1].in_view
        if in_view and node.table.lower() == SOURCE:
            return exp.Column(this=node.this.copy())
        definition = None if node.table else self._definitions.get(node.name.lower())
        if definition is None:
            return None
        # A view's fields hide its source's columns from tiles. Everywhere else, the column wins.
        hides_column = definition.in_view and not in_view
        is_own_input = in_view and definition == path[-1]
        if is_own_input or (not hides_column and self._is_a_column(node.name.lower())):
            return None
        return self._defined(definition, path)

    def _measure(self, node: exp.Expr, path: tuple[_Definition, ...]) -> exp.Expr:
        if len(node.expressions) != 1 or not isinstance(node.expressions[0], exp.Column):
            raise UnsupportedError(f"{show(node)} is not understood")
        name = node.expressions[0].name
        definition = self._definitions.get(name.lower())
        if definition is None:
            if self._may_be_metric_view:
                return node
            raise QueryError(f"the dataset has no measure named {name}")
        measure = self._defined(definition, path)
        if not aggregates_in(measure) and measure.find(exp.Column):
            raise QueryError(f"{name} is used as a measure, but aggregates nothing")
        return measure

    def _defined(self, definition: _Definition, path: tuple[_Definition, ...]) -> exp.Expr:
        if definition in path:
            cycle = " -> ".join(step.name for step in (*path[path.index(definition) :], definition))
            raise QueryError(f"calculations refer to each other in a cycle: {cycle}")
        if len(path) >= MAX_DEPTH:
            raise UnsupportedError(f"calculations are nested more deeply than the limit of {MAX_DEPTH}")
        if isinstance(definition.sql, UnsupportedError):
            raise definition.sql
        if definition.name not in self._expanded:
            self._expanded[definition.name] = self._expand(definition.sql, (*path, definition))
        return self._expanded[definition.name]


def _is_unit(column: exp.Column) -> bool:
    """The MONTH of `DATEDIFF(MONTH, a, b)` parses as a column."""
    caller = column.parent or column
    return function_name(caller) in _TAKE_A_UNIT and len(caller.expressions) == 3 and column.index == 0


def _means_every_row(counted: exp.Expr) -> bool:
    """The editor writes COUNT(`*`). Spelling COUNT(1) the same way lets tiles share it."""
    return counted.is_int or (isinstance(counted, exp.Column) and counted.name == "*")
