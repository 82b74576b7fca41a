import pytest

from dashboard_monitor_tests.gate.conftest import MONDAY
from dashboard_monitor_tests.gate.test_hidden_values import HIDE, PEOPLE, leaks

QUERIES = [
    "SELECT id, b FROM (SELECT id, email FROM silver.t) AS t(id, b)",
    "WITH t(id, b) AS (SELECT id, email FROM silver.t) SELECT * FROM t",
    "SELECT b FROM silver.t AS t(a, b, c, d, e)",
    "SELECT id, x FROM silver.t LATERAL VIEW explode(split(email, ',')) e AS x",
    "SELECT * FROM (SELECT id, email FROM silver.t) UNPIVOT (v FOR f IN (email))",
    "SELECT * FROM (SELECT id, ssn FROM silver.t) PIVOT (max(ssn) FOR id IN (1))",
    "SELECT id, 'x' AS k FROM silver.t UNION ALL SELECT id, email FROM silver.t",
    "SELECT c.* FROM (SELECT named_struct('z', email) AS c FROM silver.t)",
    "SELECT max(ssn), max(ssn + 0) FROM silver.t",
]


@pytest.mark.parametrize(
    "check",
    [
        *({"sql": sql} for sql in QUERIES),
        {"row_count": {"against": "silver.t", "by": "id", "against_by": "ssn"}},
        {"balance": {"against": "silver.t", "sum": "id", "against_sum": "ssn"}},
    ],
)
def test_a_hidden_value_stays_hidden_under_another_name(lake, check):
    lake.load("silver.t", PEOPLE, "id, email, born, ssn, contact")
    lake.declare({"silver.t": {"checks": [check | {"name": "it"}]}}, profile=HIDE)
    lake.folder("gate", "silver.t", "--date", MONDAY)
    verdict = lake.verdict(MONDAY, "it")
    assert (verdict.outcome, leaks(str(verdict))) == ("failed", [])
    assert all(row.get("id") != "(hidden)" for row in verdict.sample if "by" not in check.get("row_count", ()))
