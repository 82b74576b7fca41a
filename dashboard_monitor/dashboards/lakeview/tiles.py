"""Every counter of a dashboard, under every parameter set, compiled or refused."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from dashboard_monitor.dashboards.lakeview.calculations import Calculations
from dashboard_monitor.dashboards.lakeview.model import (
    Control,
    Counter,
    CounterSpec,
    Dashboard,
    Dataset,
    Encoding,
    Selection,
    Unreadable,
)
from dashboard_monitor.dashboards.lakeview.parameters import choose, selections
from dashboard_monitor.engines.interface import Column
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.project.settings import Deployment
from dashboard_monitor.queries.aggregates import aggregates_in
from dashboard_monitor.queries.plans import Plan, plan_counter
from dashboard_monitor.queries.sources import Source, bind_dataset, find_dataset
from dashboard_monitor.sql.syntax import quote_name, show

Describe = Callable[[Source], Sequence[Column]]


@dataclass(frozen=True, eq=False)
class Tile:
    dashboard: str
    counter: Counter
    parameter_set: str | None
    plan: Plan | QueryError
    source: Source | None = None
    """Known even for most tiles that do not compile."""
    calculations: Calculations | None = field(default=None, repr=False)

    @property
    def key(self) -> tuple[str, str, str, str | None]:
        return self.dashboard, self.counter.page, self.counter.widget, self.parameter_set

    @property
    def tables(self) -> frozenset[str]:
        return self.source.tables if self.source else frozenset()

    @property
    def encoding(self) -> Encoding | None:
        return self.counter.spec.shown if isinstance(self.counter.spec, CounterSpec) else None

    def dimension(self, name: str) -> exp.Expr | None:
        """The row-level calculation that a filter on `name` would use, if there is one."""
        if self.calculations is None or not self.calculations.defines(name):
            return None
        expression = self.calculations.expand(quote_name(name))
        return None if aggregates_in(expression) or expression.find(exp.Window) else expression


def compile_tiles(dashboard: Dashboard, deployment: Deployment, describe: Describe | None = None) -> list[Tile]:
    """Without `describe`, a dataset's columns are taken to be those that its SQL names."""
    return [
        _compile(dashboard, counter, set_name, deployment, describe)
        for counter in dashboard.counters
        for set_name in (None, *_sets_reaching(dashboard, counter, deployment))
    ]


def unknown_parameters(dashboards: Iterable[Dashboard], deployment: Deployment) -> list[str]:
    """Complaints about parameter sets that would silently watch less than they say."""
    datasets = [d for dashboard in dashboards for d in dashboard.datasets.values() if isinstance(d, Dataset)]
    declared = {parameter.keyword for dataset in datasets for parameter in dataset.parameters}
    return [
        f"the parameter set {name} sets {keyword}, which no dataset declares"
        for name, values in deployment.parameter_sets.items()
        for keyword in values
        if keyword not in declared
    ]


def _sets_reaching(dashboard: Dashboard, counter: Counter, deployment: Deployment) -> list[str]:
    dataset = dashboard.datasets.get(counter.dataset or "")
    if not isinstance(dataset, Dataset) or isinstance(counter.spec, Unreadable):
        return []
    free = {p.keyword for p in dataset.parameters} - {fixed.keyword for fixed in counter.spec.query.parameter_values}
    return [name for name, values in deployment.parameter_sets.items() if free & values.keys()]


def _compile(
    dashboard: Dashboard, counter: Counter, set_name: str | None, deployment: Deployment, describe: Describe | None
) -> Tile:
    source, view = None, _PageView(dashboard, counter.page, set_name, deployment, describe)
    try:
        if isinstance(counter.spec, Unreadable):
            raise UnsupportedError(counter.spec.reason)
        query = counter.spec.query
        source, calculations = view.bind(
            query.dataset_name, {own.keyword: own.selection for own in query.parameter_values}
        )
        controls = dashboard.controls_on(counter.page, query.dataset_name)
        first_options = {}
        for control in controls:
            if control.picks_first:
                source, first_options[control.widget] = view.with_first_option(source, control)
        plan = plan_counter(counter.spec, controls, source, calculations, first_options)
    except QueryError as error:
        return Tile(dashboard.name, counter, set_name, error, source)
    except RecursionError:
        return Tile(dashboard.name, counter, set_name, UnsupportedError("the formula is nested too deeply"), source)
    return Tile(dashboard.name, counter, set_name, plan, source, calculations)


@dataclass(frozen=True)
class _PageView:
    """A page as someone opens it, with its filters at their defaults or at a parameter set's values."""

    dashboard: Dashboard
    page: str
    set_name: str | None
    deployment: Deployment
    describe: Describe | None

    def bind(self, name: str, fixed: Mapping[str, Selection]) -> tuple[Source, Calculations]:
        dataset, from_filters = find_dataset(self.dashboard, name), {}
        for control in self.dashboard.controls_on(self.page, name):
            if isinstance(control.default, Unreadable):
                raise UnsupportedError(control.default.reason)
            if control.keyword and not control.default.is_unset:
                from_filters[control.keyword] = control.default
        from_set = {} if self.set_name is None else selections(self.deployment.parameter_sets[self.set_name])
        arguments = choose(dataset.parameters, from_filters, from_set, fixed)
        source = bind_dataset(dataset, arguments, self.deployment)
        return source, Calculations(dataset, arguments, _column_test(source, self.describe))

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
