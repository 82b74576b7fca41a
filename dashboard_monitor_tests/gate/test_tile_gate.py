from dashboard_monitor.operations.status import status
from dashboard_monitor.sql.redirect import redirect
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import BETTER, BETTER_TOTALS, CLAIMS, GOOD, GOOD_TOTALS, MONDAY, TUESDAY

TOTALS = data("SELECT * FROM main.gold.totals")


def test_a_tile_that_would_break_holds_the_publish(lake):
    tiles = tile("SUM(amount)", title="Paid"), tile("COUNT(state)", "states"), tile("SUM(never)", "broken")
    lake.folder.dashboard(board(TOTALS, *tiles))
    lake.night(MONDAY, GOOD)
    assert lake.night(TUESDAY, BETTER) == {}
    assert (
        lake.verdict(TUESDAY, "tile_gate").message
        == "2 of 3 widgets computed; the other 1 did not compute before either"
    )
    lake.declare(CLAIMS | {"gold.totals": {"sql": "SELECT state, amount AS paid FROM silver.claims"}})
    assert "Paid on claims would go from 36 to an error" in lake.night(TUESDAY)["gold.totals"]
    (harm,) = lake.verdict(TUESDAY, "tile_gate").sample
    assert (harm["dashboard"], harm["tile"], harm["before"]) == ("claims", "Paid", "36")
    assert lake.rows("gold.totals") == BETTER_TOTALS


def test_a_tile_of_yesterdays_rows_is_compared_with_its_last_published_night(lake):
    lake.declare({"gold.days": {"sql": "SELECT :date AS day, amount FROM silver.claims"}})
    yesterday = data("SELECT * FROM gold.days WHERE day = current_date() - 1")
    lake.folder.dashboard(board(yesterday, tile("70 / COUNT_IF(amount > 5)")))
    lake.night(MONDAY, GOOD)
    assert "from 35 to an error: division by zero" in lake.night(TUESDAY, "(1, 'TX', 1)")["gold.days"]


def test_only_a_promoted_rule_holds_a_jump_and_only_for_the_table_behind_it(lake):
    rule = {"name": "jump", "type": "ANOMALY", "threshold": 40, "blocking": True}
    lake.folder.rules("alert_rules", {"rules": [rule, {"name": "move", "type": "ANOMALY", "threshold": 1}]})
    lake.declare(CLAIMS | {"gold.rows": {"sql": "SELECT * FROM silver.claims"}})
    datasets = [TOTALS, data("SELECT * FROM gold.rows", name="rows")]
    lake.folder.dashboard(board(datasets, tile("SUM(amount)", title="Paid"), tile("COUNT(1)", "n", on="rows")))
    lake.load("silver.claims", GOOD)
    assert lake.folder("run", "--date", MONDAY).code == 0
    held = lake.night(TUESDAY, f"{GOOD}, (4, 'TX', 35)")
    assert list(held) == ["gold.totals"]
    assert "Paid on claims would go from 35 to 70: it breaks the rule jump" in held["gold.totals"]
    assert (lake.rows("gold.totals"), len(lake.rows("gold.rows"))) == (GOOD_TOTALS, 4)
    assert lake.night(TUESDAY, BETTER) == {}


def test_tiles_that_must_agree_are_compared_on_the_same_night(lake):
    rule = {"name": "agree", "type": "CONSISTENCY", "threshold": 0.1, "blocking": True}
    lake.folder.rules("alert_rules", {"rules": [rule]})
    lake.folder.rules("metrics", {"metrics": {"paid": {"titles": "Paid"}}})
    lake.declare(CLAIMS | {"gold.rows": {"sql": "SELECT * FROM silver.claims WHERE id < 9"}})
    datasets = [TOTALS, data("SELECT * FROM gold.rows", name="rows")]
    lake.folder.dashboard(board(datasets, *(tile("SUM(amount)", on, on=on, title="Paid") for on in ("d", "rows"))))
    assert lake.night(MONDAY, GOOD) == lake.night(TUESDAY, BETTER) == {}
    assert set(lake.night(TUESDAY, f"{BETTER}, (9, 'TX', 50)")) == {"gold.totals", "gold.rows"}


def test_status_lists_the_tiles_that_no_gate_protects(lake):
    datasets = [TOTALS, data("SELECT * FROM silver.claims", name="raw")]
    lake.folder.dashboard(board(datasets, tile("SUM(amount)"), tile("SUM(amount)", "Raw", on="raw")))
    found = [(c.subject, c.message) for c in status(lake.folder.project, lake.folder.ledger) if c.kind == "unprotected"]
    assert found == [("claims: Raw", "It reads silver.claims, which no gate publishes.")]


def test_only_tables_are_redirected():
    sql = "WITH t AS (SELECT 'gold.t') SELECT c.gold.t.a, x.b FROM c.`Gold`.t JOIN gold.t x JOIN gold.t2"
    assert redirect(sql, {"gold.t": "s.u"}) == (
        "WITH t AS (SELECT 'gold.t') SELECT t.a, x.b FROM `s`.`u` AS `t` JOIN `s`.`u` x JOIN gold.t2"
    )
