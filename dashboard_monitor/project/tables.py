"""The tables that a project declares, and their checks."""

import re
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from dashboard_monitor.project.rules import Severity
from dashboard_monitor.project.yaml_files import Strict

_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


class Layer(StrEnum):
    BRONZE = "bronze"
    SILVER = "silver"
    GOLD = "gold"


def _table_name(name: str) -> str:
    if not re.fullmatch(r"([\w-]+\.)?[\w-]+\.[\w-]+", name):
        raise ValueError(f"{name!r} is not schema.table or catalog.schema.table")
    return name.lower()


def _duration(given: object) -> timedelta:
    if not (found := re.fullmatch(r"([1-9]\d{0,4}) ?([mhd])", str(given))):
        raise ValueError(f"{given!r} is not a length of time such as 30m, 26h or 2d")
    return timedelta(**{_UNITS[found[2]]: int(found[1])})


def _listed(given: object) -> object:
    return [given] if isinstance(given, str) else given


TableName = Annotated[str, AfterValidator(_table_name)]
Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
"""A list, which may be written as its only item."""
Duration = Annotated[timedelta, BeforeValidator(_duration)]
_Learned = BeforeValidator(lambda given: {} if given == "learned" else given)


class Tolerance(Strict):
    """Written as a number, or as a percentage such as `0.5%`."""

    size: Decimal = Field(Decimal(0), ge=0)
    is_percent: bool = False

    def __str__(self) -> str:
        return f"{self.size:f}{'%' if self.is_percent else ''}"

    def of(self, whole: Decimal | int) -> Decimal:
        return self.size * abs(Decimal(whole)) / 100 if self.is_percent else self.size


def _tolerance(given: object) -> object:
    return {"size": str(given).removesuffix("%").strip(), "is_percent": str(given).endswith("%")}


WrittenTolerance = Annotated[Tolerance, BeforeValidator(_tolerance)]


class RowCount(Strict):
    """Each group has as many rows as the same group in another table."""

    against: TableName
    by: Names = ()
    against_by: Names = ()
    against_where: str | None = None

    @model_validator(mode="after")
    def _groups_pair_up(self) -> Self:
        if self.against_by and len(self.against_by) != len(self.by):
            raise ValueError("against_by needs one column for each column of by")
        return self


class Balance(RowCount):
    """Each group's total equals the same group's total in another table."""

    sum: str
    against_sum: str | None = None


class References(Strict):
    columns: Names = Field(min_length=1)
    table: TableName
    to: Names = ()

    @model_validator(mode="after")
    def _keys_pair_up(self) -> Self:
        if self.to and len(self.to) != len(self.columns):
            raise ValueError("to needs one column for each of columns")
        return self


class AcceptedValues(Strict):
    column: str
    values: tuple[bool | int | float | date | str, ...] = Field(min_length=1)


class Range(Strict):
    column: str
    min: int | float | date | datetime | Literal[":date"] | None = None
    max: int | float | date | datetime | Literal[":date"] | None = None

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a range needs min or max")
        return self


class Freshness(Strict):
    column: str
    within: Duration


class Volume(Strict):
    """With neither bound, it is learned."""

    min: NonNegativeInt | None = None
    max: NonNegativeInt | None = None


class Schema(Strict):
    """What is not declared is compared with the last columns that passed."""

    columns: dict[str, str] = {}
    dropped: Names = ()


class Distribution(Strict):
    column: str


class CheckKinds(Strict):
    unique: Names | None = Field(None, min_length=1)
    not_null: Names | None = Field(None, min_length=1)
    references: References | None = None
    accepted_values: AcceptedValues | None = None
    range: Range | None = None
    sql: str | None = Field(None, min_length=1)
    row_count: RowCount | None = None
    balance: Balance | None = None
    freshness: Freshness | None = None
    volume: Annotated[Volume, _Learned] | None = None
    schema_: Annotated[Schema, _Learned] | None = Field(None, alias="schema")
    distribution: Distribution | None = None


class Check(CheckKinds):
    name: str | None = None
    description: str | None = None
    where: str | None = None
    tolerance: WrittenTolerance = Tolerance()
    severity: Severity | None = None
    blocking: bool | None = None
    schedule: Literal["load", "daily"] = "load"
    owner: str | None = None
    tags: Names = ()

    @property
    def is_learned(self) -> bool:
        return self.distribution is not None or self.volume == Volume()

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        kinds = CheckKinds.model_fields
        if len(self.model_fields_set & kinds.keys()) != 1:
            raise ValueError(f"a check is exactly one of {', '.join(name.rstrip('_') for name in kinds)}")
        if self.blocking and self.schedule == "daily":
            raise ValueError("a daily check runs after the publish, so it cannot be blocking")
        if self.where and (self.sql or self.schema_):
            raise ValueError("sql and schema checks take no where")
        if self.tolerance.size and (self.freshness or self.schema_ or (self.volume and not self.is_learned)):
            raise ValueError("this check states its own limits, and takes no tolerance")
        if self.tolerance.size and self.is_learned and not self.tolerance.is_percent:
            raise ValueError("a learned check's tolerance is a percentage, such as 20%")
        return self


class Csv(Strict):
    """How to read what a CSV file leaves open."""

    delimiter: str | None = None
    skip_rows: NonNegativeInt | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day_first", "month_first"] | None = None
    text: Names = ()
    """Columns to keep as they are written."""


class Incremental(Strict):
    column: str
    days: PositiveInt = 1


class Table(Strict):
    layer: Layer | None = None
    description: str | None = None
    owner: str | None = None
    sql: str | None = None
    sql_file: Path | None = None
    files: str | None = None
    csv: Csv = Csv()
    upstream: Annotated[tuple[TableName, ...], BeforeValidator(_listed)] = ()
    """What it is built from, where no SQL here says so."""
    incremental: Incremental | None = None
    quarantine_by: Names = ()
    allow_empty: bool = False
    checks: tuple[Check, ...] = ()

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if len(self.model_fields_set & {"sql", "sql_file", "files"}) > 1:
            raise ValueError("give only one of sql, sql_file and files")
        if self.files is None and "csv" in self.model_fields_set:
            raise ValueError("csv says how to read files, and there are none")
        if self.files is not None and self.incremental:
            raise ValueError("files are loaded whole: put incremental on a table that is built from this one")
        return self


def layer_in_name(table: str) -> Layer | None:
    """The layer that a table's schema is named after, as in `gold` or `sales_gold`."""
    words = re.split(r"[_-]", table.rpartition(".")[0].rpartition(".")[2])
    layers = [layer for layer in Layer if layer in words]
    return layers[0] if len(layers) == 1 else None
