"""`AGGREGATE OVER (...)`, which a counter shows at the last value of the frame's order."""

import re

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from dashboard_monitor.errors import UnsupportedError
from dashboard_monitor.queries.aggregates import is_aggregate, restrict
from dashboard_monitor.sql.syntax import (
    Replacement,
    function_name,
    matching_bracket,
    parse,
    quote_text,
    show,
    splice,
    text_of,
    tokenize,
    word,
)

_FRAME = "AGGREGATE_OVER"
_SPAN = r"\d+ (?:DAY|WEEK|MONTH|YEAR|HOUR|MINUTE)"
_CLAUSE = re.compile(
    r"(?:PARTITION BY \* ?(?:EXCEPT ?\([^)]*\) ?)?)?"
    r"(?:ORDER BY (?P<order>`[^`]+`|\w+) "
    rf"(?:(?P<kind>CURRENT|CUMULATIVE|ALL)"
    rf"|(?P<way>TRAILING|LEADING) (?P<span>{_SPAN})S?(?: (?P<own>INCLUSIVE|EXCLUSIVE))?)"
    rf"(?: OFFSET (?P<sign>[+-]?) ?(?P<offset>{_SPAN})S?)?)?",
    re.IGNORECASE,
)
_CONDITIONS = {
    "ALL": "TRUE",
    "CURRENT": "{order} = {last}",
    "CUMULATIVE": "{order} <= {last}",
    "TRAILING EXCLUSIVE": "{order} >= {last} - INTERVAL {span} AND {order} < {last}",
    "TRAILING INCLUSIVE": "{order} > {last} - INTERVAL {span} AND {order} <= {last}",
    "LEADING EXCLUSIVE": "{order} > {last} AND {order} <= {last} + INTERVAL {span}",
    "LEADING INCLUSIVE": "{order} >= {last} AND {order} < {last} + INTERVAL {span}",
}


def as_calls(sql: str) -> str:
    """Respell `x AGGREGATE OVER (clause)` as a call that can be parsed: (x, 'clause', order column)."""
    if "AGGREGATE" not in sql.upper():
        return sql
    tokens = tokenize(sql)
    words = [word(token) for token in tokens]
    index = next((i for i in range(1, len(tokens)) if words[i : i + 3] == ["AGGREGATE", "OVER", "("]), None)
    if index is None:
        return sql
    first, close = index - 1, matching_bracket(tokens, index + 2)
    if tokens[first].token_type is TokenType.R_PAREN:
        first = matching_bracket(tokens, first)
        first -= first > 0 and tokens[first - 1].token_type in (TokenType.VAR, TokenType.FIRST)
    clause = " ".join(text_of(sql, tokens[index + 3 : close]).split())
    found = _CLAUSE.fullmatch(clause)
    if found is None:
        raise UnsupportedError(f"AGGREGATE OVER ({clause}) is not understood")
    respelt = f"{_FRAME}({text_of(sql, tokens[first:index])}, {quote_text(clause)}, {found['order'] or 'NULL'})"
    return as_calls(splice(sql, [Replacement(tokens[first].start, tokens[close].end, respelt)]))


def frames_in(tree: exp.Expr) -> list[exp.Expr]:
    return [node for node in tree.find_all(exp.Anonymous) if function_name(node) == _FRAME]


def order_of(frame: exp.Expr) -> exp.Expr | None:
    order: exp.Expr = frame.expressions[2]
    return None if isinstance(order, exp.Null) else order


def _latest(column: exp.Expr, relation: str, where: exp.Expr | None) -> str:
    return f"(SELECT MAX({show(column)}) FROM {relation}{f' WHERE {show(where)}' if where else ''})"


def in_latest(period: exp.Expr, relation: str, where: exp.Expr | None) -> exp.Expr:
    return parse(f"{show(exp.paren(period))} = {_latest(period, relation, where)}")


def resolve_frames(tree: exp.Expr, relation: str, where: exp.Expr | None, period: exp.Expr | None) -> exp.Expr:
    """Each frame as plain aggregates over the rows that it covers. Other aggregates cover the latest `period`."""

    def resolved(node: exp.Expr) -> exp.Expr:
        if period is not None and is_aggregate(node):
            return restrict(node, in_latest(period, relation, where))
        if function_name(node) != _FRAME:
            return node
        measure, order = node.expressions[0], order_of(node)
        found = _CLAUSE.fullmatch(node.expressions[1].name)
        if frames_in(measure):
            raise UnsupportedError("AGGREGATE OVER inside another is not supported")
        if order is None or found is None:
            return exp.paren(measure)
        last = _latest(order, relation, where)
        if found["offset"]:
            last = f"({last} {found['sign'] or '+'} INTERVAL {found['offset']})"
        kind = found["kind"] or f"{found['way']} {found['own'] or 'EXCLUSIVE'}"
        condition = _CONDITIONS[kind.upper()].format(order=show(exp.paren(order)), last=last, span=found["span"])
        return exp.paren(restrict(measure, parse(condition)))

    return tree.transform(resolved)
