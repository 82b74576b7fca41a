"""Sort keys, windows and their frames."""

from collections.abc import Callable

from sqlglot import exp

from dashboard_monitor.errors import QueryError

from .parsing import expect_only, unsupported
from .scope import Scope
from .values import Value, listed, sort_key


def sort_keys(order: exp.Expr, translate: Callable[[exp.Expr], Value]) -> str:
    expect_only(order, "expressions")
    return listed(f"{sort_key(translate(key.this))} {direction(key)}" for key in order.expressions)


def direction(key: exp.Expr) -> str:
    expect_only(key, "this", "desc", "nulls_first")
    return f"{'DESC' if key.args.get('desc') else 'ASC'} NULLS {'FIRST' if key.args.get('nulls_first') else 'LAST'}"


def over_clause(window: exp.Expr, scope: Scope, *, ranks: bool) -> str:
    for _ in scope.windows:  # one named window may stand for another
        if window.alias.lower() in scope.windows and not any(map(window.args.get, ("partition_by", "order", "spec"))):
            window = scope.windows[window.alias.lower()]
    if window.alias:
        raise QueryError(f"the window {window.alias} is not defined, or is given further clauses")
    partition, order, frame = (window.args.get(part) for part in ("partition_by", "order", "spec"))
    if ranks and not order:
        raise QueryError("this window function needs ORDER BY")
    if frame and window.this and window.this.name.lower() in ("lag", "lead"):
        raise QueryError("lag() and lead() take no window frame")
    clauses = [
        f"PARTITION BY {listed(map(scope.value, partition))}" if partition else "",
        f"ORDER BY {sort_keys(order, scope.value)}" if order else "",
        _frame(frame, scope) if frame else "",
    ]
    return f" OVER ({' '.join(filter(None, clauses))})"


def _frame(frame: exp.Expr, scope: Scope) -> str:
    expect_only(frame, "kind", "start", "start_side", "end", "end_side")
    kind = frame.args["kind"].upper()
    if kind not in ("ROWS", "RANGE"):
        raise unsupported(frame)
    return f"{kind} BETWEEN {_bound(frame, 'start', scope)} AND {_bound(frame, 'end', scope)}"


def _bound(frame: exp.Expr, end: str, scope: Scope) -> str:
    bound, side = frame.args.get(end) or "CURRENT ROW", frame.args.get(f"{end}_side") or ""
    if isinstance(bound, exp.Expr):
        offset = scope.value(bound)
        bound = {"months": f"to_months({offset})", "micros": f"to_microseconds({offset})"}.get(offset.type.kind, offset)
    return f"{bound} {side}"
