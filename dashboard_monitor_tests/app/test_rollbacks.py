"""What the app says once a table has been given its earlier rows again."""

from dashboard_monitor.gate.release import release_hold, roll_back
from dashboard_monitor_tests.app.conftest import ME, words
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import CLAIMS, GOOD, MONDAY, TUESDAY, Lake
from dashboard_monitor_tests.monitor import Monitor


def test_values_of_the_rows_that_went_do_not_stand_and_the_night_is_that_of_the_rows_that_came(empty_folder, web):
    lake, total = Lake(empty_folder), tile("SUM(amount)", title="Total")
    lake.declare(CLAIMS, end_date=TUESDAY)
    empty_folder.rules("metrics", {"metrics": {"total": {"titles": "Total"}}})
    empty_folder.dashboard(board(data("SELECT * FROM gold.totals"), total, second=[total]))
    for night, claims in ((MONDAY, GOOD), (TUESDAY, f"{GOOD}, (9, 'TX', 1)")):
        lake.night(night, claims)
        Monitor(empty_folder, night).again()
    assert "total Agree" in words(web.get("/metrics")) and "Outdated" not in words(web.get("/"))

    roll_back(empty_folder.project, "gold.totals", ME, "A bad day")
    assert f"gold.totals shows the night of {MONDAY}" in words(web.get("/holds"))
    assert f"keep the rows of the night of {MONDAY}" in words(web.get("/holds/release?table=gold.totals"))
    assert f"Last published for {MONDAY}" in words(web.get("/widget?id=claims/main/w"), "lineage")
    assert "Rolled back table gold.totals" in words(web.get("/history"))

    release_hold(empty_folder.project, "gold.totals", ME, "Monday's will do", discard=True)
    assert "total Not evaluated" in words(web.get("/metrics"))
    assert words(web.get("/")).count("Outdated") == 2
