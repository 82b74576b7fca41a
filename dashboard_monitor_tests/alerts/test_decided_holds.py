"""What is told after someone has released or closed a hold."""

import pytest

from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.alerts.tracking import catch_up
from dashboard_monitor.errors import HeldError, InputError
from dashboard_monitor.gate.release import release_hold
from dashboard_monitor.ledger.holds import hold_decisions
from dashboard_monitor.ledger.incidents import open_incidents
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import GOOD, MONDAY, REPEATED, TUESDAY, WEDNESDAY, Lake

TABLES = {
    "gold.claims": {"sql": "SELECT * FROM silver.claims", "owner": "claims-team", "checks": [{"unique": ["id"]}]},
    "gold.states": {"sql": "SELECT DISTINCT state FROM gold.claims"},
}


@pytest.fixture
def lake(empty_folder):
    lake = Lake(empty_folder)
    lake.declare(TABLES, end_date=WEDNESDAY)
    empty_folder.dashboard(board(data("SELECT * FROM gold.claims"), tile("SUM(CAST(amount AS INT))", title="Billed")))
    empty_folder.dashboard(board(data("SELECT * FROM gold.states"), tile("COUNT(*)")), "states")
    with open_outbox(empty_folder.project):
        lake.night(MONDAY, GOOD)
    return lake


def still_open(lake):
    catch_up(lake.folder.project, lake.folder.ledger)
    return open_incidents(lake.folder.ledger)


def decide(lake, table, **how):
    return release_hold(lake.folder.project, table, "lead", f"As for {table}", **how)


def test_a_new_hold_does_not_bring_back_the_failure_of_one_that_was_closed(lake):
    lake.night(TUESDAY, "(1, 'TX', 'ten')")
    assert still_open(lake)[0].message.startswith("tile_gate on gold.claims failed")
    for table in TABLES:
        decide(lake, table, discard=True)
    assert not still_open(lake)
    lake.night(WEDNESDAY, REPEATED)
    (incident,) = still_open(lake)
    assert incident.message.startswith("unique_id on gold.claims failed") and "tile_gate" not in repr(incident)


def test_a_failure_that_was_closed_and_is_found_again_that_night_is_open_again(lake):
    lake.night(TUESDAY, REPEATED)
    for table in TABLES:
        decide(lake, table, discard=True)
    lake.night(TUESDAY)
    (incident,) = still_open(lake)
    assert "unique_id" in {symptom.check for symptom in incident.open_symptoms}


def test_a_table_that_only_waited_keeps_its_owner_troubles_only_its_readers_and_has_its_release_on_record(lake):
    lake.night(TUESDAY, REPEATED)
    assert still_open(lake)
    with pytest.raises((HeldError, InputError)):
        decide(lake, "gold.states")
    decide(lake, "gold.claims")
    (incident,) = still_open(lake)
    assert [(party.owner, party.dashboard) for party in incident.parties] == [("claims-team", "states")]
    decide(lake, "gold.states")
    assert [each.reason for each in hold_decisions(lake.folder.ledger)] == ["As for gold.states", "As for gold.claims"]
    assert not still_open(lake)
