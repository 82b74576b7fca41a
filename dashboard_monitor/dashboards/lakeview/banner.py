"""The banner as a dashboard's JSON, and a dashboard without its banner."""

from dataclasses import replace
from typing import Any

from dashboard_monitor.dashboards.lakeview.dashboard import LakeviewDashboard
from dashboard_monitor.dashboards.lakeview.model import Dataset, Unreadable
from dashboard_monitor.errors import QueryError
from dashboard_monitor.project.settings import Settings
from dashboard_monitor.queries.banner import MARKER, SHOWN
from dashboard_monitor.sql.names import same_table
from dashboard_monitor.sql.syntax import quote_text

_NAME = "data_status"


def banner_document(sql: str) -> dict[str, Any]:
    """A whole dashboard, so that it can be computed by itself. It is a table, as a counter is made for short values."""
    fields = [{"name": name, "expression": f"`{name}`"} for name in SHOWN]
    widget = {
        "name": f"{_NAME}_banner",
        "queries": [{"name": "main_query", "query": {"datasetName": _NAME, "fields": fields, "disaggregated": True}}],
        "spec": {
            "version": 2,
            "widgetType": "table",
            "encodings": {"columns": [{"fieldName": name, "displayName": title} for name, title in SHOWN.items()]},
            "frame": {"showTitle": False, "title": "Data status"},
        },
    }
    placed = {"widget": widget, "position": {"x": 0, "y": 0, "width": 6, "height": 2}}
    return {
        "datasets": [{"name": _NAME, "displayName": "Data status", "queryLines": sql.splitlines(keepends=True)}],
        "pages": [{"name": _NAME, "displayName": "Data status", "pageType": "PAGE_TYPE_CANVAS", "layout": [placed]}],
    }


def without_banner(dashboard: LakeviewDashboard, settings: Settings) -> LakeviewDashboard:
    """A banner shows the monitor's own verdict, so judging it would flag every change of that verdict."""
    document = dashboard.document
    datasets = {name: each for name, each in document.datasets.items() if isinstance(each, Dataset)}
    banners = {name: each.sql for name, each in datasets.items() if _is_banner(dashboard, each, settings)}
    if not banners:
        return dashboard
    own = {name for name, sql in banners.items() if quote_text(dashboard.name) in sql}
    copied = Unreadable("this banner speaks for another dashboard: print a new one with `dashboard-monitor banner`")
    rest = replace(
        document,
        datasets={
            name: copied if name in banners else each for name, each in document.datasets.items() if name not in own
        },
        widgets=tuple(each for each in document.widgets if each.dataset not in own),
    )
    return replace(dashboard, document=rest)


def _is_banner(dashboard: LakeviewDashboard, dataset: Dataset, settings: Settings) -> bool:
    """By its SQL, as the editor makes up its own names. The marker alone must not take real data out of sight."""
    if not ((table := settings.status_table) and MARKER in dataset.sql):
        return False
    source = dashboard.source(dataset.name, settings)
    return not isinstance(source, QueryError) and {same_table(each, table) for each in source.tables} == {True}
