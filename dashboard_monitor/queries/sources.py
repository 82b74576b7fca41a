"""A dataset with its parameters bound: the rows that tiles and profiles are computed from."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from sqlglot import exp

from dashboard_monitor.dashboards.lakeview.metric_views import view_query
from dashboard_monitor.dashboards.lakeview.model import Dashboard, Dataset, Selection, Unreadable
from dashboard_monitor.dashboards.lakeview.parameters import Arguments, bind, choose
from dashboard_monitor.engines.interface import DEFAULT_SESSION, Session
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.project.settings import Deployment
from dashboard_monitor.queries.scripts import reduce_script
from dashboard_monitor.sql import clock
from dashboard_monitor.sql.names import Namespace, qualify, quote_dotted, stored_tables, table_name
from dashboard_monitor.sql.syntax import function_name, parse, quote_name, quote_text, spelling

DATASET = "__dataset"

_VIEWER_FUNCTIONS = {
    "CURRENT_USER",
    "SESSION_USER",
    "USER",
    "IS_MEMBER",
    "IS_ACCOUNT_GROUP_MEMBER",
    "CURRENT_RECIPIENT",
}


@dataclass(frozen=True)
class Source:
    """Equal sources hold the same rows, whichever dashboards they came from."""

    sql: str
    session: Session = DEFAULT_SESSION
    asset: str | None = None
    """Set when the dataset is a whole table or view. A metric view can only be queried directly."""
    tables: frozenset[str] = field(default=frozenset(), compare=False)
    columns_named: frozenset[str] = field(default=frozenset(), compare=False)
    is_ordered: bool = field(default=False, compare=False)
    order_by: str | None = field(default=None, compare=False)
    """The dataset's ORDER BY in terms of its own columns, where it can be put that way."""
    ends_at_clock: bool = field(default=False, compare=False)
    depends_on_viewer: bool = field(default=False, compare=False)

    @property
    def relation(self) -> str:
        return self.asset or DATASET

    def statement(self, select: str, **steps: str) -> str:
        """A whole statement: `select` may read `relation` and the named steps, which may read earlier ones."""
        named = ({} if self.asset else {DATASET: self.sql}) | steps
        prefix = ",\n".join(f"{name} AS (\n{sql}\n)" for name, sql in named.items())
        return f"WITH {prefix}\n{select}" if prefix else select

    def with_columns(self, columns: dict[str, str]) -> "Source":
        added = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
        return replace(self, sql=f"SELECT *, {added} FROM (\n{self.sql}\n)", asset=None)

    def pin(self, sql: str, now: datetime) -> str:
        return clock.pin(sql, now.astimezone(ZoneInfo(self.session.timezone)) if self.session.timezone else now)

    def runnable(self, sql: str, now: datetime) -> str:
        """What a person can paste into a SQL editor."""
        ansi = "" if self.session.ansi_mode is None else f"SET ansi_mode = {str(self.session.ansi_mode).lower()};\n"
        zone = f"SET TIME ZONE {quote_text(self.session.timezone)};\n" if self.session.timezone else ""
        return ansi + zone + self.pin(sql, now)


def find_dataset(dashboard: Dashboard, name: str) -> Dataset:
    dataset = dashboard.datasets.get(name)
    if dataset is None:
        raise QueryError(f"the dashboard has no dataset named {name}")
    if isinstance(dataset, Unreadable):
        raise UnsupportedError(dataset.reason)
    return dataset


def default_sources(
    dashboards: Iterable[Dashboard], deployment: Deployment
) -> dict[tuple[str, str], Source | QueryError]:
    """Every dataset, by its dashboard's name and its own."""
    sources: dict[tuple[str, str], Source | QueryError] = {}
    for dashboard in dashboards:
        for name in dashboard.datasets:
            try:
                sources[dashboard.name, name] = _default_source(dashboard, name, deployment)
            except QueryError as error:
                sources[dashboard.name, name] = error
    return sources


def _default_source(dashboard: Dashboard, name: str, deployment: Deployment) -> Source:
    """A dataset under its own defaults. A parameter that has none takes a filter's."""
    dataset = find_dataset(dashboard, name)
    from_filters = {
        control.keyword: control.default
        for control in reversed(dashboard.controls)
        if control.dataset == name and control.keyword and isinstance(control.default, Selection)
    }
    own = {parameter.keyword: parameter.default_selection for parameter in dataset.parameters}
    return bind_dataset(dataset, choose(dataset.parameters, from_filters, own), deployment)


def bind_dataset(dataset: Dataset, arguments: Arguments, deployment: Deployment) -> Source:
    namespace = Namespace(
        deployment.dataset_catalog or dataset.default_catalog, deployment.dataset_schema or dataset.default_schema
    )
    if dataset.config:
        return compile_source(bind(view_query(dataset.config), arguments), namespace)
    if dataset.sql.strip():
        return compile_source(bind(dataset.sql, arguments), namespace)
    if dataset.asset_name:
        everything = "SELECT * FROM "
        sql = qualify(everything + quote_dotted(dataset.asset_name), namespace)
        return replace(compile_source(sql, Namespace()), asset=sql.removeprefix(everything))
    raise QueryError(f"the dataset {dataset.name} has no query, queryLines, asset_name or config")


@lru_cache(maxsize=2048)
def compile_source(script: str, namespace: Namespace) -> Source:
    sql, session = reduce_script(script, namespace)
    tree = parse(sql)
    return Source(
        sql,
        session,
        tables=frozenset(map(table_name, stored_tables(tree))),
        columns_named=frozenset(name.lower() for name in tree.named_selects)
        if isinstance(tree, exp.Query)
        else frozenset(),
        is_ordered=_ordered_query(tree) is not None,
        order_by=_order_by(tree),
        ends_at_clock=clock.ends_at_clock(tree),
        depends_on_viewer=depends_on_viewer(tree),
    )


def depends_on_viewer(tree: exp.Expr) -> bool:
    return any(
        isinstance(node, exp.CurrentUser | exp.SessionUser) or function_name(node) in _VIEWER_FUNCTIONS
        for node in tree.walk()
    )


def _ordered_query(tree: exp.Expr) -> exp.Query | None:
    if isinstance(tree, exp.Query) and tree.args.get("order"):
        return tree
    return _ordered_query(tree.this) if isinstance(tree, exp.Subquery) else None


def _order_by(tree: exp.Expr) -> str | None:
    query = _ordered_query(tree)
    if query is None:
        return None
    keys = []
    for ordered in query.args["order"].expressions:
        name = _selected_as(ordered.this, query)
        if not name:
            return None
        nulls = "FIRST" if ordered.args.get("nulls_first") else "LAST"
        keys.append(f"{quote_name(name)} {'DESC' if ordered.args.get('desc') else 'ASC'} NULLS {nulls}")
    return ", ".join(keys)


def _selected_as(key: exp.Expr, query: exp.Query) -> str | None:
    if key.is_int and not query.is_star and 0 < int(key.name) <= len(query.selects):
        return query.selects[int(key.name) - 1].output_name
    if isinstance(key, exp.Column) and not key.table and key.name.lower() in map(str.lower, query.named_selects):
        return key.name
    named = next((item.output_name for item in query.selects if spelling(item.unalias()) == spelling(key)), None)
    return named or (key.name if isinstance(key, exp.Column) and query.is_star else None)
