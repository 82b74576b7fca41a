"""The gate, with its tables and its ledger in Delta."""

from datetime import date

from dashboard_monitor.gate.opening import open_gate
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import BETTER, CLAIMS, GOOD, MONDAY, REPEATED, TUESDAY


def load(workspace, rows):
    workspace.table("silver.claims", f"SELECT * FROM VALUES {rows} AS t(id, state, amount)")


def total(workspace, table="gold.totals"):
    return int(workspace.sql(f"SELECT SUM(amount) FROM {table}")[0][0])


def test_a_held_publish_is_replayed_and_only_then_refreshed(workspace, remote):
    workspace.jobs.add(7)
    workspace.lakeview.publish("d", board(data("SELECT * FROM gold.totals"), tile("SUM(amount)")))
    remote.configure({"refresh_job": 7}, dashboards=[{"id": "d"}], tables=CLAIMS)
    workspace.table("gold.totals", "SELECT 'TX' AS state, 35L AS amount")

    load(workspace, REPEATED)
    finished = remote("run", "--date", TUESDAY)
    assert finished.code == 1 and "gold.totals is held" in finished.err
    assert (total(workspace), len(workspace.engines.history("gold.totals")), workspace.jobs.started) == (35, 1, {})

    load(workspace, BETTER)
    workspace.server.fault("drop", "run-now")
    finished = remote("replay")
    assert finished.code == 0, finished.err
    assert (total(workspace), len(workspace.engines.history("gold.totals")), len(workspace.jobs.started)) == (36, 2, 1)

    assert remote("rollback", "gold.totals", "--reason", "testing").code == 0
    assert (total(workspace), len(workspace.jobs.started)) == (35, 2)


def test_when_one_of_two_tables_fails_to_publish_the_other_is_restored(workspace, remote):
    tables = {f"gold.{name}": {"sql": "SELECT * FROM silver.claims"} for name in "ab"}
    remote.configure(tables=tables, ledger="ledger.duckdb")
    remote.dashboard(board(data("SELECT a.* FROM gold.a JOIN gold.b USING (id)"), tile("SUM(amount)")))
    load(workspace, GOOD)
    assert remote.publish(MONDAY) == {}
    load(workspace, BETTER)
    workspace.warehouse.script("OVERWRITE `gold`.`b`", "FAILED", "[INSUFFICIENT_PERMISSIONS] No MODIFY on gold.b.")
    assert sorted(remote.publish(TUESDAY)) == ["gold.a", "gold.b"]
    assert (total(workspace, "gold.a"), total(workspace, "gold.b")) == (35, 35)
    assert len(workspace.engines.history("gold.a")) == 3  # published, published, restored


def test_a_condition_that_is_one_column_is_not_taken_for_an_alias(workspace, remote):
    workspace.table("silver.claims", "SELECT * FROM VALUES (1, true), (1, false), (2, true), (2, true) t(id, paid)")
    checks = [{"unique": "id", "where": "paid"}]
    remote.configure(tables={"silver.claims": {"checks": checks}}, ledger="ledger.duckdb")
    verdicts = remote("gate", "silver.claims", "--json").json
    assert [(v["outcome"], v["sample"][0]["id"]) for v in verdicts if v["check"].startswith("unique")] == [
        ("failed", 2)
    ]
    only_column = data("SELECT paid FROM silver.claims")
    assert remote.tiles(board(only_column, tile("COUNT(*)", where="(paid)")))["w"]["value"] == 3


def test_a_csv_is_typed_and_only_the_nights_window_is_published(workspace, remote):
    tables = {
        "bronze.sales": {"files": "sales.csv"},
        "gold.sales": {"sql": "SELECT * FROM bronze.sales", "incremental": {"column": "day"}},
    }
    remote.configure(tables=tables, ledger="ledger.duckdb")
    for day, rows in {MONDAY: "2026-03-09,007,1\n", TUESDAY: "2026-03-09,007,100\n2026-03-10,008,2\n"}.items():
        (remote.root / "sales.csv").write_text(f"day,code,amount\n{rows}")
        assert remote.publish(day) == {}
    with open_gate(remote.project, TUESDAY) as gate:
        found = gate.warehouse.query("SELECT * FROM gold.sales ORDER BY day")
    assert found == [(date(2026, 3, 9), "007", 1), (date(2026, 3, 10), "008", 2)]
    assert workspace.warehouse.sent("`gold`.`sales` REPLACE WHERE")
