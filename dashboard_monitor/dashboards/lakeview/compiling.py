"""Every widget of a dashboard, under every parameter set, compiled or refused."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from dashboard_monitor.dashboards.lakeview.calculations import Calculations
from dashboard_monitor.dashboards.lakeview.chart_planning import plan_chart
from dashboard_monitor.dashboards.lakeview.datasets import bind_dataset, find_dataset, written_sql
from dashboard_monitor.dashboards.lakeview.expanding import expand_query
from dashboard_monitor.dashboards.lakeview.model import (
    ChartSpec,
    Control,
    Dataset,
    DataWidget,
    Document,
    Selection,
    Unreadable,
)
from dashboard_monitor.dashboards.lakeview.parameters import choose, selections
from dashboard_monitor.dashboards.lakeview.plan_memory import PlanMemory
from dashboard_monitor.dashboards.lakeview.planning import plan_counter
from dashboard_monitor.dashboards.model import Chart, Describe, Tile, Widget
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.model.series import Context
from dashboard_monitor.project.settings import Deployment
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.syntax import quote_name, show

C = TypeVar("C", Tile, Chart)


def compile_counters(
    dashboard: Document, deployment: Deployment, describe: Describe | None, plans: PlanMemory
) -> list[Tile]:
    counters = [each for each in dashboard.widgets if each.kind is None]
    tiles = (_compile(Tile, plans, *each) for each in _in_every_set(dashboard, counters, deployment, describe))
    return [replace(tile, hidden_columns=deployment.hidden) for tile in tiles]


def compile_charts(
    dashboard: Document, deployment: Deployment, describe: Describe | None, plans: PlanMemory
) -> list[Chart]:
    charts = [each for each in dashboard.widgets if each.kind is not None]
    return [_compile(Chart, plans, *each) for each in _in_every_set(dashboard, charts, deployment, describe)]


def widget_of(dashboard: Document, given: DataWidget) -> Widget:
    titles = dashboard.page_titles.get(given.page), dashboard.dataset_titles.get(given.dataset or "")
    return Widget(dashboard.name, given.page, given.widget, given.title, given.dataset, given.kind, *titles)


def _in_every_set(
    dashboard: Document, widgets: Sequence[DataWidget], deployment: Deployment, describe: Describe | None
) -> Iterator[tuple[DataWidget, "_PageView"]]:
    for widget in widgets:
        for context in map(Context, (None, *_sets_reaching(dashboard, widget, deployment))):
            yield widget, _PageView(dashboard, widget.page, context, deployment, describe)


def _sets_reaching(dashboard: Document, widget: DataWidget, deployment: Deployment) -> list[str]:
    dataset = dashboard.datasets.get(widget.dataset or "")
    if not isinstance(dataset, Dataset) or isinstance(widget.spec, Unreadable):
        return []
    free = {p.keyword for p in dataset.parameters} - {fixed.keyword for fixed in widget.spec.query.parameter_values}
    return [name for name, values in deployment.parameter_sets.items() if free & values.keys()]


def _compile(into: type[C], plans: PlanMemory, given: DataWidget, view: "_PageView") -> C:
    dashboard, spec, source = view.dashboard, given.spec, None
    widget = widget_of(dashboard, given)
    try:
        if isinstance(spec, Unreadable):
            raise UnsupportedError(spec.reason)
        query = spec.query
        fixed = {own.keyword: own.selection for own in query.parameter_values}
        source, calculations = view.bind(query.dataset_name, fixed)
        controls = dashboard.controls_on(given.page, query.dataset_name)
        first_options = {}
        for control in controls:
            if control.picks_first:
                source, first_options[control.widget] = view.with_first_option(source, control)
        columns = view.describe(source) if view.describe and isinstance(spec, ChartSpec) else None
        expanded = partial(expand_query, query, controls, source, calculations, first_options)
        inputs = source, source.tables, source.names, calculations.arguments, first_options, columns
        planned = partial(plans.plan, (widget, view.context), inputs, calculations)
        own: dict[str, Any]
        if isinstance(spec, ChartSpec):
            formats = {channel.field: channel.format for channel in spec.channels if channel.format}
            own = {"plan": planned(lambda: plan_chart(given.kind or "", spec, expanded(), columns)), "formats": formats}
            own["labels"] = {channel.field: channel.label for channel in spec.channels if channel.label}
        else:
            own = {"plan": planned(lambda: plan_counter(spec, expanded())), "format": spec.shown.number_format}
    except QueryError as error:
        return into(widget, view.context, error, source)
    except RecursionError:
        return into(widget, view.context, UnsupportedError("the formula is nested too deeply"), source)
    return into(
        widget,
        view.context,
        source=source,
        dataset_sql=written_sql(find_dataset(dashboard, query.dataset_name)),
        parameters={keyword: _selected(each.selection) for keyword, each in calculations.arguments.items()},
        dimension=calculations.dimension,
        **own,
    )


def _selected(selection: Selection) -> str:
    if selection.range:
        return f"{selection.range.min.text or 'any'} to {selection.range.max.text or 'any'}"
    return ", ".join(value.text or "null" for value in selection.values.values) if selection.values else ""


@dataclass(frozen=True)
class _PageView:
    """A page as someone opens it, with its filters at their defaults or at a parameter set's values."""

    dashboard: Document
    page: str
    context: Context
    deployment: Deployment
    describe: Describe | None

    def bind(self, name: str, fixed: Mapping[str, Selection]) -> tuple[Source, Calculations]:
        dataset, from_filters = find_dataset(self.dashboard, name), {}
        for control in self.dashboard.controls_on(self.page, name):
            if isinstance(control.default, Unreadable):
                raise UnsupportedError(control.default.reason)
            if control.keyword and not control.default.is_unset:
                from_filters[control.keyword] = control.default
        from_set = selections(self.deployment.parameter_sets.get(self.context.parameter_set or "", {}))
        arguments = choose(dataset.parameters, from_filters, from_set, fixed)
        source = bind_dataset(dataset, arguments, self.deployment)
        return source, Calculations(dataset, arguments, source.names, _column_test(source, self.describe))

    def with_first_option(self, source: Source, control: Control) -> tuple[Source, str]:
        """The source, and that option's SQL. A filter's options come from every field that it is bound to."""
        options, tables = [], source.tables
        for bound in self.dashboard.controls:
            if (bound.widget, bound.page) == (control.widget, control.page) and bound.dataset and bound.field:
                other, calculations = self.bind(bound.dataset, {})
                rows = f"{other.asset} GROUP BY 1" if other.asset else f"(\n{other.sql}\n)"
                options.append(f"SELECT {show(calculations.expand(bound.field))} AS choice FROM {rows}")
                tables |= other.tables
        first = f"(SELECT MIN(choice) FROM ({' UNION ALL '.join(options)}))"
        if source.asset:  # it may be a metric view, to which no column can be added
            return replace(source, tables=tables), first
        column = quote_name(f"__first_option_{control.widget}")
        return replace(source.with_columns({column: first}), tables=tables), column


def _column_test(source: Source, describe: Describe | None) -> Callable[[str], bool]:
    if describe is None:
        return source.columns_named.__contains__
    return lambda name: any(column.name.lower() == name for column in describe(source))
