"""The names that a project's things have in Dagster, before any translator renames them."""

import hashlib
import re

from dagster import AssetKey

from dashboard_monitor.lineage.tables import MedallionTable
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.project.folder import Project

LOCATION = "dashboard_monitor"
"""Its name in `workspace.yaml` and under the command `dev`."""
RESOURCE = "dashboard_monitor"
DUCKDB_POOL = "duckdb"

PUBLISH_JOB = "publish"
MONITOR_JOB = "monitor"
REPLAY_JOB = "replay"
REPORT_JOB = "report"
DAILY_CHECKS_JOB = "daily_checks"
LAST_MILE_JOB = "check_last_mile"
GATE_JOBS = (PUBLISH_JOB, REPLAY_JOB)

LAST_MILE_KEY = AssetKey(["monitor", "last_mile"])
REFRESH_KEY = AssetKey(["monitor", "refresh_job"])


def identifier(text: str) -> str:
    """Only the characters that Dagster allows, with texts that differ kept apart."""
    if re.fullmatch(r"\w+", text, flags=re.ASCII):
        return text
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', text)}_{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def owners(project: Project, owner: str | None = None) -> list[str]:
    """Dagster takes an email address or a team. Without an owner of its own, a thing belongs to the project."""
    name = owner or project.name
    return [name if re.fullmatch(r"[\w.%+-]+@[a-z\d.-]+\.[a-z]{2,7}", name, re.ASCII | re.I) else f"team:{name}"]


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
