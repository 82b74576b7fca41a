"""A blocking rule that cannot be evaluated keeps the gate shut, for the tables that it would have guarded."""

import pytest

from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import BETTER, GOOD, MONDAY, TUESDAY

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
    held = lake.night(TUESDAY, BETTER)
    assert all("the blocking rule cap cannot be evaluated" in why for why in held.values())
    return sorted(held)


def test_an_unreadable_dashboard_holds_what_it_read_if_the_rule_covered_it(lake):
    assert lake.folder("run", "--date", MONDAY).code == 0
    (lake.folder.root / "claims.lvdash.json").write_text("{")
    assert held_under(lake, CAP | {"scope": {"widget": "Paid"}}) == ["gold.a"]
    assert held_under(lake, CAP | {"scope": {"widget": "Rows"}}) == []


def test_one_that_was_never_seen_could_read_anything(lake):
    (lake.folder.root / "new.lvdash.json").write_text("{")
    assert held_under(lake, CAP) == ["gold.a", "gold.b", "gold.c"]
    assert held_under(lake, CAP | {"scope": {"dashboard": "claims"}}) == []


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


def test_a_failed_query_holds_only_under_a_rule_that_needs_it(lake):
    lake.folder.dashboard(board(data("SELECT *, CAST(state AS INT) AS code FROM gold.a"), tile("SUM(amount)")))
    assert held_under(lake, CAP) == []
    assert held_under(lake, NULLS) == ["gold.a"]


def test_a_tile_that_never_computed_holds_its_table_unless_the_rule_is_overridden_there(lake):
    lake.folder.dashboard(board(ROWS, tile("SUM(amount)"), tile("SUM(never)", "broken")))
    assert held_under(lake, CAP) == ["gold.a"]
    spared = {"name": "spared", "type": "ANOMALY", "max": 1, "scope": {"widget": "broken"}, "overrides": ["cap"]}
    assert held_under(lake, CAP, spared) == []
