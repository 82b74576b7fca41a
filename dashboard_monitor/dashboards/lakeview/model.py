"""The parts of a dashboard that decide a widget's numbers.

Models that refuse unknown keys are those where a new key could change the number.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from dashboard_monitor.model.formats import NumberFormat, Rounding, Style

_SLOT = re.compile(r"\{\{\s*@(formatted)?\s*\}\}")
_STYLES: dict[str, Style] = {"number-percent": "percent", "number-currency": "currency", "date": "date"}
_ROUNDINGS: dict[str, Rounding] = {"exact": "exactly", "all": "none"}


class Lenient(BaseModel):
    model_config = ConfigDict(
        frozen=True, defer_build=True, alias_generator=to_camel, validate_by_name=True, coerce_numbers_to_str=True
    )


class Exact(Lenient):
    model_config = ConfigDict(extra="forbid")


class Value(Exact):
    value: str | bool | None = None
    display_name: Any = None

    @property
    def text(self) -> str | None:
        return str(self.value).lower() if isinstance(self.value, bool) else self.value


class Values(Exact):
    data_type: str = "STRING"
    values: tuple[Value, ...] = ()


class Range(Exact):
    data_type: str = "STRING"
    min: Value = Value()
    max: Value = Value()


class Operator(Exact):
    operator: str
    args: tuple[Any, ...] = ()


class Selection(Exact):
    values: Values | None = None
    range: Range | None = None
    operator: Operator | None = None

    @property
    def is_unset(self) -> bool:
        return not (self.values or self.range or (self.operator and self.operator.args))


class Parameter(Lenient):
    keyword: str
    data_type: str = "STRING"
    complex_type: Literal["MULTI", "RANGE"] | None = None
    default_selection: Selection = Selection()


class Calculation(Lenient):
    display_name: str
    expression: str


class ViewField(Lenient):
    name: str | None = None
    expr: str
    window: Any = None


class ViewJoin(Exact):
    name: str
    source: str
    on: str | None = None
    using: tuple[str, ...] = ()


class MetricView(Exact):
    version: Any = None
    comment: Any = None
    source: str
    filter: str | None = None
    joins: tuple[ViewJoin, ...] = ()
    dimensions: tuple[ViewField, ...] = Field((), validation_alias=AliasChoices("dimensions", "fields"))
    measures: tuple[ViewField, ...] = ()


class Dataset(Exact):
    name: str
    display_name: str | None = None
    description: Any = None
    query: str | None = None
    query_lines: tuple[str, ...] = ()
    asset_name: str | None = None
    config: MetricView | None = None
    default_catalog: str | None = Field(None, alias="catalog")
    default_schema: str | None = Field(None, alias="schema")
    parameters: tuple[Parameter, ...] = ()
    columns: tuple[Calculation, ...] = ()

    @property
    def sql(self) -> str:
        # Databricks puts nothing between the lines; exports carry their own newlines.
        return "".join(self.query_lines) or self.query or ""


class QueryField(Lenient):
    name: str
    expression: str


class Predicate(Exact):
    expression: str
    name: Any = None


class Order(Exact):
    expression: str
    direction: Literal["ASC", "DESC"] = "ASC"


class ParameterValue(Exact):
    keyword: str
    selection: Selection = Selection()


class ParameterBinding(Lenient):
    name: str
    keyword: str


class Query(Exact):
    dataset_name: str
    fields: tuple[QueryField, ...] = ()
    disaggregated: bool = False
    filters: tuple[Predicate, ...] = ()
    orders: tuple[Order, ...] = ()
    parameter_values: tuple[ParameterValue, ...] = ()
    parameters: tuple[ParameterBinding, ...] = ()
    cube_grouping_sets: Any = None
    """Adds a pivot's subtotals, and changes none of its cells."""


class DecimalPlaces(Lenient):
    type: str = "max"
    places: int = Field(2, ge=0, le=20)


class Format(Lenient):
    type: str = "number"
    abbreviation: str | None = None
    currency_code: str = "USD"
    decimal_places: DecimalPlaces = DecimalPlaces()
    hide_group_separator: bool = False
    prefix: str = ""
    suffix: str = ""


class Comparison(Exact):
    type: Literal["relative-to-value-period"]
    offset: int = Field(le=0)


class Encoding(Exact):
    field_name: str | None = None
    row_number: int = 1
    period: Comparison | None = None
    format: Format | None = None
    format_template: str | None = None
    display_name: str | None = None
    change: Any = None
    color: Any = None
    style: Any = None

    @property
    def number_format(self) -> NumberFormat:
        template = self.format_template and _SLOT.sub(lambda slot: f"{{{slot[1] or 'value'}}}", self.format_template)
        if self.format is None:
            return NumberFormat(template=template)
        return NumberFormat(
            style=_STYLES.get(self.format.type, "number"),
            currency=self.format.currency_code,
            is_compact=(self.format.abbreviation or "").startswith("compact"),
            places=self.format.decimal_places.places,
            rounding=_ROUNDINGS.get(self.format.decimal_places.type, "at_most"),
            groups_digits=not self.format.hide_group_separator,
            prefix=self.format.prefix,
            suffix=self.format.suffix,
            template=template,
        )


class Encodings(Exact):
    value: Encoding | None = None
    target: Encoding | None = None
    period: Encoding | None = None


@dataclass(frozen=True)
class Unreadable:
    """Stands in for a part that is not understood, so that it costs only the tiles that need it."""

    reason: str


@dataclass(frozen=True)
class CounterSpec:
    query: Query
    shown: Encoding
    """The headline: the value, or the target of a counter that has no value."""
    target: Encoding | None
    period: Encoding | None


@dataclass(frozen=True)
class Channel:
    """One use that a chart makes of a field."""

    name: str
    """Such as `x` or `color`."""
    field: str
    scale: str | None
    format: NumberFormat | None
    shows_only_the_first: bool
    label: str | None


@dataclass(frozen=True)
class ChartSpec:
    query: Query
    channels: tuple[Channel, ...]


@dataclass(frozen=True)
class DataWidget:
    page: str
    widget: str
    title: str
    dataset: str | None
    kind: str | None
    """None for a counter."""
    spec: CounterSpec | ChartSpec | Unreadable


@dataclass(frozen=True)
class Control:
    """One filter widget's hold on one dataset, through a field or a parameter."""

    widget: str
    kind: str
    page: str | None
    """None on a global filter, which reaches every page."""
    dataset: str | None
    """None when the widget is too broken to tell, so that it may filter any."""
    default: Selection | Unreadable
    field: str | None = None
    keyword: str | None = None
    picks_first: bool = False
    """Without a default it selects its first option, not All."""


@dataclass(frozen=True)
class Document:
    """One `.lvdash.json`."""

    name: str
    datasets: dict[str, Dataset | Unreadable]
    widgets: tuple[DataWidget, ...]
    controls: tuple[Control, ...]
    """The filters that select something by default."""
    select_fields: tuple[tuple[str, str], ...] = ()
    """Each dataset and field that a viewer can choose values of."""
    dataset_titles: Mapping[str, str] = field(default_factory=dict)
    """By name, of those that have one, whether or not they can be read."""
    page_titles: Mapping[str, str] = field(default_factory=dict)

    def controls_on(self, page: str, dataset: str) -> list[Control]:
        """The filters that reach a tile: global ones first, so that a page's own have the last word."""
        reaching = [c for c in self.controls if c.page in (None, page) and c.dataset in (None, dataset)]
        return sorted(reaching, key=lambda control: control.page is not None)
