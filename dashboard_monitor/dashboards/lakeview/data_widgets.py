"""Reading the widgets that show data: counters, charts, pivots and tables."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field, Json

from dashboard_monitor.dashboards.lakeview.model import (
    Channel,
    ChartSpec,
    CounterSpec,
    DataWidget,
    DecimalPlaces,
    Encoding,
    Encodings,
    Format,
    Lenient,
    Query,
    QueryField,
    Unreadable,
)
from dashboard_monitor.dashboards.lakeview.widgets import WidgetJson, read_part
from dashboard_monitor.sql.syntax import quote_name

_VERSIONS = ("1", "2", "3")
_CHARTS = set(
    """area bar box bubble choropleth-map combo forecast-line funnel heatmap histogram line pie pivot point-map sankey
    scatter symbol-map table waterfall""".split()
)


class _LegacyOptions(Lenient):
    counter_col_name: str = ""
    row_number: int = 1
    count_row: bool = False
    string_decimal: int = Field(0, ge=0, le=20)
    string_prefix: str = ""
    string_suffix: str = ""


class _Legacy(Lenient):
    viz_type: str = Field(alias="viz_type")
    display_name: str | None = Field(None, alias="display_name")
    options: Json[_LegacyOptions] | None = Field(None, alias="serialized_options")


def read_data_widget(page: str, widget: WidgetJson) -> DataWidget:
    dataset = widget.queries[0].query.get("datasetName") if widget.queries else None
    kind, spec, label = _legacy(widget) if widget.spec.viz_spec is not None else _modern(widget)
    title = widget.spec.frame.get("title") if isinstance(widget.spec.frame, dict) else None
    title = title.get("value") if isinstance(title, dict) else title
    name = str(title or label or widget.name)
    return DataWidget(
        page, widget.name, name, str(dataset) if dataset else None, None if kind == "counter" else kind, spec
    )


_Read = tuple[str, CounterSpec | ChartSpec | Unreadable, str | None]
"""A widget's kind, its spec, and what to call it if it has no title."""


def _modern(widget: WidgetJson) -> _Read:
    kind = widget.spec.widget_type or "widget"
    if kind not in (*_CHARTS, "counter"):
        return kind, Unreadable(f"a widget of the kind {widget.spec.widget_type!r} is not understood"), None
    if str(widget.spec.version) not in _VERSIONS:
        return kind, Unreadable(f"{kind} spec version {widget.spec.version} is not understood"), None
    if isinstance(query := _query(widget, kind), Unreadable):
        return kind, query, None
    if kind == "counter":
        spec = _counter_spec(query, widget.spec.encodings)
        return kind, spec, spec.shown.display_name if isinstance(spec, CounterSpec) else None
    encodings = widget.spec.encodings if isinstance(widget.spec.encodings, dict) else {}
    channels = tuple(channel for name, given in encodings.items() for channel in _channels(name, given, {}))
    shown = ", ".join(field.name for field in query.fields[:3])
    return kind, ChartSpec(query, channels), shown and f"The {kind} of {shown}"


def _query(widget: WidgetJson, kind: str) -> Query | Unreadable:
    if len(widget.queries) != 1:
        return Unreadable(f"the {kind} has {len(widget.queries)} queries, not one")
    return read_part(Query, widget.queries[0].query, f"the {kind}'s query")


def _counter_spec(query: Query, given: Any) -> CounterSpec | Unreadable:
    encodings = read_part(Encodings, given, "the counter's encodings")
    if isinstance(encodings, Unreadable):
        return encodings
    value, target = _filled(encodings.value), _filled(encodings.target)
    shown = value or target
    if shown is None:
        return Unreadable("the counter has neither a value nor a target")
    return CounterSpec(query, shown, target if value else None, _filled(encodings.period))


def _filled(encoding: Encoding | None) -> Encoding | None:
    return encoding if encoding and encoding.field_name else None


def _channels(name: str, given: Any, inherited: dict[str, Any]) -> Iterator[Channel]:
    """A channel can nest its fields, as in `y.primary.fields`, and they share its scale and format."""
    if isinstance(given, list):
        yield from (channel for each in given for channel in _channels(name, each, inherited))
    if not isinstance(given, dict):
        return
    own = inherited | {key: given[key] for key in ("scale", "format") if isinstance(given.get(key), dict)}
    if isinstance(given.get("fieldName"), str):
        scale, shown = own.get("scale", {}), read_part(Encoding, {"format": own.get("format")}, name)
        number_format = shown.number_format if isinstance(shown, Encoding) and shown.format else None
        label = given["displayName"] if isinstance(given.get("displayName"), str) else None
        yield Channel(name, given["fieldName"], scale.get("type"), number_format, "categorySize" in scale, label)
    yield from (channel for key in given if key not in own for channel in _channels(name, given[key], own))


def _legacy(widget: WidgetJson) -> _Read:
    assert widget.spec.viz_spec is not None
    kind = str(widget.spec.viz_spec.get("viz_type", "widget")).lower()
    legacy = read_part(_Legacy, widget.spec.viz_spec, f"the legacy {kind}")
    if isinstance(legacy, Unreadable):
        return kind, legacy, None
    spec: CounterSpec | ChartSpec | Query | Unreadable = _query(widget, kind)
    if kind not in ("counter", "chart", "table"):
        spec = Unreadable(f"a legacy widget of the kind {legacy.viz_type!r} is not understood")
    if isinstance(spec, Query):
        spec = _legacy_counter(spec, legacy.options or _LegacyOptions()) if kind == "counter" else ChartSpec(spec, ())
    return kind, spec, legacy.display_name


def _legacy_counter(query: Query, options: _LegacyOptions) -> CounterSpec | Unreadable:
    name = options.counter_col_name
    if options.count_row and not query.fields:
        name, query = "rows", query.model_copy(update={"fields": (QueryField(name="rows", expression="COUNT(*)"),)})
    elif options.count_row or not name:
        return Unreadable("the legacy counter names no column")
    elif not query.fields:
        query = query.model_copy(update={"fields": (QueryField(name=name, expression=quote_name(name)),)})
    places = DecimalPlaces(type="exact", places=options.string_decimal)
    shown = Format(decimal_places=places, prefix=options.string_prefix, suffix=options.string_suffix)
    return CounterSpec(query, Encoding(field_name=name, row_number=options.row_number, format=shown), None, None)
