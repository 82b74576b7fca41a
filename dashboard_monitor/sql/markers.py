"""Binding `:name` markers, token by token and before any parsing."""

from collections.abc import Callable, Collection

from sqlglot.tokenizer_core import Token, TokenType

from dashboard_monitor.sql.syntax import Replacement, splice, tokenize, word

# Straight after any other word or a closing bracket, a colon starts a JSON path or a struct field's type.
_BEFORE_A_VALUE = set(
    """SELECT WHERE HAVING ON AND OR NOT CASE WHEN THEN ELSE BETWEEN LIKE ILIKE RLIKE LIMIT""".split()
)


def bind_markers(
    sql: str, names: Collection[str], value: Callable[[str, str | None], str], ranges: Collection[str] = ()
) -> str:
    """`value` gives the SQL for a name and, where one of `ranges` is followed by `.min` or `.max`, for that bound."""
    if ":" not in sql:
        return sql
    tokens, replacements = tokenize(sql), []
    for index, colon in enumerate(tokens[:-1]):
        name = tokens[index + 1]
        if colon.token_type is not TokenType.COLON or name.text not in names:
            continue
        if index and _is_joined_to(tokens[index - 1], colon):
            continue
        suffix = [token.text.lower() for token in tokens[index + 2 : index + 4]]
        bound = suffix[1] if name.text in ranges and suffix in ([".", "min"], [".", "max"]) else None
        gap = " " if sql[colon.start - 1 : colon.start].isalnum() else ""
        end = tokens[index + 3].end if bound else name.end
        replacements.append(Replacement(colon.start, end, gap + value(name.text, bound)))
    return splice(sql, replacements)


def _is_joined_to(previous: Token, colon: Token) -> bool:
    last = previous.text[-1:]
    is_operand = not word(previous) or last.isalnum() or last in "_)]"
    return previous.end + 1 == colon.start and is_operand and word(previous) not in _BEFORE_A_VALUE
