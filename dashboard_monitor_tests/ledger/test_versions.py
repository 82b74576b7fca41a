"""Saving rules: no edit is silently lost."""

import pytest

from dashboard_monitor.engines.duckdb.store import DuckDBStore
from dashboard_monitor.errors import InputError
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.rules import current_rules, delete_rule, rules_unlike_the_file, save_rule, seed_rules
from dashboard_monitor.ledger.suppressions import current_suppressions, delete_suppression, save_suppression
from dashboard_monitor.ledger.versions import ConflictError, audit_trail
from dashboard_monitor.model.decisions import RuleVersion
from dashboard_monitor.project.rules import Rule, Suppression


def rule(threshold, name="jump", **more):
    return Rule(name=name, type="ANOMALY", threshold=threshold, **more)


@pytest.fixture
def ledger(tmp_path):
    made = Ledger(DuckDBStore(tmp_path / "ledger.duckdb"))
    seed_rules(made, [rule(10)])
    return made


def test_the_second_of_two_edits_is_told(ledger):
    save_rule(ledger, rule(20), author="first", based_on=1)
    with pytest.raises(ConflictError, match="first saved version 2 of jump"):
        save_rule(ledger, rule(30), author="second", based_on=1)
    assert current_rules(ledger) == [rule(20)]
    assert rules_unlike_the_file(ledger, [rule(10)]) == ["jump"]


def test_an_edit_that_is_overtaken_between_its_check_and_its_write_withdraws(ledger):
    class Overtaken(Ledger):
        def append(self, rows):
            if not rows[0].withdrawn:
                save_rule(ledger, rule(20), author="quick", based_on=1)
            super().append(rows)

    with pytest.raises(ConflictError, match="quick"):
        save_rule(Overtaken(ledger.store), rule(30), author="slow", based_on=1)
    assert current_rules(ledger) == [rule(20)]
    delete_rule(ledger, "jump", author="slow", based_on=2)
    assert [row.author for row in audit_trail(ledger, RuleVersion)] == ["alert_rules.yaml", "quick", "slow"]
    assert current_rules(ledger) == []


def test_rules_cannot_override_each_other(ledger):
    save_rule(ledger, rule(40, "wide", overrides=["jump"]), author="test", based_on=0)
    with pytest.raises(InputError, match="overridden by a rule that it overrides"):
        save_rule(ledger, rule(10, overrides=["wide"]), author="test", based_on=1)


def test_an_override_across_kinds_is_refused_from_either_side_unless_it_was_already_stored(ledger):
    nulls, means = (Rule(name=watch, type="DRIFT", watch=watch, threshold=5) for watch in ("null_rate", "mean"))
    seed_rules(ledger, [nulls, rule(40, "wide", overrides=["jump"]), rule(40, "old", overrides=["null_rate"])])
    with pytest.raises(InputError, match=r"it raises DRIFT \(mean\) flags, and null_rate raises DRIFT \(null_rate\)"):
        save_rule(ledger, means.model_copy(update={"overrides": ("null_rate",)}), author="test", based_on=0)
    with pytest.raises(InputError, match="wide cannot override jump"):
        save_rule(ledger, means.model_copy(update={"name": "jump"}), author="test", based_on=1)
    assert save_rule(ledger, rule(50, "old", overrides=["null_rate"]), author="test", based_on=1).version == 2


def test_a_suppression_is_saved_and_deleted(ledger):
    noise = Suppression(name="noise", scope={"slice": "TX"}, reason="Migration", owner="claims-team")
    save_suppression(ledger, noise, author="test", based_on=0)
    assert current_suppressions(ledger) == [noise]
    delete_suppression(ledger, "noise", author="test", based_on=1)
    assert current_suppressions(ledger) == []
