"""An asset for each dataset, widget and dashboard. Nothing builds them: the collectors report what they found."""

from collections.abc import Iterator, Sequence

import dagster as dg

from dashboard_monitor.dashboards.model import Dashboard, default_sources
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import WIDGET_STAGES, Stage
from dashboard_monitor.model.series import Series
from dashboard_monitor.orchestration.metadata import sql_block
from dashboard_monitor.orchestration.naming import dashboard_key, dataset_key, identifier, table_key, tile_key
from dashboard_monitor.project.folder import Project
from dashboard_monitor.queries.sources import Source

MOST_TILE_EVENTS = 300
"""Dagster takes longer to store an event than the warehouse takes to compute its tile."""


def dataset_specs(project: Project, dashboards: Sequence[Dashboard], lineage: Lineage) -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(
            dataset_key(dashboard, name),
            deps=set(map(table_key, lineage.tables_of(dashboard, name))),
            group_name=_group(dashboard),
            kinds={"dataset"},
            metadata={"sql": sql_block(source.sql)} if isinstance(source, Source) else {"problem": str(source)},
        )
        for (dashboard, name), source in default_sources(dashboards, project.settings).items()
    ]


def tile_specs(dashboards: Sequence[Dashboard]) -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(
            tile_key(dashboard.name, widget.page, widget.name),
            deps=[dataset_key(dashboard.name, name) for name in dashboard.datasets if name == widget.dataset],
            group_name=_group(dashboard.name),
            kinds={"chart" if widget.kind else "tile"},
            metadata={"title": widget.title},
        )
        for dashboard in dashboards
        for widget in dashboard.widgets
    ]


def dashboard_specs(dashboards: Sequence[Dashboard]) -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(
            dashboard_key(dashboard.name),
            deps=[tile_key(dashboard.name, widget.page, widget.name) for widget in dashboard.widgets],
            group_name=_group(dashboard.name),
            kinds={"dashboard"},
        )
        for dashboard in dashboards
    ]


def materializations(observations: Sequence[Observation]) -> Iterator[dg.AssetMaterialization]:
    """One night's observations, as events on the datasets and tiles that they describe."""
    totals = {
        each.series
        for each in observations
        if each.stage in WIDGET_STAGES and each.series == Series(each.series.entity)
    }
    if len(totals) > MOST_TILE_EVENTS:
        return
    for each in observations:
        when = {"night": str(each.date), "standing": each.standing.value}
        if each.stage is Stage.PROFILES and each.series.measure == "row_count":
            key = dataset_key(each.dashboard, each.definition.dataset or "")
            yield dg.AssetMaterialization(key, metadata={"dagster/row_count": int(each.value or 0), **when})
        elif each.series in totals and each.status == "ok":
            shown = {
                "in all" if each.definition.kind else "shows": each.display,
                "value": each.value,
                **when,
                "sql": sql_block(each.sql or ""),
            }
            yield dg.AssetMaterialization(tile_key(each.dashboard, each.page, each.widget), metadata=shown)


def _group(dashboard: str) -> str:
    return f"dashboard_{identifier(dashboard)}"
