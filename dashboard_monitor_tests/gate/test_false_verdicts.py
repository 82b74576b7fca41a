"""Checks that could pass with no reason to, or fail a clean load."""

import pytest

from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.external import check_table
from dashboard_monitor_tests.gate.conftest import MONDAY
from dashboard_monitor_tests.gate.test_checks import ROWS, findings, verdicts


def outcomes(lake, *checks):
    return [str(verdict.outcome) for verdict in verdicts(lake, *checks)]


def test_a_filter_that_matches_nothing_is_no_pass_unless_rows_are_being_counted(lake):
    lake.load("silver.t", ROWS)
    lake.load("silver.u", ROWS)
    checks = [
        {"unique": "id"},
        {"not_null": "id"},
        {"references": {"columns": "id", "table": "silver.u"}},
        {"balance": {"against": "silver.u", "sum": "amount"}},
        {"row_count": {"against": "silver.u", "against_where": "state = 'TX'"}},
        {"volume": {"max": 0}},
    ]
    found = verdicts(lake, *(check | {"where": "state = 'tx'"} for check in checks))
    assert [each.outcome for each in found] == ["not_evaluated"] * 4 + ["failed", "passed"]
    assert (found[0].message, found[0].shuts_gate) == ("no row meets its condition, state = 'tx'", False)


@pytest.mark.parametrize(
    ("kind", "values", "finding"),
    [
        ("DATE", ["2026-03-01", "9999-12-31", "infinity"], "failed: the newest seen is 2026-03-01"),
        ("DATE", ["2026-03-11"], "failed: no row has a seen; this leaves out 1 row dated in the future"),
        ("TIMESTAMP", ["2026-03-01 09:00", "2026-03-12 09:00"], "failed: the newest seen is 2026-03-01 09:00"),
        ("TIMESTAMP", ["2026-03-09 23:00", "2062-03-01 08:00"], "passed: the newest seen is 2026-03-09 23:00"),
        ("TIMESTAMP", ["2026-03-10 13:00"], "passed"),  # loaded by a replay, after the night's clock
    ],
)
def test_the_future_makes_nothing_fresh(lake, kind, values, finding):
    lake.load("silver.t", ", ".join(f"({kind} '{value}')" for value in values), "seen")
    assert findings(lake, {"freshness": {"column": "seen", "within": "26h"}})[0].startswith(finding)


def test_a_bound_means_what_was_written(lake):
    lake.load("silver.t", "(TIMESTAMP '2026-03-09 09:00', 0.3::FLOAT, 0.7::FLOAT, 0.30000001::DOUBLE)", "at_, a, b, c")
    expected = [
        ({"column": "at_", "max": "2026-03-09"}, "passed"),
        ({"column": "at_", "max": "2026-03-08"}, "failed"),
        ({"column": "at_", "max": "2026-03-09 00:00:00"}, "failed"),
        ({"column": "a", "max": 0.3}, "passed"),
        ({"column": "a", "max": 0.2999999}, "failed"),
        ({"column": "b", "min": 0.7, "max": 1e300}, "passed"),
        ({"column": "c", "max": 0.3}, "failed"),
    ]
    assert outcomes(lake, *({"range": bounds} for bounds, _ in expected)) == [outcome for _, outcome in expected]
    lake.declare({"silver.t": {"checks": [{"range": {"column": "at_", "min": "TONIGHT", "max": "TONIGHT"}}]}})
    settings = lake.folder.root / "monitor.yaml"
    settings.write_text(settings.read_text().replace("TONIGHT", "':date'"))
    assert check_table(lake.folder.project, "silver.t", MONDAY)[-1].outcome == "passed"
    listed = ({"accepted_values": {"column": column, "values": [0.3, 1]}} for column in "abc")
    assert outcomes(lake, *listed) == ["passed", "failed", "failed"]


def test_declared_types_are_compared_by_meaning(lake):
    lake.load(
        "silver.t", "('a', [1], 1.5::FLOAT, 1.5::DOUBLE, 1.5::DECIMAL(10, 2), {'N': 1::BIGINT})", "s, l, f, d, m, r"
    )
    same = {"s": "VARCHAR(30)", "l": "array<integer>", "f": "real", "m": "numeric(10, 2)", "r": "struct<n: long>"}
    fine = [same, {"m": "decimal"}, {"d": "float"}, {"m": "dec(5,1)"}]
    drift = [{"f": "decimal(10,2)"}, {"d": "decimal"}, {"d": "int"}, {"m": "bigint"}, {"l": "array<string>"}]
    found = outcomes(lake, *({"schema": {"columns": columns}} for columns in fine + drift))
    assert found == ["passed"] * len(fine) + ["failed"] * len(drift)
    with pytest.raises(InputError, match="'strng' is not a type; did you mean 'string'"):
        outcomes(lake, {"schema": {"columns": {"s": "strng"}}})
