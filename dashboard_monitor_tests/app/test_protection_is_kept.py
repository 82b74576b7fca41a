"""No way of changing a rule or a suppression alters what holds gold without showing that first."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from dashboard_monitor.ledger.suppressions import current_suppressions
from dashboard_monitor_tests.app.conftest import NOISE, TILE_BAND, rules_of, words

CAP = {"name": "cap", "type": "ANOMALY", "max": 100, "blocking": True}
EDITED = TILE_BAND | {"name": "cap", "test": "range", "max": "100", "blocking": "on"}
SPARED = EDITED | {"name": "spared", "based_on": 0, "blocking": "", "overrides": "cap", "scope.widget": "billed"}


@pytest.fixture
def web(web, empty_folder):
    dormant = CAP | {"name": "dormant", "enabled": False}
    empty_folder.rules("alert_rules", {"rules": [CAP, dormant, {"name": "jump", "type": "ANOMALY", "threshold": 9}]})
    web.get("/rules")
    return web


def hidden(page):
    found = re.findall(r'<input type="hidden" name="(.+?)" value="(.*?)">', page.text)
    return {name: html.unescape(value) for name, value in found}


def confirm(web, page):
    return web.post(page.url.path, data=hidden(page))


def switched_on(folder):
    return sorted(name for name, rule in rules_of(folder).items() if rule.enabled)


def test_each_change_to_what_holds_gold_is_shown_first(web, empty_folder):
    before, released = rules_of(empty_folder), "cap will no longer hold gold"
    for path, form, told in [
        ("edit", EDITED | {"max": "200"}, "cap holds gold, and this changes when it does so"),
        ("edit", EDITED | {"scope.widget": "billed"}, "cap will stop watching everything outside its new scope"),
        ("edit", EDITED | {"type": "SLICE_DEVIATION"}, "cap will no longer raise ANOMALY flags anywhere"),
        ("edit", EDITED | {"blocking": ""}, released),
        ("edit", EDITED | {"enabled": ""}, released),
        ("edit", EDITED | {"action": "delete"}, released),
        ("edit", SPARED, "cap will not hold gold where spared stands in for it"),
        ("switch", {"name": "cap", "based_on": 1, "to": "off"}, released),
        ("switch", {"name": "dormant", "based_on": 1, "to": "on"}, "dormant will hold gold whenever it is broken"),
        ("switch-type", {"type": "ANOMALY", "to": "off"}, released),
    ]:
        assert told in words(web.post(f"/rules/{path}", data=form)), form
    assert rules_of(empty_folder) == before
    assert "Saved cap" in words(web.post("/rules/edit", data=EDITED | {"severity": "critical"}))


def test_the_file_and_the_history_are_no_way_round(web, empty_folder):
    tried = hidden(web.post("/rules/edit", data=EDITED | {"max": "50"}))["tried"]
    web.post("/rules/edit", data=EDITED | {"max": "50", "tried": tried})
    for path, form in [("/rules/use-file", {}), ("/history/revert", {"kind": "rule", "version": 2})]:
        page = web.post(path, data=form | {"name": "cap", "based_on": 2})
        assert "this changes when it does so" in words(page, "backtest") and 'value="100"' in page.text
    assert rules_of(empty_folder)["cap"].max == 50
    assert "Deleted cap" in words(confirm(web, web.post("/rules/edit", data=hidden(page) | {"action": "delete"})))
    assert "cap" not in rules_of(empty_folder)


def test_a_type_that_is_switched_back_on_leaves_its_blocking_rules_off(web, empty_folder):
    confirm(web, web.post("/rules/switch-type", data={"type": "ANOMALY", "to": "off"}))
    assert switched_on(empty_folder) == []
    assert "Left cap and dormant off" in words(web.post("/rules/switch-type", data={"type": "ANOMALY", "to": "on"}))
    assert switched_on(empty_folder) == ["jump"]


def test_a_suppression_that_opens_the_gate_further_is_confirmed_again(web, empty_folder):
    lifting = NOISE | {"name": "tx", "unblocks": "cap", "expires": "2999-01-01"}
    confirm(web, web.post("/suppressions/edit", data=lifting))
    assert "Saved tx" in words(web.post("/suppressions/edit", data=lifting | {"based_on": 1, "owner": "billing"}))
    for wider in ({"expires": ""}, {"scope.slice": "CA"}):
        assert "cap will not hold gold" in words(web.post("/suppressions/edit", data=lifting | wider | {"based_on": 2}))
    web.post("/suppressions/edit", data=lifting | {"based_on": 2, "action": "delete"})
    asked = web.post("/history/revert", data={"kind": "suppression", "name": "tx", "version": 3, "based_on": 3})
    assert "cap will not hold gold in this scope (slice: TX), up to the night of 2999-01-01" in words(asked)
    assert current_suppressions(empty_folder.ledger) == []
    confirm(web, asked)
    assert [each.unblocks for each in current_suppressions(empty_folder.ledger)] == [("cap",)]


def test_a_form_that_is_sent_twice_at_once_is_done_once_and_says_so_twice(web, empty_folder):
    rule = TILE_BAND | {"name": "band", "based_on": 0}
    for path, form, told in [
        ("/suppressions/edit", NOISE, "Saved%20tx%2C"),
        ("/rules/edit", rule, "Saved%20band"),
        ("/rules/edit", rule | {"based_on": 1, "band.width": 5}, "Saved%20band"),
        ("/rules/switch", {"name": "band", "based_on": 2, "to": "off"}, "Switched%20band%20off"),
        ("/rules/edit", rule | {"based_on": 3, "action": "delete"}, "Deleted%20band"),
    ]:
        with ThreadPoolExecutor(2) as pool:
            both = [pool.submit(web.post, path, data=form, follow_redirects=False) for _ in range(2)]
        assert [told in each.result().headers.get("set-cookie", "") for each in both] == [True, True], form
    assert [each.name for each in current_suppressions(empty_folder.ledger)] == ["tx"]
