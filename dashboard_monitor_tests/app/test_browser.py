"""The app in headless Chromium, with JavaScript switched off."""

import json
import subprocess

from playwright.sync_api import expect

from dashboard_monitor_tests.app.conftest import COMMAND, LAST, TRIPLE_TEXAS, rules_of
from dashboard_monitor_tests.app.test_pages import CLAIMS_PAGES, PAGES, incident_page


def test_an_edited_rule_and_a_new_suppression_change_the_next_night(monitor, page, monkeypatch):
    monkeypatch.setattr("dashboard_monitor.app.following.PATIENCE_SECONDS", 0)  # so the page has to reload itself

    def kinds(flags):
        return {(flag.rule, flag.suppressed) for flag in flags if flag.rule in ("tile-band", "slice-band")}

    assert kinds(monitor.folder.flags(LAST, LAST)) == {("tile-band", False), ("slice-band", False)}
    page.goto("/rules")
    page.get_by_role("switch", name="three-sigma").click()
    page.get_by_role("link", name="tile-band").click()
    page.get_by_label("Least move, in percent").fill("sixty")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Least move, in percent")).to_be_focused()
    expect(page.get_by_label("Least move, in percent")).to_have_value("sixty")
    page.get_by_label("Least move, in percent").fill("60")
    page.keyboard.press("Enter")
    expect(page.locator("#backtest")).to_contain_text("With this edit: 0 of 16 nights", timeout=30_000)
    page.get_by_role("button", name="Save this rule").click()
    expect(page.get_by_role("status")).to_contain_text("Saved tile-band")

    page.goto(incident_page(monitor))
    page.locator("#flags").get_by_role("link", name="TX").click()
    page.get_by_role("link", name="Suppress…").click()
    expect(page.get_by_label("Slice", exact=True)).to_have_value("TX")
    page.get_by_label("Reason").fill("Texas is rebilling")
    page.get_by_role("button", name="Show what it matches").click()
    expect(page.locator("#matches")).to_contain_text("It matches 1 flag")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#active")).to_contain_text("Texas is rebilling")

    monitor.spoil(TRIPLE_TEXAS)
    monitor.folder.configure(slice_by=["state"])
    night = [*COMMAND, "run", "--project", monitor.folder.root, "--date", "2026-03-11", "--json"]
    flags = json.loads(subprocess.check_output(night))
    assert {(flag["rule"], flag["suppressed"]) for flag in flags if flag["widget"]} == {("slice-band", True)}
    page.goto("/?q=billed")
    expect(page.locator(".tile")).to_have_text("Billed main · 2026-03-11 18,000")

    page.goto("/history")
    page.get_by_role("button", name="Revert tile-band").click()
    expect(page.get_by_role("status")).to_contain_text("band.min_percent: 60 → 4")
    assert rules_of(monitor.folder)["tile-band"].band.min_percent == 4


def test_saving_a_form_untouched_changes_no_rule(monitor, page):
    for name in ("tiles-agree", "three-sigma", "null-rate", "columns-change"):
        page.goto(f"/rules/edit?name={name}")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("status")).to_have_text(f"{name} is unchanged.")


def test_every_page_fits_a_phone_names_its_fields_and_loads_only_its_own_files(monitor, page, web):
    asked, complaints = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.set_viewport_size({"width": 360, "height": 740})
    for path in (*PAGES, *CLAIMS_PAGES, incident_page(monitor)):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        unnamed = "fields => fields.filter(field => !field.labels.length && !field.ariaLabel).map(field => field.name)"
        assert page.locator("input:not([type=hidden]), select").evaluate_all(unnamed) == [], path
        page.keyboard.press("Tab")
        expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    assert complaints == [] and all(url.startswith(str(web.base_url)) for url in asked)
