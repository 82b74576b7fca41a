"""A dashboard as the rest of the monitor sees it: widgets and datasets, and the queries that they compile to."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from sqlglot import exp

from dashboard_monitor.engines.interface import Column
from dashboard_monitor.errors import QueryError
from dashboard_monitor.model.definitions import Anatomy, Place
from dashboard_monitor.model.formats import NumberFormat
from dashboard_monitor.model.series import Context
from dashboard_monitor.project.settings import Deployment
from dashboard_monitor.queries.anatomy import conjuncts
from dashboard_monitor.queries.plans import Plan
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.syntax import show

Describe = Callable[[Source], Sequence[Column]]


@dataclass(frozen=True)
class Widget:
    """Anything on a dashboard that shows data."""

    dashboard: str
    page: str
    name: str
    title: str
    dataset: str | None

    @property
    def place(self) -> Place:
        return Place(dashboard=self.dashboard, page=self.page, widget=self.name, title=self.title, dataset=self.dataset)


@dataclass(frozen=True, eq=False)
class Tile:
    """A counter widget in one context, compiled or refused."""

    widget: Widget
    context: Context
    plan: Plan | QueryError
    source: Source | None = None
    """Known even for most tiles that do not compile."""
    format: NumberFormat | None = None
    dataset_sql: str = ""
    """As its author wrote it."""
    parameters: Mapping[str, str] = field(default_factory=dict)
    """What is selected for each, in words."""
    dimension: Callable[[str], exp.Expr | None] = lambda name: None
    """The row-level calculation that a filter on this name would use, if there is one."""

    @property
    def name(self) -> str:
        return self.context.label(self.widget.title)

    @property
    def tables(self) -> frozenset[str]:
        return self.source.tables if self.source else frozenset()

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

    def source(self, dataset: str, deployment: Deployment) -> Source | QueryError:
        """A dataset under its own defaults."""

    def tiles(self, deployment: Deployment, describe: Describe | None = None) -> list[Tile]:
        """In every context. Without `describe`, a dataset's columns are taken to be those that its SQL names."""


def default_sources(
    dashboards: Iterable[Dashboard], deployment: Deployment
) -> dict[tuple[str, str], Source | QueryError]:
    """Every dataset, by its dashboard's name and its own."""
    return {(each.name, name): each.source(name, deployment) for each in dashboards for name in each.datasets}


def compile_tiles(
    dashboards: Iterable[Dashboard], deployment: Deployment, describe: Describe | None = None
) -> list[Tile]:
    return [tile for dashboard in dashboards for tile in dashboard.tiles(deployment, describe)]


def unknown_parameters(dashboards: Iterable[Dashboard], deployment: Deployment) -> list[str]:
    """Complaints about parameter sets that would silently watch less than they say."""
    declared = {keyword for dashboard in dashboards for keyword in dashboard.parameters}
    return [
        f"the parameter set {name} sets {keyword}, which no dataset declares"
        for name, values in deployment.parameter_sets.items()
        for keyword in values
        if keyword not in declared
    ]
