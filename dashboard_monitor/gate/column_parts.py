"""A column of any type as plain values that can be summed or digested, in SQL that both engines run."""

from collections.abc import Iterator
from typing import NamedTuple

from dashboard_monitor.engines.interface import Column, Kind
from dashboard_monitor.gate.checks.column_types import found_type
from dashboard_monitor.spark_sql.datatypes import Type, struct_of
from dashboard_monitor.sql.syntax import quote_name


class Part(NamedTuple):
    """A column, or a field of a struct."""

    name: str
    kind: Kind
    sql: str
    """A number if its kind is one, and otherwise text that differs whenever the value does."""


def parts_of(column: Column, *, keeps_order: bool) -> list[Part]:
    """Without `keeps_order`, arrays of the same elements are the same."""
    if column.kind is not Kind.OTHER:
        return [_plain(column.name, column.kind, quote_name(column.name))]
    return list(_parts(column.name, quote_name(column.name), found_type(column.type), keeps_order))


def _plain(name: str, kind: Kind, sql: str) -> Part:
    return Part(name, kind, f"CAST({sql} AS {'DOUBLE' if kind in (Kind.EXACT, Kind.FLOAT) else 'STRING'})")


def _parts(name: str, sql: str, of: Type, keeps_order: bool) -> Iterator[Part]:
    """A struct's fields stand apart, so that a load timestamp or a rounded sum among them is treated as a column is."""
    if of.kind == "struct":
        yield _plain(name, Kind.BOOLEAN, f"({sql} IS NULL)")
        for field, child in of.fields:
            yield from _parts(f"{name}.{field}", f"{sql}.{quote_name(field)}", child, keeps_order)
    elif (kind := Column(name, str(of)).kind) is not Kind.OTHER:
        yield _plain(name, kind, sql)
    else:
        may_hold_a_time = of.holds("timestamp", "timestamp_ntz", "date", "string", "variant")
        yield Part(name, Kind.TEXT if may_hold_a_time else Kind.OTHER, _text(sql, of, keeps_order))


def _text(sql: str, of: Type, keeps_order: bool, depth: int = 0) -> str:
    """TO_JSON alone would depend on the order of a map's keys, and drop a timestamp's microseconds."""
    if of.kind == "struct":
        fields = (_text(f"{sql}.{quote_name(name)}", child, keeps_order, depth) for name, child in of.fields)
        return f"IF({sql} IS NULL, NULL, TO_JSON(ARRAY({', '.join(fields)})))"
    if of.kind == "map":
        entry = struct_of(list(zip(("key", "value"), of.children, strict=True)))
        return f"TO_JSON(SORT_ARRAY({_each(f'MAP_ENTRIES({sql})', entry, keeps_order, depth)}))"
    if of.kind == "array":
        elements = _each(sql, of.element, keeps_order, depth)
        return f"TO_JSON({elements if keeps_order else f'SORT_ARRAY({elements})'})"
    if of.kind == "binary":
        return f"HEX({sql})"
    # A nested type whose spelling is not understood, as when a field's name has a space in it.
    is_nested = of.kind == "variant" or "<" in of.kind
    return f"TO_JSON({sql})" if is_nested else f"CAST({sql} AS STRING)"


def _each(array: str, element: Type, keeps_order: bool, depth: int) -> str:
    name = f"__element_{depth}"
    return f"TRANSFORM({array}, {name} -> {_text(name, element, keeps_order, depth + 1)})"
