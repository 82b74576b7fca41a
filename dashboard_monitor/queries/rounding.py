"""How coarsely a statement rounds the number that it returns."""

from functools import lru_cache

from sqlglot import exp

from dashboard_monitor.sql.syntax import function_name, parse

_PASS_THEIR_ARGUMENT_ON = {
    "COALESCE",
    "NVL",
    "IFNULL",
    "NULLIF",
    "ABS",
    "MAX",
    "MIN",
    "SUM",
    "AVG",
    "FIRST",
    "ANY_VALUE",
}


@lru_cache(maxsize=4096)
def rounding_unit(statement: str) -> float:
    """0.01 for a value that is rounded to two places, and 0 for one that is not rounded."""
    query = parse(statement)
    return _unit(query.selects[0], query) if isinstance(query, exp.Select) else 0


def _unit(node: exp.Expr, query: exp.Select) -> float:
    name, arguments = function_name(node), _arguments(node)
    if name in ("ROUND", "BROUND"):
        places = _number(arguments[1]) if arguments[1:] else 0
        return 0 if places is None else 10.0**-places
    if isinstance(node, exp.Mul):
        sides = ((node.left, node.right), (node.right, node.left))
        return max(_unit(side, query) * abs(_number(factor) or 0) for side, factor in sides)
    if isinstance(node, exp.Div):
        return _unit(node.left, query) / abs(divisor) if (divisor := _number(node.right)) else 0
    if isinstance(node, exp.Column):
        return _of_a_column(node, query)
    if isinstance(node, exp.Alias | exp.Paren | exp.Cast | exp.Filter | exp.Neg):
        return _unit(node.this, query)
    if isinstance(node, exp.Case) or name in ("IF", "IFF"):
        branches = [each.args["true"] for each in node.args["ifs"]] if isinstance(node, exp.Case) else arguments[1:]
        outcomes = filter(None, [*branches, node.args.get("default")])
        return min((_unit(each, query) for each in outcomes if each.find(exp.Column)), default=0)
    return _unit(arguments[0], query) if name in _PASS_THEIR_ARGUMENT_ON and arguments else 0


def _of_a_column(column: exp.Column, query: exp.Select) -> float:
    """That of the nearest query within this one that computes it."""
    inner = (each for each in query.find_all(exp.Select) if each is not query)
    named = ((each, source) for source in inner for each in source.selects if isinstance(each, exp.Alias))
    return next((_unit(each, source) for each, source in named if each.alias.lower() == column.name.lower()), 0)


def _arguments(node: exp.Expr) -> list[exp.Expr]:
    return list(node.expressions if isinstance(node, exp.Anonymous) else node.iter_expressions())


def _number(node: exp.Expr) -> float | None:
    return float(node.to_py()) if node.is_number else None
