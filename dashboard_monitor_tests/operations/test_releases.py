"""What is said of a dashboard after a release or a rollback."""

import pytest

from dashboard_monitor.gate.release import release_hold, roll_back
from dashboard_monitor.operations.health import assess
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import BETTER, CLAIMS, GOOD, MONDAY, REPEATED, TUESDAY, WEDNESDAY, Lake
from dashboard_monitor_tests.gate.test_incremental import DAYS, POSITIVE, land
from dashboard_monitor_tests.monitor import Monitor
from dashboard_monitor_tests.operations.test_banner import RELEASED, UNDATED, settle, told

TABLES = CLAIMS | {"gold.copy": {"sql": "SELECT * FROM gold.totals"}}


def run(lake, night, claims=None, tables=TABLES):
    settle(lake.folder, night, tables=tables)
    lake.night(night, claims)
    Monitor(lake.folder, night).again()


def said(lake, night, kind="released"):
    """The dashboard's state, and its concerns of one kind."""
    (health,) = assess(lake.folder.project, lake.folder.ledger, night).dashboards
    return health.state, [each.message for each in health.concerns if each.kind == kind]


@pytest.fixture
def lake(empty_folder):
    empty_folder.dashboard(board(data("SELECT * FROM gold.copy"), tile("COUNT(*)")))
    return Lake(empty_folder)


@pytest.fixture
def released(lake):
    run(lake, MONDAY, GOOD)
    run(lake, TUESDAY, REPEATED)
    release_hold(lake.folder.project, "gold.totals", "ops", "They are real")
    run(lake, TUESDAY)
    return lake


def test_released_rows_flag_all_that_is_built_from_them_until_others_pass(released):
    why = "It has rows that did not pass unique_id on silver.claims. ops released them for 2026-03-10: They are real"
    assert told(released.folder) == (RELEASED.format(10), None)
    assert said(released, TUESDAY) == ("flagged", [why])
    assert [each["message"] for each in released.folder("status", "--json").json if each["kind"] == "released"] == [why]

    run(released, WEDNESDAY, BETTER)
    assert told(released.folder) == (UNDATED.format(11), None)

    roll_back(released.folder.project, "gold.totals", "ops", "Back again")
    assert said(released, WEDNESDAY) == ("flagged", [why])


def test_released_rows_that_pass_a_mended_check_are_right(released):
    run(released, TUESDAY, tables=TABLES | {"silver.claims": {"checks": [{"unique": ["id"], "where": "id < 4"}]}})
    assert told(released.folder) == (UNDATED.format(10), None)


def test_an_incremental_table_is_flagged_while_it_keeps_a_released_row(lake):
    tables = {"gold.days": DAYS | {"checks": [POSITIVE]}}
    lake.folder.dashboard(board(data("SELECT * FROM gold.days"), tile("MAX(n)")))
    land(lake, (0, 1), (0, -1))
    run(lake, MONDAY, tables=tables)
    release_hold(lake.folder.project, "gold.days", "ops", "A refund")
    land(lake, (0, 1), (0, -1), (1, 1))
    run(lake, TUESDAY, tables=tables)
    state, (why,) = said(lake, TUESDAY)
    assert state == "flagged" and why.endswith("ops released them for 2026-03-09: A refund")
    land(lake, (0, 1), (1, 1))
    run(lake, TUESDAY, tables=tables)
    assert said(lake, TUESDAY)[1] == []


@pytest.fixture
def rolled_back(lake):
    lake.folder.dashboard(board(data("SELECT * FROM gold.totals"), tile("COUNT(*)")))
    run(lake, MONDAY, GOOD, CLAIMS)
    run(lake, TUESDAY, BETTER, CLAIMS)
    roll_back(lake.folder.project, "gold.totals", "ops", "A bad day")
    return lake


def test_a_rollback_is_told_as_one(rolled_back):
    why = (
        "ops rolled back the publish of gold.totals for 2026-03-10. "
        "It has its rows of 2026-03-09 again, and its widgets have not been computed since."
    )
    assert said(rolled_back, TUESDAY, "not_evaluated") == ("held", [why])


def test_the_night_that_was_rolled_back_is_still_due(rolled_back):
    release_hold(rolled_back.folder.project, "gold.totals", "ops", "Monday's will do", discard=True)
    Monitor(rolled_back.folder, TUESDAY).again()
    assert said(rolled_back, TUESDAY, "stale") == ("stale", ["Its last night is 2026-03-09, and 2026-03-10 is due."])


def test_rows_that_only_a_rollback_held_did_pass_their_checks(rolled_back):
    release_hold(rolled_back.folder.project, "gold.totals", "ops", "It was a good day")
    Monitor(rolled_back.folder, TUESDAY).again()
    assert told(rolled_back.folder) == (UNDATED.format(10), None)
