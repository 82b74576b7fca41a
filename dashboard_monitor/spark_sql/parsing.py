"""Databricks SQL to a syntax tree that still says what was written."""

import re
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.databricks import Databricks
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError
from sqlglot.parsers.databricks import DatabricksParser
from sqlglot.tokenizer_core import Token, TokenType

from dashboard_monitor.errors import QueryError, UnsupportedError

from .datatypes import MICROS_IN, MONTHS_IN, Type, declared_type


class _FaithfulTokenizer(Databricks.Tokenizer):
    KEYWORDS: ClassVar = {
        word: kind for word, kind in Databricks.Tokenizer.KEYWORDS.items() if word not in ("ISNULL", "NOTNULL", "XOR")
    }


_DIALECT = Databricks()
_INTERVAL_UNITS = {*MONTHS_IN, *MICROS_IN, "week", "millisecond", "microsecond"}
_CALLS_WITH_KEYWORDS = ("CAST", "TRY_CAST", "EXTRACT", "TRIM", "SUBSTRING", "SUBSTR", "POSITION", "OVERLAY")
_TYPED_LITERALS = (TokenType.DATE, TokenType.TIMESTAMPTZ, TokenType.TIMESTAMPNTZ, TokenType.TIMESTAMPLTZ)
_OTHER_DIALECTS = re.compile(r", FROM (?![,.])|\bLIMIT \d+ ,|\bDOUBLE PRECISION\b|\bAS '", re.IGNORECASE)
_OTHER_DIALECTS_TYPES = ("TEXT", "INT2", "INT4", "INT8", "FLOAT4", "FLOAT8", "BOOL", "NUMBER", "VARCHAR")


class _FaithfulParser(DatabricksParser):
    """sqlglot maps calls onto functions that its dialects share, losing detail. Here a call keeps its name."""

    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar = {name: DatabricksParser.FUNCTION_PARSERS[name] for name in _CALLS_WITH_KEYWORDS}
    NO_PAREN_FUNCTION_PARSERS: ClassVar = {"CASE": DatabricksParser.NO_PAREN_FUNCTION_PARSERS["CASE"]}
    TERM: ClassVar = {**DatabricksParser.TERM, TokenType.DPIPE: exp.DPipe}  # || binds as tightly as +
    ARRAY_CONSTRUCTORS: ClassVar[dict[str, Any]] = {}
    EXTRACT_FUNCTIONS: ClassVar[dict[str, Any]] = {}
    ADD_JOIN_ON_TRUE = False

    def _build_extract(self, this: exp.Expr | None, expression: exp.Expr | None) -> exp.Extract:
        return self.expression(exp.Extract(this=this, expression=expression))

    def _parse_paren(self) -> exp.Expr | None:
        """sqlglot would take a lambda in parentheses for the JSON operator ->."""
        ahead = "".join(token.text for token in self._tokens[self._index : self._index + 7])
        if re.match(r"\((\w+|\(\w+,\w+\))->", ahead):
            return self._parse_wrapped(self._parse_lambda)
        return super()._parse_paren()

    def _replace_lambda(self, node: exp.Expr | None, expressions: list[exp.Expr]) -> exp.Expr | None:
        return node

    def _parse_pipe_syntax_query(self, query: exp.Query) -> exp.Query | None:
        raise UnsupportedError("the pipe operator |> is not supported")

    def _warn_unsupported(self) -> None:
        """Statements that sqlglot cannot read are refused, so there is nothing to log."""

    def build_cast(self, strict: bool, **kwargs: Any) -> exp.Expr:
        spelling = self._prev.text.upper()
        if spelling in _OTHER_DIALECTS_TYPES:
            raise QueryError(f"{spelling} is not a Databricks type")
        node = super().build_cast(strict, **kwargs)
        node.meta["literal"] = spelling in _FaithfulTokenizer.NUMERIC_LITERALS
        return node

    def _parse_colon_as_variant_extract(self, this: exp.Expr | None) -> exp.Expr | None:
        """Notes which keys were written as ['key'], since only those are matched in their own case."""
        start = self._index
        result = super()._parse_colon_as_variant_extract(this)
        if result and self._index > start:
            bracketed = {
                token.text for token in self._tokens[start : self._index] if token.token_type == TokenType.STRING
            }
            for key in result.find_all(exp.JSONPathKey):
                key.meta.setdefault("bracketed", key.name in bracketed)
        return result

    def _parse_type(self, parse_interval: bool = True, fallback_to_identifier: bool = False) -> exp.Expr | None:
        if self._curr.token_type in _TYPED_LITERALS and self._next.token_type == TokenType.STRING:
            to = exp.DataType(this=exp.DType[self._curr.token_type.name])
            node = exp.Cast(this=exp.Literal.string(self._next.text), to=to)
            node.meta["literal"] = True
            self._advance(2)
            return self._parse_column_ops(node)
        return super()._parse_type(parse_interval, fallback_to_identifier)

    def _parse_interval(self, require_interval: bool = True, parse_function_unit: bool = True) -> exp.Interval | None:
        """An interval literal, as one text such as `1 day 2 hours` or `1 02 day to hour`."""
        start = self._index
        if not self._match(TokenType.INTERVAL):
            return None
        words: list[str] = []
        while part := self._parse_interval_part():
            words += part
        if not words and self._match(TokenType.STRING):
            words = [self._prev.text]
        elif words and self._match_text_seq("TO"):
            words += ["to", self._curr.text]
            self._advance()
        if not words:
            self._retreat(start)
            return None
        return exp.Interval(this=exp.Literal.string(" ".join(words).lower()))

    def _parse_interval_part(self) -> list[str]:
        start = self._index
        sign = "-" if self._match_set((TokenType.DASH, TokenType.PLUS)) and self._prev.text == "-" else ""
        is_amount = self._curr.token_type in (TokenType.NUMBER, TokenType.STRING)
        if is_amount and self._next.text.lower().removesuffix("s") in _INTERVAL_UNITS:
            part = [(sign + self._curr.text.strip()).removeprefix("--"), self._next.text]
            self._advance(2)
            return part
        self._retreat(start)
        return []


def parse_query(sql: str) -> exp.Expr:
    try:
        tokens = _join_strings(_FaithfulTokenizer(_DIALECT).tokenize(sql), sql)
        _reject_other_dialects(tokens)
        statements = _FaithfulParser(dialect=_DIALECT).parse(tokens, sql)
    except ParseError as error:
        where = f" at line {error.errors[0]['line']}, near {error.errors[0]['highlight']!r}" if error.errors else ""
        raise QueryError(f"syntax error{where}") from error
    except SqlglotError as error:
        raise QueryError("syntax error: a quote or comment is not closed") from error
    found = [statement for statement in statements if statement and not isinstance(statement, exp.Semicolon)]
    if len(found) != 1:
        raise QueryError(f"expected one query, found {len(found)} statements")
    if not isinstance(found[0], exp.Query | exp.Values):
        raise UnsupportedError("only a query can be run here")
    return found[0]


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
