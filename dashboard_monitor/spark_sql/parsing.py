"""Databricks SQL to a syntax tree that still says what was written.

sqlglot's parser loses detail that the translation needs. Its compiled build cannot be subclassed, and other libraries
in the process share its tables. So the tokens are rewritten before it parses, and the tree is mended after.
"""

import re

from sqlglot import exp
from sqlglot.dialects.databricks import Databricks
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from dashboard_monitor.comparisons import regroup_comparisons
from dashboard_monitor.errors import QueryError, UnsupportedError

from .datatypes import Type, declared_type
from .masks import mask, unmask
from .stand_ins import StandIns, demote_interval_names
from .tokens import indexes_of, kind_at, lambda_start, matching_bracket

_DIALECT = Databricks()
_OTHER_DIALECTS = re.compile(r", FROM (?![,.])|\bLIMIT \d+ ,|\bDOUBLE PRECISION\b|\bAS '", re.IGNORECASE)
_OTHER_DIALECTS_TYPES = {"TEXT", "INT2", "INT4", "INT8", "FLOAT4", "FLOAT8", "BOOL", "NUMBER", "VARCHAR"}
_OTHER_DIALECTS_KEYWORDS = (TokenType.ISNULL, TokenType.NOTNULL, TokenType.XOR)
_CANNOT_START_A_ROW = {
    TokenType[kind] for kind in "COMMA R_PAREN L_BRACKET DOT ALIAS FROM IS IN EQ NEQ LT LTE GT GTE STAR SLASH".split()
}


def parse_query(sql: str) -> exp.Expr:
    try:
        return _parse(sql)
    except ParseError as error:
        where = f" at line {error.errors[0]['line']}, near {error.errors[0]['highlight']!r}" if error.errors else ""
        raise QueryError(f"syntax error{where}") from error
    except SqlglotError as error:
        raise QueryError("syntax error: a quote or comment is not closed") from error


def _parse(sql: str) -> exp.Expr:
    tokens = _join_strings(_DIALECT.tokenize(sql), sql)
    _reject_other_dialects(tokens)
    _reject_other_dialects_types(tokens)
    _reject_pipes(tokens)
    _demote_other_dialects_keywords(tokens)
    _demote_columns_named_values(tokens)
    demote_interval_names(tokens)
    _unwrap_lambdas(tokens)
    stand_ins = StandIns(sql)
    tokens = stand_ins.put_into(tokens)
    mask(tokens)

    trees = _DIALECT.parser().parse(tokens, sql)

    statements = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
    if len(statements) != 1:
        raise QueryError(f"expected one query, found {len(statements)} statements")
    query = statements[0]
    if not isinstance(query, exp.Query | exp.Values):
        raise UnsupportedError("only a query can be run here")

    nodes = list(query.walk())
    for node in nodes:
        unmask(node)
    regroup_comparisons(nodes)
    stand_ins.restore(nodes)
    return query


def parse_type(text: str) -> Type:
    """A schema as from_json takes it: a type, or a struct's fields."""
    for spelling in (text, f"STRUCT<{text}>"):
        try:
            return declared_type(exp.DataType.build(spelling, dialect=_DIALECT))
        except SqlglotError:
            continue
    raise UnsupportedError(f"the schema {text!r} is not supported")


def _reject_other_dialects(tokens: list[Token]) -> None:
    """sqlglot forgives habits from other engines that are syntax errors to Spark."""
    words = " ".join(
        "'" if each.token_type == TokenType.STRING else "`" if each.token_type == TokenType.IDENTIFIER else each.text
        for each in tokens
    )
    if found := _OTHER_DIALECTS.search(words):
        raise QueryError(f"syntax error near {found[0]!r}")


def _reject_other_dialects_types(tokens: list[Token]) -> None:
    for index, token in enumerate(tokens):
        if token.text.upper() in _OTHER_DIALECTS_TYPES and _is_whole_cast_target(tokens, index):
            raise QueryError(f"{token.text.upper()} is not a Databricks type")


def _is_whole_cast_target(tokens: list[Token], index: int) -> bool:
    before, after = kind_at(tokens, index - 1), kind_at(tokens, index + 1)
    if before in (TokenType.DCOLON, TokenType.QDCOLON):
        return after is not TokenType.L_PAREN
    if before is not TokenType.ALIAS or after is not TokenType.R_PAREN:
        return False
    opening = matching_bracket(tokens, index + 1)
    return opening is not None and tokens[opening - 1].text.upper() in ("CAST", "TRY_CAST")


def _reject_pipes(tokens: list[Token]) -> None:
    if indexes_of(tokens, TokenType.PIPE_GT):
        raise UnsupportedError("the pipe operator |> is not supported")


def _demote_other_dialects_keywords(tokens: list[Token]) -> None:
    """To Spark they are ordinary names."""
    for index in indexes_of(tokens, *_OTHER_DIALECTS_KEYWORDS):
        tokens[index].token_type = TokenType.VAR


def _demote_columns_named_values(tokens: list[Token]) -> None:
    """Older versions of sqlglot take VALUES for the keyword wherever it stands."""
    for index in indexes_of(tokens, TokenType.VALUES):
        if kind_at(tokens, index + 1) in _CANNOT_START_A_ROW:
            tokens[index].token_type = TokenType.VAR


def _unwrap_lambdas(tokens: list[Token]) -> None:
    """sqlglot would take the arrow of f(a, (x -> y)) for a JSON operator, so the inner brackets are dropped."""
    dropped = []
    for arrow in indexes_of(tokens, TokenType.ARROW):
        opening = lambda_start(tokens, arrow) - 1
        while (closing := _end_of_wrapped_argument(tokens, opening)) is not None:
            dropped += [opening, closing]
            opening -= 1
    for index in sorted(set(dropped), reverse=True):
        del tokens[index]


def _end_of_wrapped_argument(tokens: list[Token], opening: int) -> int | None:
    before = kind_at(tokens, opening - 1)
    if kind_at(tokens, opening) is not TokenType.L_PAREN or before not in (TokenType.COMMA, TokenType.L_PAREN):
        return None
    closing = matching_bracket(tokens, opening)
    return closing if closing and kind_at(tokens, closing + 1) in (TokenType.COMMA, TokenType.R_PAREN) else None


def _join_strings(tokens: list[Token], sql: str) -> list[Token]:
    """Neighbouring strings are one literal, and a doubled quote inside one stands for the quote."""
    joined: list[Token] = []
    for token in tokens:
        if token.token_type == TokenType.STRING and joined and joined[-1].token_type == TokenType.STRING:
            last = joined[-1]
            doubled = last.end + 1 == token.start and sql[last.end] == sql[token.start]
            last.text += (sql[last.end] if doubled else "") + token.text
            last.end = token.end
        else:
            joined.append(token)
    return joined


def unsupported(node: exp.Expr) -> UnsupportedError:
    text = " ".join(node.sql("databricks", comments=False, unsupported_level=ErrorLevel.IGNORE).split())
    return UnsupportedError(f"{text[:80] or node.key} is not supported")


def expect_only(node: exp.Expr, *understood: str) -> None:
    """Refuse a node that has any part which its translation would ignore."""
    for key, part in node.args.items():
        if part and key not in understood:
            first = part[0] if isinstance(part, list) else part
            raise unsupported(first if isinstance(first, exp.Expr) else node)
