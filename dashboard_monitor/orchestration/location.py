"""A project's Dagster definitions."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from functools import partial
from typing import Any

import dagster as dg

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.gate.opening import grouped_tables, refresh_views
from dashboard_monitor.gate.ties import known_ties
from dashboard_monitor.lineage.graph import project_lineage
from dashboard_monitor.night.collection import Reporter, unwatched
from dashboard_monitor.orchestration import tags
from dashboard_monitor.orchestration.alerting import alert_sensors
from dashboard_monitor.orchestration.automation import daily_schedule, monitor_after_publish, replay_held_night
from dashboard_monitor.orchestration.catalog import Catalog
from dashboard_monitor.orchestration.last_mile import last_mile_asset, last_mile_checks
from dashboard_monitor.orchestration.monitor_assets import monitor_assets
from dashboard_monitor.orchestration.naming import (
    DAILY_CHECKS_JOB,
    LAST_MILE_JOB,
    MONITOR_JOB,
    PUBLISH_JOB,
    REPLAY_JOB,
    owners,
)
from dashboard_monitor.orchestration.report_job import report_job
from dashboard_monitor.orchestration.resources import resources_of
from dashboard_monitor.orchestration.state import as_seen_in, loaded_state
from dashboard_monitor.orchestration.table_assets import table_assets
from dashboard_monitor.orchestration.table_checks import daily_checks, load_checks
from dashboard_monitor.orchestration.threads import threads_executor
from dashboard_monitor.orchestration.translator import MonitorTranslator
from dashboard_monitor.orchestration.widget_checks import widget_checks
from dashboard_monitor.project.cache import packed_cache
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.settings import Settings

_FIRST_NIGHT = date(2000, 1, 1)


def location_definitions(
    project: Project, translator: MonitorTranslator | None = None, *, warehouse_key: str | None = None
) -> dg.Definitions:
    """As a code server or a run loads them, which must never start a SQL warehouse."""
    if project.settings.warehouse.duckdb:
        with suppress(MonitorError):  # the steps try again, and record why they could not
            refresh_views(project, load_dashboards(project).readable)
        return project_definitions(project, translator=translator, warehouse_key=warehouse_key)
    state = loaded_state(project)
    if project.settings.live_dashboards and not state:
        dg.get_dagster_logger().warning("The workspace's dashboards join the graph after a first run and a reload.")
    return project_definitions(project, state=state, translator=translator, warehouse_key=warehouse_key)


def project_definitions(
    project: Project,
    covering: tuple[date, date] | None = None,
    progress: Reporter = unwatched,
    *,
    state: Mapping[str, str] | None = None,
    translator: MonitorTranslator | None = None,
    warehouse_key: str | None = None,
) -> dg.Definitions:
    """`covering` stretches the partitions of a project without dates of its own over the nights asked for."""
    settings, state = project.settings, packed_cache(project) if state is None else state
    with as_seen_in(project, state) as seen:
        dashboards = load_dashboards(seen, offline=True).readable
        lineage = project_lineage(seen, dashboards)
        medallion = grouped_tables(seen, lineage, known_ties(seen))
    nights = _partitions(settings, covering)
    catalog = Catalog(project, medallion, dashboards, lineage, nights, translator or MonitorTranslator())
    tables, checks, daily = table_assets(catalog), load_checks(catalog), daily_checks(catalog)
    monitors, last_mile = monitor_assets(catalog, progress), last_mile_asset(catalog)

    job, report = partial(_job, project), report_job(project)
    jobs = [job(MONITOR_JOB, "Collect, then detect.", [*monitors, last_mile]), report]
    first_job = PUBLISH_JOB if tables or checks else MONITOR_JOB
    schedules = [daily_schedule(project, "nightly", first_job, [time(settings.hour)], "Closes yesterday.")]
    sensors = alert_sensors(project)
    if first_job == PUBLISH_JOB:
        gate = partial(job, steps=[*tables, *checks], at_once=True)
        replay = gate(REPLAY_JOB, "Take the last night through the gate again.")
        jobs += [gate(PUBLISH_JOB, "Build, check, publish."), replay]
        sensors += [monitor_after_publish(catalog), replay_held_night(catalog, [replay, report])]
    if daily:
        purpose = "Run the checks that are too heavy for every load."
        jobs.append(job(DAILY_CHECKS_JOB, purpose, daily))
        schedules.append(daily_schedule(project, "daily", DAILY_CHECKS_JOB, [settings.daily_checks_at], purpose))
    if slas := {level.sla for level in settings.service_levels.values() if level.sla is not None}:
        purpose = "See whether the dashboards refreshed in time."
        jobs.append(job(LAST_MILE_JOB, purpose, [last_mile]))
        schedules.append(daily_schedule(project, "at_each_sla", LAST_MILE_JOB, slas, purpose))
    return dg.Definitions(
        assets=[*catalog.external_specs(), *tables, *monitors, last_mile],
        asset_checks=[*checks, *daily, *last_mile_checks(catalog), *widget_checks(catalog)],
        jobs=jobs,
        schedules=schedules,
        sensors=sensors,
        resources=resources_of(catalog, state, warehouse_key),
    )


def _job(
    project: Project, name: str, description: str, steps: Sequence[dg.AssetsDefinition], at_once: bool = False
) -> Any:
    keys, check_keys = [key for each in steps for key in each.keys], [key for each in steps for key in each.check_keys]
    selection = dg.AssetSelection.assets(*keys).without_checks() | dg.AssetSelection.checks(*check_keys)
    executor = dg.in_process_executor  # a process for each step would cost more than most steps do
    if at_once and (databricks := project.settings.warehouse.databricks):
        executor = threads_executor(databricks.concurrency)
    return dg.define_asset_job(
        name,
        selection,
        executor_def=executor,
        description=description,
        run_tags={tags.PROJECT: project.name},
        owners=owners(project),
    )


def _partitions(settings: Settings, covering: tuple[date, date] | None) -> dg.DailyPartitionsDefinition:
    first, last = covering or (_FIRST_NIGHT, _FIRST_NIGHT)
    return dg.DailyPartitionsDefinition(
        start_date=str(settings.start_date or min(first, _FIRST_NIGHT)),
        end_date=str(settings.end_date + timedelta(days=1)) if settings.end_date else None,
        end_offset=0 if settings.end_date else max(0, (last - settings.last_closed_night()).days),
        timezone=settings.timezone.key,
    )
