from datetime import UTC, date, datetime, timedelta
from itertools import dropwhile

import dagster as dg
import pytest

from dashboard_monitor import build_definitions
from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.night.workspace_flags import workspace_flags
from dashboard_monitor_tests.builders import board, data, tile

from .stand_in.server import CLIENT_ID, CLIENT_SECRET, TOKEN

NIGHT = date(2026, 3, 14)
IDS = "SELECT id FROM gold.claims"
PUBLISHED = board(data(IDS), tile("SUM(id)", "Ids"), tile("COUNT(*)", "Claims"), tile("MAX(id)", "Last"))
EDITED = board(
    data(IDS), tile("SUM(id)", "Ids", where="id < 32"), tile("COUNT(gone)", "Claims"), tile("MAX(id)", "Last")
)


def test_the_location_loads_without_the_workspace_or_credentials(workspace, remote, monkeypatch):
    workspace.lakeview.publish("d", PUBLISHED, name="claims")
    remote.configure({"refresh_job": 7}, dashboards=[{"id": "d"}], tables={"gold.claims": {"sql": "SELECT 1 AS id"}})
    load_dashboards(remote.project)
    workspace.server.requests.clear()
    monkeypatch.delenv("DATABRICKS_TOKEN")
    definitions = build_definitions(remote.root)
    dg.Definitions.validate_loadable(definitions)
    assert dg.AssetKey(["tiles", "claims", "main", "Ids"]) in definitions.resolve_all_asset_keys()
    assert not workspace.server.requests


def test_a_draft_is_told_of_and_a_deleted_dashboard_flagged_through_dagsters_client(
    workspace, remote, claims, monkeypatch
):
    monkeypatch.delenv("DATABRICKS_TOKEN")
    monkeypatch.setenv("DATABRICKS_CLIENT_ID", CLIENT_ID)
    monkeypatch.setenv("DATABRICKS_CLIENT_SECRET", CLIENT_SECRET)
    remote.configure(dashboards=[{"id": "d"}], ledger="ledger.duckdb")
    workspace.lakeview.publish("d", PUBLISHED, name="claims")
    load_dashboards(remote.project)
    workspace.lakeview.save("d", EDITED)
    finished = remote("run", "--date", NIGHT, "--json")
    assert finished.code == 0, finished.err
    assert [(flag["type"], flag["severity"], flag["cause"]) for flag in finished.json] == [
        ("DRAFT", "info", "Publishing it would break Claims and move Ids from 63 to 31.")
    ]
    agents = [r.headers["User-Agent"].partition("/")[0] for r in workspace.server.requests if "statements" in r.path]
    # The command reads the views that its graph needs before Dagster starts.
    assert set(dropwhile(lambda agent: agent == "dashboard-monitor", agents)) == {"dagster-databricks"}
    stored = b"".join(file.read_bytes() for file in remote.root.rglob("*") if file.is_file())
    assert CLIENT_SECRET.encode() not in stored and TOKEN.encode() not in stored

    workspace.lakeview.trash("d")
    finished = remote("run", "--date", NIGHT, "--json")
    assert finished.code == 1
    assert [(flag["type"], flag["severity"], flag["dashboard"]) for flag in finished.json] == [
        ("FAILURE", "high", "claims")
    ]


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([(30, 29, "FAILED"), (2, 1, "SUCCESS")], None),
        ([(30, 29, "SUCCESS"), (2, 1, "TIMEDOUT")], "failed"),
        ([(2, None, None)], None),
        ([(4, None, None)], "is hanging"),
        ([], "has never run"),
        (None, "could not be checked"),
    ],
)
def test_the_upstream_job_is_watched(workspace, remote, runs, message):
    remote.configure({"upstream_job": 8})
    now = datetime.now(UTC)
    if runs is not None:
        workspace.jobs.add(8)
    for began, ended, result in runs or ():
        workspace.jobs.ran(8, now - timedelta(hours=began), ended and now - timedelta(hours=ended), result)
    found = [flag.message for flag in workspace_flags(remote.project, now.date() - timedelta(days=1))]
    assert found == ([f"The upstream job 8 {message}."] if message else [])
