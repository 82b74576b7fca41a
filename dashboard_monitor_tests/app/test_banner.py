from dashboard_monitor.ledger.holds import open_holds
from dashboard_monitor.ledger.incidents import open_incidents
from dashboard_monitor_tests.banners import TABLE, banner
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import CLAIMS, GOOD, MONDAY, REPEATED, TUESDAY, Lake
from dashboard_monitor_tests.monitor import Monitor
from dashboard_monitor_tests.operations.test_banner import FLAGGED, HELD, RELEASED, RIGHT, settle


def test_a_release_in_the_app_reaches_the_banner(empty_folder, start):
    lake = Lake(empty_folder)
    lake.declare(CLAIMS, end_date=TUESDAY, status_table=TABLE)
    empty_folder.dashboard(board(data("SELECT * FROM gold.totals"), tile("SUM(amount)")))
    for night, claims in ((MONDAY, GOOD), (TUESDAY, REPEATED)):
        lake.night(night, claims)
        Monitor(empty_folder, night).again()
    assert banner(empty_folder) == (HELD, None)

    seen = open_holds(CLAIMS, empty_folder.ledger)["gold.totals"][-1].recorded_at.isoformat()
    start().post("/holds/release", data={"table": "gold.totals", "seen": seen, "reason": "Real", "action": "publish"})
    assert banner(empty_folder) == (RELEASED.format(10), None)


def test_an_acceptance_and_its_undoing_reach_the_banner_at_once(monitor, start):
    settle(folder := monitor.folder)
    web, incidents = start(), open_incidents(folder.ledger)
    for action, sentence in (("one-off", RIGHT.format(10)), ("undo", FLAGGED)):
        for incident in incidents:
            web.post(f"/incidents/{incident.id}", data={"action": action, "reason": "Rebilled"})
        assert banner(folder) == (sentence, TUESDAY)
