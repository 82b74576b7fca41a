import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import dagster as dg
import pytest

from dashboard_monitor import build_definitions
from dashboard_monitor_tests.builders import board, data, tile

TABLES = {
    "bronze.raw": {},
    "silver.clean": {"sql": "SELECT * FROM bronze.raw", "checks": [{"unique": ["id"]}]},
    "gold.totals": {"sql": "WITH c AS (SELECT * FROM silver.clean) SELECT SUM(id) AS id FROM c"},
}


@pytest.fixture
def folder(empty_folder):
    empty_folder.sql("CREATE SCHEMA bronze; CREATE TABLE bronze.raw AS SELECT 5 AS id")
    empty_folder.configure(tables=TABLES, start_date="2026-03-01", hour=4, timezone="Asia/Tokyo")
    empty_folder.dashboard(board(data("SELECT * FROM main.gold.totals"), tile("SUM(id)")))
    return empty_folder


def test_lineage_runs_from_bronze_to_the_tile(folder):
    graph = build_definitions(folder.root).resolve_asset_graph()
    path = [dg.AssetKey(["tiles", "claims", "main", "w"])]
    while parents := graph.get(path[-1]).parent_keys:
        path += parents
    assert [key.to_user_string() for key in path[1:]] == [
        "datasets/claims/d",
        "gold/totals",
        "staged/gold/totals",
        "silver/clean",
        "bronze/raw",
    ]


def test_an_edited_formula_needs_no_reload_and_a_failure_shows_red(folder):
    definitions = build_definitions(folder.root)
    definitions.resolve_job_def("publish").execute_in_process(partition_key="2026-03-14")
    folder.dashboard(board(data("SELECT * FROM gold.totals"), tile("2 * SUM(id)"), tile("SUM(gone)", "bad")))
    result = definitions.resolve_job_def("monitor").execute_in_process(partition_key="2026-03-14", raise_on_error=False)
    assert {kpi.widget: kpi.value for kpi in folder.kpis()} == {"w": 10, "bad": None}
    assert not result.success
    checks = [check for check in result.get_asset_check_evaluations() if check.asset_key.path[0] == "monitor"]
    assert {check.asset_key.path[-1]: check.passed for check in checks} == {
        "profile_metrics": True,
        "dashboard_kpi_snapshot": False,
        "kpi_slice_snapshot": True,
        "chart_snapshot": True,
        "monitoring_flags": False,
    }


def test_the_schedule_publishes_and_the_monitor_follows_even_a_failure(folder):
    definitions = build_definitions(folder.root)
    schedule, sensor = (
        definitions.resolve_schedule_def("nightly"),
        definitions.resolve_sensor_def("monitor_after_publish"),
    )
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 4 * * *", "Asia/Tokyo")
    folder.sql("INSERT INTO bronze.raw VALUES (5)")
    with dg.instance_for_test() as instance:
        tick = datetime(2026, 3, 14, 19, tzinfo=UTC).astimezone(folder.project.settings.timezone)
        request = schedule(dg.build_schedule_context(instance, tick))
        publish = definitions.resolve_job_def("publish")
        assert not publish.execute_in_process(instance=instance, tags=request.tags, raise_on_error=False).success
        (follower,) = sensor(dg.build_sensor_context(instance, definitions=definitions))
    assert follower.tags["dagster/partition"] == "2026-03-14"


def test_a_backfill_is_one_run(folder):
    folder("run", "--date", "2026-03-14")
    folder("run", "--from", "2026-03-01", "--to", "2026-03-10")
    with dg.DagsterInstance.from_config(str(folder.root / ".monitor" / "dagster")) as instance:
        assert not instance.telemetry_enabled
        assert [run.job_name for run in instance.get_runs()] == ["monitor", "monitor", "publish"]
        assert len(instance.get_materialized_partitions(dg.AssetKey(["monitor", "monitoring_flags"]))) == 11


def test_awkward_names_and_broken_files_still_load(folder):
    folder.dashboard(board([data("nonsense (", name="a b"), data(name="a/b")], tile("1", "é", on="a b")), "Q1 (draft)")
    (folder.root / "cut.lvdash.json").write_text("{")
    definitions = build_definitions(folder.root)
    dg.Definitions.validate_loadable(definitions)
    assert sum(key.path[0] == "datasets" for key in definitions.resolve_all_asset_keys()) == 3


def test_a_teams_own_assets_can_share_the_warehouse(folder):
    with build_definitions(folder.root).resources["duckdb"].get_connection() as connection:
        assert connection.execute("FROM bronze.raw").fetchall() == [(5,)]


def test_the_workspace_validates(tmp_path):
    workspace = Path(__file__).parents[2] / "workspace.yaml"
    (tmp_path / "dagster.yaml").write_text("telemetry: {enabled: false}")
    arguments = [sys.executable, "-m", "dagster", "definitions", "validate", "-w", workspace]
    done = subprocess.run(
        arguments, cwd=tmp_path, env={**os.environ, "DAGSTER_HOME": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
