"""Distinct counts to date, which grow more slowly as their period goes on."""

from datetime import date, timedelta

import pytest

from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.night.test_young_data import backfill

VISITS = """
CREATE OR REPLACE TABLE gold.daily AS
SELECT day, d * 1000 + n AS order_id, n % 8 AS branch, hash(d, n) % 400 AS customer, hash(n, d, 1) % 5000 AS visitor,
  ['TX', 'CA', 'NV', 'NY'][(customer // 2 % 4 + 1)::INT] AS state
FROM (SELECT d, DATE '2025-12-01' + d::INT AS day FROM range(160) AS days(d)), range(400) AS rows(n)
WHERE n < (280 + hash(d) % 40) * CASE WHEN dayofweek(day) IN (0, 6) THEN {weekend} ELSE 1 END
"""
"""About 300 orders a day. All 8 branches come on each, 210 of the 400 customers do, and few of the 5,000 visitors."""
COLUMNS = ("branch", "customer", "visitor", "order_id")


def show(monitor, period, weekend=1):
    monitor.folder.sql(VISITS.format(weekend=weekend))
    so_far = f"day >= date_trunc('{period}', current_date() - 1) AND day < current_date()"
    tiles = [tile(f"COUNT(DISTINCT {column})", column, where=so_far) for column in COLUMNS]
    monitor.folder.dashboard(board(data("SELECT * FROM gold.daily"), *tiles))


def on_tiles(found):
    return [(night, name) for night, name in found if any(name.startswith(column) for column in COLUMNS)]


@pytest.mark.parametrize(
    ("period", "first", "last", "weekend"),
    [
        ("WEEK", date(2026, 3, 4), date(2026, 4, 1), 1),
        ("WEEK", date(2026, 3, 4), date(2026, 4, 1), 0.3),
        ("MONTH", date(2026, 2, 10), date(2026, 4, 6), 1),
        ("MONTH", date(2026, 2, 10), date(2026, 4, 6), 0.3),
        ("QUARTER", date(2026, 3, 15), date(2026, 4, 12), 1),
    ],
)
def test_clean_data_raises_no_alert_at_a_first_restart_or_a_later_one(monitor, period, first, last, weekend):
    show(monitor, period, weekend)
    assert on_tiles(backfill(monitor, first, last)) == []


@pytest.mark.parametrize(
    ("period", "first", "night", "since", "wrong"),
    [
        ("WEEK", date(2026, 3, 4), date(2026, 3, 23), date(2026, 3, 23), COLUMNS),
        ("WEEK", date(2026, 3, 4), date(2026, 3, 19), date(2026, 3, 16), COLUMNS),
        ("MONTH", date(2026, 2, 24), date(2026, 4, 1), date(2026, 4, 1), COLUMNS),
        ("QUARTER", date(2026, 3, 4), date(2026, 3, 19), date(2026, 1, 1), COLUMNS),
    ],
)
def test_losing_half_of_them_is_flagged_until_they_are_back(monitor, period, first, night, since, wrong):
    show(monitor, period)
    assert on_tiles(backfill(monitor, first, night - timedelta(days=1))) == []
    monitor.spoil(f"DELETE FROM gold.daily WHERE day >= '{since}' AND customer % 2 = 0")
    monitor.spoil("UPDATE gold.daily SET branch = branch % 4")
    for _ in range(2):
        assert flagged(monitor.next()) >= set(wrong)
    show(monitor, period)
    assert flagged(monitor.next()) & set(wrong) == set()


def flagged(flags):
    return {flag.name for flag in flags if flag.severity != "info"}
