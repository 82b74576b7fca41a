"""A record class's columns, and how stored values become records again."""

import dataclasses
import datetime as dt
from collections.abc import Iterable
from enum import StrEnum
from types import NoneType
from typing import Any, get_args, get_type_hints

from dashboard_monitor.ledger.interface import R
from dashboard_monitor.ledger.records import definitions, gating, monitoring
from dashboard_monitor.ledger.records.base import Record

FORMAT_VERSION = 1
TABLES = (*monitoring.TABLES, *gating.TABLES, *definitions.TABLES)

_SQL_TYPES = {str: "STRING", float: "DOUBLE", int: "BIGINT", bool: "BOOLEAN", dt.date: "DATE", dt.datetime: "TIMESTAMP"}


def field_types(table: type[Record]) -> dict[str, type]:
    hints = get_type_hints(table)
    return {
        field.name: next(kind for kind in get_args(hints[field.name]) or [hints[field.name]] if kind is not NoneType)
        for field in dataclasses.fields(table)
    }


def column_types(table: type[Record]) -> dict[str, str]:
    return {name: _SQL_TYPES[str if issubclass(kind, StrEnum) else kind] for name, kind in field_types(table).items()}


def to_records(table: type[R], rows: Iterable[tuple[Any, ...]]) -> list[R]:
    names = list(field_types(table))
    choices = {name: kind for name, kind in field_types(table).items() if issubclass(kind, StrEnum)}
    records = []
    for row in rows:
        values = dict(zip(names, row, strict=True))
        for name, kind in choices.items():
            if values[name] is not None:
                values[name] = kind(values[name])
        records.append(table(**values))
    return records
