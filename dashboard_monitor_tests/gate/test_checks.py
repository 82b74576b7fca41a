from datetime import timedelta

import pytest

from dashboard_monitor.engines.duckdb.writer import DuckDBWriter
from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.external import check_table
from dashboard_monitor_tests.gate.conftest import MONDAY

ROWS = "(1, 'TX', 10), (2, 'O''Hi', -1), (2, NULL, NULL), (4, 'ZZ', 7)"


def verdicts(lake, *checks, table="silver.t", night=MONDAY):
    lake.declare({table: {"checks": list(checks), "allow_empty": True}})
    return check_table(lake.folder.project, table, night)


def findings(lake, *checks, **options):
    return [f"{verdict.outcome}: {verdict.message}" for verdict in verdicts(lake, *checks, **options)]


def test_each_kind_of_check_says_what_it_found(lake):
    lake.load("silver.t", ROWS)
    lake.load("silver.states", "('TX'), ('O''Hi'), (NULL)", "code")
    expected = [
        ({"unique": "id"}, "failed: 1 repeated key: id = 2, copies = 2"),
        ({"unique": ["id", "state"]}, "passed: passed on 4 rows"),
        ({"unique": "id", "where": "state IS NOT NULL"}, "passed: passed on 3 rows"),
        ({"not_null": "amount"}, "failed: 1 row with no amount (25% of 4): id = 2, amount = NULL"),
        (
            {"accepted_values": {"column": "state", "values": ["TX", "O'Hi"]}},
            "failed: 1 row with an unknown state (25% of 4): id = 4, state = ZZ",
        ),
        (
            {"range": {"column": "amount", "min": 0, "max": 9}},
            "failed: 2 rows whose amount is not at least 0 and at most 9 (50% of 4), such as id = 1, amount = 10",
        ),
        ({"range": {"column": "amount", "min": -1}}, "passed: passed on 4 rows"),
        (
            {"references": {"columns": "state", "table": "silver.states", "to": "code"}},
            "failed: 1 row with no match in silver.states (25% of 4): id = 4, state = ZZ",
        ),
        ({"sql": "SELECT t.id FROM silver.t WHERE amount < 0 -- refunds"}, "failed: 1 offending row: id = 2"),
        (
            {"row_count": {"against": "silver.states"}},
            "failed: 1 total differs from silver.states: total = 4, expected = 3",
        ),
        ({"row_count": {"against": "silver.states"}, "tolerance": 1}, "passed: passed on 4 rows"),
        ({"volume": {"min": 5}}, "failed: 4 rows; expected at least 5"),
        ({"volume": {"max": 0}}, "failed: 4 rows; expected at most 0"),
    ]
    assert findings(lake, *(check for check, _ in expected)) == [finding for _, finding in expected]


def test_a_broken_check_is_its_own_error(lake):
    lake.load("silver.t", ROWS)
    found = verdicts(lake, {"unique": "gone"}, {"not_null": "amount"}, {"sql": "DROP TABLE x"}, {"not_null": "id"})
    assert [(v.outcome, v.shuts_gate) for v in found] == [
        ("error", True),
        ("failed", True),
        ("error", True),
        ("passed", False),
    ]


def test_checks_that_differ_only_in_a_filter_keep_their_own_results(lake):
    lake.load("silver.t", ROWS)
    found = verdicts(lake, {"not_null": "amount", "where": "id = 1"}, {"not_null": "amount", "where": "id = 2"})
    assert [(v.rule, v.outcome) for v in found] == [("not_null_amount", "passed"), ("not_null_amount_2", "failed")]


def test_a_null_key_repeats_like_any_other(lake):
    lake.load("silver.t", "(NULL, 'TX', 1), (NULL, 'CA', 1), (1, 'CA', 1)")
    assert findings(lake, {"unique": "id"}) == ["failed: 1 repeated key: id = NULL, copies = 2"]


def test_a_rare_fault_never_rounds_to_zero(lake):
    lake.folder.sql("CREATE SCHEMA silver; CREATE TABLE silver.t AS SELECT nullif(range, 7) AS id FROM range(100000)")
    assert findings(lake, *({"not_null": "id", "tolerance": limit} for limit in ("0%", "0.0009%", "0.001%"))) == [
        "failed: 1 row with no id (0.001% of 100,000): id = NULL",
        "failed: 1 row with no id (0.001% of 100,000), beyond the tolerance of 0.0009%: id = NULL",
        "passed: 1 row with no id (0.001% of 100,000), within the tolerance of 0.001%: id = NULL",
    ]


def test_the_evidence_can_be_run_again_and_hides_what_is_private(lake):
    lake.load("silver.t", ROWS)
    lake.declare({"silver.t": {"checks": [{"unique": "id", "owner": "claims"}]}}, profile={"hide_values": "i*"})
    verdict = check_table(lake.folder.project, "silver.t", MONDAY)[-1]
    assert (list(verdict.sample), verdict.owner) == ([{"id": "(hidden)", "copies": 2}], "claims")
    with lake.gate(MONDAY) as gate:
        assert gate.warehouse.query(verdict.sql) == [(2, 2)]


def test_passing_checks_share_one_scan(lake, monkeypatch):
    lake.load("silver.t", ROWS)
    asked, query = [], DuckDBWriter.query
    monkeypatch.setattr(DuckDBWriter, "query", lambda self, *given: asked.append(given) or query(self, *given))
    checks = (
        {"unique": ["id", "state"]},
        {"not_null": "id"},
        {"range": {"column": "id", "max": 9}},
        {"volume": "learned"},
    )
    assert [v.outcome for v in verdicts(lake, *checks)] == ["passed"] * 3 + ["not_evaluated"]
    assert len(asked) == 1


@pytest.mark.parametrize(
    ("silver", "gold", "tolerance", "finding"),
    [
        ("(NULL, 10), ('TX', -5)", "(NULL, 4), (NULL, 6), ('TX', -5)", 0, "passed"),
        ("(NULL, 10), ('TX', 5)", "(NULL, 99), ('TX', 5)", 0, "silver.t: state = NULL, total = 99, expected = 10"),
        ("('TX', 5), ('CA', 7)", "('TX', 7), ('CA', 5)", 0, "2 groups differ"),
        ("('TX', 5)", "('TX', 5), ('CA', 0)", 9, "state = CA, total = 0, expected = NULL"),
        ("('TX', 5), ('CA', NULL)", "('TX', 5)", 0, "state = CA"),
        ("('TX', 10)", "('TX', 11)", 0, "failed"),
        ("('TX', -100)", "('TX', -101)", "1%", "passed"),
        ("('TX', -100)", "('TX', -102)", "1%", "failed"),
        ("('TX', 1e-1), ('TX', 2e-1), ('TX', -3e-1)", "('TX', 0e0)", 0, "passed"),
        ("('TX', 1e-1), ('TX', 2e-1)", "('TX', 0.3::FLOAT)", 0, "passed"),
        ("('TX', 1e9)", "('TX', 1e9 + 1e-2)", 0, "failed"),
        ("('TX', 90000000000000000.01)", "('TX', 90000000000000000.02)", 0, "failed"),
        ("('TX', 1e0)", "('TX', 'nan'::DOUBLE)", "5%", "failed"),
        ("('TX', 1e0)", "('TX', 'inf'::DOUBLE)", 0, "failed"),
        ("('TX', 1)", "('TX', 'words')", 0, "error"),
    ],
)
def test_totals_by_group(lake, silver, gold, tolerance, finding):
    lake.load("silver.t", silver, "state, amount")
    lake.load("gold.t", gold, "state, amount")
    check = {"balance": {"against": "silver.t", "by": "state", "sum": "amount"}, "tolerance": tolerance}
    assert finding in findings(lake, check, table="gold.t")[0]


def test_freshness_is_judged_at_the_nights_clock(lake):
    lake.load("bronze.t", "(DATE '2026-03-08', TIMESTAMP '2026-03-09 23:30')", "day, loaded")
    checks = [{"freshness": {"column": column, "within": "3h"}} for column in ("day", "loaded")]
    stale, fresh = verdicts(lake, *checks, table="bronze.t")
    assert stale.message == "the newest day is 2026-03-08, 26 h old; the limit is 3 h"
    assert [(v.outcome, v.is_late, v.shuts_gate) for v in (stale, fresh)] == [
        ("failed", True, False),
        ("passed", False, False),
    ]


@pytest.mark.parametrize(
    ("last_day", "settings", "outcome"),
    [
        ("2026-03-06", {"within": "27h"}, "passed"),
        ("2026-03-05", {"within": "27h"}, "failed"),
        ("2026-03-06", {"within": "27h", "working_days": False}, "failed"),
        ("2026-03-09", {}, "passed"),
        ("2026-03-06", {}, "failed"),
        ("2026-03-09", {"by": "state"}, "failed"),
    ],
)
def test_freshness_of_a_weekday_feed(lake, last_day, settings, outcome):
    """The night is a Monday's, and NV stopped in February. Friday's rows are 26 h old in working days."""
    lake.folder.sql(
        f"""CREATE SCHEMA IF NOT EXISTS bronze; CREATE TABLE bronze.t AS SELECT day::DATE AS day, state
        FROM generate_series(DATE '2026-01-05', DATE '{last_day}', INTERVAL 1 DAY) days(day),
          unnest(['TX', 'NV']) s(state)
        WHERE isodow(day) < 6 AND (state = 'TX' OR day < '2026-03-01')"""
    )
    (verdict,) = verdicts(lake, {"freshness": {"column": "day", **settings}}, table="bronze.t")
    assert verdict.outcome == outcome
    assert ("where state = NV" in verdict.message) == ("by" in settings)


def test_a_past_outage_does_not_become_the_limit_of_freshness(lake):
    lake.folder.sql(
        """CREATE SCHEMA IF NOT EXISTS bronze; CREATE TABLE bronze.t AS SELECT day::DATE AS day
        FROM generate_series(DATE '2026-01-05', DATE '2026-03-05', INTERVAL 1 DAY) days(day)
        WHERE day NOT BETWEEN '2026-02-01' AND '2026-02-10'"""
    )
    (verdict,) = verdicts(lake, {"freshness": {"column": "day"}}, table="bronze.t")
    assert (verdict.outcome, verdict.threshold) == ("failed", "2 days")


def test_added_and_declared_columns_are_evolution_and_the_rest_is_drift(lake):
    nights = [
        ("1, 'a'", "id, note", {}, "not_evaluated: still learning: it needs 1 more night of history"),
        ("1::BIGINT, 'a', 2", "id, note, n", {}, "passed: expected evolution: id went from int to bigint; n was added"),
        ("'1', 2", "id, n", {}, "failed: drift: id went from bigint to string; note is gone"),
        ("'1', 2", "id, n", {"dropped": "note"}, "failed: drift: id went from bigint to string"),
        (
            "'1', 2",
            "id, n",
            {"dropped": "note", "columns": {"ID": "STRING"}},
            "passed: expected evolution: id is now string, as declared; note is gone",
        ),
    ]
    for offset, (row, columns, schema, finding) in enumerate(nights):
        lake.load("bronze.t", f"({row})", columns)
        assert findings(lake, {"schema": schema}, table="bronze.t", night=MONDAY + timedelta(offset)) == [finding]


def test_learned_checks_warn_until_they_are_promoted(lake):
    def night(offset, rows, amount, state, **promotion):
        select = f"SELECT {amount} + range % 5 AS amount, if(range % 2, 'TX', '{state}') AS state FROM range({rows})"
        lake.folder.sql(f"CREATE SCHEMA IF NOT EXISTS silver; CREATE OR REPLACE TABLE silver.t AS {select}")
        checks = {"volume": "learned"}, {"distribution": {"column": "amount"}}, {"distribution": {"column": "state"}}
        return verdicts(lake, *(check | promotion for check in checks), night=MONDAY + timedelta(offset))

    learning = [night(offset, 1000, 50, "CA", blocking=True) for offset in range(7)]
    assert learning[2][0].message == "still learning: it needs 5 more nights of history"
    assert not any(verdict.shuts_gate for found in learning for verdict in found)
    assert [verdict.outcome for verdict in night(7, 1010, 51, "CA")] == ["passed"] * 3
    odd = night(8, 500, 5000, "ca")
    assert [(verdict.outcome, verdict.shuts_gate) for verdict in odd] == [("failed", False)] * 3
    assert odd[0].message == "the row count is 500, against a usual 900 to 1,100"
    assert "the share with state = CA is 0%" in odd[2].message
    assert all(verdict.shuts_gate for verdict in night(8, 500, 5000, "ca", blocking=True))


def test_a_band_follows_growth_and_weekends_and_ignores_an_old_spike(lake):
    def volume(offset, rows):
        lake.folder.sql(f"CREATE SCHEMA IF NOT EXISTS silver; CREATE OR REPLACE TABLE silver.t AS FROM range({rows})")
        return verdicts(lake, {"volume": "learned"}, night=MONDAY + timedelta(offset))[0].outcome

    for offset in range(19):
        volume(offset, 90_000 if offset == 3 else 1000 + 20 * offset - 600 * (offset % 7 > 4))
    assert [volume(19, rows) for rows in (1380, 400, 780)] == ["failed", "failed", "passed"]
    assert [volume(25, rows) for rows in (1900, 1000, 1500)] == ["failed", "failed", "passed"]


@pytest.mark.parametrize(
    ("table", "check", "message"),
    [
        ("bronze.t", {"unique": "id", "blocking": True}, "never gated"),
        ("gold.t", {"unique": "id", "blocking": True, "schedule": "daily"}, "cannot be blocking"),
        ("gold.t", {"unique": "id", "tolerance": -1}, "greater than or equal to 0"),
        ("gold.t", {"unique": "id", "tolerance": "some"}, "tolerance"),
        ("gold.t", {"range": {"column": "id"}}, "needs min or max"),
        ("gold.t", {"freshness": {"column": "id", "within": 26}}, "such as 30m"),
        ("gold.t", {"where": "id = 1"}, "exactly one of"),
    ],
)
def test_a_check_that_makes_no_sense_is_refused(lake, table, check, message):
    lake.declare({table: {"checks": [check]}})
    with pytest.raises(InputError, match=message):
        lake.night(MONDAY)
