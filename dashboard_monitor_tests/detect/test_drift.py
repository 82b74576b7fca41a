"""DRIFT, from rows in the warehouse to flags."""

import pytest

from dashboard_monitor.engines.opening import reading


def test_every_kind_of_drift_is_named_with_sql_that_reproduces_it(monitor):
    monitor.backfill(12)
    monitor.spoil("""
        UPDATE gold.daily SET memo = NULL WHERE TONIGHT AND n < 600;
        UPDATE gold.daily SET status = 'denied' WHERE TONIGHT AND n % 2 = 0;
        UPDATE gold.daily SET amount = 9000 WHERE TONIGHT AND n = 0;
        DELETE FROM gold.daily WHERE TONIGHT AND n >= 800
    """)
    flags = monitor.next()
    drift = {(flag.watch, flag.column, flag.slice): (flag.expected, flag.value) for flag in flags if flag.watch}
    assert drift["row_count", None, None] == (1000, 800)
    assert drift["null_rate", "memo", None] == (0, 75)
    assert drift["category_mix", "status", "denied"] == (20, 60)
    assert drift["mean", "amount", None] == pytest.approx((12, 23.2375))
    assert drift["skewness", "amount", None][1] > 20
    assert "The column memo of d has become mostly missing." in {flag.message for flag in flags}
    assert {"ANOMALY", "SLICE_DEVIATION"} < {flag.type for flag in flags}
    with reading(monitor.folder.project) as warehouse:
        for flag in flags:
            rows = warehouse.query(flag.sql)
            assert flag.value is None or float(rows[0][0]) == pytest.approx(flag.value), flag.message

    monitor.spoil("UPDATE gold.daily SET memo = NULL WHERE TONIGHT AND n < 600")
    assert [flag.watch for flag in monitor.next()] == ["null_rate"]


def test_an_old_run_of_nulls_does_not_hide_the_next(monitor):
    monitor.spoil("UPDATE gold.daily SET memo = NULL WHERE day BETWEEN '2026-03-01' AND '2026-03-03'")
    monitor.backfill(18)
    monitor.spoil("UPDATE gold.daily SET memo = NULL WHERE TONIGHT AND n < 200")
    assert [(flag.watch, flag.value) for flag in monitor.next()] == [("null_rate", 20)]


def test_a_null_rate_has_an_absolute_floor(monitor):
    monitor.backfill(14)
    monitor.spoil("UPDATE gold.daily SET memo = NULL WHERE TONIGHT AND n < 2")
    assert monitor.next() == []


def test_nan_counts_as_missing_and_thirty_points_stand_in(monitor):
    monitor.next()
    monitor.spoil("UPDATE gold.daily SET amount = 'NaN' WHERE TONIGHT AND n < 300")
    found = {flag.watch: flag for flag in monitor.next()}
    assert (found["null_rate"].value, found["null_rate"].learning) == (30, True)
    assert "mean" not in found
    assert found[None].value is None


def test_columns_that_come_go_or_change_type(monitor):
    monitor.next()
    for change in ("DROP memo", "ADD payer TEXT", "ALTER n TYPE TEXT"):
        monitor.spoil(f"ALTER TABLE gold.daily {change}")
    assert {(flag.severity, flag.message) for flag in monitor.next() if flag.watch == "columns"} == {
        ("high", "The column memo of d is gone."),
        ("info", "The column payer of d is new, of type string."),
        ("high", "The column n of d changed type from bigint to string."),
    }
    assert {flag.column for flag in monitor.next()} == {"memo", "n"}
    monitor.spoil("ALTER TABLE gold.daily ALTER n TYPE BIGINT")
    (flag,) = (flag for flag in monitor.next() if flag.severity == "high")
    assert monitor.folder("accept", flag.incident, "--reason", "Nobody read it").code == 0
    assert (flag.column, monitor.again(), monitor.next()) == ("memo", [], [])
