"""The gate through Unity Catalog's views and metric views."""

import pytest

from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import MONDAY, TUESDAY

from .stand_in.objects import function_entry, view_entry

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


@pytest.fixture
def functions(workspace):
    workspace.table("gold.c", "SELECT 1 AS id, 10 AS amount")
    for name, body, *dependencies in [
        ("total", "(SELECT sum(amount) FROM gold.c)", "main.gold.c"),
        ("nested", "gold.total()", "main.gold.total()"),
        ("plain", "1"),
    ]:
        workspace.sql(f"CREATE FUNCTION IF NOT EXISTS gold.{name}() RETURNS BIGINT RETURN {body}")
        workspace.access.details[f"main.gold.{name}"] = function_entry(body, *dependencies)


def test_a_table_inside_a_function_cannot_slip_past_a_blocking_rule(workspace, remote, functions):
    workspace.table("silver.c", "SELECT 1 AS id, 2000 AS amount")
    workspace.sql("CREATE VIEW IF NOT EXISTS gold.v AS SELECT gold.total() AS paid")
    remote.configure(tables={"gold.c": {"sql": "SELECT * FROM silver.c"}}, ledger="ledger.duckdb")
    remote.dashboard(board(data("SELECT * FROM gold.v"), tile("SUM(paid)")))
    remote.rules("alert_rules", {"rules": [{"name": "cap", "type": "ANOMALY", "max": 100, "blocking": True}]})
    assert "the lineage of gold.v is not known" in remote.publish(MONDAY)["gold.c"]
    assert workspace.sql("SELECT paid FROM gold.v") == [["10"]]


def test_only_a_function_that_may_read_a_table_makes_lineage_unknown(workspace, warehouse, functions):
    def unknown(expression):
        workspace.sql("DROP VIEW IF EXISTS gold.v")
        workspace.sql(f"CREATE VIEW IF NOT EXISTS gold.v AS SELECT {expression} AS n FROM gold.c")
        return warehouse.views.find("gold.v").unknown

    details = workspace.access.details
    assert unknown("gold.plain() + abs(id) + bitmap_bit_position(id)") is None
    assert len(workspace.warehouse.sent("")) == 1
    assert unknown("`gold`.Nested()") == "it reads main.gold.c through main.gold.total()"

    details["main.gold.plain"] = {"routine_body": "SQL", "sql_data_access": "CONTAINS_SQL"}
    assert unknown("gold.plain()") is None
    details["main.gold.plain"]["sql_data_access"] = "READS_SQL_DATA"
    assert "it may read tables through" in unknown("gold.plain()")

    workspace.access.grants = {"main": ["USE_CATALOG", "USE_SCHEMA", "SELECT"]}
    assert "needs EXECUTE" in unknown("gold.plain()")
    assert unknown("abs(id)") is None


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_function_is_found_by_its_bare_name(workspace, warehouse, functions, is_listed):
    workspace.sql("USE gold")
    try:
        workspace.sql("CREATE VIEW IF NOT EXISTS gold.v AS SELECT total() AS paid")
    finally:
        workspace.sql("USE default")
    if is_listed:
        workspace.access.details["main.gold.v"] = view_entry("SELECT total() AS paid", "main.gold.total()")
    assert warehouse.views.find("gold.v").unknown.startswith("it reads main.gold.c through")
