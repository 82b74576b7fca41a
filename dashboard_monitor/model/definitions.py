"""What was computed, and where viewers find it. A definition is stored once, however many nights use it."""

import datetime as dt
import hashlib
import re
from dataclasses import dataclass, field, fields
from enum import StrEnum
from itertools import zip_longest
from typing import Any

from dashboard_monitor.model.formats import NumberFormat
from dashboard_monitor.model.records import Record

SQL_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}(?: [0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.][0-9]+)?)?"
"""Once the clock is set, these are all that differs between one night's SQL and the next."""


class Form(StrEnum):
    """What sort of number it is, which decides how it can be judged and explained."""

    COUNT = "count"
    SUM = "sum"
    RATIO = "ratio"
    """An average, or one aggregate over another."""
    PERCENT = "percent"
    """A ratio times 100."""
    OTHER = "other"

    @property
    def adds_up(self) -> bool:
        return self in (Form.COUNT, Form.SUM)


@dataclass(frozen=True)
class Anatomy:
    """A tile's definition taken apart, so that two can be told apart in words."""

    formula: str
    filters: list[str]
    picks: str
    """Which row is shown, when the tile is not one total."""
    parameters: dict[str, str]
    query: str
    """The dataset's SQL as written, before parameters are bound."""
    tables: list[str]
    columns: list[str]
    """Those that the formula and the filters read, in lower case."""
    ansi_mode: bool | None
    timezone: str | None
    dimensions: dict[str, str] = field(default_factory=dict)
    """The SQL of each slice column that is a calculation, and of each of a chart's dimensions."""
    groups: list[str] = field(default_factory=list)
    """The names of a chart's dimensions. The first is its axis."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Place(Record):
    """The names that people know a widget or a dataset by."""

    dashboard: str | None = None
    page: str | None = None
    widget: str | None = None
    title: str | None = None
    """The widget's or, where there is no widget, the dataset's."""
    dataset: str | None = None

    @property
    def dataset_label(self) -> str | None:
        """What messages call its dataset, as an export's own name for one is a string of hex digits."""
        return (self.title if self.widget is None else None) or self.dataset

    def names(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(Place)}


@dataclass(frozen=True, slots=True, kw_only=True)
class Definition(Place):
    TABLE = "definitions"
    id: str = ""
    """A hash of all the rest, which is worked out if it is not given."""
    page_title: str | None = None
    dataset_title: str | None = None
    """Of a widget's page and dataset, as an export's own names for them are strings of hex digits."""
    kind: str | None = None
    """Of a chart, such as `bar`. None for a tile or a dataset."""
    measure: str | None = None
    """What its measure is called, where a chart has several or counts its rows."""
    tables: tuple[str, ...] = ()
    form: Form = Form.OTHER
    format: NumberFormat | None = None
    statement: str | None = None
    """Its SQL with its clock unset, which can be run again for any night."""
    sql_pieces: tuple[str, ...] = ()
    """The SQL that a person can paste, cut at each date. An observation has the dates."""
    fingerprint: str | None = None
    """Changes only with an edit that could change the value."""
    anatomy: Anatomy | None = None
    depends_on_viewer: bool = False
    keeps_to_its_period: bool = False
    """No row outside its period can move it."""

    def __post_init__(self) -> None:
        if not self.id:
            object.__setattr__(self, "id", hashlib.sha256(ascii(self).encode()).hexdigest()[:32])

    def __hash__(self) -> int:
        return hash(self.id)

    def sql(self, dates: tuple[str, ...]) -> str | None:
        return "".join(piece + day for piece, day in zip_longest(self.sql_pieces, dates, fillvalue="")) or None


def pieces_of(sql: str) -> tuple[str, ...]:
    return tuple(re.split(SQL_DATE, sql))


def dates_in(sql: str) -> tuple[str, ...]:
    return tuple(re.findall(SQL_DATE, sql))


@dataclass(frozen=True, slots=True, kw_only=True)
class Placement(Place):
    """Where a widget or a dataset has been since `recorded_at`. Its series follow it from place to place."""

    TABLE = "placements"
    STAMP = "recorded_at"
    entity: str
    recorded_at: dt.datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class PublishedDashboard(Record):
    """A workspace gives only a dashboard's draft. This is one that was seen before anyone had edited it further."""

    TABLE = "dashboard_definitions"
    dashboard_id: str
    revision: str
    """When it was published, as the workspace writes it."""
    name: str
    definition: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Listing(Record):
    """That a workspace's dashboard was found, or has gone. A folder does not say what it once held."""

    TABLE = "dashboard_listings"
    STAMP = "recorded_at"
    dashboard_id: str
    name: str
    source: str
    """The label of the entry in monitor.yaml that found it."""
    is_gone: bool = False
    recorded_at: dt.datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class TableDefinition(Record):
    """A declared table's SQL, from the first night that had it."""

    TABLE = "table_definitions"
    STAMP = "recorded_at"
    date: dt.date
    table: str
    sql: str
    recorded_at: dt.datetime
