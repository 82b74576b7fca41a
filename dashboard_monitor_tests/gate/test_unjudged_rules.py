"""A blocking rule that cannot be evaluated keeps the gate shut, for the tables that it would have guarded."""

from unittest.mock import patch

import pytest

from dashboard_monitor.engines.duckdb.reader import DuckDBReader
from dashboard_monitor.gate.building import build
from dashboard_monitor.gate.tile_gate import judge_tiles
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import GOOD, MONDAY, TUESDAY

CAP = {"name": "cap", "type": "ANOMALY", "max": 100, "blocking": True}
NULLS = {"name": "cap", "type": "DRIFT", "watch": "null_rate", "max": 50, "blocking": True}
SLICED = {"name": "cap", "type": "SLICE_DEVIATION", "max": 100, "blocking": True}
ROWS = data("SELECT * FROM gold.a")


@pytest.fixture
def lake(lake):
    lake.declare({f"gold.{name}": {"sql": "SELECT * FROM silver.claims"} for name in "abc"}, slice_by=["state"])
    lake.folder.dashboard(board(ROWS, tile("SUM(amount)", title="Paid")))
    lake.folder.dashboard(board(data("SELECT * FROM gold.b"), tile("COUNT(1)", title="Rows")), "other")
    lake.load("silver.claims", GOOD)
    return lake


def held_under(lake, *rules):
    lake.folder.rules("alert_rules", {"rules": list(rules)})
    with lake.gate(TUESDAY) as gate:
        results = judge_tiles(gate, [build(gate, table) for table in gate.medallion.values()])
    held = {each.table: each.message for each in results if each.shuts_gate}
    assert all("the blocking rule cap cannot be evaluated" in why for why in held.values())
    return sorted(held)


@pytest.mark.parametrize(("widget", "held"), [("Paid", ["gold.a"]), ("Rows", [])])
def test_an_unreadable_dashboard_holds_what_it_read_if_the_rule_covered_it(lake, widget, held):
    assert lake.folder("run", "--date", MONDAY).code == 0
    (lake.folder.root / "claims.lvdash.json").write_text("{")
    assert held_under(lake, CAP | {"scope": {"widget": widget}}) == held


@pytest.mark.parametrize(("scope", "held"), [({}, ["gold.a", "gold.b", "gold.c"]), ({"dashboard": "claims"}, [])])
def test_one_that_was_never_seen_could_read_anything(lake, scope, held):
    (lake.folder.root / "new.lvdash.json").write_text("{")
    assert held_under(lake, CAP | {"scope": scope}) == held


@pytest.mark.parametrize(
    ("rule", "scope", "held"),
    [
        (CAP, {"widget": "Renamed"}, ["gold.a", "gold.b"]),
        (NULLS, {"column": "dropped"}, ["gold.a", "gold.b"]),
        (NULLS, {"column": "amount"}, []),
        (SLICED, {"column": "state", "slice": "NV"}, []),
    ],
)
def test_a_scope_that_matches_nothing_holds_what_dashboards_read(lake, rule, scope, held):
    assert held_under(lake, rule | {"scope": scope}) == held


def test_the_hold_and_status_name_the_rule(lake):
    lake.folder.rules("alert_rules", {"rules": [CAP | {"scope": {"widget": "Renamed"}}]})
    assert sorted(lake.night(MONDAY)) == ["gold.a", "gold.b"]
    said = "rule cap cannot be evaluated: its scope (widget: Renamed) matches no tile or dataset"
    assert any(said in each["message"] for each in lake.folder("status", "--json").json if each["kind"] == "held")


def test_a_failed_query_holds_only_under_a_rule_that_needs_it(lake):
    lake.folder.dashboard(board(data("SELECT *, CAST(state AS INT) AS code FROM gold.a"), tile("SUM(amount)")))
    assert held_under(lake, CAP | {"name": "on tiles"}) == []
    assert held_under(lake, NULLS) == ["gold.a"]


def test_a_tile_that_never_computed_holds_its_table_unless_the_rule_is_overridden_there(lake):
    lake.folder.dashboard(board(ROWS, tile("SUM(amount)"), tile("SUM(never)", "broken")))
    assert held_under(lake, CAP) == ["gold.a"]
    spared = {"name": "spared", "type": "ANOMALY", "max": 1, "scope": {"widget": "broken"}, "overrides": ["cap"]}
    assert held_under(lake, CAP, spared) == []


@pytest.mark.parametrize("scope", [{}, {"dashboard": "other"}])
def test_a_rule_recomputes_only_the_dashboards_that_read_the_table(lake, scope):
    lake.folder.rules("alert_rules", {"rules": [CAP | {"scope": scope}]})
    with lake.gate(TUESDAY) as gate:
        built = build(gate, gate.medallion["gold.a"])
        with patch.object(DuckDBReader, "query", autospec=True, side_effect=DuckDBReader.query) as query:
            (result,) = judge_tiles(gate, [built])
    assert result.outcome == "passed"
    assert query.called and not [call for call in query.call_args_list if "gold.b" in call.args[1]]
