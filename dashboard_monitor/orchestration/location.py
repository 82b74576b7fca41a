"""A project's Dagster definitions."""

from datetime import date, timedelta

import dagster as dg

from dashboard_monitor.gate.medallion import load_medallion
from dashboard_monitor.night.collection import Progress, unwatched
from dashboard_monitor.night.dashboards import load_dashboards
from dashboard_monitor.orchestration.automation import monitor_after_publish, nightly_schedule
from dashboard_monitor.orchestration.dashboard_assets import dataset_specs, tile_specs
from dashboard_monitor.orchestration.monitor_assets import monitor_assets
from dashboard_monitor.orchestration.naming import MONITOR_JOB, PUBLISH_JOB
from dashboard_monitor.orchestration.resources import WarehouseResource
from dashboard_monitor.orchestration.table_assets import TableAssets
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.settings import Settings

_FIRST_NIGHT = date(2000, 1, 1)


def project_definitions(
    project: Project, covering: tuple[date, date] | None = None, progress: Progress = unwatched
) -> dg.Definitions:
    """`covering` stretches the partitions of a project without dates of its own over the nights asked for."""
    dashboards = load_dashboards(project).readable
    tables = TableAssets(project, load_medallion(project))
    table_assets, checks = list(tables.assets()), tables.checks()
    datasets = dataset_specs(project, dashboards)
    monitors = monitor_assets(
        project.root, [spec.key for spec in datasets], _partitions(project.settings, covering), progress
    )

    # DuckDB has one writer, and a process for each step would cost more than the steps do.
    jobs = [
        dg.define_asset_job(
            MONITOR_JOB, monitors, executor_def=dg.in_process_executor, description="Collect, then detect."
        )
    ]
    built = [asset for asset in table_assets if isinstance(asset, dg.AssetsDefinition)]
    if publishes := bool(built or checks):
        selection = dg.AssetSelection.assets(*built) | dg.AssetSelection.checks(*checks)
        jobs.append(
            dg.define_asset_job(
                PUBLISH_JOB, selection, executor_def=dg.in_process_executor, description="Build, check, publish."
            )
        )
    return dg.Definitions(
        assets=[*table_assets, *datasets, *tile_specs(dashboards), *monitors],
        asset_checks=checks,
        jobs=jobs,
        schedules=[nightly_schedule(project, publishes=publishes)],
        sensors=[monitor_after_publish(project)] if publishes else [],
        resources={"duckdb": WarehouseResource(database=str(project.path(project.settings.warehouse.duckdb)))},
        executor=dg.in_process_executor,
    )


def _partitions(settings: Settings, covering: tuple[date, date] | None) -> dg.DailyPartitionsDefinition:
    first, last = covering or (_FIRST_NIGHT, _FIRST_NIGHT)
    return dg.DailyPartitionsDefinition(
        start_date=str(settings.start_date or min(first, _FIRST_NIGHT)),
        end_date=str(settings.end_date + timedelta(days=1)) if settings.end_date else None,
        end_offset=0 if settings.end_date else max(0, (last - settings.last_closed_night()).days),
        timezone=settings.timezone.key,
    )
