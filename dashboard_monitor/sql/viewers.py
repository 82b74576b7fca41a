"""The viewer as an argument: SQL that asks who is looking."""

from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from sqlglot.tokenizer_core import TokenType

from dashboard_monitor.sql.syntax import Replacement, quote_text, splice, tokenize, word

EXTERNAL_VALUE = "__aibi_external_value"
"""An embedding application sets this for each of its users."""
USER_FUNCTIONS = ("CURRENT_USER", "SESSION_USER", "USER")
GROUP_FUNCTIONS = ("IS_MEMBER", "IS_ACCOUNT_GROUP_MEMBER")

_EVERYONES_GROUPS = ("users", "account users")


class Trait(StrEnum):
    """What SQL can ask about a viewer, by its key in monitor.yaml."""

    EXTERNAL_VALUE = "external_value"
    USER = "user"
    GROUPS = "groups"


class Principal(NamedTuple):
    """The environment variables that hold a service principal's credentials."""

    client_id_env: str
    client_secret_env: str


class Viewer(NamedTuple):
    name: str
    external_value: str | None = None
    user: str | None = None
    groups: tuple[str, ...] = ()
    principal: Principal | None = None

    @property
    def traits(self) -> set[Trait]:
        """Those that are known of it. The warehouse itself knows a principal's name and groups."""
        known = {
            Trait.EXTERNAL_VALUE: self.external_value is not None,
            Trait.USER: self.user or self.principal,
            Trait.GROUPS: self.user or self.groups or self.principal,
        }
        return {trait for trait, is_known in known.items() if is_known}


NOBODY = Viewer("", external_value="", user="")
"""Enough to learn which columns a query gives."""


class _Question(NamedTuple):
    start: int
    end: int
    trait: Trait


def traits_asked(sql: str) -> frozenset[Trait]:
    return frozenset(question.trait for question in _questions(sql))


def bind_viewer(sql: str, viewer: Viewer) -> str:
    """Put what is known of the viewer in place of each question about them."""
    answers = {}
    if viewer.external_value is not None:
        answers[Trait.EXTERNAL_VALUE] = quote_text(viewer.external_value)
    if viewer.user is not None:
        answers[Trait.USER] = quote_text(viewer.user)
    if viewer.user is not None or viewer.groups:
        groups = ", ".join(map(quote_text, (*viewer.groups, *_EVERYONES_GROUPS)))
        answers[Trait.GROUPS] = f"ARRAY_CONTAINS(ARRAY({groups}), "
    return splice(sql, (Replacement(q.start, q.end, answers[q.trait]) for q in _questions(sql) if q.trait in answers))


@lru_cache(maxsize=4096)
def _questions(sql: str) -> list[_Question]:
    tokens, found = tokenize(sql), []
    for index, token in enumerate(tokens):
        if index and tokens[index - 1].token_type in (TokenType.DOT, TokenType.ALIAS):
            continue
        following = [after.token_type for after in tokens[index + 1 : index + 3]]
        if token.text.lower() == EXTERNAL_VALUE and token.token_type is not TokenType.STRING:
            found.append(_Question(token.start, token.end, Trait.EXTERNAL_VALUE))
        elif word(token) in USER_FUNCTIONS and following == [TokenType.L_PAREN, TokenType.R_PAREN]:
            found.append(_Question(token.start, tokens[index + 2].end, Trait.USER))
        elif word(token) in ("CURRENT_USER", "SESSION_USER"):  # a bare `user` is usually a column
            found.append(_Question(token.start, token.end, Trait.USER))
        elif word(token) in GROUP_FUNCTIONS and following[:1] == [TokenType.L_PAREN]:
            found.append(_Question(token.start, tokens[index + 1].end, Trait.GROUPS))
    return found
