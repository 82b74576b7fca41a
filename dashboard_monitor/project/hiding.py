"""`profile.hide_values`: which columns' values must not be shown or recorded, and how they are masked."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from glob import escape

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

MASK = "(hidden)"

_FIELD = re.compile(r"[<,] ?`?([^<>,:`]+)`?:")
_KEY = re.compile(r"""[{,] ?["']([^"']+)["']:""")
# A value may hold quotes itself, so all from the first quote to the last is one value.
_QUOTED = re.compile(r"""(?<!\w)(?:'.*'(?!\w)|".*"(?!\w)|['"].*)""", re.DOTALL)
_NUMBER = re.compile(r"(?<![\w`])-?\d[\w.:+-]*")


@dataclass(frozen=True)
class Hidden:
    patterns: tuple[str, ...] = ()

    def covers(self, column: str, of_type: str = "") -> bool:
        """A struct is hidden whole if one of its fields is."""
        names = (column, *_FIELD.findall(of_type))
        return any(fnmatchcase(name.lower(), pattern.lower()) for name in names for pattern in self.patterns)

    def through(self, sql: str) -> "Hidden":
        """These columns, and those that a query makes from them under other names."""
        aliases, hidden = [alias for tree in self._parsed(sql) for alias in tree.find_all(exp.Alias)], self
        while more := [each.alias for each in aliases if not hidden.covers(each.alias) and hidden._shown_by(each)]:
            hidden = Hidden((*hidden.patterns, *map(escape, more)))
        return hidden

    def positions(self, sql: str, names: Callable[[], list[str]]) -> list[int]:
        """Which of a query's columns give hidden values. `names` is asked only if the query does not list them."""
        hidden, queries = self.through(sql), [tree for tree in self._parsed(sql) if isinstance(tree, exp.Select)]
        if queries and not queries[-1].is_star:
            return [place for place, each in enumerate(queries[-1].selects) if hidden._shown_by(each)]
        return [place for place, name in enumerate(names()) if hidden.covers(name)]

    def is_inside(self, value: object) -> bool:
        """Whether a nested value, or its JSON, has a hidden field."""
        return bool(self.patterns) and any(map(self.covers, _KEY.findall(str(value))))

    def is_in(self, expression: str) -> bool:
        return any(map(self._shown_by, self._parsed(expression)))

    def error(self, message: str) -> str:
        """An engine does not say which column a value came from, so every value in its message is masked."""
        return _NUMBER.sub(MASK, _QUOTED.sub(MASK, message)) if self.patterns else message

    def _parsed(self, sql: str) -> list[exp.Expr]:
        try:
            return [tree for tree in sqlglot.parse(sql, "databricks") if tree] if self.patterns else []
        except SqlglotError:
            return []

    def _shown_by(self, expression: exp.Expr) -> bool:
        """Counting values, or testing them, does not show them."""
        opaque = (exp.Count, exp.CountIf, exp.ApproxDistinct, exp.Predicate, exp.Order)
        nodes = expression.walk(prune=lambda node: isinstance(node, opaque))
        return any(isinstance(node, exp.Column) and self.covers(node.name) for node in nodes)


NOTHING_HIDDEN = Hidden()


def without(message: str, values: Iterable[str]) -> str:
    """The message, with each of these values masked wherever it stands as a whole."""
    for value in sorted((each for each in values if each and each in message), key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", MASK, message)
    return message
