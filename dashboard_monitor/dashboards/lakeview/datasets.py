"""A dataset with its parameters bound."""

from dataclasses import replace

from dashboard_monitor.dashboards.lakeview.metric_views import view_query
from dashboard_monitor.dashboards.lakeview.model import Dataset, Document, Selection, Unreadable
from dashboard_monitor.dashboards.lakeview.parameters import Arguments, bind, choose
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.project.settings import Deployment
from dashboard_monitor.queries.scripts import Names
from dashboard_monitor.queries.sources import Source, compile_source
from dashboard_monitor.sql.names import Namespace, qualify, quote_dotted


def find_dataset(dashboard: Document, name: str) -> Dataset:
    dataset = dashboard.datasets.get(name)
    if dataset is None:
        raise QueryError(f"the dashboard has no dataset named {name}")
    if isinstance(dataset, Unreadable):
        raise UnsupportedError(dataset.reason)
    return dataset


def default_source(dashboard: Document, name: str, deployment: Deployment) -> Source:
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
        return replace(compile_source(sql, Namespace()), asset=sql.removeprefix(everything), names=Names(namespace))
    raise QueryError(
        f"the dataset {dataset.display_name or dataset.name} has no query, queryLines, asset_name or config"
    )


def written_sql(dataset: Dataset) -> str:
    return view_query(dataset.config) if dataset.config else dataset.sql or f"SELECT * FROM {dataset.asset_name}"
