"""GROUP BY."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from dashboard_monitor.errors import QueryError

from .parsing import expect_only
from .scope import Aggregates, Field, Scope
from .values import Value, listed, typed

_SETS = {exp.Rollup: "ROLLUP", exp.Cube: "CUBE", exp.GroupingSets: "GROUPING SETS"}


@dataclass(frozen=True)
class Grouping:
    sql: str = ""
    keys: Sequence[str] = ()

    def as_key(self, value: Value) -> Value:
        """A constant that is grouped by, spelled so that it is NULL outside its grouping set."""
        return Value(_key(value), value.type) if _key(value) in self.keys else value


def group_by(node: exp.Expr | None, outputs: Sequence[Field], scope: Scope) -> Grouping:
    if node is None:
        return Grouping()
    expect_only(node, "expressions", "all", "rollup", "cube", "grouping_sets")
    if node.args.get("all"):
        plain = [each.value for each in outputs if not any(call in each.value.sql for call in scope.aggregates.calls)]
        return Grouping(f"GROUP BY {listed(map(_key, plain))}" if plain else "", [value.sql for value in plain])
    keys: list[str] = []

    def element(item: exp.Expr) -> str:
        if isinstance(item, exp.Tuple | exp.Rollup | exp.Cube | exp.GroupingSets):
            return f"{_SETS.get(type(item), '')} ({listed(map(element, item.expressions))})"
        keys.append(_key(at_position(item, outputs) or scope.value(item)))
        return keys[-1]

    elements = [element(item) for item in node.expressions]
    trailing = [each for part in ("rollup", "cube", "grouping_sets") for each in node.args.get(part) or ()]
    for item in trailing:  # a, b WITH ROLLUP; or a, b GROUPING SETS (...), where the list only names the keys
        elements = [element(item) if item.expressions else f"{_SETS[type(item)]} ({listed(elements)})"]
    return Grouping(f"GROUP BY {listed(elements)}", keys)


def has_sets(node: exp.Expr | None) -> bool:
    return node is not None and node.find(*_SETS) is not None


def at_position(node: exp.Expr, outputs: Sequence[Field]) -> Value | None:
    """The select item that a whole number stands for."""
    while isinstance(node, exp.Paren):
        node = node.this
    if not (isinstance(node, exp.Literal) and node.is_int):
        return None
    if not 1 <= int(node.name) <= len(outputs):
        raise QueryError(f"there is no column at position {node.name}")
    return outputs[int(node.name) - 1].value


def _key(value: Value) -> str:
    """A bare number would be taken for a position."""
    return value.sql if value.constant is None else typed(value, value.type).sql


def join_centres(rows: str, where: str, grouping: Grouping, aggregates: Aggregates) -> str:
    """Put each group's means beside its rows. Overlapping groups share the overall ones."""
    keys, means = [] if aggregates.overlaps else grouping.keys, aggregates.centres
    items = [
        *(f"{key} AS key{i}" for i, key in enumerate(keys)),
        *(f"{mean} AS mean{i}" for i, mean in enumerate(means)),
    ]
    centres = f"(SELECT {listed(items)} FROM {rows} {where} {grouping.sql if keys else ''}) AS centres"
    matches = " AND ".join(f"{key} IS NOT DISTINCT FROM centres.key{index}" for index, key in enumerate(keys))
    return f"{rows} {'LEFT JOIN' if keys else 'JOIN'} {centres} ON {matches or 'TRUE'}"
