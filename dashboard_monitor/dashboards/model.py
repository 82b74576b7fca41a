"""A dashboard as the rest of the monitor sees it: widgets and datasets, and the queries that they compile to."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Protocol, Self

from sqlglot import exp

from dashboard_monitor.engines.interface import Column
from dashboard_monitor.errors import NoViewerError, QueryError
from dashboard_monitor.model.definitions import Anatomy, Place
from dashboard_monitor.model.formats import NumberFormat
from dashboard_monitor.model.series import Context
from dashboard_monitor.project.hiding import NOTHING_HIDDEN, Hidden
from dashboard_monitor.project.settings import Deployment
from dashboard_monitor.queries.anatomy import conjuncts
from dashboard_monitor.queries.chart_plans import ChartPlan
from dashboard_monitor.queries.chart_statements import marks_statement
from dashboard_monitor.queries.plans import Plan, once_for_each_plan
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.queries.statements import standalone_statement
from dashboard_monitor.sql.clock import Unpinned
from dashboard_monitor.sql.syntax import show
from dashboard_monitor.sql.viewers import Trait, Viewer, traits_asked

Describe = Callable[[Source], Sequence[Column]]


@dataclass(frozen=True)
class Widget:
    """Anything on a dashboard that shows data."""

    dashboard: str
    page: str
    name: str
    title: str
    dataset: str | None
    kind: str | None = None
    """Of a chart, a pivot or a table. None for a counter."""
    page_title: str | None = None
    dataset_title: str | None = None

    @property
    def place(self) -> Place:
        return Place(dashboard=self.dashboard, page=self.page, widget=self.name, title=self.title, dataset=self.dataset)


@dataclass(frozen=True, eq=False)
class Compiled:
    """A widget in one context, compiled or refused."""

    widget: Widget
    context: Context
    plan: Plan | ChartPlan | QueryError
    source: Source | None = None
    """Known even for most widgets that do not compile."""
    dataset_sql: str = ""
    """As its author wrote it."""
    parameters: Mapping[str, str] = field(default_factory=dict)
    """What is selected for each, in words."""
    dimension: Callable[[str], exp.Expr | None] = lambda name: None
    """The row-level calculation that a filter on this name would use, if there is one."""
    viewer: Viewer | None = None
    viewers: tuple[Viewer, ...] = ()
    """All whom it is computed for."""

    @property
    def name(self) -> str:
        return self.context.label(self.widget.title)

    @property
    def tables(self) -> frozenset[str]:
        return self.source.tables if self.source else frozenset()

    @property
    def depends_on_viewer(self) -> bool:
        if isinstance(self.plan, QueryError):
            return isinstance(self.plan, NoViewerError) or bool(self.source and self.source.depends_on_viewer)
        return self.plan.depends_on_viewer or self.context.viewer is not None

    @property
    def traits_asked(self) -> frozenset[Trait]:
        """What its SQL asks about the viewer."""
        if isinstance(self.plan, QueryError):
            return traits_asked(self.source.sql) if self.source and self.source.depends_on_viewer else frozenset()
        return traits_asked(_statement(self.plan).sql) if self.plan.depends_on_viewer else frozenset()

    @cached_property
    def rows(self) -> Source:
        """What its plan reads, as its viewer sees it. All viewers share the plan, and so its statements."""
        assert not isinstance(self.plan, QueryError)
        return replace(self.plan.source, viewer=self.viewer, viewers=self.viewers)

    def seen_by(self, viewer: Viewer, among: tuple[Viewer, ...]) -> Self:
        return replace(self, context=self.context._replace(viewer=viewer.name), viewer=viewer, viewers=among)

    def refused(self, error: QueryError) -> Self:
        return replace(self, plan=error)

    def sql(self, now: datetime) -> str | None:
        """What a person can paste into a SQL editor."""
        return None if isinstance(self.plan, QueryError) else self.rows.runnable(_statement(self.plan), now)

    def anatomy(self, plan: Plan, slice_by: Sequence[str] = ()) -> Anatomy:
        filters = conjuncts(plan.where)
        return Anatomy(
            formula=show(plan.value),
            filters=list(map(show, filters)),
            picks=plan.picks,
            parameters=dict(self.parameters),
            query=self.dataset_sql,
            tables=sorted(self.tables),
            columns=sorted(
                {each.name.lower() for tree in (plan.value, *filters) for each in tree.find_all(exp.Column)}
            ),
            ansi_mode=plan.source.session.ansi_mode,
            timezone=plan.source.session.timezone,
            dimensions={name: show(tree) for name in slice_by if (tree := self.dimension(name)) is not None},
        )


@dataclass(frozen=True, eq=False)
class Tile(Compiled):
    """A counter."""

    plan: Plan | QueryError
    format: NumberFormat | None = None
    hidden_columns: Hidden = NOTHING_HIDDEN

    @cached_property
    def hidden(self) -> Hidden:
        """With the names that its dataset gives them."""
        return self.hidden_columns.through(self.plan.source.sql) if isinstance(self.plan, Plan) else self.hidden_columns


@dataclass(frozen=True, eq=False)
class Chart(Compiled):
    """Any other widget: a chart, a pivot or a table."""

    plan: ChartPlan | QueryError
    formats: Mapping[str, NumberFormat] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    """Both are by field."""

    def anatomy(self, plan: Plan, slice_by: Sequence[str] = ()) -> Anatomy:
        """Of one of its measures."""
        own = super().anatomy(plan, slice_by)
        groups = self.plan.dimensions if isinstance(self.plan, ChartPlan) else {}
        return replace(own, dimensions=own.dimensions | groups, groups=list(groups))


@once_for_each_plan
def _statement(plan: Plan | ChartPlan) -> Unpinned:
    return Unpinned(standalone_statement(plan) if isinstance(plan, Plan) else marks_statement(plan))


class Dashboard(Protocol):
    """What a BI product's reader must give."""

    @property
    def name(self) -> str: ...

    @property
    def widgets(self) -> Sequence[Widget]: ...

    @property
    def datasets(self) -> Collection[str]: ...

    @property
    def parameters(self) -> Collection[str]:
        """Those that any of its datasets declares."""

    @property
    def filter_fields(self) -> Sequence[tuple[str, str]]:
        """Each dataset and field that a viewer can choose values of."""

    def dataset_title(self, dataset: str) -> str | None:
        """What its author called it, if anything."""

    def source(self, dataset: str, deployment: Deployment) -> Source | QueryError:
        """A dataset under its own defaults."""

    def tiles(self, deployment: Deployment, describe: Describe | None = None) -> list[Tile]:
        """Under every parameter set. Without `describe`, a dataset's columns are taken to be those its SQL names."""

    def charts(self, deployment: Deployment, describe: Describe | None = None) -> list[Chart]: ...


def dataset_place(dashboard: Dashboard, dataset: str) -> Place:
    return Place(dashboard=dashboard.name, title=dashboard.dataset_title(dataset), dataset=dataset)


def default_sources(
    dashboards: Iterable[Dashboard], deployment: Deployment
) -> dict[tuple[str, str], Source | QueryError]:
    """Every dataset, by its dashboard's name and its own."""
    return {(each.name, name): each.source(name, deployment) for each in dashboards for name in each.datasets}


def compile_tiles(
    dashboards: Iterable[Dashboard], deployment: Deployment, describe: Describe | None = None
) -> list[Tile]:
    return [tile for dashboard in dashboards for tile in dashboard.tiles(deployment, describe)]


def compile_charts(
    dashboards: Iterable[Dashboard], deployment: Deployment, describe: Describe | None = None
) -> list[Chart]:
    return [chart for dashboard in dashboards for chart in dashboard.charts(deployment, describe)]


def compile_widgets(
    dashboards: Sequence[Dashboard], deployment: Deployment, describe: Describe | None = None
) -> list[Tile | Chart]:
    return [*compile_tiles(dashboards, deployment, describe), *compile_charts(dashboards, deployment, describe)]


def unknown_parameters(dashboards: Iterable[Dashboard], deployment: Deployment) -> list[str]:
    """Complaints about parameter sets that would silently watch less than they say."""
    declared = {keyword for dashboard in dashboards for keyword in dashboard.parameters}
    return [
        f"the parameter set {name} sets {keyword}, which no dataset declares"
        for name, values in deployment.parameter_sets.items()
        for keyword in values
        if keyword not in declared
    ]
