"""Computing slices and totals from partial aggregates.

Grouping sets update every aggregate once for each key, and a FILTER makes each update dearer. Grouping once,
by all the keys and filters together, leaves only a few rows to roll up from: about three times faster on DuckDB.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from sqlglot import exp

from dashboard_monitor.engines.interface import Column, Kind
from dashboard_monitor.queries.aggregates import Rollup, bare_call, map_aggregates, restrict, rollup_of
from dashboard_monitor.queries.plans import Plan
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.queries.statements import Positions, Scan, select_tiles
from dashboard_monitor.sql.syntax import call, function_name, parse, show

_PARTIALS = "__partials"
_MOST_DIGITS = 38
_ARITHMETIC = (exp.Paren, exp.Neg, exp.Add, exp.Sub, exp.Mul, exp.Div)

Types = Mapping[str, Column]
"""By lower-case name."""


def can_roll_up(aggregates: Iterable[exp.Expr], types: Types) -> bool:
    """Whether rolling up gives each aggregate's exact value and type."""
    counted_distinctly = set()
    for aggregate in aggregates:
        function, rollup = bare_call(aggregate), rollup_of(aggregate)
        if rollup is Rollup.DISTINCT_COUNT and function is aggregate and len(function.expressions) == 1:
            counted_distinctly.update(function.expressions[0].expressions)
        elif function_name(function) in ("SUM", "AVG", "MEAN") and rollup is not Rollup.NONE:
            if not all(_decimal(given, types) or _is_int_or_float(given, types) for given in function.expressions):
                return False
        elif function_name(function) not in ("COUNT", "COUNT_IF", "MIN", "MAX") or rollup is Rollup.DISTINCT_COUNT:
            return False
    # What is counted distinctly joins the grouping, and two such columns could leave a group for each row.
    return len(counted_distinctly) <= 1


def distinct_values_statement(aggregates: Iterable[exp.Expr], source: Source) -> str | None:
    """Has at least a row for each value that is counted distinctly. None if no column is."""
    counts = (bare_call(each) for each in aggregates if rollup_of(each) is Rollup.DISTINCT_COUNT)
    # A planner has statistics of columns, and none of expressions.
    columns = ", ".join(sorted({show(column) for count in counts for column in count.find_all(exp.Column)}))
    return source.statement(f"SELECT {columns} FROM {source.relation} GROUP BY {columns}") if columns else None


def need_filter_clauses(plans: Sequence[Plan]) -> bool:
    """Whether tiles of one shape differ in their rows. If not, their totals gain nothing from partial aggregates."""
    return len({plan.where for plan in plans}) > 1


@lru_cache(maxsize=1024)
def rolled_up_statement(plans: tuple[Plan, ...], schema: tuple[Column, ...]) -> tuple[str, list[Positions]] | None:
    """What `fused_statement` gives for totals that `need_filter_clauses`. None if it would not be exact."""
    types = {column.name.lower(): column for column in schema}
    if not can_roll_up((each for plan in plans for each in plan.aggregates), types):
        return None
    return select_tiles(RollingScan([plan.where for plan in plans], types), plans)


class RollingScan(Scan):
    """Selects the same values as a Scan, from partial aggregates."""

    def __init__(self, conditions: Sequence[exp.Expr | None], types: Types) -> None:
        super().__init__(conditions)
        self._types = types
        self._groups: dict[str, None] = {}
        self._partials: dict[str, str] = {}

    def key(self, sql: str) -> str:
        column = super().key(sql)
        self._groups[column] = None
        return column

    def select(self, expression: exp.Expr | str, condition: exp.Expr | None = None) -> int:
        if isinstance(expression, str):
            return super().select(expression)
        flag = None if self._shared or condition is None else exp.column(self.key(show(condition)))
        return super().select(show(map_aggregates(expression, lambda aggregate: self._rolled_up(aggregate, flag))))

    def _rolled_up(self, aggregate: exp.Expr, flag: exp.Expr | None) -> exp.Expr:
        function, rollup = bare_call(aggregate), rollup_of(aggregate)
        own_filter = aggregate.expression.this if isinstance(aggregate, exp.Filter) else None

        def merged(outer: str, inner: exp.Expr) -> str:
            partial = self._partials.setdefault(self._show(restrict(inner, own_filter)), f"__a{len(self._partials)}")
            return show(restrict(parse(f"{outer}({partial})"), flag))

        if rollup is Rollup.DISTINCT_COUNT:
            counted = self.key(show(function.expressions[0].expressions[0]))
            return restrict(parse(f"COUNT(DISTINCT {counted})"), flag)
        if rollup in (Rollup.MIN, Rollup.MAX):
            return parse(merged(rollup.name, function))
        if function_name(function) in ("COUNT", "COUNT_IF"):
            return parse(f"COALESCE({merged('SUM', function)}, 0)")
        added = function.expressions[0]
        decimal = _decimal(added, self._types)
        if rollup is Rollup.SUM or decimal:
            total = _widened(merged("SUM", call("SUM", added)), decimal, 10, 0)
        else:
            total = merged("SUM", call("SUM", added if _is_float(added, self._types) else exp.cast(added, "DOUBLE")))
        if rollup is Rollup.SUM:
            return parse(total)
        return parse(_widened(f"TRY_DIVIDE({total}, {merged('SUM', call('COUNT', added))})", decimal, 4, 4))

    def _rows(self, relation: str) -> tuple[str, dict[str, str]]:
        rows, steps = super()._rows(relation)
        selected = ", ".join([*self._groups, *(f"{sql} AS {name}" for sql, name in self._partials.items())])
        return _PARTIALS, steps | {_PARTIALS: f"SELECT {selected}\nFROM {rows}\nGROUP BY {', '.join(self._groups)}"}


def _widened(sql: str, decimal: tuple[int, int] | None, digits: int, places: int) -> str:
    """A decimal's sum and average have set types, which decide how a later division rounds."""
    if decimal is None:
        return sql
    return f"CAST({sql} AS DECIMAL({min(decimal[0] + digits, _MOST_DIGITS)}, {decimal[1] + places}))"


def _column(node: exp.Expr, types: Types) -> Column | None:
    return types.get(node.name.lower()) if isinstance(node, exp.Column) and not node.table else None


def _decimal(node: exp.Expr, types: Types) -> tuple[int, int] | None:
    """The precision and scale of a decimal column that is narrow enough to average without loss."""
    column = _column(node, types)
    found = re.fullmatch(r"decimal\((\d+),(\d+)\)", column.type) if column else None
    return (int(found[1]), int(found[2])) if found and int(found[1]) <= 18 else None


def _is_float(node: exp.Expr, types: Types) -> bool:
    column = _column(node, types)
    return column is not None and column.kind is Kind.FLOAT


def _is_int_or_float(node: exp.Expr, types: Types) -> bool:
    if column := _column(node, types):
        return column.kind in (Kind.EXACT, Kind.FLOAT) and not column.type.startswith("decimal")
    if isinstance(node, exp.Cast):
        return node.is_type("int", "bigint", "double")
    if isinstance(node, exp.Case):
        results = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default") or exp.null()]
    elif function_name(node) in ("IF", "COALESCE"):
        results = node.expressions[function_name(node) == "IF" :]
    elif isinstance(node, _ARITHMETIC):
        results = list(node.iter_expressions())
    else:
        return isinstance(node, exp.Null) or (node.is_int and len(node.name) <= 18)
    return all(_is_int_or_float(result, types) for result in results)
