"""The gate through Unity Catalog's views and metric views."""

import pytest

from dashboard_monitor.ledger.nights import gate_results
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import MONDAY, TUESDAY

from .stand_in.objects import USER, function_entry, view_entry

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


@pytest.fixture
def capped(workspace, remote, functions):
    """A cap of 100, and a load of 2,000 for the table that `gold.total()` reads."""
    workspace.table("silver.c", "SELECT 1 AS id, 2000 AS amount")
    remote.configure(tables={"gold.c": {"sql": "SELECT * FROM silver.c"}}, ledger="ledger.duckdb")
    remote.rules("alert_rules", {"rules": [{"name": "cap", "type": "ANOMALY", "max": 100, "blocking": True}]})


@pytest.mark.parametrize(
    "dataset",
    [
        data("SELECT gold.total() AS paid FROM gold.c"),
        data("SELECT gold.total() AS paid"),
        data("SELECT amount AS paid FROM gold.every_row()"),
        data("SELECT * FROM gold.c", calculations={"paid": "id * gold.total()"}),
    ],
    ids=["beside_the_table", "alone", "table_function", "calculation"],
)
def test_a_function_that_a_dataset_calls_cannot_slip_past_a_blocking_rule(workspace, remote, capped, dataset):
    body = "SELECT * FROM gold.c"
    workspace.sql(f"CREATE FUNCTION IF NOT EXISTS gold.every_row() RETURNS TABLE (id INT, amount INT) RETURN {body}")
    workspace.access.details["main.gold.every_row"] = function_entry(body, "main.gold.c")
    remote.dashboard(board(dataset, tile("SUM(paid)")))
    held = remote.publish(MONDAY)
    assert workspace.sql("SELECT amount FROM gold.c") == [["10"]]
    assert "() is not known" in held["gold.c"]


def test_a_function_in_the_condition_of_a_blocking_check_holds_the_table(workspace, remote, capped):
    small = {"volume": {"max": 0}, "where": "gold.total() > 100"}
    remote.configure(tables={"gold.c": {"sql": "SELECT * FROM silver.c", "checks": [small]}}, ledger="ledger.duckdb")
    remote.rules("alert_rules", {"rules": []})
    assert "the lineage of gold.total() is not known" in remote.publish(MONDAY)["gold.c"]
    assert workspace.sql("SELECT amount FROM gold.c") == [["10"]]


def test_a_function_that_reads_no_table_changes_nothing_and_costs_no_statement(workspace, remote, capped):
    remote.dashboard(board(data("SELECT amount * gold.plain() + 0 * hash(id) AS paid FROM gold.c"), tile("SUM(paid)")))
    assert "would go from 10 to 2,000" in remote.publish(MONDAY)["gold.c"]
    workspace.table("silver.c", "SELECT 1 AS id, 20 AS amount")
    assert remote.publish(TUESDAY) == {}
    assert tile_gate(remote, TUESDAY) == ("passed", "1 of 1 widget computed")
    assert not [each for each in workspace.warehouse.sent("AS JSON") if "plain" in str(each)]


def test_with_no_blocking_rule_a_function_leaves_the_tile_gate_not_evaluated(workspace, remote, capped):
    remote.rules("alert_rules", {"rules": []})
    remote.dashboard(board(data("SELECT gold.nested() AS paid FROM gold.c"), tile("SUM(paid)")))
    assert remote.publish(MONDAY) == {}
    said = "1 of 1 widget computed; the lineage of gold.nested() is not known"
    assert tile_gate(remote, MONDAY) == ("not_evaluated", said)


def test_a_dashboard_that_can_no_longer_be_read_may_still_call_its_function(workspace, remote, capped):
    path = remote.dashboard(board(data("SELECT gold.total() AS paid FROM silver.c"), tile("SUM(paid)")))
    remote("run", "--date", MONDAY)
    path.write_text("{")
    assert "it cannot be read" in remote.publish(TUESDAY)["gold.c"]


def test_status_lists_the_functions_of_datasets_and_of_tables(workspace, remote, functions):
    remote.configure(tables={"gold.d": {"sql": "SELECT gold.total() + gold.plain() AS n"}}, ledger="ledger.duckdb")
    remote.dashboard(board(data("SELECT gold.nested() AS paid"), tile("SUM(paid)")))
    found = {each["subject"]: each["message"] for each in remote("status", "--json").json if each["kind"] == "lineage"}
    assert sorted(found) == ["gold.nested()", "gold.total()"]
    assert "it reads main.gold.c through main.gold.total()" in found["gold.nested()"]


def test_doctor_asks_for_execute_on_the_functions_of_datasets_and_views(workspace, remote, functions):
    workspace.sql("CREATE VIEW IF NOT EXISTS gold.v AS SELECT gold.total() AS paid")
    workspace.access.details["main.gold.v"] = view_entry("SELECT gold.total() AS paid", "main.gold.total()")
    remote.configure(ledger="ledger.duckdb")
    remote.dashboard(board(data("SELECT paid * gold.plain() + hash(paid) AS paid FROM gold.v"), tile("SUM(paid)")))
    workspace.access.grants = {"main": ["USE_CATALOG"], "main.gold": ["USE_SCHEMA", "SELECT"]}
    (grants,) = (row for row in remote("doctor", "--json").json if row["check"] == "grants")
    assert grants["fix"].splitlines() == [
        f"GRANT EXECUTE ON FUNCTION `main`.`gold`.`{name}` TO `{USER}`;" for name in ("plain", "total")
    ]
    workspace.access.grants["main.gold"] += ["EXECUTE"]
    assert remote("doctor").code == 0


def tile_gate(folder, night):
    (found,) = (each for each in gate_results(folder.ledger, night) if each.rule == "tile_gate")
    return found.outcome, found.message


def test_a_bare_function_is_the_one_in_its_datasets_schema(workspace, remote):
    workspace.table("gold.c", "SELECT 10 AS amount")
    for schema, rate in (("gold", 2), ("default", 3)):
        workspace.sql(f"CREATE FUNCTION IF NOT EXISTS {schema}.rate() RETURNS BIGINT RETURN {rate}")
    dataset = data("SELECT amount, amount * rate() AS paid FROM c", catalog="main", schema="gold")
    found = remote.tiles(board(dataset, tile("SUM(paid)", "in_dataset"), tile("SUM(amount * rate())", "in_formula")))
    assert {name: row["value"] for name, row in found.items()} == {"in_dataset": 20, "in_formula": 20}


def test_a_staged_copy_of_a_view_calls_the_function_that_the_view_does(workspace, warehouse):
    workspace.table("gold.c", "SELECT 10 AS amount")
    workspace.table("silver.c", "SELECT 100 AS amount")
    for schema, rate in (("gold", 2), ("default", 3)):
        workspace.sql(f"CREATE FUNCTION IF NOT EXISTS {schema}.rate() RETURNS BIGINT RETURN {rate}")
    workspace.sql("USE gold")
    try:
        workspace.sql("CREATE VIEW IF NOT EXISTS gold.v AS SELECT amount * rate() AS paid FROM c")
    finally:
        workspace.sql("USE default")
    warehouse.views.copy("gold.v", "silver.staged_v", {"gold.c": "silver.c"})
    assert warehouse.query("SELECT paid FROM silver.staged_v") == [(200,)]
