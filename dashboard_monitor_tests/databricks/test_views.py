"""The gate through Unity Catalog's views and metric views."""

from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import MONDAY, TUESDAY

METRICS = """
CREATE VIEW IF NOT EXISTS gold.metrics WITH METRICS LANGUAGE YAML AS $$
version: 0.1
source: gold.renamed
dimensions:
  - {name: id, expr: id}
measures:
  - {name: total, expr: SUM(paid)}
$$"""


def test_a_tile_on_a_metric_view_over_a_view_is_judged_on_the_staged_rows(workspace, remote):
    workspace.table("gold.c", "SELECT 1 AS id, 10 AS amount")
    workspace.table("silver.c", "SELECT 1 AS id, 20 AS amount")
    workspace.sql("CREATE VIEW IF NOT EXISTS silver.v AS SELECT * FROM silver.c")
    workspace.sql("CREATE VIEW IF NOT EXISTS gold.renamed (id, paid) AS SELECT * FROM gold.c")
    workspace.sql(METRICS)
    tables = {"silver.c": {"checks": [{"unique": "id"}]}, "gold.c": {"sql": "SELECT * FROM silver.v"}}
    remote.configure(tables=tables, ledger="ledger.duckdb")
    remote.dashboard(board(data(None, asset_name="main.gold.metrics"), tile("MEASURE(total)", title="Paid")))
    remote.rules("alert_rules", {"rules": [{"name": "cap", "type": "ANOMALY", "max": 100, "blocking": True}]})
    assert remote.publish(MONDAY) == {}
    workspace.table("silver.c", "SELECT 1 AS id, 2000 AS amount")
    assert "Paid on claims would go from 20 to 2,000" in remote.publish(TUESDAY)["gold.c"]
    workspace.table("silver.c", "SELECT 1 AS id, 20 AS amount FROM range(2)")
    assert "unique_id on silver.c failed" in remote.publish(TUESDAY)["gold.c"]


def test_a_view_that_cannot_be_described_is_listed(workspace, remote):
    remote.configure(ledger="ledger.duckdb")
    remote.dashboard(board(data("SELECT * FROM gold.v"), tile("COUNT(1)")))
    workspace.warehouse.script("AS JSON", "FAILED", "[INSUFFICIENT_PERMISSIONS] No SELECT on gold.v.")
    (found,) = (each for each in remote("status", "--json").json if each["kind"] == "lineage")
    assert found["subject"] == "gold.v" and "No SELECT" in found["message"]
