from datetime import UTC, datetime

from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.alerts.tracking import track_incidents
from dashboard_monitor.gate.release import release_hold
from dashboard_monitor.gate.replay import night_to_replay
from dashboard_monitor.ledger.incidents import open_incidents
from dashboard_monitor_tests.gate.conftest import MONDAY, TUESDAY, WEDNESDAY


def still_open(lake):
    project, ledger = lake.folder.project, lake.folder.ledger
    with open_outbox(project) as outbox:
        track_incidents(project, ledger, outbox, datetime.now(UTC))
    return sorted(each.message.partition(":")[0] for each in open_incidents(ledger))


def test_a_load_that_nothing_reads_is_told_and_replayed(lake):
    lake.declare({"bronze.feed": {"files": "feed.csv"}})
    file = lake.folder.root / "feed.csv"
    file.write_text("id\n1\n")
    lake.night(MONDAY)
    file.unlink()
    lake.night(TUESDAY)
    assert still_open(lake) == ["bronze.feed could not be built"]
    assert night_to_replay(lake.folder.project, lake.folder.ledger) == TUESDAY
    file.write_text("id\n2\n")
    lake.night(TUESDAY)
    assert (still_open(lake), night_to_replay(lake.folder.project, lake.folder.ledger)) == ([], None)


def test_only_a_build_ends_the_incident_of_one_that_failed(lake):
    lake.declare({"bronze.c": {"files": "c.csv"}, "gold.c": {"sql": "SELECT amount FROM bronze.c"}})
    file = lake.folder.root / "c.csv"
    file.write_text("id\n1\n")
    lake.night(MONDAY)
    assert still_open(lake) == ["gold.c could not be built"]
    file.unlink()
    lake.night(TUESDAY)
    release_hold(lake.folder.project, "gold.c", "ops", "skip the night", discard=True)
    assert still_open(lake) == ["bronze.c could not be built", "gold.c could not be built"]
    file.write_text("amount\n1\n")
    assert (lake.night(WEDNESDAY), still_open(lake)) == ({}, [])
