"""Column types as Databricks means them, however they are spelled."""

from contextlib import suppress

from sqlglot import exp
from sqlglot.errors import SqlglotError

from dashboard_monitor.errors import QueryError
from dashboard_monitor.project.yaml_files import suggest
from dashboard_monitor.spark_sql.datatypes import INTEGER_BITS, Type, as_decimal, declared_type

ANY_DECIMAL = Type("decimal")
"""What `decimal` with no digits declares."""

_NAMES = "string boolean tinyint smallint int bigint decimal float double date timestamp timestamp_ntz binary".split()
_COMPARED_AS_TEXT = ("geography", "geometry", "object", "time", "void")


def column_type(text: str) -> Type:
    """Raises ValueError if there is no such type."""
    spelled = text.lower().strip()
    if spelled.partition("(")[0].strip() in _COMPARED_AS_TEXT:
        return Type(spelled.replace(" ", ""))
    try:
        node = exp.DataType.build(spelled, dialect="databricks")
        for part in node.find_all(exp.DataType):
            part.set("collate", None)
            if part.is_type("varchar", "char", "text"):
                part.set("expressions", None)
        return ANY_DECIMAL if node.is_type("decimal") and not node.expressions else declared_type(node)
    except (SqlglotError, QueryError) as error:
        raise ValueError(f"{text!r} is not a type; {suggest(spelled, _NAMES)}") from error


def found_type(text: str) -> Type:
    """An engine may know types that are not known here."""
    with suppress(ValueError):
        return column_type(text)
    return Type(text)


def is_same(old: Type, new: Type) -> bool:
    return old == new or (old == ANY_DECIMAL and new.kind == "decimal")


def widens(old: Type, new: Type) -> bool:
    """Whether `new` holds every number that `old` does, exactly."""
    if not (old.is_number and new.is_number):
        return False
    if new.is_float:
        return new.kind == "double" and old.kind in ("tinyint", "smallint", "int", "float")
    if new.is_integer:
        return old.is_integer and INTEGER_BITS[new.kind] > INTEGER_BITS[old.kind]
    was = as_decimal(old)
    return not old.is_float and new.scale >= was.scale and new.precision - new.scale >= was.precision - was.scale
