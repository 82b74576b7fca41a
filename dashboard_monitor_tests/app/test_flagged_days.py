from dashboard_monitor_tests.app.conftest import words
from dashboard_monitor_tests.monitor import DAILY, Monitor
from dashboard_monitor_tests.night import test_flagged_days as days


def test_an_ended_incidents_day_is_shown_accepted_and_taken_back(empty_folder, start):
    empty_folder.sql(DAILY)
    monitor = Monitor(empty_folder)
    incident = days.start(monitor)
    path = f"/incidents/{incident}"
    assert days.after(monitor) == days.FLAGGED
    web = start()
    for page in map(web.get, ("/", "/dashboard?name=claims")):
        assert "2026-03-10 has not been mended, and is in Window" in words(page)
        assert f"accept {incident} --one-off --reason TEXT" in words(page) and f'href="{path}"' in page.text
    assert 'value="one-off"' in web.get(path).text
    assert "Accepted as a one-off" in words(web.post(path, data={"action": "one-off", "reason": "A sale"}))
    assert days.states(monitor) == days.RIGHT and 'value="one-off"' not in web.get(path).text
    undone = words(web.post(path, data={"action": "undo", "reason": "A bug"}))
    assert "No incident reopens, but its flagged days count again" in undone
    assert days.states(monitor) == days.FLAGGED
