"""Neither rows that have come since a refused night, nor rows that have gone, make its check pass."""

from datetime import timedelta

import pytest

from dashboard_monitor.gate.release import release_hold
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor_tests.gate.conftest import MONDAY, THURSDAY, TUESDAY, WEDNESDAY
from dashboard_monitor_tests.gate.test_earlier_checks import (
    AT_FAULT,
    EVERY_DAY,
    FRIDAY,
    MISSING,
    NEGATIVE,
    POSITIVE,
    SHORT,
    TWO_ROWS,
    gated,
    mend,
    query,
    start,
)

WITH_KEYS = (
    "SELECT *, CAST(date_format(day, 'yyyyMMdd') AS INT) AS k, CAST(day AS STRING) AS text, "
    "CAST(day AS TIMESTAMP) + INTERVAL 9 HOURS AS at, datediff(day, DATE '1970-01-01') AS serial "
    "FROM silver.days WHERE day <= :date"
)
TOO_FEW = "HAVING COUNT(*) < 2"
LOOKED_UP = "(SELECT MAX(t.day) FROM silver.truth t WHERE t.day <= :date)"
BELOW_LAST_WEEK = "HAVING COUNT_IF(day = :date) < COUNT_IF(day = :date - 7)"


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT COUNT(*) FROM gold.days WHERE datediff(:date, day) < 1 {TOO_FEW}",
        f"SELECT 1 FROM gold.days WHERE k >= CAST(date_format(:date, 'yyyyMMdd') AS INT) {TOO_FEW}",
        f"SELECT 1 FROM gold.days WHERE NOT gold.days.text < CAST(:date AS STRING) {TOO_FEW}",
        f"SELECT 1 FROM gold.days WHERE at BETWEEN :date AND DATE '2099-01-01' {TOO_FEW}",
        "SELECT 1 FROM gold.days HAVING COUNT_IF(day >= :date) < 2",
        f"SELECT 1 FROM (SELECT datediff(:date, at) AS age FROM gold.days) WHERE age < 1 {TOO_FEW}",
        f"WITH p AS (SELECT :date AS d), g AS (SELECT * FROM gold.days) SELECT 1 FROM g, p WHERE g.day >= d {TOO_FEW}",
        f"SELECT 1 FROM gold.days g JOIN silver.truth t USING (day, state) WHERE t.day >= :date {TOO_FEW}",
        "SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM gold.days WHERE day >= :date AND state = 'TX')",
    ],
)
def test_later_rows_do_not_make_up_for_a_short_night_however_the_query_is_written(lake, sql):
    start(lake, {"sql": sql}, SHORT, sql=WITH_KEYS)
    assert gated(lake, TUESDAY)
    assert AT_FAULT in gated(lake, WEDNESDAY)
    mend(lake)
    assert not gated(lake, THURSDAY)
    assert lake.verdict(THURSDAY, "own").outcome is Outcome.PASSED


SINCE_TONIGHT = "serial >= datediff(:date, DATE '1970-01-01')"


def test_a_night_whose_rows_cannot_be_told_from_later_ones_needs_a_release(lake):
    start(lake, query(f"WHERE {SINCE_TONIGHT} {TOO_FEW}", "COUNT(*)"), SHORT, sql=WITH_KEYS)
    assert gated(lake, TUESDAY)
    assert "cannot tell later rows from those of the night of 2026-03-10" in gated(lake, WEDNESDAY)
    assert release_hold(lake.folder.project, "gold.days", "lead", "I have looked")
    assert not gated(lake, FRIDAY)
    assert lake.verdict(FRIDAY, "own").outcome is Outcome.NOT_EVALUATED


@pytest.mark.parametrize(
    ("check", "fault"),
    [
        (query(f"WHERE {SINCE_TONIGHT} AND amount < 0"), NEGATIVE),
        (query(f"WHERE {SINCE_TONIGHT.replace('>=', '=')} {TOO_FEW}", "1"), SHORT),
        (TWO_ROWS | {"where": SINCE_TONIGHT}, SHORT),
    ],
    ids=str,
)
def test_a_check_that_later_rows_cannot_satisfy_sees_a_mend_with_no_column_of_days(lake, check, fault):
    start(lake, check, fault, sql=WITH_KEYS)
    assert gated(lake, TUESDAY) and AT_FAULT in gated(lake, WEDNESDAY)
    mend(lake)
    assert not gated(lake, THURSDAY)


@pytest.mark.parametrize("condition", ["day = current_date()", "day >= current_date()"])
def test_a_feed_that_has_the_morning_after_is_judged_with_it(lake, condition):
    start(lake, query(f"WHERE {condition} AND amount < 0"), sql=f"{EVERY_DAY} + 1", first=MONDAY - timedelta(days=1))
    assert gated(lake, MONDAY)
    lake.folder.sql(NEGATIVE.replace("-5", "-1"))
    assert "for the night of 2026-03-09" in gated(lake, TUESDAY)
    mend(lake)
    assert not gated(lake, TUESDAY)


def test_a_night_with_no_rows_is_not_taken_for_a_lag_that_hides_a_fault(lake):
    start(lake, query("WHERE day >= :date AND amount < 0"))
    assert gated(lake, TUESDAY)
    lake.folder.sql(NEGATIVE.replace("-5", "-1"))
    lake.folder.sql(MISSING.replace(str(TUESDAY), str(WEDNESDAY)))
    assert AT_FAULT in gated(lake, WEDNESDAY)


@pytest.mark.parametrize("days", [f"day >= DATE '{TUESDAY}'", "day >= :date - 1"])
def test_a_night_that_is_less_short_than_it_was_stays_held_with_no_sound_night_to_compare(lake, days):
    start(lake, query(f"WHERE day >= :date {TOO_FEW}", "COUNT(*)"), MISSING, sql=f"{EVERY_DAY} AND {days}", first=None)
    assert gated(lake, TUESDAY)
    mend(lake)
    lake.folder.sql(SHORT)
    assert AT_FAULT in gated(lake, WEDNESDAY)


def test_a_late_night_of_a_feed_that_lags_holds_nothing_once_it_has_its_rows(lake):
    check = query("HAVING MAX(day) <> :date - 1", "MAX(day)")
    start(lake, check, MISSING, sql="SELECT * FROM silver.days WHERE day < :date")
    assert not gated(lake, TUESDAY) and gated(lake, WEDNESDAY)
    mend(lake)
    assert not gated(lake, THURSDAY)


def test_a_row_that_came_early_does_not_hide_that_a_feed_lags(lake):
    twice = "SELECT d.* FROM silver.days d, (VALUES (1), (2)) t(n) WHERE day < :date"
    early = "SELECT * FROM silver.days WHERE day = :date AND state = 'CA'"
    check = query("WHERE day >= :date - 1 HAVING COUNT(*) < 4", "COUNT(*)")
    start(lake, check, SHORT, sql=f"{twice} UNION ALL {early}")
    assert not gated(lake, TUESDAY) and gated(lake, WEDNESDAY)
    assert "for the night of 2026-03-11" in gated(lake, THURSDAY)
    mend(lake)
    assert not gated(lake, THURSDAY)


@pytest.mark.parametrize(
    ("check", "fault"),
    [
        (query(f"WHERE day >= {LOOKED_UP} {TOO_FEW}", "COUNT(*)"), SHORT),
        (query(f"JOIN (SELECT {LOOKED_UP} AS last) p ON gold.days.day >= p.last {TOO_FEW}", "COUNT(*)"), SHORT),
        (query(f"HAVING MAX(day) < {LOOKED_UP}", "MAX(day)"), MISSING),
        (TWO_ROWS | {"where": "day = (SELECT MAX(day) FROM gold.days)"}, SHORT),
        (POSITIVE | {"where": "day = (SELECT MAX(day) FROM gold.days)"}, NEGATIVE),
    ],
    ids=str,
)
def test_a_check_that_looks_up_its_day_answers_for_earlier_nights(lake, check, fault):
    start(lake, check, fault)
    assert gated(lake, TUESDAY) and AT_FAULT in gated(lake, WEDNESDAY)
    mend(lake)
    assert not gated(lake, THURSDAY)


@pytest.mark.parametrize(
    ("check", "fault", "sql", "why"),
    [
        (query("HAVING MAX(serial) < datediff(:date, DATE '1970-01-01')", "1"), MISSING, WITH_KEYS, "cannot tell"),
        (
            query(f"WHERE serial >= datediff({LOOKED_UP}, DATE '1970-01-01') {TOO_FEW}", "1"),
            SHORT,
            WITH_KEYS,
            "cannot tell",
        ),
        (query(BELOW_LAST_WEEK, "1"), SHORT, f"{EVERY_DAY} AND day >= :date - 7", "lacks the earlier days"),
    ],
    ids=["newest number", "number looked up", "last week has gone"],
)
def test_a_pass_that_proves_nothing_does_not_publish_a_refused_night(lake, check, fault, sql, why):
    start(lake, check, fault, sql=sql)
    assert gated(lake, TUESDAY)
    held = gated(lake, WEDNESDAY)
    assert why in held and "needs a `release`" in held


def test_a_table_that_still_has_last_week_sees_a_mend(lake):
    start(lake, query(BELOW_LAST_WEEK, "1"), SHORT, sql=f"{EVERY_DAY} AND day >= :date - 9")
    assert gated(lake, TUESDAY) and AT_FAULT in gated(lake, WEDNESDAY)
    mend(lake)
    assert not gated(lake, THURSDAY)


def test_the_next_day_of_a_slice_that_lags_does_not_make_up_for_one_that_it_missed(lake):
    check = query("GROUP BY state HAVING MAX(day) < current_date() - 2", "state, MAX(day)")
    start(lake, check, SHORT, sql=f"{EVERY_DAY} - IF(state = 'TX', 1, 0)")
    assert not gated(lake, TUESDAY) and gated(lake, WEDNESDAY)
    assert "for the night of 2026-03-11" in gated(lake, THURSDAY)
    mend(lake)
    assert not gated(lake, THURSDAY)


def test_misdated_rows_stay_refused_among_the_rows_of_the_day_that_they_claim(lake):
    misdated = f"UNION ALL SELECT DATE '{WEDNESDAY}', 'ZZ', amount FROM silver.days WHERE amount < 0"
    many = "SELECT d.* FROM silver.days d, range(5) WHERE day <= :date"
    start(lake, query("WHERE day > :date"), sql=f"{many} {misdated}")
    assert gated(lake, TUESDAY) and AT_FAULT in gated(lake, WEDNESDAY)
    mend(lake)
    assert not gated(lake, WEDNESDAY)


@pytest.mark.parametrize("sign", ["=", ">="])
def test_a_mended_friday_is_published_although_the_weekend_shares_its_rows(lake, sign):
    check = TWO_ROWS | {"where": f"day {sign} :date - CASE dayofweek(:date) WHEN 1 THEN 2 WHEN 7 THEN 1 ELSE 0 END"}
    short = SHORT.replace(str(TUESDAY), str(FRIDAY))
    start(lake, check, short, first=THURSDAY, sql=f"{EVERY_DAY} AND dayofweek(day) NOT IN (1, 7)")
    saturday, sunday = FRIDAY + timedelta(days=1), FRIDAY + timedelta(days=2)
    assert gated(lake, FRIDAY) and gated(lake, saturday)
    mend(lake)
    assert not gated(lake, sunday)


def test_a_skipped_night_has_not_passed_if_a_slice_that_lags_may_have_missed_it(lake):
    check = query("GROUP BY state HAVING MAX(day) < :date - 1", "state, MAX(day)")
    start(lake, check, SHORT, sql=f"{EVERY_DAY} - IF(state = 'TX', 1, 0)")
    assert not gated(lake, TUESDAY) and not gated(lake, THURSDAY)
    assert lake.verdict(THURSDAY, "own").outcome is Outcome.NOT_EVALUATED


@pytest.mark.parametrize(
    "condition",
    [
        f"day = :date AND due >= current_date() {TOO_FEW}",
        "day <= :date AND due > :date HAVING COUNT(*) < 6",
        f"unix_timestamp(CAST(day AS TIMESTAMP)) > unix_timestamp(CAST(:date AS TIMESTAMP)) - 86400 {TOO_FEW}",
    ],
)
def test_neither_a_due_date_nor_a_number_of_seconds_hides_a_mend(lake, condition):
    start(lake, query(f"WHERE {condition}", "1"), SHORT, sql=EVERY_DAY.replace("*", "*, day + 3 AS due"))
    assert gated(lake, TUESDAY) and AT_FAULT in gated(lake, WEDNESDAY)
    mend(lake)
    assert not gated(lake, THURSDAY)


@pytest.mark.parametrize(
    ("rows", "moves"),
    [
        ("day = (SELECT MAX(day) FROM gold.days)", True),
        ("day = (SELECT MAX(day) FROM gold.days WHERE day <= current_date)", True),
        ("day <= today() + INTERVAL 100 YEARS", True),
        ("day <= now() + INTERVAL 100 YEARS", True),
        ("amount IS NOT NULL", False),
    ],
)
def test_a_view_that_shows_other_rows_each_night_cannot_clear_a_refused_one(lake, rows, moves):
    start(lake, None)
    lake.folder.sql(f"CREATE VIEW gold.shown AS SELECT * FROM gold.days WHERE {rows}")
    check = {"sql": "SELECT * FROM gold.shown WHERE amount < 0"}
    lake.declare({"gold.days": {"sql": EVERY_DAY, "checks": [check]}})
    assert gated(lake, TUESDAY) and gated(lake, WEDNESDAY)
    mend(lake)
    held = gated(lake, THURSDAY)
    assert "the view gold.shown cannot be set back to" in held if moves else not held
