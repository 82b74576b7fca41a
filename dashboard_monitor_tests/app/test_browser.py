"""The app in headless Chromium, with JavaScript switched off."""

import json
import subprocess

import pytest
from playwright.sync_api import expect

from dashboard_monitor.app.pages import releases
from dashboard_monitor_tests.app.conftest import COMMAND, LAST, TRIPLE_TEXAS, answer, publish, rules_of
from dashboard_monitor_tests.app.test_pages import CLAIMS_PAGES, PAGES, incident_page
from dashboard_monitor_tests.gate.conftest import CLAIMS, MONDAY, REPEATED, Lake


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


@pytest.fixture
def check_on_a_phone(page, web):
    """The page that is open must fit, name its fields, and have loaded only the app's own files."""
    asked, complaints = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.set_viewport_size({"width": 360, "height": 740})

    def check():
        page.wait_for_load_state()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url
        unnamed = "fields => fields.filter(field => !field.labels.length && !field.ariaLabel).map(field => field.name)"
        assert page.locator("input:not([type=hidden]), select").evaluate_all(unnamed) == [], page.url
        page.keyboard.press("Tab")
        expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
        assert complaints == [] and all(url.startswith(str(web.base_url)) for url in asked)

    return check


def test_every_page_of_a_monitored_project_fits_a_phone(monitor, page, check_on_a_phone):
    for path in (*PAGES, *CLAIMS_PAGES, incident_page(monitor)):
        page.goto(path)
        check_on_a_phone()


def test_every_page_from_a_first_nights_hold_to_its_end_fits_a_phone(
    empty_folder, page, check_on_a_phone, slowed, monkeypatch
):
    def is_headed(heading):
        expect(page.get_by_role("heading", level=1)).to_contain_text(heading)
        check_on_a_phone()

    monkeypatch.setattr("dashboard_monitor.app.following.RELOAD_SECONDS", 600)
    lake, table = Lake(empty_folder), "gold.totals_by_state_and_provider_for_the_board"
    lake.declare({"silver.claims": CLAIMS["silver.claims"], table: CLAIMS["gold.totals"]}, end_date=MONDAY)
    publish(lake, MONDAY, REPEATED)
    go, _ = slowed(releases, "release_hold")
    page.goto("/")
    is_headed("No night has been evaluated yet")
    page.get_by_role("link", name=table).click()
    is_headed("Holds")
    page.get_by_role("link", name="Release or close").click()
    is_headed(f"Release {table}")
    review = page.url
    answer(page, "Close without publishing", "The feed is being sent again")
    is_headed(f"Closing the hold on {table}")

    monkeypatch.setattr("dashboard_monitor.app.following.PATIENCE_SECONDS", 50)
    go.set()
    page.get_by_role("link", name="Look again now").click()
    expect(page.get_by_role("status")).to_contain_text("Closed the hold")
    page.goto(review)
    is_headed(f"{table} is not held any more")
