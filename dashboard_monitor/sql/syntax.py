"""Tokenizing, editing, parsing and printing Databricks SQL without changing its meaning."""

import logging
import sys
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from sqlglot import exp
from sqlglot.dialects.databricks import Databricks
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from dashboard_monitor.errors import UnsupportedError
from dashboard_monitor.sql.verbatim import parse_verbatim

# sqlglot spends about twenty frames on each pair of brackets, and measures nest by the dozen.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))
# It warns of statements that it cannot parse, which are refused here with a better message.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

_DIALECT = Databricks()


class Replacement(NamedTuple):
    """Replaces the characters from `start` to `end`, both included, as tokens count them."""

    start: int
    end: int
    text: str


def tokenize(sql: str) -> list[Token]:
    try:
        return _DIALECT.tokenize(sql)
    except TokenError as error:
        raise UnsupportedError(f"the SQL has an unclosed quote or comment: {error}") from error


def splice(sql: str, edits: Iterable[Replacement]) -> str:
    pieces, position = [], 0
    for start, end, text in sorted(edits):
        pieces += [sql[position:start], text]
        position = end + 1
    return "".join([*pieces, sql[position:]])


def text_of(sql: str, tokens: list[Token]) -> str:
    return sql[tokens[0].start : tokens[-1].end + 1] if tokens else ""


def word(token: Token) -> str:
    """A token's upper-case text, or nothing if it is quoted and so cannot be a keyword."""
    quoted = token.token_type is TokenType.IDENTIFIER or token.end - token.start + 1 > len(token.text)
    return "" if quoted else token.text.upper()


class Call(NamedTuple):
    name: str
    start: int
    end: int
    arguments: list[list[Token]]


def calls(tokens: list[Token], names: Iterable[str]) -> Iterator[Call]:
    """The outermost calls of the named functions."""
    wanted, resume = set(names), 0
    for index, (token, following) in enumerate(pairwise(tokens)):
        qualified = index > 0 and tokens[index - 1].token_type is TokenType.DOT
        if index >= resume and word(token) in wanted and following.token_type is TokenType.L_PAREN and not qualified:
            resume = matching_bracket(tokens, index + 1)
            yield Call(word(token), token.start, tokens[resume].end, split(tokens[index + 2 : resume], TokenType.COMMA))


def matching_bracket(tokens: list[Token], index: int) -> int:
    step, depth = _depth_change(tokens[index]), 0
    for position in range(index, len(tokens) if step > 0 else -1, step):
        depth += _depth_change(tokens[position])
        if depth == 0:
            return position
    raise UnsupportedError(f"the SQL has an unmatched bracket on line {tokens[index].line}")


def split(tokens: list[Token], separator: TokenType) -> list[list[Token]]:
    """The non-empty runs between separators that stand outside all brackets."""
    runs: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += _depth_change(token)
        if depth == 0 and token.token_type is separator:
            runs.append([])
        else:
            runs[-1].append(token)
    return [run for run in runs if run]


def _depth_change(token: Token) -> int:
    return (token.token_type is TokenType.L_PAREN) - (token.token_type is TokenType.R_PAREN)


def parse(sql: str) -> exp.Expr:
    """One statement or expression."""
    try:
        trees = parse_verbatim(tokenize(sql), sql, _DIALECT)
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        near = " ".join(f"{first.get('start_context') or ''}{first.get('highlight') or ''}".split())[-60:]
        raise UnsupportedError(f"the SQL is not understood on line {first.get('line')}, at: {near}") from error
    except RecursionError as error:
        raise UnsupportedError("the SQL is nested too deeply") from error
    if len(trees) != 1 or trees[0] is None:
        raise UnsupportedError(f"expected one piece of SQL, not {sql!r}")
    return trees[0]


def show(tree: exp.Expr) -> str:
    return tree.sql(_DIALECT, comments=False)


def spelling(tree: exp.Expr) -> str:
    """The same for expressions that differ only in how their names are quoted or capitalized."""
    return show(
        tree.transform(lambda n: exp.to_identifier(n.name.lower(), quoted=True) if isinstance(n, exp.Identifier) else n)
    )


def function_name(node: exp.Expr) -> str:
    return node.name.upper() if isinstance(node, exp.Anonymous) else ""


def call(name: str, *arguments: exp.Expr) -> exp.Anonymous:
    return exp.Anonymous(this=name, expressions=[argument.copy() for argument in arguments])


def all_of(conditions: Iterable[exp.Expr | None]) -> exp.Expr | None:
    present = [condition for condition in conditions if condition is not None]
    # Without outer brackets, as Spark reads `FROM t WHERE (flag)` as a table alias, WHERE, with one column.
    return exp.and_(*present).unnest() if present else None


def quote_name(*parts: str) -> str:
    return ".".join("`{}`".format(part.replace("`", "``")) for part in parts)


def quote_text(text: str) -> str:
    escaped = "'{}'".format(text.replace("\\", "\\\\").replace("'", "\\'"))
    # Spark replaces ${...} with a setting's value before it parses, even inside quotes.
    return "({})".format(escaped.replace("${", "$' || '{")) if "${" in text else escaped
