"""A suppression opens the gate only for the blocking rules that it names."""

import pytest

from dashboard_monitor.errors import InputError
from dashboard_monitor.ledger.suppressions import save_suppression
from dashboard_monitor.night.history import rules_in_force
from dashboard_monitor.project.rules import Suppression
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import GOOD, GOOD_TOTALS, MONDAY, TUESDAY
from dashboard_monitor_tests.monitor import Monitor

CAP = {"name": "cap", "type": "ANOMALY", "max": 100, "blocking": True, "severity": "critical"}
CEILING = {"name": "ceiling", "type": "ANOMALY", "max": 500, "blocking": True}
TO_135, TO_935 = f"{GOOD}, (4, 'TX', 100)", f"{GOOD}, (4, 'TX', 900)"


@pytest.fixture
def lake(lake):
    lake.folder.rules("alert_rules", {"rules": [CAP, CEILING]})
    lake.folder.dashboard(board(data("SELECT * FROM gold.totals"), tile("SUM(amount)", title="Paid")))
    rules_in_force(lake.folder.project, lake.folder.ledger)
    return lake


def suppress(lake, name="noise", **given):
    usual = {"type": "ANOMALY", "scope": {"widget": "Paid"}, "reason": "Noisy", "owner": "claims-team"}
    save_suppression(lake.folder.ledger, Suppression(name=name, **usual | given), author="test", based_on=0)


def test_one_that_names_no_rule_or_does_not_reach_leaves_gold_held(lake):
    suppress(lake)
    suppress(lake, "over", unblocks=["cap"], expires=MONDAY)
    suppress(lake, "elsewhere", unblocks=["cap"], scope={"widget": "Other"})
    lake.night(MONDAY, GOOD)
    assert "from 35 to 135: it breaks the rule cap" in lake.night(TUESDAY, TO_135)["gold.totals"]
    assert lake.rows("gold.totals") == GOOD_TOTALS


def test_each_blocking_rule_that_is_broken_must_be_named(lake):
    suppress(lake, unblocks=["cap"])
    assert lake.night(MONDAY, TO_135) == {}
    assert lake.verdict(MONDAY, "tile_gate").message == (
        "1 of 1 widget computed; Paid on claims: it breaks the rule cap. Paid is 135, but must be at most 100. "
        "The suppression noise lets that through"
    )
    assert lake.night(TUESDAY, TO_935)["gold.totals"].endswith("from 135 to 935: it breaks the rule ceiling.")
    suppress(lake, "more", unblocks=["ceiling"])
    assert lake.night(TUESDAY) == {}


def test_a_blocking_rule_that_cannot_be_evaluated_must_be_named_too(lake):
    lake.folder.dashboard(board(data("SELECT * FROM gold.totals"), tile("SUM(never)", title="Paid")))
    suppress(lake, type="FAILURE")
    assert "the blocking rule cap cannot be evaluated" in lake.night(MONDAY, GOOD)["gold.totals"]
    suppress(lake, "named", type="FAILURE", unblocks=["cap", "ceiling"])
    assert lake.night(MONDAY) == {}


def test_a_flag_that_broke_a_blocking_rule_alerts_until_the_rule_is_named(lake):
    lake.load("gold.totals", "('TX', 135)", "state, amount")
    monitor = Monitor(lake.folder)
    suppress(lake)
    assert [flag.suppression for flag in monitor.next()] == [None]
    suppress(lake, "named", unblocks=["cap"])
    assert [flag.suppression for flag in monitor.next()] == ["named"]


def test_a_misspelt_rule_is_refused(lake):
    with pytest.raises(InputError, match="noise unblocks 'capp', which is no rule; did you mean 'cap'"):
        suppress(lake, unblocks=["capp"])
