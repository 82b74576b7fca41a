import pytest

from dashboard_monitor.errors import HeldError
from dashboard_monitor.gate.external import publish_tables
from dashboard_monitor.gate.release import release_hold, roll_back
from dashboard_monitor.model.gate import Waiver
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import (
    BETTER,
    CLAIMS,
    GOOD,
    GOOD_TOTALS,
    MONDAY,
    REPEATED,
    TUESDAY,
    WEDNESDAY,
)
from dashboard_monitor_tests.gate.test_state_machine import dying_after


def offer(lake, amounts, **bounds):
    lake.declare({"gold.t": {"checks": [{"range": {"column": "amount", **bounds}}]}})
    lake.load("staging.t", amounts, "amount")
    return publish_tables(lake.folder.project, {"gold.t": "staging.t"}, MONDAY)


def held(lake, amounts, **bounds):
    with pytest.raises(HeldError):
        offer(lake, amounts, **bounds)


def release(lake, table="gold.t"):
    return release_hold(lake.folder.project, table, "ops", "it is right")


def test_a_refused_release_waives_nothing(lake):
    held(lake, "(5000), (-7)", max=1000)
    lake.declare({"gold.t": {"checks": [{"range": {"column": "amount", "min": 0, "max": 9000}}]}})
    with pytest.raises(HeldError, match="amount = -7"):
        release(lake)
    assert lake.folder.ledger.select(Waiver) == []
    held(lake, "(5000), (-7)", min=0, max=9000)
    release(lake)
    assert lake.rows("gold.t") == [(-7,), (5000,)]


def test_a_waiver_ends_with_an_edit_a_rollback_or_other_rows(lake):
    offer(lake, "(1)", max=9)
    held(lake, "(50)", max=9)
    release(lake)
    assert offer(lake, "(50)", max=9)[0].author == "ops"
    held(lake, "(50)", min=60)
    for _ in range(2):
        roll_back(lake.folder.project, "gold.t", "ops", "it is wrong")
        held(lake, "(50)", max=9)
        assert lake.rows("gold.t") == [(1,)]
        release(lake)
    assert offer(lake, "(2)", max=9)[0].author is None
    held(lake, "(50)", max=9)


def test_a_release_from_the_tile_gate_does_not_cover_another_tile(lake):
    lake.folder.dashboard(board(data("SELECT * FROM gold.t"), tile("1 / SUM(amount)")))
    offer(lake, "(1)", max=9)
    held(lake, "(0)", max=9)
    lake.folder.dashboard(board(data("SELECT * FROM gold.t"), tile("2 / SUM(amount)")), "second")
    with pytest.raises(HeldError, match="on second"):
        release(lake)
    release(lake)
    assert lake.rows("gold.t") == [(0,)]


def test_a_replay_moves_what_is_built_from_a_released_table(lake):
    lake.declare(CLAIMS | {"gold.grand": {"sql": "SELECT SUM(amount) AS amount FROM gold.totals"}})
    lake.night(MONDAY, REPEATED)
    release(lake, "gold.totals")
    assert (lake.night(MONDAY), lake.rows("gold.grand")) == ({}, [(37,)])


def test_a_rollback_that_is_killed_after_its_swap_leaves_a_hold(lake):
    lake.night(MONDAY, GOOD)
    lake.night(TUESDAY, BETTER)
    with dying_after(3):
        roll_back(lake.folder.project, "gold.totals", "ops", "cents")
    assert lake.rows("gold.totals") == GOOD_TOTALS
    assert "may not have finished" in lake.held(TUESDAY)["gold.totals"]
    assert lake.night(TUESDAY) == {"gold.totals": "ops rolled gold.totals back: cents"}


@pytest.mark.parametrize(("bad", "is_mended"), [("(2, 'CA', 2000)", False), ("(1, 'TX', 10)", True)])
def test_a_new_days_rows_do_not_bring_rolled_back_ones_with_them(lake, bad, is_mended):
    lake.declare({"gold.t": {"sql": "SELECT *, MAP('id', id) AS tags FROM silver.claims"}})
    lake.night(MONDAY, "(1, 'TX', 10)")
    lake.night(TUESDAY, f"(1, 'TX', 10), {bad}")
    roll_back(lake.folder.project, "gold.t", "ops", "it is wrong")
    assert lake.night(WEDNESDAY, f"(1, 'TX', 10), {bad}, (3, 'NY', 5)") == {
        "gold.t": "ops rolled gold.t back: it is wrong"
    }
    assert len(lake.rows("gold.t")) == 1
    if is_mended:
        lake.night(WEDNESDAY, "(1, 'TX', 10), (2, 'CA', 20), (3, 'NY', 5)")
    else:
        release(lake)
    assert (lake.held(WEDNESDAY), len(lake.rows("gold.t"))) == ({}, 3)


def test_a_short_load_that_was_rolled_back_is_mended_by_the_rest_of_it(lake):
    lake.declare({"gold.t": {"sql": "SELECT * FROM silver.claims"}})
    lake.night(MONDAY, "(1, 'TX', 10)")
    lake.night(TUESDAY, GOOD)
    roll_back(lake.folder.project, "gold.t", "ops", "it is short")
    assert lake.night(TUESDAY, BETTER) == {}


def stamped(lake, night, rows, hour=1):
    lake.load("silver.claims", rows)
    lake.folder.sql(f"ALTER TABLE silver.claims ADD loaded_at TIMESTAMP DEFAULT '{night} {hour}:00:00'")
    return lake.night(night)


@pytest.mark.parametrize("night", [TUESDAY, WEDNESDAY])
def test_a_time_of_loading_does_not_undo_a_rollback(lake, night):
    lake.declare({"gold.t": {"sql": "SELECT * FROM silver.claims"}})
    more = ", (3, 'NY', 5)" * (night > TUESDAY)
    stamped(lake, MONDAY, "(1, 'TX', 10)")
    stamped(lake, TUESDAY, "(1, 'TX', 10), (2, 'CA', 2000)")
    roll_back(lake.folder.project, "gold.t", "ops", "cents")
    assert list(stamped(lake, night, f"(1, 'TX', 10), (2, 'CA', 2000){more}", hour=2)) == ["gold.t"]
    assert len(lake.rows("gold.t")) == 1
    assert stamped(lake, night, f"(1, 'TX', 10), (2, 'CA', 20){more}", hour=3) == {}


def test_a_running_total_does_not_undo_a_rollback(lake):
    lake.night(MONDAY, GOOD)
    lake.night(TUESDAY, f"{GOOD}, (4, 'TX', 1000)")
    roll_back(lake.folder.project, "gold.totals", "ops", "cents")
    assert list(lake.night(WEDNESDAY, f"{GOOD}, (4, 'TX', 1000), (5, 'TX', 1)")) == ["gold.totals"]
    assert lake.rows("gold.totals") == GOOD_TOTALS
