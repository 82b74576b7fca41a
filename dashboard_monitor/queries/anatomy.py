"""Comparing tiles' definitions: whether two differ, and how, in words."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from dashboard_monitor.engines.interface import Session
from dashboard_monitor.model.definitions import Anatomy
from dashboard_monitor.model.series import Dimensions
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.syntax import parse, quote_name, quote_text, show, tokenize

_CLAUSE_BREAKS = {*"select from where and or on join having qualify union limit , ;".split(), "group by", "order by"}
_MOST_EDITS, _LONGEST_QUOTE = 3, 160


def source_of(anatomy: Anatomy, sql: str) -> Source:
    """Runs a statement in the session that the dataset asked for."""
    return Source(sql, Session(anatomy.ansi_mode, anatomy.timezone))


def narrowed(anatomy: Anatomy, statement: str, dimensions: Dimensions) -> str:
    """A tile's statement over the rows of one slice or mark."""
    conditions = [
        f"({anatomy.dimensions.get(name, quote_name(name))}) {'IS NULL' if value is None else f'= {quote_text(value)}'}"
        for name, value in dimensions
    ]
    tree = parse(statement)
    assert isinstance(tree, exp.Select)
    return show(tree.where(*map(parse, conditions))) if conditions else statement


def fingerprint(anatomy: Anatomy, source: Source) -> str:
    """Unmoved by titles, layout, comments, spacing, quoting, letter case and the order of filters."""
    pieces = [source.sql, anatomy.formula, anatomy.picks, *sorted(anatomy.filters, key=_gist)]
    pieces += [anatomy.dimensions[name] for name in anatomy.groups]
    essence = [*map(_gist, pieces), anatomy.ansi_mode, anatomy.timezone]
    return hashlib.sha256(json.dumps(essence).encode()).hexdigest()[:16]


def conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    if condition is None:
        return []
    bare = condition.unnest() if isinstance(condition, exp.Paren) else condition
    return [*conjuncts(bare.left), *conjuncts(bare.right)] if isinstance(bare, exp.And) else [bare]


class Difference(NamedTuple):
    part: str
    one: str
    """Empty where this side has nothing."""
    other: str

    @property
    def is_in_dataset(self) -> bool:
        return self.part not in ("the expression", "the filter", "the row shown", "the grouping")

    def as_edit(self) -> str:
        if self.one and self.other:
            return f"{self.part} changed from {self.one} to {self.other}"
        return f"{self.part} {self.one} was removed" if self.one else f"{self.part} {self.other} was added"

    def as_contrast(self) -> str:
        if self.one and self.other:
            return f"{self.part} is {self.one} here and {self.other} there"
        return f"only {'this' if self.one else 'that'} one has {self.part} {self.one or self.other}"


def differences(one: Anatomy, other: Anatomy) -> list[Difference]:
    found = [
        Difference(part, mine, theirs)
        for part, mine, theirs in (
            ("the expression", one.formula, other.formula),
            ("the filter", _only_in(one.filters, other.filters), _only_in(other.filters, one.filters)),
            ("the row shown", one.picks, other.picks),
            ("the grouping", *(", ".join(side.dimensions[name] for name in side.groups) for side in (one, other))),
        )
        if _gist(mine) != _gist(theirs)
    ]
    found += [
        Difference(f"the default of the parameter {keyword}", mine or "unset", other.parameters[keyword] or "unset")
        for keyword, mine in one.parameters.items()
        if other.parameters.get(keyword, mine) != mine
    ]
    rewritten = list(_rewritten_clauses(one.query, other.query))
    if one.tables != other.tables and not 0 < len(rewritten) <= _MOST_EDITS:
        found.append(Difference("the source", ", ".join(one.tables), ", ".join(other.tables)))
    return found + rewritten[:_MOST_EDITS]


def describe_edit(found: Sequence[Difference]) -> str:
    return "; ".join(each.as_edit() for each in found) or "the SQL that it compiles to changed"


def describe_rewrite(old: str, new: str) -> str:
    """What changed in a query. Empty if only its comments, spacing or letter case did."""
    return "; ".join(
        each._replace(part="").as_edit().strip() for each in list(_rewritten_clauses(old, new))[:_MOST_EDITS]
    )


def _only_in(mine: list[str], theirs: list[str]) -> str:
    known = set(map(_gist, theirs))
    return " AND ".join(condition for condition in mine if _gist(condition) not in known)


class _Word(NamedTuple):
    gist: str
    start: int
    end: int


@lru_cache(maxsize=4096)
def _words(sql: str) -> list[_Word]:
    return [
        _Word(repr(token.text) if token.token_type is TokenType.STRING else token.text.lower(), token.start, token.end)
        for token in tokenize(sql)
    ]


def _gist(sql: str) -> tuple[str, ...]:
    return tuple(word.gist for word in _words(sql))


def _clauses(sql: str) -> list[list[_Word]]:
    """Cut before each keyword, and before each comma that separates no arguments."""
    clauses: list[list[_Word]] = []
    in_call, previous = [False], ""
    for word in _words(sql):
        if word.gist == "(":
            in_call.append(previous not in ("as", "from", "join"))
        elif word.gist == ")" and len(in_call) > 1:
            in_call.pop()
        if not clauses or (word.gist in _CLAUSE_BREAKS and not in_call[-1]):
            clauses.append([])
        clauses[-1].append(word)
        previous = word.gist
    return clauses


def _rewritten_clauses(one: str, other: str) -> Iterator[Difference]:
    def quoted(sql: str, clauses: list[list[_Word]]) -> str:
        text = " ".join(sql[clauses[0][0].start : clauses[-1][-1].end + 1].split()).lstrip(", ") if clauses else ""
        return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"

    mine, theirs = _clauses(one), _clauses(other)
    left, right = ([tuple(word.gist for word in clause) for clause in side] for side in (mine, theirs))
    for change, i, j, k, m in SequenceMatcher(None, left, right, autojunk=False).get_opcodes():
        if change != "equal":
            yield Difference("the dataset's SQL", quoted(one, mine[i:j]), quoted(other, theirs[k:m]))
