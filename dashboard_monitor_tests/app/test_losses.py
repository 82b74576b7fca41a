"""No change takes widgets away from a rule that alerts without a warning and a backtest."""

import pytest
from playwright.sync_api import expect

from dashboard_monitor.app.losses import losses
from dashboard_monitor.app.rule_changes import by_name
from dashboard_monitor.project.rules import Rule
from dashboard_monitor_tests.app.conftest import TILE_BAND, press, rules_of, words

USUAL = {"name": "usual", "type": "ANOMALY", "band": {}}
SPARED = USUAL | {"name": "spared", "band": {"min_percent": 50}, "overrides": ["tile-band"]}
ON_BILLED = {"scope": {"dashboard": "claims", "widget": "billed"}}
FIXED = {"band": None, "threshold": 10}


def save(page):
    page.get_by_role("button", name="Save", exact=True).click()


def test_widening_an_exception_is_shown_first(monitor, page):
    monitor.folder.rules("alert_rules", {"built_in": True, "rules": [SPARED | {"scope": {"dashboard": "volumes"}}]})
    page.goto("/rules/edit?name=spared")
    page.get_by_label("Dashboard", exact=True).select_option("")
    page.get_by_label("Least move, in percent").fill("60")
    save(page)
    expect(page.get_by_role("alert")).to_have_text(
        "spared will replace tile-band everywhere. "
        "That takes 2 of its 2 widgets: Billed on claims and Claim Count on claims."
    )
    expect(page.locator("#backtest")).to_contain_text("Now: 1 of 16 nights would have alerted With this edit: 0 of 16")
    assert rules_of(monitor.folder)["spared"].scope.dashboard == "volumes"
    press(page, "Save this rule")
    expect(page.get_by_role("status")).to_contain_text("Saved spared")


def test_a_rule_that_only_informs_does_not_take_over_in_silence(monitor, page):
    page.goto("/rules/edit?name=three-sigma")
    page.get_by_text("Apply it in place of other rules").click()
    page.get_by_role("checkbox", name="tile-band").check()
    save(page)
    expect(page.get_by_role("alert")).to_contain_text(
        "three-sigma only informs, so the flags that are counted for it will alert nobody."
    )
    assert rules_of(monitor.folder)["three-sigma"].overrides == ()


def test_no_button_is_a_way_round(web, empty_folder):
    rules = [SPARED | ON_BILLED, SPARED | {"name": "dormant", "enabled": False}]
    empty_folder.rules("alert_rules", {"built_in": True, "rules": rules})
    web.get("/rules")
    web.post("/rules/edit", data={"name": "spared", "based_on": 1, "action": "delete"})
    before = rules_of(empty_folder)
    for path, form in [
        ("/rules/switch", {"name": "dormant", "based_on": 1, "to": "on"}),
        ("/rules/use-file", {"name": "spared", "based_on": 2}),
        ("/history/revert", {"kind": "rule", "name": "spared", "version": 2, "based_on": 2}),
        ("/rules/edit", TILE_BAND | {"name": "new", "based_on": 0, "overrides": "tile-band"}),
    ]:
        assert f"{form['name']} will replace tile-band" in words(web.post(path, data=form), "backtest"), path
    assert rules_of(empty_folder) == before


@pytest.mark.parametrize(
    ("usual", "old", "new", "lost"),
    [
        ({}, {}, {"scope": {"dashboard": "claims"}}, "REPLACED"),
        ({}, {}, {"scope": {"dashboard": "claims", "widget": "count"}}, "NARROWED REPLACED"),
        ({}, {}, {"band": {"min_percent": 60}}, "LOOSENED"),
        ({}, {}, {"band": {"min_percent": 50, "method": "plain"}}, "LOOSENED"),
        ({}, {}, {"direction": "up"}, "LOOSENED"),
        ({}, {}, {"severity": "info"}, "LOOSENED"),
        ({}, {}, FIXED, "LOOSENED"),
        ({}, {"band": None, "min": 5, "max": 9}, {"min": 4}, "LOOSENED"),
        ({}, {"band": None, "min": 5, "max": 9}, {"max": None}, "LOOSENED"),
        ({"severity": "info", "blocking": True}, FIXED, {"threshold": 11}, "LOOSENED"),
        ({}, {"band": None, "min": 5}, {"min": 6, "max": 9}, ""),
        ({}, {"direction": "up"}, {"direction": "either", "band": {}, "severity": "critical"}, ""),
        ({}, {}, {"enabled": False}, ""),
        ({}, {}, {"overrides": []}, ""),
        ({}, {"enabled": False}, {"scope": {}}, ""),
        ({"severity": "info"}, {}, {"scope": {}}, ""),
        ({"enabled": False}, {}, {"scope": {}}, ""),
        ({"scope": {"dashboard": "volumes"}}, {}, {"scope": {"dashboard": "claims"}}, ""),
    ],
)
def test_what_an_edit_to_an_exception_loses(usual, old, new, lost):
    exception = SPARED | ON_BILLED | {"overrides": ["usual"]} | old
    before, after = (by_name([Rule(**USUAL | usual), Rule(**each)]) for each in (exception, exception | new))
    assert sorted(loss.how.name for loss in losses(before, after)) == lost.split()
