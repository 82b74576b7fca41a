"""The tables that a project declares, and their checks."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dashboard_monitor.project.yaml_files import Strict


class Layer(StrEnum):
    BRONZE = "bronze"
    SILVER = "silver"
    GOLD = "gold"


def _table_name(name: str) -> str:
    if not re.fullmatch(r"([\w-]+\.)?[\w-]+\.[\w-]+", name):
        raise ValueError(f"{name!r} is not schema.table or catalog.schema.table")
    return name.lower()


TableName = Annotated[str, AfterValidator(_table_name)]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
"""A list, which may be written as its only item."""


class Balance(Strict):
    """Each group's total equals the same group's total in another table."""

    against: TableName
    by: Names = ()
    sum: str
    against_sum: str | None = None
    against_where: str | None = None


class Check(Strict):
    unique: Names | None = Field(None, min_length=1)
    not_null: Names | None = Field(None, min_length=1)
    balance: Balance | None = None

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError(f"a check is exactly one of {', '.join(type(self).model_fields)}")
        return self


class Table(Strict):
    layer: Layer | None = None
    description: str | None = None
    sql: str | None = None
    sql_file: Path | None = None
    files: str | None = None
    allow_empty: bool = False
    checks: tuple[Check, ...] = ()

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if len(self.model_fields_set & {"sql", "sql_file", "files"}) > 1:
            raise ValueError("give only one of sql, sql_file and files")
        return self


def layer_in_name(table: str) -> Layer | None:
    """The layer that a table's schema is named after, as in `gold` or `sales_gold`."""
    words = re.split(r"[_-]", table.rpartition(".")[0].rpartition(".")[2])
    layers = [layer for layer in Layer if layer in words]
    return layers[0] if len(layers) == 1 else None
