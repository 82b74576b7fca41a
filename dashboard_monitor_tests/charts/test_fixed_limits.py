"""Thresholds and ranges on a chart's latest whole week or month."""

from datetime import date

import pytest

from dashboard_monitor.night.accepting import accept_tile
from dashboard_monitor_tests.builders import line
from dashboard_monitor_tests.charts.conftest import SO_FAR

FEBRUARY, LAST_WEEK = "month(day) = 2", "day BETWEEN '2026-03-02' AND '2026-03-08'"
WHOLE_WEEKS = "SELECT * FROM gold.daily WHERE day < date_trunc('WEEK', current_date())"


def limit(business, **rule):
    business.folder.rules("alert_rules", {"rules": [{"name": "limit", "type": "ANOMALY"} | rule]})


@pytest.mark.parametrize(
    ("rule", "factor", "message"),
    [
        ({"threshold": 5}, 1, None),
        ({"threshold": 5}, 0.9, "below the expected"),
        ({"threshold": 5, "direction": "up"}, 0.9, None),
        ({"max": 40_000}, 1, None),
        ({"max": 40_000}, 2, "but must be at most"),
        ({"min": 100}, 0, "but must be at least"),
    ],
)
def test_a_fixed_limit_applies_to_the_latest_whole_month(business, rule, factor, message):
    limit(business, **rule)
    business.show(line("MONTH"), sql=SO_FAR)
    business.scale(FEBRUARY, factor)
    flags = business.next()
    assert [(flag.rule, flag.period) for flag in flags] == [("limit", date(2026, 2, 1))] * bool(message)
    assert all(message in flag.message for flag in flags)


@pytest.mark.parametrize(("rule", "since"), [({"max": 8000}, "2026-03-02"), ({"threshold": 20}, "2026-02-23")])
def test_it_needs_no_long_history_and_a_declared_date_is_no_excuse(business, rule, since):
    rules = [{"name": "limit", "type": "ANOMALY"} | rule]
    business.folder.rules("alert_rules", {"rules": rules, "calendar": [{"name": "sale", "dates": ["2026-03-04"]}]})
    business.show(line("WEEK"), sql=f"{SO_FAR} AND day >= '{since}'")
    business.scale(LAST_WEEK, 2)
    assert [flag.period for flag in business.next()] == [date(2026, 3, 2)]
    business.scale(LAST_WEEK, 0.5)
    assert "limit" not in [flag.rule for flag in business.next() if flag.period == date(2026, 3, 2)]
    assert [ending.kind for ending in business.endings] == ["recovered"]


@pytest.mark.parametrize("rule", [{"threshold": 20}, {"min": 6000}, {"type": "SLICE_DEVIATION", "threshold": 20}])
def test_a_week_that_has_only_begun_breaks_no_limit(business, rule):
    limit(business, **rule)
    business.show(line("WEEK", color="state"), sql=SO_FAR)
    business.night = date(2026, 3, 6)
    assert business.nights(4) == []


def test_a_threshold_still_sees_a_week_under_way_move(business):
    limit(business, threshold=20)
    business.show(line("WEEK"), sql=SO_FAR)
    assert business.next() == []
    business.scale("day = '2026-03-11'", 3)
    (flag,) = business.next()
    assert (round(flag.value, -2), round(flag.expected, -2)) == (5000, 3000) and "above the expected" in flag.message


def test_a_mark_is_judged_too(business):
    limit(business, type="SLICE_DEVIATION", threshold=20)
    business.show(line("WEEK", color="state"), sql=SO_FAR)
    business.spoil(f"DELETE FROM gold.daily WHERE {LAST_WEEK} AND state = 'NV'")
    assert [(flag.slice, flag.value) for flag in business.next()] == [("NV", 0)]


@pytest.mark.parametrize("rule", [{"min": 1}, {"threshold": 20}])
def test_a_blank_period_breaks_it(business, rule):
    limit(business, **rule)
    business.show(line("WEEK", "AVG(amount)"), sql=SO_FAR)
    business.scale(LAST_WEEK, "NULL")
    assert [(flag.period, flag.value) for flag in business.next()] == [(date(2026, 3, 2), None)]


def test_the_week_after_a_one_off_is_compared_with_the_week_before_it(business):
    limit(business, threshold=20)
    business.show(line("WEEK"), sql=WHOLE_WEEKS)
    business.scale(LAST_WEEK, 2)
    assert business.next()
    accept_tile(business.folder.ledger, "c", author="ops", reason="a sale", one_off=True)
    assert business.next() == []
    business.night = date(2026, 3, 15)
    assert [flag for flag in business.next() if flag.rule == "limit"] == []


def test_a_new_normal_does_not_lift_a_range(business):
    limit(business, max=8000)
    business.show(line("WEEK"), sql=WHOLE_WEEKS)
    assert business.next() == []
    accept_tile(business.folder.ledger, "c", author="ops", reason="a new level")
    business.scale(LAST_WEEK, 2)
    assert [flag.rule for flag in business.next()] == ["limit"]


@pytest.mark.parametrize("rule", [{"max": 8000}, {"threshold": 20}])
def test_a_blocking_limit_holds_the_load_that_breaks_it(business, rule):
    limit(business, blocking=True, **rule)
    business.folder.configure(tables={"gold.shown": {"sql": "SELECT * FROM gold.daily"}})
    business.show(line("WEEK"), sql=WHOLE_WEEKS.replace("daily", "shown"))
    assert business.folder.publish(date(2026, 3, 10)) == {}
    business.scale(LAST_WEEK, 2)
    assert "it breaks the rule limit" in business.folder.publish(date(2026, 3, 11))["gold.shown"]
