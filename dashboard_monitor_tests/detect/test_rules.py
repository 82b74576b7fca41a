"""How rules combine, and which are refused."""

import pytest
from pydantic import ValidationError

from dashboard_monitor.project.rules import AlertRules, Suppression
from dashboard_monitor_tests.detect.series import flags, sliced, total

TEN = {"name": "ten", "type": "ANOMALY", "threshold": 10}
FORTY = {"name": "forty", "type": "ANOMALY", "threshold": 40, "severity": "critical"}


def raised(value, *rules):
    return [(flag.rule, flag.severity, flag.blocking) for flag in flags(total([100, value]), rules=rules)]


def test_the_worst_severity_stands_and_any_promoted_rule_blocks():
    assert raised(110, TEN, FORTY) == []
    assert raised(120, TEN, FORTY) == [("ten", "high", False)]
    assert raised(150, TEN | {"blocking": True}, FORTY) == [("forty", "critical", True)]


def test_a_narrower_rule_overrides_only_by_saying_so():
    lenient = FORTY | {"scope": {"widget": "billed"}}
    assert raised(120, TEN, lenient) == [("ten", "high", False)]
    assert raised(120, TEN, lenient | {"overrides": ["ten"]}) == []
    assert raised(120, TEN, lenient | {"overrides": ["ten"], "enabled": False}) == [("ten", "high", False)]
    assert raised(120, TEN, FORTY | {"overrides": ["ten"], "scope": {"page": "other"}}) == [("ten", "high", False)]


def test_a_threshold_of_zero_is_a_threshold():
    assert raised(100.001, TEN | {"threshold": 0}) == [("ten", "high", False)]


@pytest.mark.parametrize(("value", "count"), [(0, 0), (1, 0), (-0.1, 1), (1.2, 1), (None, 1)])
def test_a_range_needs_no_history(value, count):
    rule = {"name": "rate", "type": "ANOMALY", "min": 0, "max": 1}
    found = flags(total([value], "ratio"), rules=[rule])
    assert ["must be at least 0 and at most 1" in flag.message for flag in found] == [True] * count


def test_a_rule_for_one_slice():
    rule = {"name": "tx", "type": "SLICE_DEVIATION", "threshold": 5, "scope": {"column": "state", "slice": "tx"}}
    assert [flag.slice for flag in flags(sliced(TX=[100, 110], CA=[100, 110]), rules=[rule])] == ["TX"]


def test_a_file_keeps_the_built_in_rules_unless_it_has_its_own():
    def names(**given):
        return {rule.name for rule in AlertRules.model_validate(given).rules}

    assert "tile-band" in names(calendar=[{"name": "Christmas", "every_year": ["12-25"]}])
    assert names(rules=[TEN]) == {"ten"}
    assert names(rules=[TEN | {"overrides": ["tile-band"]}], built_in=True) == {"ten", *names()}


@pytest.mark.parametrize(
    ("rules", "complaint"),
    [
        ([TEN | {"band": {}}], "exactly one of"),
        ([{"name": "a", "type": "ANOMALY"}], "exactly one of"),
        ([{"name": "a", "type": "ANOMALY", "min": 2, "max": 1}], r"rules\.0\.max\s+Value error, max is below min"),
        ([{"name": "a", "type": "CONSISTENCY", "band": {}}], "takes a threshold"),
        ([TEN | {"type": "DRIFT", "watch": "columns"}], "takes no threshold"),
        ([TEN | {"watch": "mean"}], "only a DRIFT rule"),
        ([TEN | {"scope": {"slice": "TX"}}], "would match nothing"),
        ([TEN | {"overrides": ["fourty"]}, FORTY], "did you mean 'forty'"),
        ([TEN | {"overrides": ["forty"]}, FORTY | {"overrides": ["ten"]}], "overridden by a rule that it overrides"),
        ([TEN | {"overrides": ["forty"]}, FORTY | {"type": "SLICE_DEVIATION"}], "ten cannot override forty"),
    ],
)
def test_rules_that_could_not_work_are_refused(rules, complaint):
    with pytest.raises(ValidationError, match=complaint):
        AlertRules.model_validate({"rules": rules})


@pytest.mark.parametrize("fault", [{"scope": {}}, {"reason": " "}, {"owner": None}])
def test_a_suppression_needs_a_scope_a_reason_and_an_owner(fault):
    with pytest.raises(ValidationError):
        Suppression.model_validate({"name": "s", "scope": {"slice": "TX"}, "reason": "r", "owner": "o"} | fault)
