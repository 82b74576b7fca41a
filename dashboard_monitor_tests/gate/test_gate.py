from datetime import date

import pytest

from dashboard_monitor.gate.medallion import load_medallion
from dashboard_monitor.gate.steps import Gate, HeldError

NIGHT = date(2026, 3, 14)


def gate_for(folder, **tables):
    folder.configure(tables={name.replace("_", ".", 1): spec for name, spec in tables.items()})
    medallion = load_medallion(folder.project)
    return Gate(folder.project, medallion, folder.ledger, NIGHT), *(medallion[n.replace("_", ".", 1)] for n in tables)


def load(folder, table, rows):
    folder.sql(f"CREATE SCHEMA IF NOT EXISTS {table.split('.')[0]}")
    folder.sql(f"CREATE OR REPLACE TABLE {table} AS FROM (VALUES {rows}) t(state, amount)")


@pytest.mark.parametrize(
    ("gold", "outcome", "named"),
    [
        ("(NULL, 4), (NULL, 6), ('TX', -5)", "passed", ""),
        ("(NULL, 99), ('TX', -5)", "failed", "state = NULL, total = 99, expected = 10"),
        ("(NULL, 10), ('CA', -5)", "failed", "2 groups"),
        ("(NULL, 10), ('TX', -5), ('CA', NULL)", "failed", "state = CA"),
        ("(NULL, '10'), ('TX', 'words')", "error", ""),
    ],
)
def test_totals_by_group(empty_folder, gold, outcome, named):
    load(empty_folder, "silver.t", "(NULL, 10), ('TX', -5)")
    load(empty_folder, "gold.t", gold)
    gate, table = gate_for(
        empty_folder, gold_t={"checks": [{"balance": {"against": "silver.t", "by": "state", "sum": "amount"}}]}
    )
    verdict = gate.audit(table)[-1]
    assert verdict.outcome == outcome
    assert named in verdict.message


def test_keys_and_emptiness(empty_folder):
    load(empty_folder, "silver.t", "('TX', 1), ('TX', NULL)")
    gate, table = gate_for(
        empty_folder, silver_t={"checks": [{"unique": ["state"]}, {"not_null": ["amount"]}, {"unique": "gone"}]}
    )
    assert [verdict.outcome for verdict in gate.audit(table)] == ["passed", "failed", "failed", "error"]
    empty_folder.sql("DELETE FROM silver.t")
    assert gate.audit(table)[0].outcome == "failed"


def test_publish_demands_a_pass_for_exactly_the_rows_behind_it(empty_folder):
    gate, silver, gold = gate_for(
        empty_folder, silver_t={"checks": [{"unique": "state"}]}, gold_t={"sql": "SELECT * FROM silver.t"}
    )
    load(empty_folder, "silver.t", "('TX', 1)")
    gate.audit(silver)
    gate.build(gold)
    with pytest.raises(HeldError, match="not_empty has not been run"):
        gate.publish(gold)
    gate.audit(gold)
    gate.publish(gold)

    load(empty_folder, "silver.t", "('TX', 1), ('TX', 2)")
    gate.build(gold)
    gate.audit(gold)
    with pytest.raises(HeldError, match=r"unique_state has not been run on these rows of silver\.t"):
        gate.publish(gold)
    assert empty_folder.sql("FROM gold.t") == [("TX", 1)]
