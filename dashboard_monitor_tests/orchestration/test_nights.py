"""Whole nights, through the command and real Dagster jobs."""

from datetime import date

import pytest

from dashboard_monitor.ledger.rules import seed_rules
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.night.calendar import Nights
from dashboard_monitor.night.collection import run_collector
from dashboard_monitor.night.detection import run_detection
from dashboard_monitor_tests.builders import board, data, tile

NIGHT = date(2026, 3, 14)
TO_DATE = data("SELECT * FROM gold.claims WHERE filed < current_date()")


@pytest.fixture
def folder(folder):
    folder.configure(slice_by=["state"])
    folder.dashboard(board(TO_DATE, tile("SUM(id)")))
    return folder


def values(folder):
    return {(str(kpi.date), kpi.value, kpi.standing) for kpi in folder.kpis()}


def test_running_a_night_twice_doubles_nothing(folder):
    def counts():
        assert folder("run", "--date", NIGHT).code == 0
        return [
            folder.query_ledger(f"SELECT count(*) FROM {view}")[0][0]
            for view in (Stage.KPIS, Stage.SLICES, "stage_runs", Stage.PROFILES)
        ]

    first = counts()
    assert first[:3] == [1, 4, 5]
    assert counts() == first


def test_a_backfill_reconstructs_and_keeps_what_was_observed(folder):
    folder("run", "--date", "2026-03-13")
    folder.sql("UPDATE gold.claims SET id = 1000 WHERE id = 1")
    assert folder("run", "--from", "2026-03-12", "--to", NIGHT).code == 0
    folder("run", "--date", "2026-02-01")
    assert values(folder) == {
        ("2026-02-01", 1000, "reconstructed"),
        ("2026-03-12", 1014, "reconstructed"),
        ("2026-03-13", 31, "observed"),
        ("2026-03-14", 1062, "reconstructed"),
    }


def test_a_tile_that_ignores_the_clock_gets_no_false_history(folder):
    folder.dashboard(board(data(), tile("SUM(id)")))
    folder("run", "--from", "2026-03-13", "--to", "2026-03-13")
    folder.sql("DELETE FROM gold.claims WHERE id > 1")
    folder("run", "--date", NIGHT)
    assert values(folder) == {("2026-03-13", 63, "undated"), ("2026-03-14", 1, "observed")}
    assert folder("flags", "--json").json == []


def test_broken_parts_are_flags_and_the_rest_is_written(folder):
    datasets = [TO_DATE, data("SELECT * FROM gold.gone", name="lost")]
    folder.dashboard(board(datasets, tile("SUM(id)"), tile("SUM(nope)", "bad")))
    (folder.root / "cut.lvdash.json").write_text('{"pages": [')
    done = folder("run", "--date", NIGHT, "--json")
    assert done.code == 1
    assert {(flag["type"], flag["message"]) for flag in done.json} == {
        ("FAILURE", "The tile bad could not be computed."),
        ("FAILURE", "The profile of lost could not be computed."),
        ("FAILURE", "The dashboard cut could not be computed."),
    }
    assert {kpi.widget: kpi.value for kpi in folder.kpis()} == {"w": 63, "bad": None}
    assert len(folder.slices()) == 4


def test_a_crashed_collector_stops_neither_the_others_nor_detection(folder, monkeypatch):
    monkeypatch.setattr("dashboard_monitor.collect.observations.collect_kpis", lambda *_: 1 / 0)
    assert folder("run", "--date", NIGHT).code == 3
    (flag,) = folder.flags()
    assert (flag.type, flag.cause) == ("FAILURE", "ZeroDivisionError: division by zero")
    assert {row.reconciliation for row in folder.slices()} == {"not_evaluated"}
    assert folder.ledger.current(Observation, measure="row_count")[0].value == 6


def test_a_lost_warehouse_does_not_wipe_the_night(folder):
    folder("run", "--date", NIGHT)
    (folder.root / "warehouse.duckdb").write_bytes(b"not a database" * 2000)
    assert folder("run", "--date", NIGHT).code == 3
    assert values(folder) == {("2026-03-14", 63, "observed")}


def test_slices_that_do_not_add_up_are_a_flag(folder):
    project, ledger, night = folder.project, folder.ledger, Nights(NIGHT, NIGHT, observed=True)
    run_collector(Stage.KPIS, project, ledger, night)
    folder.sql("UPDATE gold.claims SET id = 2 WHERE id = 1")
    run_collector(Stage.SLICES, project, ledger, night)
    run_collector(Stage.CHARTS, project, ledger, night)
    assert [(flag.type, flag.message) for flag in run_detection(project, ledger, night).latest] == [
        ("CONSISTENCY", "w by state does not add up: SUM(id) is 63 in total, but 64 rolled up from its slices."),
        ("FAILURE", "The table profile_metrics could not be computed."),
    ]


def test_a_parameter_set_that_reaches_nothing_is_a_flag(folder):
    folder.configure(parameter_sets={"acme": {"custmer": "ACME"}})
    (flag,) = folder("run", "--date", NIGHT, "--json").json
    assert flag["cause"] == "the parameter set acme sets custmer, which no dataset declares"


def test_a_held_table_keeps_yesterdays_rows_and_is_still_monitored(empty_folder):
    folder = empty_folder
    folder.sql("CREATE SCHEMA silver; CREATE TABLE silver.a AS SELECT 1 AS id; CREATE TABLE silver.b AS SELECT 1 AS id")
    tables = {f"silver.{name}": {"checks": [{"unique": ["id"]}]} for name in "ab"}
    folder.configure(tables=tables | {f"gold.{name}": {"sql": f"SELECT * FROM silver.{name}"} for name in "ab"})
    datasets = [data(f"SELECT * FROM main.gold.{name}", name=name) for name in "ab"]
    folder.dashboard(board(datasets, *(tile("COUNT(1)", name, on=name) for name in "ab")))
    assert folder("run", "--date", "2026-03-13").code == 0

    folder.sql("INSERT INTO silver.a VALUES (1); INSERT INTO silver.b VALUES (2)")
    done = folder("run", "--date", NIGHT)
    assert done.code == 1
    assert "gold.a is held" in done.err
    tonight = folder.kpis(NIGHT, NIGHT)
    assert {kpi.widget: (kpi.value, kpi.standing) for kpi in tonight} == {"a": (1, "held"), "b": (2, "observed")}


def test_history_is_deleted_only_under_a_retention_setting(folder):
    def nights_kept_after(day):
        folder("run", "--date", day)
        return sorted(str(kpi.date) for kpi in folder.kpis())

    nights_kept_after("2025-01-01")
    assert nights_kept_after("2026-03-13") == ["2025-01-01", "2026-03-13"]
    folder.configure(keep_nights=150)
    assert nights_kept_after(NIGHT) == ["2026-03-13", "2026-03-14"]


def test_status_says_when_the_rules_file_is_not_what_is_in_force(folder):
    def differing(threshold):
        folder.rules("alert_rules", {"rules": [{"name": "jump", "type": "ANOMALY", "threshold": threshold}]})
        seed_rules(folder.ledger, folder.project.seed_rules)
        return [row["subject"] for row in folder("status", "--json").json if row["kind"] == "rule"]

    assert (differing(10), differing(20)) == ([], ["jump"])
