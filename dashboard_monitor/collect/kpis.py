"""The value that each counter shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

from sqlglot import exp

from dashboard_monitor.collect.cardinality import counts_many_values
from dashboard_monitor.collect.running import Runner, grouped
from dashboard_monitor.dashboards.model import Tile
from dashboard_monitor.engines.estimates import Estimates
from dashboard_monitor.engines.interface import Row
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.model.values import Plain, plain
from dashboard_monitor.project.hiding import Hidden
from dashboard_monitor.queries.partials import need_filter_clauses, rolled_up_statement
from dashboard_monitor.queries.plans import Plan
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.queries.statements import Positions, fused_statement, shape
from dashboard_monitor.sql.syntax import show


@dataclass(frozen=True)
class Reading:
    value: object = None
    target: object = None
    period: object = None
    is_arbitrary: bool = False
    """Another row could as well have been shown."""
    parts: dict[str, Plain] = field(default_factory=dict)
    secret: object = field(default=None, repr=False)
    """The value, if it is masked. It is for comparing, and never for showing or storing."""

    @property
    def unmasked(self) -> object:
        return self.value if self.secret is None else self.secret


def collect_kpis(tiles: Sequence[Tile], runner: Runner) -> dict[Tile, Reading | QueryError]:
    def read_group(group: list[Tile]) -> list[Reading | QueryError]:
        source = group[0].rows
        return runner.together_or_apart(source, [plans[tile] for tile in group], partial(read_together, source))

    def read_together(source: Source, some: Sequence[Plan]) -> list[Reading | QueryError]:
        sql, positions = _statement(tuple(some), source, runner)
        rows = runner.query(source, sql)
        return [_read(plan, at, rows) for plan, at in zip(some, positions, strict=True)]

    plans = {tile: tile.plan for tile in tiles if isinstance(tile.plan, Plan)}
    groups = grouped(plans, lambda tile: (shape(plans[tile]), tile.viewer))
    readings = dict(zip(chain(*groups), chain(*runner.each(read_group, groups)), strict=True))
    return {
        tile: _masked(readings[tile], tile.plan, tile.hidden) if isinstance(tile.plan, Plan) else tile.plan
        for tile in tiles
    }


def _masked(reading: Reading | QueryError, plan: Plan, hidden: Hidden) -> Reading | QueryError:
    if isinstance(reading, QueryError) or not hidden.patterns:
        return reading

    def masked(value: object, formula: exp.Expr | None) -> object:
        is_of_one_row = reading.parts.get("COUNT(*)") == 1
        return hidden.masked(value, show(formula), is_of_one_row=is_of_one_row) if formula else value

    value = masked(reading.value, plan.value)
    are_parts_shown = all(masked(part, plan.parts.get(name)) is part for name, part in reading.parts.items())
    return replace(
        reading,
        value=value,
        secret=None if value is reading.value else reading.value,
        target=masked(reading.target, plan.target),
        # A mask is no date, so a hidden period is left out.
        period=reading.period if masked(reading.period, plan.period) is reading.period else None,
        parts=reading.parts if value is reading.value and are_parts_shown else {},
    )


def _statement(plans: tuple[Plan, ...], source: Source, runner: Runner) -> tuple[str, list[Positions]]:
    """Partial aggregates need the columns' types and sizes, so only an engine that tells them for free gets them."""
    if (
        isinstance(runner.warehouse, Estimates)
        and need_filter_clauses(plans)
        and (rolled_up := rolled_up_statement(plans, tuple(runner.describe(source))))
        and not counts_many_values((each for plan in plans for each in plan.aggregates), source, runner)
    ):
        return rolled_up
    return fused_statement(plans)


def _read(plan: Plan, at: Positions, rows: list[Row]) -> Reading | QueryError:
    if not rows:
        return Reading(parts={"COUNT(*)": 0} if at.parts else {})
    if plan.value_row > len(rows):
        return UnsupportedError(
            f"rowNumber is {plan.value_row}, past the last of {len(rows)} rows; what shows is unknown"
        )
    row = rows[plan.value_row - 1]
    has_target_row = plan.target_row <= len(rows)
    return Reading(
        value=row[at.value],
        target=rows[plan.target_row - 1][at.target] if at.target is not None and has_target_row else None,
        period=None if at.period is None else row[at.period],
        is_arbitrary=_is_arbitrary(plan, at, rows),
        parts={name: plain(row[position]) for name, position in at.parts.items()},
    )


def _is_arbitrary(plan: Plan, at: Positions, rows: list[Row]) -> bool:
    if plan.rows is None or len(rows) == 1:
        return False
    if not at.order:
        return not plan.rows.is_ordered
    ranks = [[row[position] for position in at.order] for row in rows]
    return ranks.count(ranks[plan.value_row - 1]) > 1
