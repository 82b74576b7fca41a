"""The tables that a project declares, and their checks."""

import codecs
import re
from datetime import timedelta
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from dashboard_monitor.project.rules import Severity
from dashboard_monitor.project.yaml_files import Strict

_UNITS = {"m": "minutes", "h": "hours", "d": "days"}
_COLUMN_TYPES = ("string", "boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "date", "timestamp")
_TYPE_SPELLINGS = {"integer": "int", "long": "bigint", "real": "float", "varchar": "string", "char": "string"}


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


class CheckOptions(Strict):
    """What every kind of check takes."""

    name: str | None = None
    description: str | None = None
    where: str | None = None
    tolerance: WrittenTolerance = Tolerance()
    severity: Severity | None = None
    blocking: bool | None = None
    schedule: Literal["load", "daily"] = "load"
    owner: str | None = None
    tags: Names = ()

    @model_validator(mode="after")
    def _daily_checks_only_warn(self) -> Self:
        if self.blocking and self.schedule == "daily":
            raise ValueError("a daily check runs after the publish, so it cannot be blocking")
        return self


class CheckEntry(CheckOptions):
    """A check as it is written. The gate knows the kinds, so it validates whatever is not an option."""

    settings_by_kind: dict[str, Any]
    """In a sound entry, one kind's key and its raw settings."""

    @model_validator(mode="before")
    @classmethod
    def _set_the_kind_apart(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        options = {key: value for key, value in given.items() if key in CheckOptions.model_fields}
        return options | {"settings_by_kind": {str(key): given[key] for key in given if key not in options}}

    @property
    def options(self) -> CheckOptions:
        written = self.model_fields_set & CheckOptions.model_fields.keys()
        return CheckOptions.model_construct(**{name: getattr(self, name) for name in written})

    @property
    def against(self) -> str | None:
        """The table that this one must add up to, if the settings name one."""
        for settings in self.settings_by_kind.values():
            if isinstance(settings, dict) and isinstance(against := settings.get("against"), str):
                return against.lower()
        return None


def _with_tabs(delimiter: str) -> str:
    return delimiter.replace("\\t", "\t")


def _encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding, such as utf-8, utf-16 or cp1252") from None


def _column_type(written: str) -> str:
    name = written.lower().replace(" ", "")
    if found := re.fullmatch(r"(?:decimal|numeric)\((\d+)(?:,(\d+))?\)", name):
        precision, scale = int(found[1]), int(found[2] or 0)
        if max(scale, 1) <= precision <= 38:
            return f"decimal({precision},{scale})"
    name = _TYPE_SPELLINGS.get(re.sub(r"(?<=char)\(\d+\)", "", name), name)
    if name not in _COLUMN_TYPES:
        raise ValueError(f"{written!r} is not decimal(p,s) or one of {', '.join(_COLUMN_TYPES)}")
    return name


class Csv(Strict):
    """How to read what a CSV file leaves open."""

    delimiter: Annotated[str, Field(pattern=r'^[^"\r\n]+$'), AfterValidator(_with_tabs)] | None = None
    skip_rows: NonNegativeInt | None = None
    skip_footer: NonNegativeInt | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day_first", "month_first"] | None = None
    multiline: bool = False
    """A quoted value of several lines is one value, even if each of its lines would be a whole row."""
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
    columns: dict[str, Annotated[str, AfterValidator(_column_type)]] = {}
    """The types of its files' columns. One that is left out keeps the type that it was first loaded with."""
    optional_columns: Names = ()
    """Columns that some of its files may lack."""
    upstream: Annotated[tuple[TableName, ...], BeforeValidator(_listed)] = ()
    """What it is built from, where no SQL here says so."""
    incremental: Incremental | None = None
    quarantine_by: Names = ()
    allow_empty: bool = False
    checks: tuple[CheckEntry, ...] = ()

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if len(self.model_fields_set & {"sql", "sql_file", "files"}) > 1:
            raise ValueError("give only one of sql, sql_file and files")
        if self.files is None and (given := self.model_fields_set & {"csv", "columns", "optional_columns"}):
            raise ValueError(f"{min(given)} says how to read files, and there are none")
        if self.files is not None and self.incremental:
            raise ValueError("files are loaded whole: put incremental on a table that is built from this one")
        return self

    @property
    def declared_types(self) -> dict[str, str]:
        """By column, in lower case."""
        return {name.lower(): of for name, of in (dict.fromkeys(self.csv.text, "string") | self.columns).items()}


def layer_in_name(table: str) -> Layer | None:
    """The layer that a table's schema is named after, as in `gold` or `sales_gold`."""
    words = re.split(r"[_-]", table.rpartition(".")[0].rpartition(".")[2])
    layers = [layer for layer in Layer if layer in words]
    return layers[0] if len(layers) == 1 else None
