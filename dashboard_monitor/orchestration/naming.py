"""The names that a project's things have in Dagster."""

import hashlib
import re

from dagster import AssetKey

from dashboard_monitor.lineage.tables import MedallionTable
from dashboard_monitor.model.runs import Stage

PUBLISH_JOB = "publish"
MONITOR_JOB = "monitor"
REPLAY_JOB = "replay"
DAILY_CHECKS_JOB = "daily_checks"
LAST_MILE_JOB = "check_last_mile"

PROJECT_TAG = "dashboard_monitor/project"
"""On every run whose results the alert sensors should read."""
NIGHT_TAG = "dashboard_monitor/night"
"""On a publish run: the day being closed. Without it, that is yesterday."""
LATE_TAG = "dashboard_monitor/late"
"""On a publish run that found an input stale or empty."""
VIEWS_TAG = "dashboard_monitor/views_read"
"""On a run whose launcher has just read the warehouse's views."""
BACKFILL_TAG = "dashboard_monitor/backfill"
COMMAND_TAG = "dashboard_monitor/command"
"""On a run that the command executes itself: the project's folder."""
FOLLOWED_TAG = "dashboard_monitor/followed"
"""On a publish run whose launcher starts the monitor job itself."""


def identifier(text: str) -> str:
    """Only the characters that Dagster allows, with texts that differ kept apart."""
    if re.fullmatch(r"\w+", text, flags=re.ASCII):
        return text
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', text)}_{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def _key(*parts: str) -> AssetKey:
    return AssetKey([identifier(part) for part in parts])


def table_key(name: str) -> AssetKey:
    return _key(*name.split("."))


def audited_key(table: MedallionTable) -> AssetKey:
    return table_key(table.name).with_prefix("staged") if table.is_staged else table_key(table.name)


def dashboard_key(dashboard: str) -> AssetKey:
    return _key("dashboards", dashboard)


def dataset_key(dashboard: str, dataset: str) -> AssetKey:
    return _key("datasets", dashboard, dataset)


def tile_key(dashboard: str, page: str, widget: str) -> AssetKey:
    return _key("tiles", dashboard, page, widget)


def stage_key(stage: Stage) -> AssetKey:
    return _key("monitor", stage.value)
