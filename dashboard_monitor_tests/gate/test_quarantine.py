import pytest

from dashboard_monitor.operations.status import status
from dashboard_monitor_tests.gate.conftest import CLAIMS, GOOD, GOOD_TOTALS, MONDAY, TUESDAY

ROWS = {"sql": "SELECT * FROM silver.claims", "quarantine_by": "state"}
UNIQUE = {"unique": "id"}


def test_failed_slices_keep_their_last_good_rows_and_only_offenders_are_set_aside(lake):
    lake.declare({"gold.rows": ROWS | {"checks": [UNIQUE | {"where": "amount > 0"}]}})
    lake.night(MONDAY, GOOD)
    assert lake.night(TUESDAY, "(7, 'TX', 1), (7, 'TX', 2), (7, 'TX', 0), (8, 'TX', 3), (2, 'CA', 21)") == {}
    assert lake.rows("gold.rows") == [(1, "TX", 10), (2, "CA", 21)]
    verdict = lake.verdict(TUESDAY, "unique_id")
    assert (verdict.outcome, verdict.is_failure) == ("failed", True)
    assert lake.rows(verdict.quarantined_in) == [(7, "TX", 1, "unique_id"), (7, "TX", 2, "unique_id")]
    first = status(lake.folder.project, lake.folder.ledger)[0]
    assert (first.kind, first.details["slices"]) == ("quarantined", ({"state": "TX"},))
    lake.night(TUESDAY, "(7, 'TX', 1), (2, 'CA', 21)")
    assert lake.rows("gold.rows") == [(2, "CA", 21), (7, "TX", 1)]


def test_a_total_that_is_off_quarantines_its_group_even_the_null_one(lake):
    sql = "SELECT state, SUM(amount) AS amount FROM silver.claims WHERE id < 9 GROUP BY state"
    lake.declare(CLAIMS | {"gold.totals": CLAIMS["gold.totals"] | {"sql": sql, "quarantine_by": "state"}})
    lake.night(MONDAY, GOOD)
    assert lake.night(TUESDAY, "(1, 'TX', 11), (3, NULL, 6), (9, NULL, 1)") == {}
    assert lake.rows("gold.totals") == [("TX", 11), (None, 5)]


def test_gold_is_built_from_what_silver_let_through(lake):
    silver = {"sql": "SELECT * FROM bronze.claims", "quarantine_by": "state", "checks": [{"not_null": "amount"}]}
    lake.declare(CLAIMS | {"silver.claims": silver})
    for night, rows in ((MONDAY, GOOD), (TUESDAY, "(1, 'TX', NULL), (2, 'CA', 21)")):
        lake.load("bronze.claims", rows)
        assert lake.night(night) == {}
    assert lake.rows("gold.totals") == [("CA", 21), ("TX", 10)]


@pytest.mark.parametrize(
    ("spec", "rows"),
    [
        ({"quarantine_by": [], "checks": [UNIQUE | {"severity": "high"}]}, "(7, 'TX', 1), (7, 'TX', 2), (2, 'CA', 1)"),
        ({"checks": [UNIQUE | {"severity": "critical"}]}, "(7, 'TX', 1), (7, 'TX', 2), (2, 'CA', 1)"),
        ({"checks": [UNIQUE | {"severity": "info"}]}, "(7, 'TX', 1), (7, 'TX', 2), (2, 'CA', 1)"),
        ({"checks": [UNIQUE]}, "(7, 'TX', 1), (7, 'CA', 2)"),
        ({"checks": [UNIQUE]}, "(7, 'TX', 1), (7, 'TX', 2), (1, 'CA', 1)"),
        ({"checks": [{"sql": "SELECT id FROM gold.rows WHERE id = 7"}]}, "(7, 'TX', 1), (2, 'CA', 1)"),
    ],
    ids=["undeclared", "paused", "continued", "every slice", "old rows clash with new", "untraceable"],
)
def test_otherwise_the_whole_table_is_held(lake, spec, rows):
    lake.declare({"gold.rows": ROWS | spec})
    lake.night(MONDAY, GOOD)
    assert list(lake.night(TUESDAY, rows)) == ["gold.rows"]
    assert {row[1:] for row in lake.rows("gold.rows")} == set(GOOD_TOTALS)


@pytest.mark.parametrize(
    ("checks", "rows"),
    [
        ([{"not_null": "state"}], "(1, NULL, 1), (2, 'TX', 2), (3, 'CA', 9)"),
        ([{"pattern": {"column": "state", "regex": "[A-Z]+"}}], "(1, 'tx', 1), (2, 'TX', 2), (3, 'CA', 9)"),
        ([{"sql": "SELECT * FROM gold.rows WHERE state = 'tx'"}], "(1, 'tx', 1), (2, 'TX', 2), (3, 'CA', 9)"),
        ([{"not_null": "amount"}], "(1, 'tx', NULL), (2, 'tx', 2), (3, 'CA', 9)"),
        ([UNIQUE, {"not_null": "amount"}], "(1, 'CA', NULL), (2, 'TX', 2), (3, 'CA', 9)"),
    ],
    ids=["null", "misspelt", "found by a query", "a whole slice renamed", "a key moved"],
)
def test_rows_that_may_have_left_their_slice_hold_the_whole_table(lake, checks, rows):
    lake.declare({"gold.rows": ROWS | {"checks": checks}})
    lake.night(MONDAY, "(1, 'TX', 1), (2, 'TX', 2), (3, 'CA', 3)")
    assert list(lake.night(TUESDAY, rows)) == ["gold.rows"]
    assert lake.rows("gold.rows") == [(1, "TX", 1), (2, "TX", 2), (3, "CA", 3)]


def test_the_verdicts_after_a_quarantine_are_about_the_published_rows(lake):
    balance = {"balance": {"against": "silver.claims", "by": "state", "sum": "amount"}}
    lake.declare({"gold.rows": ROWS | {"checks": [{"not_null": ["state", "amount"]}, UNIQUE, balance]}})
    lake.night(MONDAY, "(1, 'TX', 1), (2, 'CA', 2)")
    assert lake.night(TUESDAY, "(1, 'TX', NULL), (3, 'TX', 3), (2, 'CA', 9), (4, 'NY', NULL)") == {}
    assert lake.rows("gold.rows") == [(1, "TX", 1), (2, "CA", 9)]
    assert lake.verdict(TUESDAY, "unique_id").message == "passed on 2 rows"
    assert lake.verdict(TUESDAY, "balance_amount_by_state").outcome == "not_evaluated"
