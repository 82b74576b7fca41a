"""Finding one's way in a list of tokens."""

from sqlglot.parsers.databricks import DatabricksParser
from sqlglot.tokenizer_core import Token, TokenType

NAMES = {*DatabricksParser.ID_VAR_TOKENS, TokenType.IDENTIFIER}
_DEPTH_CHANGE = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}


def kind_at(tokens: list[Token], index: int) -> TokenType | None:
    return tokens[index].token_type if 0 <= index < len(tokens) else None


def indexes_of(tokens: list[Token], *kinds: TokenType) -> list[int]:
    return [index for index, token in enumerate(tokens) if token.token_type in kinds]


def matching_bracket(tokens: list[Token], index: int) -> int | None:
    step, depth = _DEPTH_CHANGE[tokens[index].token_type], 0
    for position in range(index, len(tokens) if step > 0 else -1, step):
        depth += _DEPTH_CHANGE.get(tokens[position].token_type, 0)
        if depth == 0:
            return position
    return None


def lambda_start(tokens: list[Token], arrow: int) -> int:
    """Where `x ->` or `(x, y) ->` starts."""
    start = arrow - 1
    if kind_at(tokens, start) is TokenType.R_PAREN:
        start -= 1
        while kind_at(tokens, start) in NAMES or kind_at(tokens, start) is TokenType.COMMA:
            start -= 1
    return max(start, 0)
