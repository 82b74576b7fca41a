"""`profile.hide_values`: which columns' values must not be shown or recorded, and how they are masked."""

import re
from collections.abc import Callable, Iterable, Iterator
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
_BLENDING = exp.Sum, exp.Avg, exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop


@dataclass(frozen=True)
class Hidden:
    patterns: tuple[str, ...] = ()

    def covers(self, column: str, of_type: str = "") -> bool:
        """A struct is hidden whole if one of its fields is."""
        names = (column, *_FIELD.findall(of_type))
        return any(fnmatchcase(name.lower(), pattern.lower()) for name in names for pattern in self.patterns)

    def through(self, sql: str) -> "Hidden":
        """These columns, and those that a query makes from them under other names."""
        nodes, hidden = [node for tree in self._parsed(sql) for node in tree.walk()], self
        while more := {name for node in nodes for name in hidden._names_given(node)} - set(hidden.patterns):
            hidden = Hidden((*hidden.patterns, *sorted(more)))
        return hidden

    def _names_given(self, node: exp.Expr) -> Iterator[str]:
        """Patterns for the names under which this part of a query passes hidden values on."""
        match node:
            case exp.Alias() if self._shown_by(node):
                yield escape(node.alias)
            case exp.Select():  # an expression with no alias is named after its own text
                unnamed = [each for each in node.selects if not isinstance(each, exp.Alias | exp.Column)]
                names = [each.name for one in unnamed if self._shown_by(one) for each in one.find_all(exp.Column)]
                yield from (f"*[( ]{escape(name)}[!a-z0-9_]*" for name in names if self.covers(name))
            case exp.Union():
                yield from self._by_position([each.alias_or_name for each in node.selects], node)
            case exp.TableAlias(parent=exp.Expr() as parent) if node.columns:
                yield from self._by_position([each.name for each in node.columns], parent.this)
            case exp.Pivot() if node.args.get("unpivot"):
                if any(map(self._shown_by, (each for field in node.fields for each in field.expressions))):
                    yield from (
                        escape(name.name) for each in node.expressions for name in each.find_all(exp.Identifier)
                    )
            case exp.Pivot() if any(map(self._shown_by, node.expressions)):
                yield "*"  # its columns are named after values
            case exp.Column(is_star=True) if node.table and self.covers(node.table):
                yield "*"  # the fields of a hidden struct

    def _by_position(self, names: list[str], source: exp.Expr) -> Iterator[str]:
        """Those of the names that a source fills with hidden values. If its places are not known, any may be."""
        source = source.unnest()
        if isinstance(source, exp.SetOperation):
            yield from (name for side in (source.left, source.right) for name in self._by_position(names, side))
        elif isinstance(source, exp.Select) and not source.is_star and "*" not in names:
            pairs = zip(names, source.selects, strict=False)
            yield from (escape(name) for name, each in pairs if name and self._shown_by(each))
        elif "*" not in names and (isinstance(source, exp.Identifier) or self._shown_by(source)):
            yield from map(escape, filter(None, names))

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

    def is_picked_by(self, expression: str) -> bool:
        """Whether it can give one row's hidden value, as a column or its MAX does, and a sum of many does not."""
        return any(self._shown_by(tree, _BLENDING) for tree in self._parsed(expression))

    def masked(self, value: object, expression: str, *, is_of_one_row: bool = False) -> object:
        """What may be shown of an expression's value."""
        shows = self.is_in if is_of_one_row else self.is_picked_by
        return MASK if value is not None and (shows(expression) or self.is_inside(value)) else value

    def error(self, message: str) -> str:
        """An engine does not say which column a value came from, so every value in its message is masked."""
        return _NUMBER.sub(MASK, _QUOTED.sub(MASK, message)) if self.patterns else message

    def _parsed(self, sql: str) -> list[exp.Expr]:
        try:
            return [tree for tree in sqlglot.parse(sql, "databricks") if tree] if self.patterns else []
        except SqlglotError:
            return []

    def _shown_by(self, expression: exp.Expr, but_for: tuple[type[exp.Expr], ...] = ()) -> bool:
        """Counting values, or testing them, does not show them."""
        opaque: tuple[type, ...] = (exp.Count, exp.CountIf, exp.ApproxDistinct, exp.Predicate, exp.Order, *but_for)
        nodes = expression.walk(prune=lambda node: isinstance(node, opaque))
        return any(isinstance(node, exp.Column) and self.covers(node.name) for node in nodes)


NOTHING_HIDDEN = Hidden()


def without(message: str, values: Iterable[str]) -> str:
    """The message, with each of these values masked wherever it stands as a whole."""
    for value in sorted((each for each in values if each and each in message), key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", MASK, message)
    return message
