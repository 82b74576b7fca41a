from datetime import timedelta

import pytest

from dashboard_monitor.errors import HeldError
from dashboard_monitor.gate.external import check_table, publish_tables
from dashboard_monitor.gate.release import release_hold
from dashboard_monitor_tests.gate.conftest import MONDAY

PAID = "status = 'paid'"


def land(lake, table, paid, where=PAID):
    lake.declare({table: {"checks": [{"unique": "id", "where": where}]}})
    lake.load("silver.t", ", ".join(["(0, 'open')", *(f"({n}, 'paid')" for n in range(paid))]), "id, status")


@pytest.mark.parametrize(
    ("where", "counts", "outcomes"),
    [
        (PAID, [1] * 7 + [0, 0], ["error", "error"]),
        (PAID, [10, 0], ["error"]),
        (PAID, [2, 1, 0], ["not_evaluated"]),
        (PAID, [0, 10, 0], ["not_evaluated", "not_evaluated"]),
        (f"{PAID} AND :date IS NOT NULL", [10, 0], ["not_evaluated"]),
    ],
)
def test_a_condition_with_no_rows_is_an_error_only_if_it_has_always_had_some(lake, where, counts, outcomes):
    found = []
    for day, paid in enumerate(counts):
        land(lake, "silver.t", paid, where)
        found += check_table(lake.folder.project, "silver.t", MONDAY + timedelta(day))
    assert [each.outcome for each in found if each.outcome != "passed"] == outcomes


def test_a_release_teaches_that_it_may_be_empty(lake):
    def publish(day, paid):
        land(lake, "gold.t", paid)
        return publish_tables(lake.folder.project, {"gold.t": "silver.t"}, MONDAY + timedelta(day))

    publish(0, 10)
    with pytest.raises(HeldError, match="no row meets its condition, status = 'paid', though some did"):
        publish(1, 0)
    release_hold(lake.folder.project, "gold.t", "ops", "nothing was paid")
    assert publish(2, 0)[0].author is None


@pytest.mark.parametrize(
    "check", [{"range": {"column": "amount", "min": 0}}, {"balance": {"against": "silver.t", "sum": "amount"}}]
)
@pytest.mark.parametrize(("nights_with_values", "outcome"), [(1, "not_evaluated"), (7, "error")])
def test_a_column_that_is_all_null_is_no_pass(lake, check, nights_with_values, outcome):
    lake.declare({"silver.t": {"checks": [check]}})
    for day, amount in enumerate([*["5"] * nights_with_values, "NULL"]):
        lake.load("silver.t", f"(1, {amount}::INT), (2, NULL)", "id, amount")
        _, found = check_table(lake.folder.project, "silver.t", MONDAY + timedelta(day))
        assert found.outcome == (outcome if amount == "NULL" else "passed")
    assert found.message.startswith("every amount is NULL")


@pytest.mark.parametrize(("paid", "outcome"), [(0, "not_evaluated"), (1, "passed"), (2, "failed")])
def test_a_sql_check_judges_the_rows_of_its_condition(lake, paid, outcome):
    land(lake, "silver.t", paid)
    sql = "SELECT * FROM silver.t WHERE :where AND (id > 0 OR status IN ('open', ':where')) -- it's :where"
    lake.declare({"silver.t": {"checks": [{"sql": sql, "where": PAID}]}})
    _, found = check_table(lake.folder.project, "silver.t", MONDAY)
    assert (found.outcome, found.checked_rows) == (outcome, paid)
