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
from .rendering import to_text
from .scope import Relation, Scope
from .values import Context, Value, listed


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
    if not any(of.is_interval or of.kind in ("binary", "variant", "interval") for _, of in relation.columns):
        return relation.sql
    source = scope.source(relation)
    return f"SELECT {listed(_fetched(each.value) for each in source.fields)} FROM {source.sql}"


def _fetched(value: Value) -> str:
    if value.type.kind == "binary":
        return f"to_base64({value})"
    if value.type.kind == "variant":
        return f"json_normalize({value})"
    return to_text(value) if value.type.is_interval or value.type.kind == "interval" else value.sql
