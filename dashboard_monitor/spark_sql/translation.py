"""A translated query, as it is fetched and as it is stored."""

from dataclasses import dataclass

from .datatypes import Type, quote_name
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


def translation_of(relation: Relation, scope: Scope) -> Translation:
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
