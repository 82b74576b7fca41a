"""An asset for each dataset, tile and dashboard. Nothing builds them: the collectors report what they found."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from dashboard_monitor.dashboards.lakeview.model import Dashboard
from dashboard_monitor.gate.medallion import declared_name
from dashboard_monitor.ledger.records.base import Nightly
from dashboard_monitor.ledger.records.monitoring import KpiSnapshot, ProfileMetric
from dashboard_monitor.orchestration.metadata import sql_block
from dashboard_monitor.orchestration.naming import dashboard_key, dataset_key, identifier, table_key, tile_key
from dashboard_monitor.project.folder import Project
from dashboard_monitor.queries.sources import Source, default_sources

MOST_TILE_EVENTS = 300
"""Dagster takes longer to store an event than the warehouse takes to compute its tile."""


def dataset_specs(project: Project, dashboards: Sequence[Dashboard]) -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(
            dataset_key(dashboard, name),
            deps={table_key(declared_name(project, table)) for table in source.tables}
            if isinstance(source, Source)
            else (),
            group_name=_group(dashboard),
            kinds={"dataset"},
            metadata={"sql": sql_block(source.sql)} if isinstance(source, Source) else {"problem": str(source)},
        )
        for (dashboard, name), source in default_sources(dashboards, project.settings).items()
    ]


def tile_specs(dashboards: Sequence[Dashboard]) -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(
            tile_key(dashboard.name, counter.page, counter.widget),
            deps=[dataset_key(dashboard.name, name) for name in dashboard.datasets if name == counter.dataset],
            group_name=_group(dashboard.name),
            kinds={"tile"},
            metadata={"title": counter.title},
        )
        for dashboard in dashboards
        for counter in dashboard.counters
    ]


def dashboard_specs(dashboards: Sequence[Dashboard]) -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(
            dashboard_key(dashboard.name),
            deps=[tile_key(dashboard.name, counter.page, counter.widget) for counter in dashboard.counters],
            group_name=_group(dashboard.name),
            kinds={"dashboard"},
        )
        for dashboard in dashboards
    ]


def sightings(rows: Sequence[Nightly]) -> Iterator[dg.AssetMaterialization]:
    """One night's rows, as events on the datasets and tiles that they describe."""
    if sum(isinstance(row, KpiSnapshot) for row in rows) > MOST_TILE_EVENTS:
        return
    for row in rows:
        if isinstance(row, ProfileMetric) and row.metric == "row_count":
            found: dict[str, Any] = {
                "dagster/row_count": int(row.value or 0),
                "night": str(row.date),
                "standing": row.standing.value,
            }
            yield dg.AssetMaterialization(dataset_key(row.dashboard, row.dataset), metadata=found)
        elif isinstance(row, KpiSnapshot) and row.status == "ok" and row.parameter_set is None:
            shown = {"shows": row.display, "value": row.value, "night": str(row.date), "standing": row.standing.value}
            key = tile_key(row.dashboard, row.page, row.widget)
            yield dg.AssetMaterialization(key, metadata={**shown, "sql": sql_block(row.sql or "")})


def _group(dashboard: str) -> str:
    return f"dashboard_{identifier(dashboard)}"
