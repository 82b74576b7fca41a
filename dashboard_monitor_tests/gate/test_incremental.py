from datetime import timedelta

import pytest

from dashboard_monitor.gate.external import publish_tables
from dashboard_monitor_tests.gate.conftest import MONDAY, THURSDAY, TUESDAY, WEDNESDAY

DAYS = {
    "sql": "SELECT * FROM bronze.days WHERE day BETWEEN :since AND :date",
    "incremental": {"column": "day", "days": 2},
}


def land(lake, *rows):
    """Each row is its day, counted from Monday, and its number."""
    lake.load("bronze.days", ", ".join(f"(DATE '{MONDAY + timedelta(day)}', {n})" for day, n in rows), "day, n")


def numbers(lake, table="gold.days"):
    return sorted(n for _, n in lake.rows(table))


@pytest.mark.parametrize(("later", "expected"), [([(0, 1), (0, 2), (3, 3)], [1, 2, 3]), ([(2, 2), (3, 3)], [1, 2, 3])])
def test_a_missed_night_loses_neither_late_rows_nor_days_that_the_source_has_dropped(lake, later, expected):
    lake.declare({"gold.days": DAYS})
    land(lake, (0, 1))
    lake.night(MONDAY)
    land(lake, *later)
    assert (lake.night(THURSDAY), numbers(lake)) == ({}, expected)
    assert lake.verdict(THURSDAY, "late_rows").outcome == "passed"


def test_silver_reaches_back_over_a_night_that_failed(lake):
    lake.declare({"silver.days": DAYS | {"checks": [{"range": {"column": "n", "min": 0}}]}})
    for night, rows in ((MONDAY, [(0, 1)]), (TUESDAY, [(0, -1), (1, 2)]), (THURSDAY, [(0, 1), (1, 2), (3, 3)])):
        land(lake, *rows)
        lake.night(night)
    assert numbers(lake, "silver.days") == [1, 2, 3]


@pytest.mark.parametrize(
    ("sql", "finding"),
    [
        (DAYS["sql"], "2 rows arrived outside the window and did not load, the earliest dated 2026-03-04"),
        ("SELECT day, SUM(n) AS n FROM bronze.days GROUP BY day", "new totals for 1 day arrived outside the window"),
    ],
)
def test_rows_that_arrive_before_the_window_are_a_warning(lake, sql, finding):
    lake.declare({"gold.days": DAYS | {"sql": sql}})
    land(lake, (-5, 1), (0, 2))
    lake.night(MONDAY)
    land(lake, (-5, 1), (-5, 7), (-5, 7), (0, 2), (1, 3))
    assert (lake.night(TUESDAY), numbers(lake)) == ({}, [1, 2, 3])
    verdict = lake.verdict(TUESDAY, "late_rows")
    assert (verdict.outcome, verdict.is_failure) == ("failed", False)
    assert verdict.message.startswith(finding)


def test_late_rows_are_counted_when_another_tool_stages_them(lake):
    lake.declare({"gold.days": {"incremental": DAYS["incremental"]}})
    for night, rows in ((MONDAY, [(0, 1)]), (TUESDAY, [(-5, 7), (0, 1), (1, 2)])):
        land(lake, *rows)
        publish_tables(lake.folder.project, {"gold.days": "bronze.days"}, night)
    assert (numbers(lake), lake.verdict(TUESDAY, "late_rows").offending_rows) == ([1, 2], 1)


def test_a_source_that_keeps_only_recent_hours_takes_no_row_out(lake):
    lake.declare({"gold.days": DAYS | {"sql": "SELECT * FROM bronze.days"}})
    hours = [f"(TIMESTAMP '2026-03-{day:02} {hour}:00:00', {day * 100 + hour})" for day in (9, 10) for hour in (10, 20)]
    for night, kept in ((MONDAY, hours[:2]), (TUESDAY, hours[1:])):
        lake.load("bronze.days", ", ".join(kept), "day, n")
        lake.night(night)
    assert numbers(lake) == [910, 920, 1010, 1020]
    assert (lake.night(WEDNESDAY).keys(), lake.verdict(WEDNESDAY, "late_rows").outcome) == (set(), "passed")


@pytest.mark.parametrize(
    ("later", "expected"), [([(1, 3)], [1, 2, 3]), ([(-5, 1), (1, 3)], [1, 3])], ids=["let go", "deleted"]
)
def test_a_day_of_the_window_is_emptied_only_if_the_source_goes_back_further(lake, later, expected):
    lake.declare({"gold.days": DAYS})
    for night, rows in ((MONDAY, [(-5, 1), (0, 2)]), (TUESDAY, later)):
        land(lake, *rows)
        lake.night(night)
    assert numbers(lake) == expected


@pytest.mark.parametrize("old_day", [[(-3, 2), (-3, 9)], [(-3, 2)]], ids=["replaced", "deleted"])
def test_an_old_row_that_changes_or_goes_is_a_warning(lake, old_day):
    lake.declare({"gold.days": DAYS})
    for night, rows in ((MONDAY, [(-3, 2), (-3, 3)]), (TUESDAY, old_day)):
        land(lake, (-5, 1), *rows, (0, 4))
        lake.night(night)
    assert lake.verdict(TUESDAY, "late_rows").message.startswith("new totals for 1 day")


def test_a_table_catches_up_when_its_source_comes_out_of_quarantine(lake):
    nightly = {"incremental": {"column": "day"}}
    checked = {"sql": "SELECT *, n % 2 AS side FROM bronze.days", "checks": [{"range": {"column": "n", "min": 0}}]}
    lake.declare(
        {
            "gold.sides": nightly | checked | {"quarantine_by": "side"},
            "gold.days": nightly | {"sql": "SELECT day, n FROM gold.sides"},
        }
    )
    rows = [(0, 1), (0, 2), (1, 3), (1, 4), (2, 6)]
    for night, bad in ((MONDAY, []), (TUESDAY, [(1, -2)]), (WEDNESDAY, [])):
        land(lake, *rows, *bad)
        assert lake.night(night) == {}
    assert numbers(lake) == [1, 2, 3, 4, 6]
