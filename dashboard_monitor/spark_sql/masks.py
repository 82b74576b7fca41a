"""Hides from sqlglot's parser the names that it would treat specially, and shows them again in its tree.

A masked token keeps its kind and position. Only its text differs, so sqlglot's tables do not find it.
"""

from collections.abc import Iterator

from sqlglot import exp
from sqlglot.parsers.databricks import DatabricksParser
from sqlglot.tokenizer_core import Token, TokenType

from .tokens import NAMES, indexes_of, kind_at, lambda_start

# Half a surrogate pair, so no valid text has it.
_MASK = "\ud800"
_CALLS_WITH_KEYWORDS = {"CAST", "TRY_CAST", "EXTRACT", "TRIM", "SUBSTRING", "SUBSTR", "POSITION", "OVERLAY"}
_KNOWN_CALLS = {*DatabricksParser.FUNCTIONS, *DatabricksParser.FUNCTION_PARSERS} - _CALLS_WITH_KEYWORDS
_KNOWN_WITHOUT_BRACKETS = {*DatabricksParser.NO_PAREN_FUNCTION_PARSERS, *DatabricksParser.ARRAY_CONSTRUCTORS} - {"CASE"}
_BEFORE_ALL_COLUMNS = (TokenType.SELECT, TokenType.DISTINCT, TokenType.COMMA, TokenType.DOT)


def mask(tokens: list[Token]) -> None:
    for find in (_function_names, _extracted_fields, _lambda_parameters):
        for token in list(find(tokens)):
            token.text += _MASK
    _mark_bracketed_keys(tokens)


def unmask(node: exp.Expr) -> None:
    if isinstance(node, exp.JSONPathKey):
        # Only a key that was written as ['key'] is matched in its own case.
        node.meta["bracketed"] = node.name.startswith(_MASK)
    for key, value in node.args.items():
        if isinstance(value, str) and _MASK in value:
            node.set(key, value.replace(_MASK, ""))


def _function_names(tokens: list[Token]) -> Iterator[Token]:
    """sqlglot maps calls onto functions that its dialects share, losing detail. An unknown call keeps its name."""
    for index, token in enumerate(tokens):
        name = token.text.upper()
        if name in _KNOWN_WITHOUT_BRACKETS:
            is_function = not (name == "IF" and kind_at(tokens, index + 1) in (TokenType.NOT, TokenType.EXISTS))
        elif name in _KNOWN_CALLS and kind_at(tokens, index + 1) is TokenType.L_PAREN:
            is_function = not (name == "REPLACE" and _ends_all_columns(tokens, index - 1))
        else:
            continue
        if is_function and token.token_type not in (TokenType.STRING, TokenType.CASE):
            yield token


def _ends_all_columns(tokens: list[Token], index: int) -> bool:
    """Whether a token may end `*` or `* EXCEPT (...)`, after which REPLACE starts a clause."""
    if kind_at(tokens, index) is TokenType.STAR:
        return kind_at(tokens, index - 1) in _BEFORE_ALL_COLUMNS
    return kind_at(tokens, index) is TokenType.R_PAREN


def _extracted_fields(tokens: list[Token]) -> Iterator[Token]:
    """sqlglot would turn EXTRACT(DOW FROM ...) into another function."""
    for index in indexes_of(tokens, TokenType.L_PAREN):
        if index > 0 and tokens[index - 1].text.upper() == "EXTRACT":
            yield from tokens[index + 1 : index + 2]


def _lambda_parameters(tokens: list[Token]) -> Iterator[Token]:
    """In a lambda's body, sqlglot would rewrite each column that has a parameter's name."""
    for arrow in indexes_of(tokens, TokenType.ARROW):
        yield from (token for token in tokens[lambda_start(tokens, arrow) : arrow] if token.token_type in NAMES)


def _mark_bracketed_keys(tokens: list[Token]) -> None:
    """sqlglot gives the paths a:['key'] and a:`key` one tree. A mask in front of the text tells them apart."""
    for index in indexes_of(tokens, TokenType.L_BRACKET):
        if kind_at(tokens, index + 1) is TokenType.STRING and kind_at(tokens, index + 2) is TokenType.R_BRACKET:
            tokens[index + 1].text = _MASK + tokens[index + 1].text
