"""Groups comparisons as Spark does: all alike from the left, and tighter than IN, BETWEEN and LIKE.

Older versions of sqlglot bind those three tightest, then < and >, and = last.
"""

from sqlglot import exp

_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE)
_LAST_OPERAND: dict[type[exp.Expr], str] = {
    exp.Between: "high",
    exp.Like: "expression",
    exp.ILike: "expression",
    exp.RegexpLike: "expression",
}
_PREDICATES = (*_LAST_OPERAND, exp.In, exp.Escape)


def regroup_comparisons(nodes: list[exp.Expr]) -> None:
    """Takes all the nodes of a parsed tree, parents first."""
    for node in reversed(nodes):
        if isinstance(node, _COMPARISONS):
            node.replace(_compare(type(node), node.left, node.right))


def _compare(operator: type[exp.Expr], left: exp.Expr, right: exp.Expr) -> exp.Expr:
    """Each side is already grouped. The operator takes only the operand next to it from either."""
    if isinstance(right, _COMPARISONS):
        return _compare(type(right), _compare(operator, left, right.left), right.right)
    if isinstance(predicate := _without_not(right), _PREDICATES):
        predicate.set("this", _compare(operator, left, predicate.this))
        return right
    if key := _LAST_OPERAND.get(type(predicate := _without_not(left))):
        predicate.set(key, _compare(operator, predicate.args[key], right))
        return left
    return operator(this=left, expression=right)


def _without_not(node: exp.Expr) -> exp.Expr:
    """`a NOT IN (b)` is parsed as NOT around `a IN (b)`."""
    inner: exp.Expr = node.this if isinstance(node, exp.Not) else node
    return inner
