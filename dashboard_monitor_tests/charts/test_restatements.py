import json
from datetime import date

import pytest

from dashboard_monitor.night.accepting import accept_incident
from dashboard_monitor_tests.builders import bars, line, tile
from dashboard_monitor_tests.charts.conftest import SO_FAR

NOVEMBER = "day BETWEEN '2025-11-01' AND '2025-11-30'"
MONTH = "date_trunc('MONTH', current_date())"
LAST_MONTH = f"SELECT * FROM gold.daily WHERE day >= add_months({MONTH}, -1) AND day < {MONTH}"


def periods(flags):
    return sorted(str(flag.period) for flag in flags if flag.type == "RESTATEMENT")


@pytest.fixture
def monthly(business):
    business.show(line("MONTH", title="Sales"), sql=SO_FAR)
    assert business.next() == []
    return business


def test_it_says_what_moved_and_stays_until_it_is_put_back(monthly):
    monthly.scale(f"{NOVEMBER} AND state = 'TX' AND channel = 'web'", 0.2)
    (flag,) = monthly.next()
    assert flag.message == (
        "Sales for November 2025 was restated from 30,120 to 27,108, 10.0% below what was recorded. "
        "It was last seen unchanged on the night of 2026-03-10."
    )
    assert flag.drivers == ({"state": "TX", "channel": "web"},)
    assert "channel web and state TX (channel web as a whole went from 15,060 to 12,048)" in flag.cause
    assert periods(monthly.next()) == ["2025-11-01"]
    monthly.scale(f"{NOVEMBER} AND state = 'TX' AND channel = 'web'", 5)
    assert monthly.next() == []
    assert [ending.kind for ending in monthly.endings] == ["recovered"]


def test_a_mend_on_the_same_night_is_a_recovery(monthly):
    monthly.scale(NOVEMBER, 0.5)
    assert periods(monthly.next()) == ["2025-11-01"]
    monthly.scale(NOVEMBER, 2)
    assert periods(monthly.again()) == []
    assert [ending.kind for ending in monthly.endings if "past of Sales" in ending.sentence] == ["recovered"]


def test_a_change_that_no_longer_counts_when_its_night_is_run_again_has_not_stood_for_weeks(business):
    business.show(line("DAY", title="Sales"), sql=SO_FAR)
    business.scale("TONIGHT", 2)
    business.next()
    business.scale("day = '2026-03-10'", 0.05)
    assert periods(business.next()) == ["2026-03-10"]
    business.scale("day = '2026-03-10'", 10)
    assert periods(business.again()) == []
    sentence = "Retired: Sales for 2026-03-10 no longer counts as restated. It is now 1,003.9."
    assert any(ending.sentence.startswith(sentence) for ending in business.endings), business.endings


def test_many_periods_are_one_incident_and_can_be_accepted(monthly):
    monthly.scale("day < '2025-10-01'", 1.01)
    flags = monthly.next()
    assert periods(flags) == ["2025-07-01", "2025-08-01", "2025-09-01"]
    (incident,) = {flag.incident for flag in flags}
    accept_incident(monthly.folder.ledger, incident, author="finance", reason="A credit note")
    assert monthly.next() == []
    monthly.scale("day = '2025-09-15'", 0.9)
    assert periods(monthly.next()) == ["2025-09-01"]


def test_an_edit_is_named_as_the_cause(monthly):
    monthly.show(line("MONTH", title="Sales", where=f"NOT ({NOVEMBER} AND n = 0)"), sql=SO_FAR)
    (flag,) = monthly.next()
    assert "the old definition gives 30,120, so the edit explains all" in flag.cause


def test_a_backfill_does_not_hide_one(monthly):
    monthly.scale(NOVEMBER, 0.98)
    monthly.night = date(2026, 3, 12)
    monthly.backfill(2)
    assert periods(monthly.next()) == ["2025-11-01"]


def test_marks_that_trade_places_are_restated(business):
    business.show(line("MONTH", "COUNT(1)", color="state"), sql=SO_FAR)
    business.next()
    business.folder.sql(f"UPDATE gold.daily SET state = 'CA' WHERE {NOVEMBER} AND n = 0")
    (flag,) = business.next()
    assert "is still 1,200, but 2 of its marks were restated" in flag.message


def test_closed_windows_are_restated_unless_other_rows_can_move_them(business):
    share = f"SUM(amount) FILTER (WHERE day < {MONTH} AND day >= add_months({MONTH}, -1)) / SUM(amount)"
    business.show(tile(share), sql=SO_FAR)
    assert business.nights(2) == []
    business.show(tile("SUM(amount)", "month"), bars("state"), sql=LAST_MONTH)
    assert periods(business.nights(2)) == []
    business.scale("day = '2026-02-10'", 0.99)
    assert periods(business.next()) == ["2026-02-01"] * 2


@pytest.mark.parametrize("days_late", [3, 12])
def test_the_usual_lateness_is_learned(business, days_late):
    arrived = f"day + CAST(IF(n < 12, n % {days_late} + 1, 0) AS INT) < current_date()"
    business.show(line("DAY"), sql=f"{SO_FAR} AND {arrived}")
    nights = [business.next() for _ in range(6)]
    assert periods(flag for flags in nights for flag in flags) == []
    assert nights[-1] == []
    endings = business.folder.query_ledger(
        "SELECT ending FROM incident_history WHERE type = 'ANOMALY' AND severity = 'high'"
    )
    assert {json.loads(ending)["kind"] for (ending,) in endings if ending} == {"retired"}
    business.folder.sql("DELETE FROM gold.daily WHERE day = '2026-02-10'")
    assert periods(business.next()) == ["2026-02-10"]


def test_a_young_day_that_vanishes_is_not_taken_for_late_rows(business):
    business.show(line("DAY"), sql=SO_FAR)
    business.next()
    business.folder.sql("DELETE FROM gold.daily WHERE day = '2026-03-09'")
    assert periods(business.next()) == ["2026-03-09"]


def test_an_old_month_that_is_lost_has_not_left_a_window(monthly):
    monthly.folder.sql("DELETE FROM gold.daily WHERE day < '2025-08-01'")
    assert periods(monthly.next()) == ["2025-07-01"]


@pytest.mark.parametrize(("settles_after", "restated"), [(3, ["2026-02-01"]), (20, [])])
def test_settling_can_be_declared(business, settles_after, restated):
    business.folder.rules(
        "alert_rules", {"rules": [{"name": "r", "type": "RESTATEMENT", "settles_after": settles_after}]}
    )
    business.show(line("MONTH"), sql=SO_FAR)
    business.next()
    business.scale("day = '2026-02-10'", 1.1)
    assert periods(business.next()) == restated


def test_a_promoted_rule_holds_the_load_that_rewrites_a_month(business):
    folder = business.folder
    folder.configure(tables={"gold.shown": {"sql": "SELECT * FROM gold.daily WHERE day <= :date"}})
    folder.rules("alert_rules", {"rules": [{"name": "books", "type": "RESTATEMENT", "blocking": True}]})
    business.show(line("MONTH"), sql="SELECT * FROM gold.shown")
    assert folder.publish(date(2026, 3, 10)) == {}
    business.next()
    business.scale(NOVEMBER, 0.5)
    assert "November 2025 was restated" in folder.publish(date(2026, 3, 11))["gold.shown"]
    assert periods(business.next()) == []
    business.scale(NOVEMBER, 2)
    assert folder.publish(date(2026, 3, 12)) == {}


def test_a_month_that_doubles_while_it_settles_is_restated(business):
    business.night = date(2026, 3, 24)
    business.show(line("MONTH"), sql=SO_FAR)
    assert business.nights(9) == []
    business.scale("day BETWEEN '2026-03-01' AND '2026-03-31'", 2)
    assert periods(business.next()) == ["2026-03-01"]


def test_a_running_total_over_a_rolling_window_is_not_restated(business):
    rows = f"{SO_FAR} AND day >= current_date() - 40"
    business.show(
        line("DAY"), sql=f"SELECT day, SUM(SUM(amount)) OVER (ORDER BY day) AS amount FROM ({rows}) GROUP BY 1"
    )
    assert periods(business.nights(3)) == []


def test_the_mend_of_a_day_that_only_a_tiles_slice_flagged_is_no_restatement(business):
    rules = [{"name": "slices", "type": "SLICE_DEVIATION", "band": {}}, {"name": "past", "type": "RESTATEMENT"}]
    business.folder.rules("alert_rules", {"rules": rules})
    business.show(line("DAY"), tile("SUM(amount)", where="day = current_date() - 1"), sql=SO_FAR)
    business.backfill(14)
    business.scale("TONIGHT AND state = 'TX'", 3)
    assert "TX" in {flag.slice for flag in business.next()}
    business.next()
    business.scale("day = '2026-03-10' AND state = 'TX'", "1 / 3")
    business.scale("day = '2026-03-09' AND state = 'TX'", "1 / 3")
    assert periods(business.next()) == ["2026-03-09"]
