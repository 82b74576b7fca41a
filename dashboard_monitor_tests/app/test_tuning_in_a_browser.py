"""Tuning in headless Chromium, by the steps that could remove protection by surprise."""

from playwright.sync_api import expect

from dashboard_monitor.ledger.suppressions import current_suppressions
from dashboard_monitor.ledger.versions import audit_trail
from dashboard_monitor.model.decisions import RuleVersion
from dashboard_monitor.model.runs import WIDGET_STAGES
from dashboard_monitor.project.rules import Scope
from dashboard_monitor_tests.app.conftest import press, publish, rules_of
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import CLAIMS, GOOD, GOOD_TOTALS, MONDAY, TUESDAY, Lake
from dashboard_monitor_tests.monitor import Monitor


def save(page):
    page.get_by_role("button", name="Save", exact=True).click()


def test_picking_one_tile_offers_an_exception_and_counts_within_it(monitor, page):
    page.goto("/rules/edit?name=tile-band")
    page.get_by_label("Widget").select_option(label="claims: Billed")
    page.get_by_label("Least move, in percent").fill("60")
    save(page)
    expect(page.locator("#narrowed")).to_contain_text(
        "That leaves out 2 of its 3 widgets: Claim Count on claims and Claim Count on volumes."
    )
    press(page, "Make an exception instead")
    expect(page.locator("#backtest")).to_contain_text("Now: 1 of 16 nights would have alerted With this edit: 0 of 16")
    press(page, "Save this rule")
    expect(page.locator("main")).to_contain_text("Except where tile-band-billed applies")
    expect(page.locator("main")).to_contain_text("band of 3.5 deviations, by over 60%")
    rules = rules_of(monitor.folder)
    usual, exception = rules["tile-band"], rules["tile-band-billed"]
    assert (usual.scope, usual.band.min_percent) == (Scope(), 4)
    assert (exception.scope, exception.overrides) == (Scope(dashboard="claims", widget="billed"), ("tile-band",))


def test_a_rule_that_is_off_or_matches_nothing_does_not_look_quiet(monitor, page):
    floor = {"name": "floor", "type": "ANOMALY", "min": 15_000, "blocking": True, "enabled": False}
    monitor.folder.rules("alert_rules", {"rules": [floor | {"scope": {"widget": "billed"}}]})
    page.goto("/rules/edit?name=floor")
    press(page, "Backtest")
    expect(page.locator("#backtest")).to_contain_text("Now: switched off With this edit, switched on: 15 of 16 nights")
    expect(page.locator("#backtest")).to_contain_text("It would have held gold on 15 of 16 nights")
    page.get_by_label("Dashboard", exact=True).select_option("volumes")
    press(page, "Backtest")
    expect(page.locator("#backtest")).to_contain_text("untested rather than quiet. Its scope matches nothing")
    expect(page.locator("#backtest")).not_to_contain_text("0 of")


def test_a_blocking_rule_is_not_widened_or_suppressed_by_surprise(empty_folder, page):
    lake, percent = Lake(empty_folder), {"format": {"type": "number-percent"}}
    lake.declare(CLAIMS)
    lake.folder.rules("alert_rules", {"rules": [{"name": "cap", "type": "ANOMALY", "max": 1, "blocking": True}]})
    tiles = tile("SUM(amount) / 100", "rate", title="Rate", show=percent)
    lake.folder.dashboard(board(data("SELECT * FROM gold.totals"), tiles))
    publish(lake, MONDAY, GOOD)
    Monitor(empty_folder, MONDAY).again()

    page.goto("/suppressions/new?type=ANOMALY&dashboard=claims&widget=rate")
    expect(page.locator("#unblocks")).to_contain_text("These still hold gold")
    page.get_by_label("Reason").fill("It is noisy")
    save(page)
    assert "from 35% to 152.7%" in publish(lake, TUESDAY, f"{GOOD}, (4, 'TX', 117.7)")["gold.totals"]
    assert lake.rows("gold.totals") == GOOD_TOTALS

    page.goto("/rules/edit?name=cap")
    expect(page.locator("#limits li").last).to_have_text(
        f"claims: Rate Latest: 35% On {MONDAY}. As a limit, type 0.35 Allowed: at most 100%", use_inner_text=True
    )
    press(page, "Backtest")
    expect(page.locator("#backtest")).to_contain_text("Now: 1 of 2 nights would have alerted With this edit: 1 of 2")
    page.get_by_role("textbox", name="Highest value").fill("2")
    save(page)
    expect(page.locator("#backtest")).to_contain_text("0 of 1 night would have alerted, and 1 held night cannot be")
    expect(page.locator("#backtest tr").last).to_contain_text("Rate on claims would have shown 152.7%")
    assert rules_of(empty_folder)["cap"].max == 1

    page.goto("/suppressions/edit?name=claims-rate")
    page.get_by_role("checkbox", name="cap").check()
    save(page)
    expect(page.get_by_role("alert")).to_contain_text("cap will not hold gold in this scope (dashboard: claims")
    press(page, "Confirm")
    expect(page.locator("main")).to_contain_text("Opens the gate for cap")
    page.goto("/rules")
    expect(page.locator("main")).to_contain_text("Does not hold gold under the suppression claims-rate")


def test_a_range_is_shown_in_each_tiles_own_units(monitor, page):
    denied = "COUNT_IF(status = 'denied') / COUNT(1)"
    points = tile(f"100 * {denied}", "points", show={"format": {"type": "number-plain", "suffix": "%"}})
    monitor.show(points, tile("MAX(state)", "text"))
    monitor.next(WIDGET_STAGES)
    page.goto("/rules/new")
    page.get_by_label("Name").fill("cap")
    page.get_by_role("radio", name="Range").check()
    page.get_by_role("textbox", name="Highest value").fill("0.25")
    page.get_by_label("Dashboard", exact=True).select_option("claims")
    press(page, "Preview the limits")
    expect(page.locator("#limits li", has_text="Latest:")).to_have_text(
        "claims: points Breaks it Latest: 20% On 2026-03-11. As a limit, type 20 Allowed: at most 0.25%",
        use_inner_text=True,
    )
    assert "cap" not in rules_of(monitor.folder)


def test_a_null_rates_limit_is_shown_in_points(monitor, page):
    page.goto("/rules/edit?name=null-rate")
    page.get_by_role("radio", name="Range").check()
    page.get_by_role("textbox", name="Highest value").fill("0.25")
    page.get_by_label("Column", exact=True).select_option("memo")
    press(page, "Preview the limits")
    expect(page.locator("#limits li").last).to_have_text(
        "claims: The null rate of memo in d Latest: 0% On 2026-03-10. As a limit, type 0 Allowed: at most 0.25%",
        use_inner_text=True,
    )


def test_an_expiry_that_is_no_day_is_refused_and_a_double_click_saves_once(empty_folder, page, double_click):
    page.goto("/suppressions/new?slice=TX")
    page.get_by_label("Reason").fill("Texas rebills")
    expiry = page.get_by_label("Last night covered")
    for keys in ("2013-02-29", "02/29/2013", "2013-02"):
        expiry.clear()
        expiry.press_sequentially(keys)
        save(page)
        expect(page.locator("#expires-error")).to_have_text("Enter a day that exists, as YYYY-MM-DD.")
        expect(expiry).to_have_value(keys)
    expiry.fill("2996-02-29")
    double_click(page.get_by_role("button", name="Save"))
    expect(page.get_by_role("status")).to_contain_text("Saved tx, which covers nights up to 2996-02-29")
    assert [each.name for each in current_suppressions(empty_folder.ledger)] == ["tx"]


def test_a_double_click_saves_a_rule_once(empty_folder, page, double_click):
    page.goto("/rules/edit?name=tile-band")
    page.get_by_label("Width").fill("6")
    double_click(page.get_by_role("button", name="Save", exact=True))
    expect(page.get_by_role("status")).to_contain_text("Saved tile-band")
    assert len(audit_trail(empty_folder.ledger, RuleVersion, "tile-band")) == 2


def test_anothers_edit_is_never_lost_unasked_and_a_revert_keeps_later_edits(empty_folder, page):
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto("/rules/edit?name=tile-band")
    other.get_by_label("Severity").select_option("critical")
    save(other)
    expect(other.get_by_role("status")).to_contain_text("Saved")
    page.get_by_label("Width").fill("20")
    for button in ("Backtest", "Backtest", "Save"):
        press(page, button)
        expect(page.locator("#rival")).to_contain_text(
            "changed this while you were editing (severity: high → critical)"
        )
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")
    assert rules_of(empty_folder)["tile-band"].severity == "critical"
    page.get_by_label("Replace that change with mine").check()
    save(page)
    expect(page.get_by_role("status")).to_contain_text("Saved")

    other.goto("/rules/edit?name=tile-band")
    other.get_by_label("Least move, in percent").fill("9")
    save(other)
    expect(other.get_by_role("status")).to_contain_text("Saved")
    page.goto("/history")
    page.get_by_role("listitem").filter(has_text="band.width: 3.5 → 20").get_by_role("button").click()
    expect(page.get_by_role("status")).to_contain_text("band.width: 20 → 3.5")
    rule = rules_of(empty_folder)["tile-band"]
    assert (rule.band.width, rule.band.min_percent, rule.severity) == (3.5, 9, "critical")


def test_only_a_rule_of_the_same_kind_can_be_overridden(empty_folder, page):
    page.goto("/rules/new")
    page.get_by_label("Name").fill("mine")
    page.get_by_text("Apply it in place of other rules").click()
    expect(page.get_by_role("checkbox", name="slice-band")).to_be_hidden()
    page.get_by_role("checkbox", name="tile-band").check()
    page.get_by_label("Flag type").select_option("SLICE_DEVIATION")
    save(page)
    expect(page.locator("#overrides-error")).to_contain_text("mine cannot override tile-band")
    assert "mine" not in rules_of(empty_folder)


def test_a_suggested_metric_can_be_pasted_when_its_name_is_taken(monitor, page):
    file = monitor.folder.root / "rules" / "metrics.yaml"
    file.parent.mkdir()
    file.write_text("metrics:\n  claim_count: {titles: [Billed]}\n")
    page.goto("/metrics")
    file.write_text(file.read_text() + page.locator("pre").inner_text())
    page.reload()
    expect(page.get_by_role("heading", name="claim_count_2")).to_be_visible()
