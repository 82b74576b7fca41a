"""A deployment in which every run and every load of the code location starts with an empty disk."""

import shutil

import dagster as dg

from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import MONDAY, TUESDAY
from dashboard_monitor_tests.orchestration.ui import opened

JOINED = board(data("SELECT id FROM gold.a JOIN gold.b USING (id)"), tile("SUM(id)"))


def test_the_graph_and_the_guarantees_outlive_the_cache(workspace, remote, monkeypatch):
    def wipe():
        shutil.rmtree(remote.root / ".monitor")

    def assets(ui):
        return {
            "/".join(node["assetKey"]["path"]) for node in ui.ask("{ assetNodes { assetKey { path } } }")["assetNodes"]
        }

    tables = {f"gold.{name}": {"sql": f"SELECT id FROM silver.{name}", "checks": [{"unique": "id"}]} for name in "ab"}
    remote.configure(dashboards=[{"folder": "/Team"}], tables=tables, ledger="ledger.duckdb")
    workspace.lakeview.publish("d", JOINED, name="claims", folder="/Team")
    workspace.lakeview.publish("stays", board(data("SELECT id FROM silver.a"), tile("SUM(id)")), folder="/Team")
    workspace.table("silver.a", "SELECT 1 AS id")
    workspace.table("silver.b", "SELECT 1 AS id UNION ALL SELECT 1")
    with opened(remote.root, monkeypatch) as ui:
        assert "tiles/claims/main/w" not in assets(ui)
        run = ui.launch("publish", MONDAY)
        assert "unique_id on gold.b failed" in ui.failure(run)
        assert ui.partitions("gold/a") == {}  # though the graph did not know of the join
        kinds = {dg.DagsterEventType.STEP_START, dg.DagsterEventType.STEP_SUCCESS}
        builds = [
            each.dagster_event for each in ui.instance.all_logs(run.run_id, kinds) if "check" not in each.step_key
        ]
        assert [each.is_step_start for each in builds[:2]] == [True, True]  # the two tables are built at once

    wipe()
    workspace.server.requests.clear()
    with opened(remote.root, monkeypatch) as ui:
        assert ("tiles/claims/main/w" in assets(ui), workspace.server.requests) == (True, [])
        workspace.lakeview.trash("d")
        ui.launch("monitor", TUESDAY, tags={"dashboard_monitor/after": run.run_id})
    assert [flag.cause for flag in remote.flags()] == ["it has been deleted, hidden or moved from /Team"]
