"""Databricks SQL to the DuckDB SQL that gives the same answer.

One walk over the syntax tree resolves each name, works out each expression's Databricks type, and writes
DuckDB SQL for that type. No text of the query is copied through: whatever has no entry in the tables of
syntax (`scope.Syntax`) or of functions (`functions.registry`) is refused.
"""

from dataclasses import dataclass
from itertools import count

from dashboard_monitor.errors import UnsupportedError

from . import expressions, functions, queries, subqueries  # noqa: F401
from .catalog import Catalog
from .datatypes import Type, quote_name
from .parsing import parse_query
from .rendering import to_json, to_text
from .scope import Relation, Scope
from .values import Context, Value, listed, typed

_FETCHED_AS_TEXT = ("months", "micros", "interval", "binary", "variant")


@dataclass(frozen=True)
class Translation:
    columns: list[tuple[str, Type]]
    to_store: str
    """Gives columns with their names, in the types that a table should hold."""
    to_fetch: str
    """Gives intervals, binary and variants as text, as Databricks' API does."""


def translate(sql: str, context: Context, catalog: Catalog) -> Translation:
    scope = Scope(context, catalog, count())
    try:
        relation = scope.relation(parse_query(sql))
    except RecursionError:
        raise UnsupportedError("a query that is nested this deeply is not supported") from None
    return Translation(relation.columns, _to_store(relation, scope), _to_fetch(relation, scope))


def _to_store(relation: Relation, scope: Scope) -> str:
    source = scope.source(relation)
    items = (f"{_stored(each.value)} AS {quote_name(each.name or ' ')}" for each in source.fields)
    return f"SELECT {listed(items)} FROM {source.sql}"


def _stored(value: Value) -> str:
    layouts = {"months": "to_months({})", "micros": "to_microseconds({})", "variant": "CAST({} AS VARIANT)"}
    return layouts.get(value.type.kind, "{}").format(value)


def _to_fetch(relation: Relation, scope: Scope) -> str:
    if not any(of.holds(*_FETCHED_AS_TEXT) or _may_be_instants(of, scope.context) for _, of in relation.columns):
        return relation.sql
    source = scope.source(relation)
    return f"SELECT {listed(_fetched(each.value, scope.context) for each in source.fields)} FROM {source.sql}"


def _may_be_instants(of: Type, context: Context) -> bool:
    return of.holds("timestamp") and context.timezone != "UTC"


def _fetched(value: Value, context: Context) -> str:
    if not value.type.holds(*_FETCHED_AS_TEXT):
        return typed(value, value.type).sql if _may_be_instants(value.type, context) else value.sql
    if value.type.children or value.type.kind == "variant":
        return to_json(value, context)
    return f"to_base64({value})" if value.type.kind == "binary" else to_text(value)
