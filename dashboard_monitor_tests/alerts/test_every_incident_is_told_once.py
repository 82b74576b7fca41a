"""Nothing that happened goes untold, and one fault is told as one."""

from datetime import date, timedelta

from dashboard_monitor_tests.alerts.conftest import DUPLICATE, REPAIR, events, night
from dashboard_monitor_tests.builders import board, data, tile


def told(hook):
    return [each for request in hook.accepted for each in request.json["incidents"]]


def check_with(lake, *checks):
    tables = {"silver.claims": {"checks": list(checks)}, "gold.claims": {"sql": "SELECT * FROM silver.claims"}}
    lake.configure(tables=tables)


def test_a_night_that_was_held_and_then_killed_is_told_after_a_clean_one(lake, desk, service):
    desk.route({"team": (hook := service())})
    night(lake)
    lake.sql(DUPLICATE)
    assert lake.publish(date(2026, 3, 15))
    night(lake, 2, REPAIR)
    lake("deliver")
    assert [(each["event"], each["ending"]) for each in told(hook)] == [("opened", None), ("resolved", "recovered")]
    assert told(hook)[0]["title"].startswith("unique_id on silver.claims failed")


def test_one_repeated_load_is_one_incident(lake, desk, service):
    desk.route({"team": (hook := service())})
    check_with(lake, {"unique": "id"}, {"volume": {"max": 3}, "blocking": False})
    night(lake)
    night(lake, 1, "INSERT INTO silver.claims FROM silver.claims")
    assert len(events(hook)) == 1 and "volume on silver.claims warns" in str(told(hook)[0]["details"])


def test_a_warning_and_the_flags_that_it_explains_are_one_incident(lake, desk, service):
    desk.route({"team": (hook := service())})
    check_with(lake, {"unique": "id", "blocking": False})
    night(lake)
    night(lake, 1, "INSERT INTO silver.claims FROM silver.claims")
    night(lake, 2)
    assert len(events(hook)) == 1 and "Upstream, unique_id on silver.claims" in told(hook)[0]["cause"]


def test_a_check_that_was_loosened_has_not_recovered(lake, desk, service):
    desk.route({"team": (hook := service())})
    for offset, most in enumerate((1, 100)):
        check_with(lake, {"volume": {"max": most}, "blocking": False})
        night(lake, offset)
    assert [each["ending"] for each in told(hook)] == [None, "retired"]


def test_a_learned_warning_lasts_until_it_is_accepted(lake, desk, service):
    def gate(offset, rows):
        lake.sql(f"CREATE OR REPLACE TABLE silver.claims AS FROM range({rows})")
        found = lake("gate", "silver.claims", "--date", date(2026, 3, 1) + timedelta(days=offset), "--json").json
        return next(each["outcome"] for each in found if each["check"] == "volume")

    desk.route({"team": (hook := service())})
    lake.dashboard(board(data("SELECT 1 AS n"), tile("SUM(n)")))
    lake.configure(tables={"silver.claims": {"checks": [{"volume": "learned"}]}})
    assert [gate(offset, 100) for offset in range(8)][-1] == "passed"
    assert {gate(offset, 70) for offset in (8, 9, 10, 11, 12, 13, 90)} == {"failed"}
    ((incident, _),) = events(hook)
    assert lake("accept", incident, "--reason", "A region was sold").code == 0
    assert told(hook)[-1]["ending"] == "accepted"
    assert gate(91, 70) == "not_evaluated"  # it is learning the new level
