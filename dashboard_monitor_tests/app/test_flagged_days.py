from dashboard_monitor_tests.app.conftest import words
from dashboard_monitor_tests.monitor import DAILY, Monitor
from dashboard_monitor_tests.night import test_flagged_days as days


def test_an_ended_incidents_day_is_shown_accepted_and_taken_back(empty_folder, start):
    empty_folder.sql(DAILY)
    monitor = Monitor(empty_folder)
    path = f"/incidents/{days.start(monitor)}"
    assert days.after(monitor) == days.FLAGGED
    web = start()
    assert "2026-03-10 has not been mended, and is in Window" in words(web.get("/"))
    assert 'value="one-off"' in web.get(path).text
    assert "Accepted as a one-off" in words(web.post(path, data={"action": "one-off", "reason": "A sale"}))
    assert days.states(monitor) == days.RIGHT and 'value="one-off"' not in web.get(path).text
    web.post(path, data={"action": "undo", "reason": "A bug"})
    assert days.states(monitor) == days.FLAGGED
