"""What a counter computes, once its dataset is bound and its formulas are expanded."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from sqlglot import exp

from dashboard_monitor.queries.aggregates import aggregates_in
from dashboard_monitor.queries.sources import Source, depends_on_viewer
from dashboard_monitor.sql.bounds import bounds_aggregate, bounds_rows
from dashboard_monitor.sql.syntax import call, function_name, show

AnyPlan = TypeVar("AnyPlan")
Derived = TypeVar("Derived")


@dataclass(frozen=True)
class Rows:
    """The rows that a counter picks from, when it is not one total."""

    group_by: tuple[str, ...]
    """Empty for the dataset's raw rows."""
    order_by: tuple[tuple[str, str], ...]
    """Expressions and their directions."""
    is_ordered: bool
    """False when the dashboard leaves the order to chance."""


@dataclass(frozen=True, eq=False)
class Plan:
    source: Source
    where: exp.Expr | None
    value: exp.Expr
    target: exp.Expr | None = None
    period: exp.Expr | None = None
    rows: Rows | None = None
    value_row: int = 1
    target_row: int = 1

    @cached_property
    def parts(self) -> dict[str, exp.Expr]:
        """What the value is made of, row count first if it has one. Empty for a picked row, which has no slices."""
        is_latest_period = self.rows and self.period and self.rows.group_by == (show(self.period),)
        aggregates = aggregates_in(self.value)
        if not aggregates or self.value_row != 1 or (self.rows and not is_latest_period):
            return {}
        row_count = {} if self.uses_metric_view else {"COUNT(*)": call("COUNT", exp.Star())}
        return row_count | {show(part): part for part in aggregates}

    @cached_property
    def aggregates(self) -> list[exp.Expr]:
        """Those of its target and period too."""
        return [each for tree in (self.value, self.target, self.period) if tree for each in aggregates_in(tree)]

    @cached_property
    def uses_metric_view(self) -> bool:
        return any(function_name(node) == "MEASURE" for tree in self._trees for node in tree.walk())

    @cached_property
    def depends_on_viewer(self) -> bool:
        return self.source.depends_on_viewer or any(map(depends_on_viewer, self._trees))

    @cached_property
    def ends_at_clock(self) -> bool:
        aggregates = aggregates_in(self.value)
        is_bounded = (self.where and bounds_rows(self.where)) or (aggregates and all(map(bounds_aggregate, aggregates)))
        return self.source.ends_at_clock or bool(is_bounded)

    @property
    def picks(self) -> str:
        """Which row is shown, in words. Empty for one total."""
        if self.rows is None:
            return ""
        groups = f" of the groups by {', '.join(self.rows.group_by)}" if self.rows.group_by else ""
        order = ", ".join(f"{key} {direction}" for key, direction in self.rows.order_by)
        return f"row {self.value_row}{groups}{f' ordered by {order}' if order else ''}"

    @property
    def _trees(self) -> list[exp.Expr]:
        return [tree for tree in (self.where, self.value, self.target, self.period) if tree is not None]


def once_for_each_plan(derive: Callable[[AnyPlan], Derived]) -> Callable[[AnyPlan], Derived]:
    """Kept for as long as the plan. A cache of a set size would keep nothing once there were more plans than that."""
    known: WeakKeyDictionary[AnyPlan, Derived] = WeakKeyDictionary()

    @wraps(derive)
    def remembered(plan: AnyPlan) -> Derived:
        if plan not in known:
            known[plan] = derive(plan)
        return known[plan]

    return remembered
