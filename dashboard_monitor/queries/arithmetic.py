"""What sort of number a tile shows, which decides how it can be judged and explained."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from dashboard_monitor.model.definitions import Form
from dashboard_monitor.queries.aggregates import Rollup, aggregates_in, bare_call, is_aggregate, rollup_of
from dashboard_monitor.sql.syntax import function_name, show

ROW_COUNT = "COUNT(*)"

_WRAPPERS = {"ROUND", "BROUND", "COALESCE", "IFNULL", "NVL", "NULLIF", "NULLIFZERO", "ZEROIFNULL", "DOUBLE", "FLOAT"}


@dataclass(frozen=True)
class Arithmetic:
    form: Form
    denominator: str = ROW_COUNT

    def weight(self, parts: Mapping[str, object]) -> float | None:
        """How much is behind a value: its denominator, or else its rows."""
        found = parts.get(self.denominator)
        return float(found) if isinstance(found, int | float) and found >= 0 else None


def arithmetic_of(formula: exp.Expr) -> Arithmetic:
    core = _unscaled(formula)
    ratio = Form.PERCENT if _has_hundred(formula) else Form.RATIO
    if isinstance(core, exp.Div) or function_name(core) == "TRY_DIVIDE":
        divisor = _unscaled(core.expression if isinstance(core, exp.Div) else core.expressions[-1])
        return Arithmetic(ratio, show(divisor)) if is_aggregate(divisor) else Arithmetic(ratio)
    if not is_aggregate(core):
        return Arithmetic(Form.OTHER)
    if function_name(bare_call(core)) in ("COUNT", "COUNT_IF", "APPROX_COUNT_DISTINCT"):
        return Arithmetic(Form.COUNT if core is formula else Form.SUM)
    return Arithmetic({Rollup.SUM: Form.SUM, Rollup.WEIGHTED_MEAN: ratio}.get(rollup_of(core), Form.OTHER))


def _unscaled(tree: exp.Expr) -> exp.Expr:
    """Without brackets, casts, rounding, guards against null, and constant factors."""
    if isinstance(tree, exp.Paren | exp.Cast):
        return _unscaled(tree.this)
    if function_name(tree) in _WRAPPERS and tree.expressions:
        return _unscaled(tree.expressions[0])
    if isinstance(tree, exp.Mul | exp.Div) and not aggregates_in(tree.right):
        return _unscaled(tree.left)
    if isinstance(tree, exp.Mul) and not aggregates_in(tree.left):
        return _unscaled(tree.right)
    return tree


def _has_hundred(formula: exp.Expr) -> bool:
    return any(
        side.is_number and float(side.to_py()) == 100
        for product in formula.find_all(exp.Mul)
        for side in (product.left, product.right)
    )
