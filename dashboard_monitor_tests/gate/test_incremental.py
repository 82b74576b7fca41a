from datetime import date, timedelta

import pytest

from dashboard_monitor.gate.external import publish_tables
from dashboard_monitor.gate.release import release_hold, roll_back
from dashboard_monitor.gate.rhythm import next_due
from dashboard_monitor.ledger.nights import gate_results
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
        ("SELECT day, SUM(n) AS n FROM bronze.days GROUP BY day", "changes to 1 day arrived outside the window"),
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


def test_a_day_that_the_source_has_let_go_keeps_its_rows(lake):
    lake.declare({"gold.days": DAYS})
    for night, rows in ((MONDAY, [(-5, 1), (0, 2)]), (TUESDAY, [(1, 3)])):
        land(lake, *rows)
        assert lake.night(night) == {}
    assert numbers(lake) == [1, 2, 3]


@pytest.mark.parametrize("is_meant", [False, True])
@pytest.mark.parametrize("table", ["gold.days", "silver.days"])
def test_a_day_that_is_missing_from_the_window_holds_the_table(lake, table, is_meant):
    lake.declare({"gold.days": {"sql": "SELECT * FROM silver.days"}} | {table: DAYS})
    for night, rows in ((MONDAY, [(-5, 1), (0, 2)]), (TUESDAY, [(-5, 1), (1, 3)])):
        land(lake, *rows)
        held = lake.night(night)
    assert "its source has no rows for 2026-03-09, so 1 row would be lost" in held["gold.days"]
    assert numbers(lake, table) == [1, 2]
    if is_meant:
        assert release_hold(lake.folder.project, "gold.days", "ops", "they were void")[0].author == "ops"
    else:
        land(lake, (-5, 1), (0, 2), (1, 3))
    assert (lake.night(TUESDAY), numbers(lake)) == ({}, [1, 3] if is_meant else [1, 2, 3])


@pytest.mark.parametrize("old_day", [[(-3, 2), (-3, 9)], [(-3, 2)], []], ids=["replaced", "deleted", "whole day"])
def test_an_old_row_that_changes_or_goes_is_a_warning(lake, old_day):
    lake.declare({"gold.days": DAYS})
    for night, rows in ((MONDAY, [(-3, 2), (-3, 3)]), (TUESDAY, old_day)):
        land(lake, (-5, 1), *rows, (0, 4))
        lake.night(night)
    assert lake.verdict(TUESDAY, "late_rows").message.startswith("changes to 1 day")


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


@pytest.mark.parametrize(("state", "outcome"), [("'TX'", "passed"), ("'CA'", "failed"), ("NULL", "failed")])
def test_an_edit_to_old_text_is_a_warning_and_a_stamp_of_loading_is_none(lake, state, outcome):
    sql = "SELECT *, current_timestamp() AS loaded_at, CAST(:date AS STRING) AS batch FROM bronze.days"
    lake.declare({"gold.days": DAYS | {"sql": sql}})
    for night, first in ((MONDAY, "'TX'"), (TUESDAY, state)):
        states = ["'NY'", "'NY'", first, "'NY'"]
        rows = [f"(DATE '{MONDAY - timedelta(age)}', {each})" for age, each in enumerate(states)]
        lake.load("bronze.days", ", ".join(rows), "day, state")
        lake.night(night)
    verdict = lake.verdict(TUESDAY, "late_rows")
    assert verdict.outcome == outcome
    assert ("changes to 1 day" if outcome == "failed" else "loaded_at, batch") in verdict.message


@pytest.mark.parametrize("keeps_history", [True, False])
def test_a_weekly_table_is_empty_only_once_its_rows_are_due(lake, keeps_history):
    sql = "SELECT * FROM bronze.days" + " WHERE day = :date OR :date = DATE '2026-03-09'" * (not keeps_history)
    lake.declare({"gold.days": {"sql": sql, "incremental": {"column": "day"}}})
    land(lake, (-7, 1), (0, 2))
    lake.night(MONDAY)
    land(lake, (-7, 1), (0, 3))
    assert (lake.night(TUESDAY), lake.night(MONDAY + timedelta(6))) == ({}, {})
    assert numbers(lake) == [1, 3 if keeps_history else 2]
    assert "the load is empty" in lake.night(MONDAY + timedelta(7))["gold.days"]


@pytest.mark.parametrize(
    ("days", "due"),
    [
        (["2026-03-09"], "2026-03-10"),
        (["1970-01-01", "2026-03-09", "2026-03-10"], "2026-03-11"),
        (["2025-03-10", "2026-03-09"], "2026-03-10"),
        (["2026-02-09", "2026-02-23", "2026-03-02"], "2026-03-09"),
        (["2026-01-01", "2026-02-01", "2026-03-01"], "2026-04-01"),
        (["2026-01-31", "2026-02-28"], "2026-03-31"),
        (["2025-07-01", "2025-10-01", "2026-01-01"], "2026-04-01"),
        ([f"2026-03-{day:02}" for day in range(2, 21) if day % 7 > 1], "2026-03-23"),
        ([f"2026-03-{day:02}" for day in range(1, 21) if day != 14], "2026-03-21"),
    ],
)
def test_a_tables_dates_say_when_more_rows_are_due(days, due):
    assert str(next_due([date.fromisoformat(day) for day in days])) == due


POSITIVE = {"range": {"column": "n", "min": 0}}


def release_a_bad_row(lake, tables):
    lake.declare(tables)
    land(lake, (0, 1), (0, -1), (0, -1))
    assert "gold.days" in lake.night(MONDAY)
    release_hold(lake.folder.project, "gold.days", "ops", "a refund")
    return [(0, 1), (0, -1), (0, -1), (1, 2), (2, 3), (3, 4)]


@pytest.mark.parametrize(
    "tables",
    [
        {"gold.days": DAYS | {"checks": [POSITIVE]}},
        {"gold.days": DAYS | {"checks": [{"unique": "n"}]}},
        {"gold.days": DAYS | {"checks": [{"sql": "SELECT * FROM gold.days WHERE n < 0"}]}},
        {
            "silver.days": DAYS | {"checks": [POSITIVE]},
            "silver.middle": {"sql": "SELECT * FROM silver.days"},
            "gold.days": {"sql": "SELECT * FROM silver.middle"},
        },
    ],
    ids=["range", "unique", "sql", "silver"],
)
def test_a_released_row_holds_no_later_night_and_a_new_one_does(lake, tables):
    rows = release_a_bad_row(lake, tables)
    land(lake, *rows)
    assert (lake.night(TUESDAY), lake.night(WEDNESDAY), numbers(lake)) == ({}, {}, [-1, -1, 1, 2, 3])
    land(lake, *rows, (3, -1))
    assert "gold.days" in lake.night(THURSDAY)


def test_a_release_does_not_last_if_the_check_does_not_say_which_rows_offend(lake):
    check = {"sql": "SELECT DISTINCT 'negative' AS fault FROM gold.days WHERE n < 0"}
    land(lake, *release_a_bad_row(lake, {"gold.days": DAYS | {"checks": [check]}}), (1, -5))
    assert "gold.days" in lake.night(TUESDAY)


@pytest.mark.parametrize("ending", ["mend", "edit", "rollback"])
def test_a_released_row_is_judged_afresh_after(lake, ending):
    rows = release_a_bad_row(lake, {"gold.days": DAYS | {"checks": [POSITIVE]}})
    land(lake, *(each for each in rows if each[1] > 0 or ending != "mend"))
    assert lake.night(TUESDAY) == {}
    if ending == "edit":
        lake.declare({"gold.days": DAYS | {"checks": [{"range": {"column": "n", "min": 1}}]}})
    elif ending == "rollback":
        roll_back(lake.folder.project, "gold.days", "ops", "no refund after all")
    land(lake, *rows, (1, 9))
    assert "range_n" in lake.night(TUESDAY)["gold.days"]


BALANCED = {"balance": {"against": "bronze.paid", "by": ["day", "state"], "sum": "n"}}


@pytest.mark.parametrize(
    "checks",
    [
        [POSITIVE],
        [{"unique": "n"}],
        [{"sql": "SELECT * FROM gold.days WHERE n < 0"}],
        [BALANCED],
        [BALANCED | {"where": "day < '2026-03-10'"}, POSITIVE | {"where": "day > '2026-03-09' OR n > 0"}],
    ],
    ids=["range", "unique", "sql", "balance", "another check"],
)
def test_a_released_row_does_not_get_its_slice_quarantined(lake, checks):
    def night(day, *rows):
        values = ", ".join(f"(DATE '{MONDAY + timedelta(age)}', '{state}', {n})" for age, state, n in rows)
        lake.load("bronze.days", values, "day, state, n")
        lake.folder.sql(f"CREATE OR REPLACE TABLE bronze.paid AS FROM bronze.days WHERE n > 0 AND day <= '{day}'")
        return lake.night(day)

    lake.declare({"gold.days": DAYS | {"checks": checks, "quarantine_by": "state"}})
    rows = [(0, "TX", 1), *[(0, "TX", -1), (0, "CA", -2)] * 2]
    assert "gold.days" in night(MONDAY, *rows)
    release_hold(lake.folder.project, "gold.days", "ops", "a refund")
    rows += [(1, "TX", 2), (1, "CA", 3), (1, "NY", 4)]
    assert night(TUESDAY, *rows, (1, "CA", -5), (1, "CA", -5)) == {}
    assert sorted(n for *_, n in lake.rows("gold.days")) == [-2, -2, -1, -1, 1, 2, 4]
    (aside,) = {each.quarantined_in for each in gate_results(lake.folder.ledger, TUESDAY)} - {None}
    set_aside = {(state, n) for _, state, n, _ in lake.rows(aside)}
    assert set_aside == {("CA", -5)} | ({("CA", -2), ("CA", 3)} if checks[-1].keys() & {"sql", "balance"} else set())
    assert night(WEDNESDAY, *rows, (2, "TX", -7), (2, "TX", -7), (2, "TX", 5), (2, "NY", 6)) == {}
    assert sorted(n for *_, n in lake.rows("gold.days")) == [-2, -2, -1, -1, 1, 2, 3, 4, 6]


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        ("[1, 2]", "[1, 3]", "failed"),
        ("[1, 2]", "[2, 1]", "failed"),
        ("['a, b']", "['a', 'b']", "failed"),
        ("[]::INT[]", "NULL::INT[]", "failed"),
        ("{'a': {'b c': 'x'}}", "{'a': {'b c': 'y'}}", "failed"),
        ("{'a': NULL::INT}", "NULL::STRUCT(a INT)", "failed"),
        ("[{'a': MAP {'k': [1]}}]", "[{'a': MAP {'k': [2]}}]", "failed"),
        ("{'a': {'b': 'x'}}", "{'a': {'b': 'y'}}", "failed"),
        ("'[1]'::JSON", "'[2]'::JSON", "failed"),
        ("INTERVAL 1 DAY", "INTERVAL 2 DAY", "failed"),
        ("'a'::BLOB", "'b'::BLOB", "failed"),
        ("[{'a': MAP {'k': [1]}}]", "[{'a': MAP {'k': [1]}}]", "passed"),
        ("MAP {'a': 1, 'b': 2}", "MAP {'b': 2, 'a': 1}", "passed"),
        ("{'sum': 0.1::DOUBLE + 0.2}", "{'sum': 0.3::DOUBLE}", "passed"),
        ("{'n': 1, 'at': TIMESTAMP '2026-03-09'}", "{'n': 1, 'at': TIMESTAMP '2026-03-10'}", "passed"),
        ("{'n': 1, 'at': TIMESTAMP '2026-03-09'}", "{'n': 2, 'at': TIMESTAMP '2026-03-10'}", "failed"),
    ],
)
def test_a_change_within_a_nested_column_is_a_warning(lake, old, new, outcome):
    lake.declare({"gold.days": DAYS})
    for night, value in ((MONDAY, old), (TUESDAY, new)):
        lake.load("bronze.days", f"(DATE '2026-03-04', {value}), (DATE '{MONDAY}', {value})", "day, nested")
        assert lake.night(night) == {}
    assert lake.verdict(TUESDAY, "late_rows").outcome == outcome


@pytest.mark.parametrize(("later", "outcome"), [([2, 1], "passed"), ([1, 3], "failed")])
def test_the_order_of_a_collected_list_is_no_change(lake, later, outcome):
    lake.declare({"gold.days": DAYS | {"sql": "SELECT day, COLLECT_LIST(n) AS ns FROM bronze.days GROUP BY day"}})
    for night, old_day in ((MONDAY, [1, 2]), (TUESDAY, later)):
        land(lake, *((-5, n) for n in old_day), (0, 4))
        lake.night(night)
    assert lake.verdict(TUESDAY, "late_rows").outcome == outcome
