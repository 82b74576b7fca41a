from dashboard_monitor_tests.gate.conftest import BETTER, GOOD, MONDAY, REPEATED, TUESDAY


def test_a_released_failure_is_not_told_again_when_its_night_runs_again(lake):
    lake.night(MONDAY, REPEATED)
    lake.folder("release", "gold.totals", "--reason", "it is right")
    lake.night(MONDAY)
    again = lake.folder("deliver")
    assert "[CRITICAL" not in again.out + again.err


def test_a_rolled_back_table_is_not_said_to_show_the_night_that_was_taken_out(lake):
    lake.night(MONDAY, GOOD)
    lake.night(TUESDAY, BETTER)
    told = lake.folder("rollback", "gold.totals", "--reason", "cents")
    assert "gold.totals held at its previous publish" in told.out + told.err
