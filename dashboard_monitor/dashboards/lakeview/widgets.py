"""Reading a page's widgets: their JSON, and the filters among them."""

from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from dashboard_monitor.dashboards.lakeview.model import (
    Control,
    Lenient,
    Query,
    Selection,
    Unreadable,
)

Model = TypeVar("Model", bound=BaseModel)


class _NamedQuery(Lenient):
    name: str = ""
    query: dict[str, Any] = {}


class _Spec(Lenient):
    widget_type: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)] = ""
    version: Any = 2
    encodings: Any = {}
    frame: Any = None
    selection: Any = None
    disallow_all: bool = False
    viz_spec: dict[str, Any] | None = Field(None, alias="viz_spec")
    """Of a widget that was cloned from a legacy SQL dashboard."""
    legacy_filter: Any = Field(None, alias="dashboard_parameter_spec")


class WidgetJson(Lenient):
    name: str = ""
    queries: tuple[_NamedQuery, ...] = ()
    spec: _Spec = _Spec()

    @property
    def shows_data(self) -> bool:
        """Of any kind that is not known to show none."""
        is_text = not self.queries and self.spec.widget_type in ("", "markdown", "text", "textbox", "image")
        return not (is_text or self.is_filter or self.spec.legacy_filter)

    @property
    def is_filter(self) -> bool:
        return self.spec.widget_type.startswith("filter") or self.spec.widget_type == "range-slider"


class _Binding(Lenient):
    query_name: str
    field_name: str | None = None
    parameter_name: str | None = None


class _Bindings(Lenient):
    fields: tuple[_Binding, ...] = ()


class _Choice(Lenient):
    default_selection: Selection = Selection()


def read_part(model: type[Model], given: Any, what: str) -> Model | Unreadable:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        path = ".".join(map(str, first["loc"]))
        problem = "is not understood" if first["type"] == "extra_forbidden" else f"is not understood ({first['msg']})"
        return Unreadable(f"{what}: {f'`{path}`' if path else 'its shape'} {problem}")


def read_controls(page: str | None, widget: WidgetJson) -> Iterator[Control]:
    what, kind = f"filter {widget.name}", widget.spec.widget_type
    choice = read_part(_Choice, widget.spec.selection or {}, what)
    default = choice if isinstance(choice, Unreadable) else choice.default_selection
    unset = isinstance(default, Selection) and default.is_unset
    if unset and not (widget.spec.disallow_all and kind.endswith("-select")):
        return
    bindings = read_part(_Bindings, widget.spec.encodings, what)
    if isinstance(bindings, Unreadable):
        yield Control(widget.name, kind, page, None, bindings)
        return
    queries = {named.name: named.query for named in widget.queries}
    for binding in bindings.fields:
        given = queries.get(binding.query_name, {})
        query = read_part(Query, given, what)
        if isinstance(query, Unreadable):
            yield Control(widget.name, kind, page, given.get("datasetName"), query)
        elif binding.parameter_name:
            keywords = {binding.name: binding.keyword for binding in query.parameters}
            keyword = keywords.get(binding.parameter_name, binding.parameter_name)
            yield Control(widget.name, kind, page, query.dataset_name, default, keyword=keyword)
        elif binding.field_name:
            # A slider's query holds only its field's MIN and MAX.
            column = "`{}`".format(binding.field_name.replace("`", "``"))
            field = next((f.expression for f in query.fields if f.name == binding.field_name), column)
            yield Control(widget.name, kind, page, query.dataset_name, default, field=field, picks_first=unset)
        else:
            yield Control(widget.name, kind, page, query.dataset_name, Unreadable(f"{what} is bound to nothing known"))


def select_fields(widget: WidgetJson) -> list[tuple[str, str]]:
    if not widget.spec.widget_type.endswith("-select"):
        return []
    bindings = read_part(_Bindings, widget.spec.encodings, widget.name)
    datasets = {named.name: str(named.query.get("datasetName")) for named in widget.queries}
    bound = () if isinstance(bindings, Unreadable) else bindings.fields
    return [(datasets[b.query_name], b.field_name) for b in bound if b.field_name and b.query_name in datasets]
