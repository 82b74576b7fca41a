"""Syntax that sqlglot's parser reads unlike Spark is read here. The parser sees a plain number in its place."""

from collections.abc import Callable
from typing import NamedTuple

from sqlglot import exp
from sqlglot.dialects.databricks import Databricks
from sqlglot.errors import ParseError
from sqlglot.tokenizer_core import Token, TokenType

from .datatypes import MICROS_IN, MONTHS_IN
from .tokens import indexes_of, kind_at

_INTERVAL_UNITS = {*MONTHS_IN, *MICROS_IN, "week", "millisecond", "microsecond"}
_TYPED_LITERALS = (TokenType.DATE, TokenType.TIMESTAMPTZ, TokenType.TIMESTAMPNTZ, TokenType.TIMESTAMPLTZ)
_SIGNS = (TokenType.DASH, TokenType.PLUS)
# Not a whole number, as sqlglot keeps a plus sign in front of those.
_STAND_IN = "0.0"
# The operator that the parser is given on both sides of an operator's stand-in.
_AROUND: dict[type[exp.Expr], tuple[TokenType, type[exp.Expr]]] = {
    exp.DPipe: (TokenType.DASH, exp.Sub),
    exp.NullSafeEQ: (TokenType.EQ, exp.EQ),
}


class _Reading(NamedTuple):
    node: exp.Expr
    length: int
    """How many tokens it took."""


class StandIns:
    """Those of one query. Each is found again in the tree by its position in the text."""

    def __init__(self, sql: str) -> None:
        self._sql = sql
        self._pending: dict[int, tuple[Token, exp.Expr]] = {}

    def put_into(self, tokens: list[Token]) -> list[Token]:
        rewritten: list[Token] = []
        resume = 0
        for index, token in enumerate(tokens):
            if index < resume:
                continue
            reader = _READERS.get(token.token_type)
            reading = reader(tokens, index) if reader and kind_at(tokens, index - 1) is not TokenType.DOT else None
            if reading is None:
                rewritten.append(token)
                continue
            resume = index + reading.length
            stand_in = Token(TokenType.NUMBER, _STAND_IN, token.line, token.col, token.start, tokens[resume - 1].end)
            self._pending[token.start] = stand_in, reading.node
            if around := _AROUND.get(type(reading.node)):
                operator = Token(around[0], token.text, token.line, token.col, token.start, token.end)
                rewritten += [operator, stand_in, operator]
            else:
                rewritten.append(stand_in)
        return rewritten

    def restore(self, nodes: list[exp.Expr]) -> None:
        """Takes all the nodes of the parsed tree."""
        for node in nodes:
            if isinstance(node, exp.Join):
                _drop_added_condition(node)
        for node in nodes:
            if isinstance(node, exp.Literal) and node.this == _STAND_IN and node.meta.get("start") in self._pending:
                token, meant = self._pending.pop(node.meta["start"])
                if type(meant) in _AROUND:
                    self._restore_operator(node, token, type(meant))
                else:
                    node.replace(meant)
        if self._pending:  # one was parsed as something other than a value
            token, _ = next(iter(self._pending.values()))
            raise self._misplaced(token)

    def _restore_operator(self, stand_in: exp.Literal, token: Token, operator: type[exp.Expr]) -> None:
        """(a - stand-in) - b becomes a || b."""
        inner, (_, given) = stand_in.parent, _AROUND[operator]
        outer = inner and inner.parent
        if isinstance(outer, exp.Paren):  # newer versions of sqlglot bracket a comparison that is compared
            outer = outer.parent
        if not (isinstance(inner, given) and isinstance(outer, given) and inner.expression is stand_in):
            raise self._misplaced(token)
        outer.replace(operator(this=inner.this, expression=outer.expression))

    def _misplaced(self, token: Token) -> ParseError:
        return ParseError.new("misplaced", line=token.line, highlight=self._sql[token.start : token.end + 1])


def _concatenation(tokens: list[Token], index: int) -> _Reading:
    """To Spark, || binds as tightly as + and -. So the parser is given a || b as a - stand-in - b."""
    return _Reading(exp.DPipe(), 1)


def _null_safe_equality(tokens: list[Token], index: int) -> _Reading:
    """sqlglot adds brackets around the operands of <=>, which cannot be told from written ones. It adds none for =."""
    return _Reading(exp.NullSafeEQ(), 1)


def _join_condition(tokens: list[Token], index: int) -> _Reading | None:
    """sqlglot adds ON TRUE to a join that has no condition. A stand-in tells the written one from that."""
    return _Reading(exp.true(), 1) if kind_at(tokens, index - 1) is TokenType.ON else None


def _drop_added_condition(join: exp.Join) -> None:
    if join.args.get("on") == exp.true():
        join.set("on", None)
        if not (join.side or join.kind):
            join.set("kind", "CROSS")


def _typed_literal(tokens: list[Token], index: int) -> _Reading | None:
    """DATE '2026-03-15', which sqlglot would not tell from a cast."""
    if kind_at(tokens, index + 1) is not TokenType.STRING:
        return None
    to = exp.DataType(this=exp.DType[tokens[index].token_type.name])
    node = exp.Cast(this=exp.Literal.string(tokens[index + 1].text), to=to)
    node.meta["literal"] = True
    return _Reading(node, 2)


def _suffixed_number(tokens: list[Token], index: int) -> _Reading | None:
    """1L or .5D. The tokenizer spells the suffix as a cast, in two more tokens at the number's own position."""
    number = index + (tokens[index].token_type is TokenType.DOT)
    if kind_at(tokens, number + 1) is not TokenType.DCOLON or tokens[number + 1].start != tokens[number].start:
        return None
    run = tokens[index : number + 3]
    (node,) = Databricks().parser().parse(run, "")
    assert node is not None
    node.meta["literal"] = True
    return _Reading(node, len(run))


def _interval(tokens: list[Token], index: int) -> _Reading | None:
    """An interval literal, as one text such as `1 day 2 hours` or `1 02 day to hour`."""
    words: list[str] = []
    position = index + 1
    while True:
        amount = position + (kind_at(tokens, position) in _SIGNS)
        if kind_at(tokens, amount) not in (TokenType.NUMBER, TokenType.STRING) or not _is_unit(tokens, amount + 1):
            break
        sign = "-" if tokens[position].token_type is TokenType.DASH else ""
        words += [(sign + tokens[amount].text.strip()).removeprefix("--"), tokens[amount + 1].text]
        position = amount + 2
    if not words and kind_at(tokens, position) is TokenType.STRING:
        words, position = [tokens[position].text], position + 1
    elif words and position + 1 < len(tokens) and tokens[position].text.upper() == "TO":
        words, position = [*words, "to", tokens[position + 1].text], position + 2
    if not words:
        return None
    return _Reading(exp.Interval(this=exp.Literal.string(" ".join(words).lower())), position - index)


def _is_unit(tokens: list[Token], index: int) -> bool:
    return index < len(tokens) and tokens[index].text.lower().removesuffix("s") in _INTERVAL_UNITS


def demote_interval_names(tokens: list[Token]) -> None:
    """An INTERVAL that starts neither a literal nor a type is a name. sqlglot would read `interval + 1` as one."""
    for index in indexes_of(tokens, TokenType.INTERVAL):
        if not _interval(tokens, index) and not _is_unit(tokens, index + 1):
            tokens[index].token_type = TokenType.VAR


# By the kind of token that they start at.
_READERS: dict[TokenType, Callable[[list[Token], int], _Reading | None]] = {
    TokenType.DPIPE: _concatenation,
    TokenType.NULLSAFE_EQ: _null_safe_equality,
    TokenType.TRUE: _join_condition,
    TokenType.INTERVAL: _interval,
    TokenType.NUMBER: _suffixed_number,
    TokenType.DOT: _suffixed_number,
    **dict.fromkeys(_TYPED_LITERALS, _typed_literal),
}
