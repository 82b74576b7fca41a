"""Every counter of a dashboard, under every parameter set, compiled or refused."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from dashboard_monitor.compiler.aggregates import aggregates_in
from dashboard_monitor.compiler.calculations import Calculations
from dashboard_monitor.compiler.parameters import choose, selections
from dashboard_monitor.compiler.plans import Plan, plan_counter
from dashboard_monitor.compiler.sources import Source, bind_dataset, find_dataset
from dashboard_monitor.compiler.sql_text import quote_name
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.lakeview.model import Counter, CounterSpec, Dashboard, Dataset, Encoding, Selection, Unreadable
from dashboard_monitor.project.settings import Deployment
from dashboard_monitor.warehouses.interface import Column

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
    source = None
    try:
        if isinstance(counter.spec, Unreadable):
            raise UnsupportedError(counter.spec.reason)
        dataset = find_dataset(dashboard, counter.spec.query.dataset_name)
        controls = dashboard.controls_on(counter.page, dataset.name)
        from_filters: dict[str, Selection] = {}
        for control in controls:
            if isinstance(control.default, Unreadable):
                raise UnsupportedError(control.default.reason)
            if control.keyword and not control.default.is_unset:
                from_filters[control.keyword] = control.default
        arguments = choose(
            dataset.parameters,
            from_filters,
            selections(deployment.parameter_sets[set_name]) if set_name is not None else {},
            {fixed.keyword: fixed.selection for fixed in counter.spec.query.parameter_values},
        )
        source = bind_dataset(dataset, arguments, deployment)
        calculations = Calculations(dataset, arguments, _column_test(source, describe))
        plan = plan_counter(counter.spec, controls, source, calculations)
    except QueryError as error:
        return Tile(dashboard.name, counter, set_name, error, source)
    except RecursionError:
        return Tile(dashboard.name, counter, set_name, UnsupportedError("the formula is nested too deeply"), source)
    return Tile(dashboard.name, counter, set_name, plan, source, calculations)


def _column_test(source: Source, describe: Describe | None) -> Callable[[str], bool]:
    if describe is None:
        return source.columns_named.__contains__
    return lambda name: any(column.name.lower() == name for column in describe(source))
