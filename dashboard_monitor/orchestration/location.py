"""A project's Dagster definitions."""

from collections.abc import Sequence
from datetime import date, time, timedelta
from functools import partial
from typing import Any

import dagster as dg

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.gate.opening import grouped_tables
from dashboard_monitor.lineage.graph import project_lineage
from dashboard_monitor.night.collection import Reporter, unwatched
from dashboard_monitor.orchestration.alerting import alert_sensors
from dashboard_monitor.orchestration.automation import daily_schedule, monitor_after_publish, replay_held_night
from dashboard_monitor.orchestration.dashboard_assets import dashboard_specs, dataset_specs, tile_specs
from dashboard_monitor.orchestration.last_mile_checks import last_mile_checks
from dashboard_monitor.orchestration.monitor_assets import monitor_assets
from dashboard_monitor.orchestration.naming import (
    DAILY_CHECKS_JOB,
    LAST_MILE_JOB,
    MONITOR_JOB,
    PROJECT_TAG,
    PUBLISH_JOB,
    REPLAY_JOB,
)
from dashboard_monitor.orchestration.resources import platform_of
from dashboard_monitor.orchestration.table_assets import TableAssets
from dashboard_monitor.orchestration.views import views_are_fresh
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.settings import Settings

_FIRST_NIGHT = date(2000, 1, 1)


def project_definitions(
    project: Project, covering: tuple[date, date] | None = None, progress: Reporter = unwatched
) -> dg.Definitions:
    """`covering` stretches the partitions of a project without dates of its own over the nights asked for."""
    settings, dashboards = project.settings, load_dashboards(project, offline=True).readable
    if settings.warehouse.duckdb:  # loading the code location must never start a SQL warehouse
        views_are_fresh(project)
    lineage = project_lineage(project, dashboards)
    tables = TableAssets(project, grouped_tables(project, lineage))
    table_assets, checks, daily_checks = list(tables.assets()), tables.checks(), tables.daily_checks()
    datasets, last_mile = dataset_specs(project, dashboards, lineage), last_mile_checks(project.root, dashboards)
    monitors = monitor_assets(project.root, [spec.key for spec in datasets], _partitions(settings, covering), progress)
    platform = platform_of(project)
    monitors += platform.monitor_assets

    built = [asset for asset in table_assets if isinstance(asset, dg.AssetsDefinition)]
    publishes = bool(built or checks)
    first_job = PUBLISH_JOB if publishes else MONITOR_JOB
    job = partial(_job, project, platform.hooks)
    jobs = [job(MONITOR_JOB, "Collect, then detect.", monitors, last_mile)]
    schedules = [daily_schedule(project, "nightly", first_job, [time(settings.hour)], "Closes yesterday.")]
    if publishes:
        jobs.append(job(PUBLISH_JOB, "Build, check, publish.", built, checks))
        jobs.append(job(REPLAY_JOB, "Take the last night through the gate again.", built, checks))
    if daily_checks:
        purpose = "Run the checks that are too heavy for every load."
        jobs.append(job(DAILY_CHECKS_JOB, purpose, [], daily_checks))
        schedules.append(daily_schedule(project, "daily", DAILY_CHECKS_JOB, [settings.daily_checks_at], purpose))
    if last_mile and (slas := {level.sla for level in settings.service_levels.values() if level.sla is not None}):
        purpose = "See whether the dashboards refreshed in time."
        jobs.append(job(LAST_MILE_JOB, purpose, [], last_mile))
        schedules.append(daily_schedule(project, "at_each_sla", LAST_MILE_JOB, slas, purpose))
    sensors = [monitor_after_publish(project), replay_held_night(project)] if publishes else []
    return dg.Definitions(
        assets=[*table_assets, *datasets, *tile_specs(dashboards), *dashboard_specs(dashboards), *monitors],
        asset_checks=[*checks, *daily_checks, *last_mile],
        jobs=jobs,
        schedules=schedules,
        sensors=[*sensors, *alert_sensors(project)],
        resources=platform.resources,
        executor=dg.in_process_executor,
    )


def _job(
    project: Project,
    hooks: set[dg.HookDefinition],
    name: str,
    description: str,
    assets: Sequence[dg.AssetsDefinition],
    checks: Sequence[dg.AssetChecksDefinition],
) -> Any:
    keys = [key for asset in assets for key in asset.keys]
    check_keys = [key for each in (*assets, *checks) for key in each.check_keys]
    selection = dg.AssetSelection.assets(*keys).without_checks() | dg.AssetSelection.checks(*check_keys)
    # DuckDB has one writer, and a process for each step would cost more than the steps do.
    return dg.define_asset_job(
        name,
        selection,
        executor_def=dg.in_process_executor,
        description=description,
        hooks=hooks,
        run_tags={PROJECT_TAG: project.name},
    )


def _partitions(settings: Settings, covering: tuple[date, date] | None) -> dg.DailyPartitionsDefinition:
    first, last = covering or (_FIRST_NIGHT, _FIRST_NIGHT)
    return dg.DailyPartitionsDefinition(
        start_date=str(settings.start_date or min(first, _FIRST_NIGHT)),
        end_date=str(settings.end_date + timedelta(days=1)) if settings.end_date else None,
        end_offset=0 if settings.end_date else max(0, (last - settings.last_closed_night()).days),
        timezone=settings.timezone.key,
    )
