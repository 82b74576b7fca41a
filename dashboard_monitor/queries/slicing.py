"""The one statement that computes many tiles by many columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from sqlglot import exp

from dashboard_monitor.engines.interface import Column
from dashboard_monitor.queries.aggregates import Rollup, aggregates_in, is_aggregate, rollup_of, weight_of
from dashboard_monitor.queries.frames import in_latest
from dashboard_monitor.queries.partials import RollingScan, can_roll_up
from dashboard_monitor.queries.plans import Plan
from dashboard_monitor.queries.statements import Scan
from dashboard_monitor.sql.syntax import all_of, call, parse, quote_text


@dataclass(frozen=True)
class PartPosition:
    rollup: Rollup
    value: int
    weight: int | None


@dataclass(frozen=True)
class SlicePositions:
    value: int
    rows: int
    parts: dict[str, PartPosition]


@dataclass(frozen=True)
class SliceStatement:
    sql: str
    key_index: int
    """Position of the number that says which key a row is grouped by."""
    keys: list[int]
    key_text: int
    """Position of that key's value as text."""
    tiles: list[SlicePositions]


@lru_cache(maxsize=1024)
def slice_statement(
    plans: tuple[Plan, ...], schema: tuple[Column, ...], keys: tuple[str, ...], limit: int, *, may_roll_up: bool
) -> SliceStatement:
    """For each key, the `limit` values with the most rows, largest first."""
    conditions = [rows_shown(plan) for plan in plans]
    source, types = plans[0].source, {column.name.lower(): column for column in schema}
    rolls_up = may_roll_up and can_roll_up((part for plan in plans for part in plan.parts.values()), types)
    scan = RollingScan(conditions, types) if rolls_up else Scan(conditions)
    columns = [scan.key(key) for key in keys]

    def for_each_key(outputs: Iterable[object]) -> int:
        branches = (
            f"WHEN GROUPING({column}) = 0 THEN {output}" for column, output in zip(columns, outputs, strict=True)
        )
        return scan.select(f"CASE {' '.join(branches)} END")

    key_index = for_each_key(range(len(keys)))
    key_text = for_each_key(f"CAST({column} AS STRING)" for column in columns)
    size, key_positions = scan.select(parse("COUNT(*)")), [scan.select(column) for column in columns]
    tiles = [_select_tile(scan, plan, condition) for plan, condition in zip(plans, conditions, strict=True)]
    select, steps = scan.query(source.relation)
    grouped = f"{select}\nGROUP BY GROUPING SETS ({', '.join(f'({column})' for column in columns)})"
    largest_first = f"__c{size} DESC, __c{key_text}"
    place = f"ROW_NUMBER() OVER (PARTITION BY __c{key_index} ORDER BY {largest_first})"
    capped = f"SELECT * FROM __slices\nQUALIFY {place} <= {limit}\nORDER BY {largest_first}"
    return SliceStatement(
        source.statement(capped, **steps, __slices=grouped), key_index, key_positions, key_text, tiles
    )


def outside(key: str, kept: list[str | None]) -> str:
    """A key that is true for the rows whose value, as text, is not among `kept`."""
    texts = ", ".join(quote_text(text) for text in kept if text is not None)
    unlisted = f"CAST({key} AS STRING) NOT IN ({texts})" if texts else "TRUE"
    return f"CASE WHEN ({key}) IS NULL THEN {None not in kept} ELSE {unlisted} END"


def rows_shown(plan: Plan) -> exp.Expr | None:
    if plan.rows is None or plan.period is None:
        return plan.where
    return all_of([plan.where, in_latest(plan.period, plan.source.relation, plan.where)])


def _select_tile(scan: Scan, plan: Plan, condition: exp.Expr | None) -> SlicePositions:
    parts = {}
    for name, part in plan.parts.items():
        rollup = rollup_of(part)
        weight = scan.select(weight_of(part), condition) if rollup is Rollup.WEIGHTED_MEAN else None
        parts[name] = PartPosition(rollup, scan.select(part, condition), weight)
    return SlicePositions(scan.select(forgiving(plan.value), condition), parts["COUNT(*)"].value, parts)


def forgiving(tree: exp.Expr) -> exp.Expr:
    """A thin slice whose denominator is zero has no value; that is no fault of the tile's."""
    if is_aggregate(tree) or not aggregates_in(tree):
        return tree
    changed = tree.copy()
    for child in list(changed.iter_expressions()):
        child.replace(forgiving(child))
    if isinstance(changed, exp.Div):
        return call("TRY_DIVIDE", changed.this, changed.expression)
    if isinstance(changed, exp.IntDiv | exp.Mod):
        changed.set("expression", call("NULLIF", changed.expression, exp.Literal.number(0)))
    return changed
