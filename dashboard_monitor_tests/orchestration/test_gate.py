"""The ways round a blocking check, tried through real Dagster runs."""

import re
import subprocess
import sys
from datetime import date
from pathlib import Path

import dagster as dg
import pytest

from dashboard_monitor import HeldError, build_definitions, build_tripwires, publish_staged, require_pass
from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import (
    BETTER,
    BETTER_TOTALS,
    CLAIMS,
    GOOD,
    GOOD_TOTALS,
    MONDAY,
    REPEATED,
    TUESDAY,
    Lake,
)

GOLD, STAGED = dg.AssetKey(["gold", "totals"]), dg.AssetKey(["staged", "gold", "totals"])
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@pytest.fixture
def lake(empty_folder):
    """Monday is published, and Tuesday's silver is bad."""
    lake = Lake(empty_folder)
    lake.declare(CLAIMS)
    empty_folder.dashboard(board(data("SELECT * FROM gold.totals"), tile("SUM(amount)")))
    lake.night(MONDAY, GOOD)
    lake.load("silver.claims", REPEATED)
    return lake


def execute(lake, job="publish", selection=None, tags=None, instance=None):
    definitions = build_definitions(lake.folder.root)
    if selection is not None:
        definitions = dg.Definitions.merge(definitions, dg.Definitions(jobs=[dg.define_asset_job(job, selection)]))
    return definitions.resolve_job_def(job).execute_in_process(
        QUIET, instance, tags={"dagster/partition": str(TUESDAY)} if tags is None else tags, raise_on_error=False
    )


@pytest.mark.parametrize(
    "selection",
    [
        dg.AssetSelection.assets(GOLD, STAGED),
        dg.AssetSelection.assets(GOLD, STAGED).without_checks(),
        dg.AssetSelection.assets(GOLD, STAGED)
        | dg.AssetSelection.checks(dg.AssetCheckKey(dg.AssetKey(["silver", "claims"]), "not_empty")),
    ],
    ids=["gold and its staging", "checks deselected", "the failing check left out"],
)
def test_no_selection_gets_round_the_gate(lake, selection):
    assert not execute(lake, "bypass", selection).success
    assert lake.rows("gold.totals") == GOOD_TOTALS
    assert "unique_id on silver.claims failed" in lake.held(TUESDAY)["gold.totals"]


def test_a_backfill_publishes_nothing(lake):
    assert lake.folder("run", "--from", MONDAY, "--to", TUESDAY).code == 0
    lake.load("silver.claims", BETTER)
    assert not execute(lake, tags={"dagster/partition": "2026-03-01"}).success
    assert "gold.totals was not published" in lake.folder("run", "--date", "2026-03-01").err
    assert lake.rows("gold.totals") == GOOD_TOTALS


def test_the_tile_gate_runs_even_when_it_is_deselected(lake):
    lake.load("silver.claims", BETTER)
    lake.declare({"gold.totals": {"sql": "SELECT id FROM silver.claims"}})
    selection = dg.AssetSelection.assets(STAGED) | dg.AssetSelection.assets(GOLD).without_checks()
    assert not execute(lake, "bypass", selection).success
    assert "tile_gate" in lake.held(TUESDAY)["gold.totals"]


def test_checks_carry_their_evidence_and_a_quarantine_lets_the_rest_through(lake):
    rows = {"sql": "SELECT * FROM silver.claims", "quarantine_by": "state", "checks": [{"unique": "id", "owner": "me"}]}
    lake.declare({"gold.rows": rows})
    result = execute(lake)
    (check,) = (each for each in result.get_asset_check_evaluations() if each.check_name == "unique_id")
    evidence = {name: check.metadata[name].value for name in ("offending rows", "rows checked", "threshold", "owner")}
    assert evidence == {"offending rows": 1, "rows checked": 5, "threshold": "0", "owner": "me"}
    assert [record.data for record in check.metadata["sample"].records] == [{"id": 4, "copies": 2}]
    assert (result.success, check.passed, len(lake.rows("gold.rows"))) == (True, False, 2)


def test_a_daily_check_leaves_the_load_for_a_job_of_its_own(lake):
    lake.declare(
        {"gold.rows": {"sql": "SELECT * FROM silver.claims", "checks": [{"unique": "id", "schedule": "daily"}]}}
    )
    assert {check.check_name for check in execute(lake).get_asset_check_evaluations()} == {"not_empty"}
    assert [(c.check_name, c.passed) for c in execute(lake, "daily_checks").get_asset_check_evaluations()] == [
        ("unique_id", False)
    ]
    assert build_definitions(lake.folder.root).resolve_schedule_def("daily").cron_schedule == "0 12 * * *"


def test_replay_is_safe_to_repeat_and_supersedes_the_nights_snapshots(lake):
    def snapshots():
        return [(kpi.value, kpi.standing) for kpi in lake.folder.kpis()]

    assert lake.folder("run", "--date", TUESDAY).code == 1
    assert snapshots() == [(35, "held")]
    held = lake.folder("status", "--json").json[0]
    assert (held["kind"], held["table"], held["failing_keys"]) == ("held", "gold.totals", [{"id": 4, "copies": 2}])
    assert lake.folder("replay").code == 1
    lake.load("silver.claims", BETTER)
    assert [lake.folder("replay").code for _ in range(2)] == [0, 0]
    assert (lake.rows("gold.totals"), snapshots()) == (BETTER_TOTALS, [(36, "observed")])


def test_two_runs_wait_out_a_lock_and_both_finish(lake):
    lake.load("silver.claims", BETTER)
    command = [sys.executable, "-c", "from dashboard_monitor.cli import main; main()", "run", "--date", str(TUESDAY)]
    with connect(lake.folder.root / "warehouse.duckdb", write=True):
        runs = [subprocess.Popen(command, cwd=lake.folder.root, stderr=subprocess.PIPE, text=True) for _ in range(2)]
        with pytest.raises(subprocess.TimeoutExpired):
            runs[0].wait(6)
    complaints = [run.communicate()[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], complaints
    assert (lake.rows("gold.totals"), lake.held(TUESDAY)) == (BETTER_TOTALS, {})


@pytest.fixture
def dbt(lake):
    """Another tool builds gold."""
    lake.declare(CLAIMS | {"gold.totals": {"checks": CLAIMS["gold.totals"]["checks"]}})
    lake.folder.sql(f"CREATE SCHEMA dbt; CREATE VIEW dbt.totals AS {CLAIMS['gold.totals']['sql']}")
    return lake


def test_the_commands_gate_tables_that_another_tool_builds(dbt):
    folder, publish = dbt.folder, ("publish", "gold.totals", "--from", "dbt.totals")
    gated = folder("gate", "SILVER.claims", "--json")
    assert (gated.code, [row["outcome"] for row in gated.json]) == (1, ["passed", "failed"])
    refused = folder(*publish)
    assert (refused.code, dbt.rows("gold.totals")) == (1, GOOD_TOTALS)
    assert "gold.totals is held: unique_id on silver.claims failed" in refused.err
    dbt.load("silver.claims", BETTER)
    assert (folder(*publish).code, dbt.rows("gold.totals")) == (0, BETTER_TOTALS)
    assert folder("rollback", "gold.totals", "--reason", "a drill", "--by", "ops", "--json").json[0]["author"] == "ops"
    assert (folder(*publish).code, dbt.rows("gold.totals")) == (1, GOOD_TOTALS)
    assert (folder("release", "gold.totals", "--reason", "done").code, dbt.rows("gold.totals")) == (0, BETTER_TOTALS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gate silver.clams", "did you mean 'silver.claims'"),
        ("publish gold.totals --from dbt.gone", "there is no table dbt.gone"),
        ("publish gold.totals --from gold.totals", "the published table itself"),
        ("publish gold.totals silver.claims --from dbt.totals", "a --from for each"),
        ("release gold.totals --reason why", "is not held"),
        ("rollback gold.totals --reason=", "give a reason and a name"),
        ("rollback gold.totals --reason why", "no earlier publish"),
    ],
)
def test_a_mistaken_command_changes_nothing(dbt, arguments, message):
    done = dbt.folder(*arguments.split())
    assert (done.code, message in done.err, dbt.rows("gold.totals")) == (2, True, GOOD_TOTALS)


def test_a_teams_own_assets_get_the_same_protection(dbt):
    root = dbt.folder.root

    @dg.asset
    def claims(): ...

    @dg.asset(deps=[claims])
    def totals():
        publish_staged(root, {"gold.totals": "dbt.totals"})

    everything = [claims, totals, *build_tripwires(root, {"silver.claims": claims})]
    result = dg.materialize(everything, run_config=QUIET, raise_on_error=False)
    assert (result.success, result.asset_materializations_for_node("totals")) == (False, [])
    assert not dg.materialize([totals], run_config=QUIET, raise_on_error=False).success
    with pytest.raises(HeldError, match="1 repeated key"):
        require_pass(root, "silver.claims")
    assert dbt.rows("gold.totals") == GOOD_TOTALS
    dbt.load("silver.claims", BETTER)
    assert (dg.materialize(everything, run_config=QUIET).success, dbt.rows("gold.totals")) == (True, BETTER_TOTALS)


def test_another_tools_joined_tables_are_published_together(dbt):
    dbt.declare({"gold.totals": {}, "gold.rows": {"checks": [{"unique": "id"}]}})
    dbt.folder.dashboard(board(data("SELECT id FROM gold.totals JOIN gold.rows USING (state)"), tile("SUM(id)")))
    both = "publish gold.totals gold.rows --from dbt.totals --from silver.claims".split()
    assert (dbt.folder(*both).code, dbt.rows("gold.totals")) == (1, GOOD_TOTALS)
    alone = dbt.folder("publish", "gold.rows", "--from", "silver.claims")
    assert (alone.code, "publish them together" in alone.err) == (2, True)
    dbt.load("silver.claims", BETTER)
    assert (dbt.folder(*both).code, dbt.rows("gold.totals"), dbt.held(date.max)) == (0, BETTER_TOTALS, {})


def test_the_last_mile_is_checked_again_at_each_sla(lake):
    never = {"sql": "SELECT 'other' AS dashboard, now() AS refreshed_at"}
    lake.declare(CLAIMS, service_levels={"claims": {"sla": "06:30"}}, refreshes=never)
    assert build_definitions(lake.folder.root).resolve_schedule_def("at_each_sla").cron_schedule == "30 6 * * *"
    checks = execute(lake, "check_last_mile").get_asset_check_evaluations()
    assert {check.check_name: check.passed for check in checks} == {"refresh_ran": False, "refresh_on_time": False}


def test_the_manuals_example_runs(lake):
    page = (Path(__file__).parents[2] / "docs" / "checks.md").read_text("utf-8")
    with (lake.folder.root / "monitor.yaml").open("w") as settings:
        settings.write("warehouse: {duckdb: warehouse.duckdb}\ndashboards: '*.lvdash.json'\n")
        settings.writelines(re.findall(r"```yaml\n(.*?)```", page, re.DOTALL))
    rows = "1,paid,5,TX,2026-03-10,2026-03-10 23:00\n1,void,0,TX,2026-03-10,2026-03-10 23:00\n"
    (lake.folder.root / "landing").mkdir()
    (lake.folder.root / "landing" / "claims-1.csv").write_text(f"claim_id,status,amount,state,filed,loaded_at\n{rows}")
    assert (execute(lake).success, lake.rows("gold.claims_by_state")) == (True, [("TX", 5)])
