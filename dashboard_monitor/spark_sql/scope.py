"""What names mean at one place in a query, and the table of translations for each kind of syntax."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from sqlglot import exp

from dashboard_monitor.errors import QueryError

from .catalog import Catalog
from .datatypes import Type, quote_name
from .functions.registry import call
from .parsing import expect_only, unsupported
from .values import Context, Value, listed, string

Handler = TypeVar("Handler", bound=Callable[..., Any])


class Syntax:
    """An allow-list of nodes, and of the parts that each may have."""

    def __init__(self) -> None:
        self._handlers: dict[type[exp.Expr], tuple[Callable[..., Any], list[str]]] = {}

    def handles(self, *kinds: type[exp.Expr], parts: str = "this") -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self._handlers.update(dict.fromkeys(kinds, (handler, parts.split())))
            return handler

        return register

    def translate(self, node: exp.Expr, scope: "Scope") -> Any:
        if type(node) not in self._handlers:
            raise unsupported(node)
        handler, parts = self._handlers[type(node)]
        expect_only(node, *parts)
        return handler(node, scope)


EXPRESSIONS, QUERIES = Syntax(), Syntax()


@dataclass(frozen=True)
class Field:
    name: str
    value: Value
    table: tuple[str, ...] = ()
    """The names that may qualify it, in lower case."""
    hidden: bool = False
    """A key of a USING join, which only a qualified name reaches."""

    def is_under(self, qualifier: Sequence[str]) -> bool:
        if not qualifier:
            return not self.hidden
        return self.table[-len(qualifier) :] == tuple(part.lower() for part in qualifier)


@dataclass(frozen=True)
class Relation:
    """A translated query. Its columns are known by position, as Spark's names may repeat."""

    sql: str
    columns: list[tuple[str, Type]]
    copies: Mapping[int, int] = field(default_factory=dict)
    """For a column that repeats an earlier one, as in `SELECT id, *`, that one's position. It is not ambiguous."""


@dataclass(frozen=True)
class Source:
    """A translated FROM clause."""

    sql: str
    fields: list[Field]


@dataclass
class Aggregates:
    """What the aggregates of one SELECT need from it."""

    calls: list[str] = field(default_factory=list)
    centres: list[str] = field(default_factory=list)
    """Means that must be joined to its rows before they are aggregated."""
    windowed: bool = False
    overlaps: bool = False


@dataclass(frozen=True)
class Scope:
    context: Context
    catalog: Catalog
    serials: Iterator[int]
    ctes: Mapping[str, Relation] = field(default_factory=dict)
    outer: "Scope | None" = None
    fields: Sequence[Field] = ()
    aliases: Sequence[Field] = ()
    """Items of the select list. A column of the same name wins if it is among `preferred`, or that is None."""
    preferred: frozenset[str] | None = None
    variables: tuple[Mapping[str, Value], ...] = ()
    windows: Mapping[str, exp.Expr] = field(default_factory=dict)
    aggregates: Aggregates = field(default_factory=Aggregates)
    pivot_filter: str = ""

    def value(self, node: exp.Expr) -> Value:
        result: Value = EXPRESSIONS.translate(node, self)
        return result

    def relation(self, node: exp.Expr) -> Relation:
        """A query inside this scope, which may refer to its columns."""
        inner = Scope(self.context, self.catalog, self.serials, self.ctes, outer=self)
        result: Relation = QUERIES.translate(node, inner)
        return result

    def call(self, name: str, *arguments: Value) -> Value:
        return call(name, self.context, *arguments)

    def seeing(self, fields: Sequence[Field]) -> "Scope":
        return replace(self, fields=fields)

    def source(self, relation: Relation, table: tuple[str, ...] = ()) -> Source:
        alias, fields, names = f"t{next(self.serials)}", list[Field](), dict[str, str]()
        for position, (name, of) in enumerate(relation.columns):
            unique = name if name and name.lower() not in names else f"{name} #{position}"
            names[unique.lower()] = quote_name(unique)
            own = Value(f"{alias}.{quote_name(unique)}", of)
            fields.append(
                Field(name, fields[relation.copies[position]].value if position in relation.copies else own, table)
            )
        return Source(f"({relation.sql}) AS {alias}({listed(names.values())})", fields)

    def resolve(self, parts: Sequence[str]) -> Value:
        """A dotted name: perhaps a table, then a column, then perhaps fields inside it."""
        scope: Scope | None = self
        while scope:
            if found := scope._find(parts):
                value, used = found
                for name in parts[used:]:
                    value = self.call(".", value, string(name))
                return value
            scope = scope.outer
        raise UnknownColumnError(f"there is no column {'.'.join(parts)}")

    def _find(self, parts: Sequence[str]) -> tuple[Value, int] | None:
        for variables in reversed(self.variables):
            if parts[0].lower() in variables:
                return variables[parts[0].lower()], 1
        if self.preferred is not None and (alias := _only(self.aliases, parts[:1])) and len(parts) == 1:
            named = [f.value for f in self.fields if f.name.lower() == parts[0].lower() and not f.hidden]
            return next((value for value in named if value.sql in self.preferred), alias), 1
        for used in range(min(len(parts), 4), 0, -1):
            if column := _only(self.fields, parts[:used]):
                return column, used
        return (alias, 1) if (alias := _only(self.aliases, parts[:1])) else None


class UnknownColumnError(QueryError):
    pass


def _only(fields: Sequence[Field], parts: Sequence[str]) -> Value | None:
    name = parts[-1].lower()
    found = {each.value for each in fields if each.name.lower() == name and each.is_under(parts[:-1])}
    if len(found) > 1:
        raise QueryError(f"the name {'.'.join(parts)} is ambiguous")
    return found.pop() if found else None


def select(fields: Sequence[Field], rest: str, *, distinct: bool = False) -> Relation:
    items = listed(f"{each.value} AS c{position}" for position, each in enumerate(fields))
    first = {(each.name, each.value.sql): position for position, each in reversed(list(enumerate(fields)))}
    copies = {i: first[f.name, f.value.sql] for i, f in enumerate(fields) if first[f.name, f.value.sql] < i}
    columns = [(each.name, each.value.type) for each in fields]
    return Relation(f"SELECT {'DISTINCT ' * distinct}{items} {rest}", columns, copies)
