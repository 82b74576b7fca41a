"""What the buttons of Dagster's UI do."""

import dagster as dg
import pytest

from dashboard_monitor.model.gate import Build, HoldEvent, Publication
from dashboard_monitor.model.runs import StageRun
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import BETTER, MONDAY, REPEATED, TUESDAY, WEDNESDAY
from dashboard_monitor_tests.orchestration.conftest import MEDALLION, YESTERDAY
from dashboard_monitor_tests.orchestration.ui import key

TILE, FLAGS = "tiles/claims/main/w", "monitor/monitoring_flags"
UNIQUE = "silver/claims", "unique_id"
BACKFILL = {
    "dagster/backfill": "abc",
    "dagster/asset_partition_range_start": "2026-03-08",
    "dagster/asset_partition_range_end": "2026-03-10",
}


def everything(lake):
    return lake.rows("gold.claims"), [
        lake.folder.ledger.select(each) for each in (Build, HoldEvent, Publication, StageRun)
    ]


def hold_tuesday(lake, ui):
    lake.load("bronze.claims", REPEATED)
    assert not ui.launch("publish", TUESDAY).is_success


def test_materialize_all_publishes_and_then_monitors(medallion, ui):
    assert [(kpi.value, kpi.standing) for kpi in medallion.folder.kpis()] == [(35, "observed")]
    assert (medallion.folder.flags(), ui.partitions(FLAGS)[str(MONDAY)]["flags"]) == ([], "no flags")
    assert ui.tick("monitor_after_publish") == []


def test_a_night_that_materialize_all_holds_is_monitored_all_the_same(medallion, ui):
    medallion.load("bronze.claims", REPEATED)
    assert not ui.materialize_all(TUESDAY).is_success
    assert len(ui.tick("monitor_after_publish")) == 1
    assert [kpi.standing for kpi in medallion.folder.kpis(TUESDAY)] == ["held"]
    assert "gold.claims" in ui.partitions(FLAGS)[str(TUESDAY)]["not judged"]


@pytest.mark.parametrize(
    ("launch", "why"),
    [
        ({"job": "publish"}, "Choose a night"),
        ({"job": "publish", "night": "2026-3-10"}, "2026-3-10 is not one of the project's nights"),
        ({"job": "publish", "night": "2026-03-08"}, "cannot replace a later night"),
        ({"job": "publish", "tags": BACKFILL}, "A backfill never builds or publishes"),
        ({"job": "monitor", "night": TUESDAY}, "gold.claims has not been through the gate for 2026-03-10"),
        ({"job": "monitor", "tags": BACKFILL}, "gold.claims has not been through the gate for 2026-03-10"),
        ({"assets": ["gold/claims", FLAGS], "tags": BACKFILL}, "has not been through the gate for 2026-03-10"),
        ({"assets": ["gold/claims"], "night": TUESDAY}, "gold.claims has not been built for 2026-03-10"),
        ({"assets": ["staged/gold/claims"], "night": TUESDAY}, "silver.claims, which has not been built"),
        ({"assets": [FLAGS], "night": "2026-03-05"}, "has not been collected for 2026-03-05"),
        ({"assets": [], "checks": [UNIQUE], "night": "2026-03-08"}, "cannot replace a later night"),
        ({"assets": [], "checks": [UNIQUE], "tags": BACKFILL}, "A backfill runs no checks"),
        ({"assets": [], "checks": [("dashboards/claims", "refresh_ran")], "night": "2026-03-08"}, "the night is past"),
    ],
)
def test_what_cannot_be_done_is_refused_and_changes_nothing(medallion, ui, launch, why):
    before = everything(medallion)
    run = ui.launch(**launch)
    assert (run.is_failure, why in ui.failure(run)) == (True, True), ui.failure(run)
    assert ui.tick("monitor_after_publish") == ui.tick("replay_held_night") == []
    assert (everything(medallion), list(ui.partitions("monitor/last_mile"))) == (before, [str(MONDAY)])
    assert ui.launch("publish", TUESDAY).is_success
    assert [run.is_success for run in ui.tick("monitor_after_publish")] == [True]


@pytest.mark.parametrize("night", [TUESDAY, WEDNESDAY])
@pytest.mark.parametrize("checked", ["silver.claims", "gold.claims"])
def test_held_gold_alone_is_refused_by_the_name_of_its_check(medallion, open_ui, night, checked):
    tables = {name: entry | {"checks": [{"unique": "id"}] * (name == checked)} for name, entry in MEDALLION.items()}
    medallion.declare(tables)
    ui = open_ui(medallion)
    ui.launch("publish", MONDAY)
    hold_tuesday(medallion, ui)
    before = everything(medallion)
    assert f"unique_id on {checked} failed" in ui.failure(ui.launch(assets=["gold/claims"], night=night))
    assert everything(medallion) == before
    assert medallion.folder("release", "gold.claims", "--reason", "They are two claims.").code == 0
    assert len(medallion.rows("gold.claims")) == 5


def test_a_table_is_never_checked_against_another_tables_last_night(medallion, open_ui):
    balance = {"balance": {"against": "gold.total", "sum": "amount"}}
    total = {
        "sql": "SELECT SUM(amount) AS amount FROM silver.claims",
        "checks": [{"range": {"column": "amount", "max": 35}}],
    }
    medallion.declare(
        MEDALLION | {"gold.total": total, "gold.claims": MEDALLION["gold.claims"] | {"checks": [balance]}}
    )
    ui = open_ui(medallion)
    tables = ["silver/claims", "staged/gold/total", "gold/total", "staged/gold/claims", "gold/claims"]
    assert ui.launch(night=MONDAY, assets=tables, checks=[]).is_success
    medallion.load("bronze.claims", BETTER)
    ui.launch(night=TUESDAY, assets=tables, checks=[])
    assert ui.checks("staged/gold/total")["range_amount"] == "FAILED"
    before = everything(medallion)
    for launch in (
        {"assets": ["gold/claims"], "night": TUESDAY},
        {"assets": [], "checks": [("staged/gold/claims", "balance_amount")]},
    ):
        assert "range_amount on gold.total failed" in ui.failure(ui.launch(**launch))
    assert everything(medallion) == before


def test_a_night_taken_one_asset_at_a_time_is_checked_published_and_monitored(medallion, ui):
    medallion.load("bronze.claims", BETTER)
    for asset in ("silver/claims", "staged/gold/claims", "gold/claims"):
        assert ui.tick("monitor_after_publish") == []
        assert ui.launch(assets=[asset], checks=[], night=TUESDAY).is_success
    assert medallion.verdict(TUESDAY, "unique_id").outcome == "passed"
    ui.tick("monitor_after_publish")
    assert [kpi.value for kpi in medallion.folder.kpis(TUESDAY)] == [36]


def test_a_backfill_from_the_lineage_page_publishes_nothing_and_fills_the_history(medallion, ui):
    medallion.load("bronze.claims", BETTER)
    rows, (builds, *_) = everything(medallion)
    nights = {"dagster/asset_partition_range_start": "2026-03-07", "dagster/asset_partition_range_end": str(MONDAY)}
    assert ui.materialize_all(tags=BACKFILL | nights).is_success
    ui.tick("monitor_after_publish")
    assert list(ui.partitions("monitor/last_mile")) == [str(MONDAY)]
    assert (medallion.rows("gold.claims"), medallion.folder.ledger.select(Build)) == (rows, builds)
    assert list(ui.partitions("gold/claims")) == [str(MONDAY)]
    assert [kpi.standing for kpi in medallion.folder.kpis()].count("reconstructed") == 2


def test_each_backfilled_partition_shows_its_own_night_and_keeps_its_flags(medallion, open_ui):
    medallion.declare({}, start_date="2026-03-01")
    medallion.load("gold.claims", ", ".join(f"(DATE '2026-03-{day:02}', {day})" for day in (8, 9, 10)), "day, amount")
    medallion.folder.rules("alert_rules", {"rules": [{"name": "cap", "type": "ANOMALY", "min": 9.5}]})
    ui = open_ui(medallion)
    ui.launch("monitor", MONDAY)
    medallion.folder.sql("UPDATE gold.claims SET amount = 99 WHERE amount = 9")
    assert ui.launch("monitor", tags=BACKFILL).is_success
    assert {night[-2:]: page.get("ANOMALY") for night, page in ui.partitions(FLAGS).items()} == {
        "08": 1,
        "09": 1,
        "10": None,
    }
    pages = ui.partitions("monitor/dashboard_kpi_snapshot")
    shown = {page["night"][-2:]: page["tiles"].records[0].data["display"] for page in pages.values()}
    assert shown == {"08": "8", "09": "9", "10": "10"}
    assert {night[-2:]: page["value"] for night, page in ui.partitions(TILE).items()} == {"08": 8, "09": 9, "10": 10}


def test_a_held_night_is_no_point_on_a_tiles_plot(medallion, open_ui):
    medallion.folder.dashboard(board(YESTERDAY, tile("COUNT(1)")))
    ui = open_ui(medallion)
    ui.materialize_all(MONDAY)
    hold_tuesday(medallion, ui)
    ui.tick("monitor_after_publish")
    pages = ui.partitions(TILE)
    assert [(page.get("value"), page["standing"]) for page in pages.values()] == [(3, "observed"), (None, "held")]


def test_a_tile_whose_formula_breaks_is_red_until_it_is_mended(medallion, ui):
    assert ui.checks(TILE) == {"computes": "SUCCEEDED"}
    medallion.folder.dashboard(board(YESTERDAY, tile("SUM(gone)")))
    ui.materialize_all(TUESDAY)
    assert (ui.checks(TILE), "gone" in ui.evidence(TILE, "computes")["message"]) == ({"computes": "FAILED"}, True)
    assert str(TUESDAY) not in ui.partitions(TILE)
    for formula, status in (("SUM(gone)", "FAILED"), ("SUM(amount)", "SUCCEEDED")):
        medallion.folder.dashboard(board(YESTERDAY, tile(formula)))
        ui.launch(assets=[], checks=[(TILE, "computes")])
        assert ui.checks(TILE) == {"computes": status}


def test_the_tile_gate_blocks_with_its_owner_and_sql_that_shows_the_failure(medallion, ui, open_ui):
    medallion.declare(MEDALLION | {"gold.claims": {"sql": "SELECT id, :date AS day FROM silver.claims", "owner": "me"}})
    ui = open_ui(medallion)
    assert not ui.launch("publish", TUESDAY).is_success
    assert (
        ui.definitions.resolve_asset_graph().get_check_spec(dg.AssetCheckKey(key("gold/claims"), "tile_gate")).blocking
    )
    evidence = ui.evidence("gold/claims", "tile_gate")
    assert evidence["owner"] == "me" and None not in evidence.values()
    assert "dashboard_monitor_staging" in evidence["sql"] and "amount" in evidence["sql"]
    before = everything(medallion)
    executed = ui.launch(assets=[], checks=[("gold/claims", "tile_gate")])
    assert "Amount Billed on claims would go from 35 to an error" in ui.failure(executed)
    assert everything(medallion) == before


def test_a_run_of_the_command_can_be_executed_again(medallion, ui):
    medallion.load("bronze.claims", REPEATED)
    assert medallion.folder("run", "--date", TUESDAY).code == 1
    medallion.load("bronze.claims", BETTER)
    assert ui.reexecute(next(run for run in ui.instance.get_runs() if run.job_name == "publish")).is_success
    ui.tick("monitor_after_publish")
    assert [(kpi.value, kpi.standing) for kpi in medallion.folder.kpis(TUESDAY)] == [(36, "observed")]


def test_a_check_that_was_not_evaluated_looks_neither_passed_nor_failed(medallion, open_ui):
    checks = [{"unique": "id", "where": "amount < 0"}]
    medallion.declare(MEDALLION | {"silver.claims": MEDALLION["silver.claims"] | {"checks": checks}})
    ui = open_ui(medallion)
    assert ui.launch("publish", MONDAY).is_success
    assert ui.checks("silver/claims") == {"not_empty": "SUCCEEDED", "unique_id": "SKIPPED"}


def test_a_dashboard_that_joins_tables_after_the_graph_was_loaded_holds_them_together(medallion, open_ui):
    checked = {"sql": "SELECT * FROM bronze.other", "checks": [{"unique": "id"}]}
    medallion.declare({"gold.claims": {"sql": "SELECT *, :date AS day FROM bronze.claims"}, "gold.other": checked})
    medallion.load("bronze.other", "(1)", "id")
    ui = open_ui(medallion)
    ui.launch("publish", MONDAY)
    medallion.folder.dashboard(board(data("SELECT id FROM gold.claims JOIN gold.other USING (id)"), tile("COUNT(1)")))
    medallion.load("bronze.claims", BETTER)
    for others, held, claims in (("(1), (1)", 2, 3), ("(1), (2)", 0, 4)):
        medallion.load("bronze.other", others, "id")
        ui.launch("publish", TUESDAY)
        assert (len(medallion.held(TUESDAY)), len(medallion.rows("gold.claims"))) == (held, claims)
    assert str(TUESDAY) in ui.partitions("gold/claims").keys() & ui.partitions("gold/other").keys()


def test_a_backfilled_night_that_could_not_be_judged_says_so(medallion, open_ui):
    medallion.declare({}, start_date="2026-03-01")
    medallion.folder.dashboard(board(data("SELECT * FROM bronze.claims"), tile("SUM(amount)")))
    ui = open_ui(medallion)
    assert ui.launch("monitor", tags=BACKFILL).is_success
    assert ["a backfill cannot tell" in page["not judged"] for page in ui.partitions(FLAGS).values()] == [True] * 3
