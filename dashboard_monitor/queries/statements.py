"""The statements that compute tiles: one for a tile alone, or one for all that can share a scan."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from sqlglot import exp

from dashboard_monitor.queries.aggregates import restrict
from dashboard_monitor.queries.plans import Plan, Rows, once_for_each_plan
from dashboard_monitor.sql.syntax import show

_PREPARED = "__prepared"


class Scan:
    """Gathers what one statement selects. Equal expressions are selected once."""

    def __init__(self, conditions: Sequence[exp.Expr | None]) -> None:
        distinct = list(dict.fromkeys(conditions))
        self._shared = len(distinct) == 1
        self._selected: dict[str, int] = {}
        self._prepared: dict[str, str] = {}
        needed = [condition for condition in distinct if condition is not None]
        # A shared condition goes in no FILTER, so it needs no step of its own, which a metric view would refuse.
        written = show if self._shared else self._show
        self._where = f"\nWHERE {written(exp.or_(*needed))}" if len(needed) == len(distinct) else ""

    def select(self, expression: exp.Expr | str, condition: exp.Expr | None = None) -> int:
        """The position, in each result row, of `expression` over the rows that meet `condition`."""
        if not isinstance(expression, str):
            expression = self._show(expression if self._shared else restrict(expression, condition))
        return self._selected.setdefault(expression, len(self._selected))

    def key(self, sql: str) -> str:
        """The name of a column to group by."""
        return self._prepare(sql)

    def _prepare(self, sql: str) -> str:
        return self._prepared.setdefault(sql, f"__p{len(self._prepared)}")

    def _show(self, tree: exp.Expr) -> str:
        # A subquery is not allowed in an aggregate's FILTER, so each becomes a column first.
        if tree.find(exp.Subquery):
            tree = tree.transform(lambda n: exp.column(self._prepare(show(n))) if isinstance(n, exp.Subquery) else n)
        return show(tree)

    def query(self, relation: str, alias: str = "__c{}") -> tuple[str, dict[str, str]]:
        """The SELECT, as far as its WHERE, and the steps that it reads."""
        columns = ",\n  ".join(f"{sql} AS {alias.format(index)}" for sql, index in self._selected.items())
        rows, steps = self._rows(relation)
        return f"SELECT {columns}\nFROM {rows}", steps

    def _rows(self, relation: str) -> tuple[str, dict[str, str]]:
        if not self._prepared:
            return relation + self._where, {}
        added = ", ".join(f"{sql} AS {name}" for sql, name in self._prepared.items())
        return _PREPARED + self._where, {_PREPARED: f"SELECT *, {added} FROM {relation}"}


@dataclass(frozen=True)
class Positions:
    """Where one tile's results are in a statement's rows."""

    value: int
    target: int | None
    period: int | None
    order: tuple[int, ...]
    parts: dict[str, int]


def shape(plan: Plan) -> Hashable:
    """Tiles of one shape can share a statement."""
    # MEASURE() takes no FILTER.
    return (plan.source, plan.rows, plan.where) if plan.rows or plan.uses_metric_view else plan.source


@lru_cache(maxsize=1024)
def fused_statement(plans: tuple[Plan, ...]) -> tuple[str, list[Positions]]:
    return select_tiles(Scan([plan.where for plan in plans]), plans)


def select_tiles(scan: Scan, plans: Sequence[Plan]) -> tuple[str, list[Positions]]:
    source, rows = plans[0].source, plans[0].rows
    positions = [
        Positions(
            scan.select(plan.value, plan.where),
            None if plan.target is None else scan.select(plan.target, plan.where),
            None if plan.period is None else scan.select(plan.period, plan.where),
            tuple(scan.select(key) for key, _ in rows.order_by) if rows else (),
            {name: scan.select(part, plan.where) for name, part in plan.parts.items()},
        )
        for plan in plans
    ]
    select, steps = scan.query(source.relation)
    if rows:
        # One row more than is shown tells whether the order decides which.
        select += f"{_arranged(rows)}\nLIMIT {max(max(plan.value_row, plan.target_row) for plan in plans) + 1}"
    return source.statement(select, **steps), positions


@once_for_each_plan
def standalone_statement(plan: Plan) -> str:
    """Selects the tile's value and nothing else."""
    scan = Scan([plan.where])
    scan.select(plan.value, plan.where)
    select, steps = scan.query(plan.source.relation, alias="tile_value")
    if plan.rows:
        select += f"{_arranged(plan.rows)}\nLIMIT 1{f' OFFSET {plan.value_row - 1}' if plan.value_row > 1 else ''}"
    return plan.source.statement(select, **steps)


def _arranged(rows: Rows) -> str:
    # Where the dashboard leaves groups unordered, sorting them at least picks the same one each night.
    keys = dict(rows.order_by) | {key: "ASC" for key in rows.group_by if key not in dict(rows.order_by)}
    group = f"\nGROUP BY {', '.join(rows.group_by)}" if rows.group_by else ""
    order = f"\nORDER BY {', '.join(f'{key} {direction}' for key, direction in keys.items())}" if keys else ""
    return group + order
