"""Holds in the app: their causes, acknowledging them, and what releasing or closing one does."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.errors import EngineError
from dashboard_monitor.ledger.holds import hold_decisions
from dashboard_monitor.model.decisions import Acknowledgement
from dashboard_monitor.model.gate import HoldChange, HoldEvent
from dashboard_monitor.model.incidents import Incident
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.orchestration.naming import REPLAY_JOB
from dashboard_monitor_tests.app.conftest import ME, answer, press, publish, words
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.conftest import Folder
from dashboard_monitor_tests.gate.conftest import GOOD, MONDAY, REPEATED, TUESDAY, WEDNESDAY, Lake
from dashboard_monitor_tests.monitor import BILLED, Monitor

TABLES = {
    "silver.claims": {"checks": [{"unique": ["id"]}]},
    "silver.rates": {"checks": [{"not_null": ["rate"]}]},
    "gold.totals": {"sql": "SELECT amount, note FROM silver.claims CROSS JOIN silver.rates"},
    "gold.caps": {
        "sql": "SELECT note * 1 AS cap FROM silver.notes",
        "checks": [{"range": {"column": "cap", "max": 9}}],
    },
}
RELEASE = "/holds/release?table=gold.totals"


@pytest.fixture(scope="module")
def _two_nights(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("held"), None)
    lake = Lake(folder)
    lake.declare(TABLES, service_levels={"claims": {"owner": "claims-team", "sla": "08:00"}}, end_date=TUESDAY)
    folder.dashboard(board(data("SELECT * FROM gold.totals"), BILLED, tile("SUM(CAST(note AS INT))", title="Notes")))
    folder.dashboard(board(data("SELECT * FROM gold.caps"), tile("MAX(cap)", title="Cap")), "limits")
    for night, claims, rates, notes in ((MONDAY, GOOD, "(1, '7')", "(5)"), (TUESDAY, REPEATED, "(NULL, 'x')", "(50)")):
        lake.load("silver.rates", rates, "rate, note")
        lake.load("silver.notes", notes, "note")
        lake.night(night, claims)
        Monitor(folder, night).again()
    with open_outbox(folder.project):
        return folder.root


@pytest.fixture
def lake(_two_nights, empty_folder):
    """Two failed sources hold gold.totals, whose rows would also break a tile. Its own check holds gold.caps."""
    shutil.copytree(_two_nights, empty_folder.root, dirs_exist_ok=True)
    return Lake(empty_folder)


def decision(page, action="publish"):
    table, seen = (re.search(rf'name="{name}" value="(.+?)"', page.text)[1] for name in ("table", "seen"))
    return {"table": table, "seen": seen, "reason": "Known", "action": action}


def test_a_hold_shows_every_cause_and_is_acknowledged_once(lake, page, browse, double_click):
    page.goto("/holds")
    hold = page.locator("[id='gold.totals']")
    expect(hold.locator(".cause")).to_contain_text(["on silver.claims failed", "on silver.rates failed"])
    expect(hold.get_by_text("The first failing rows of silver.claims")).to_be_visible()
    hold.get_by_label("Reason").fill("Asked the feed")
    double_click(hold.get_by_role("button", name="Acknowledge"))
    expect(page.get_by_role("status")).to_contain_text("Acknowledged")
    expect(hold.locator("header")).to_contain_text("Acknowledged")
    expect(page.locator("[id='gold.caps'] header")).not_to_contain_text("Acknowledged")
    incidents = hold.locator("a[href^='/incidents/']").all_inner_texts()
    assert sorted(each.incident for each in lake.folder.ledger.select(Acknowledgement)) == sorted(incidents)
    for incident in incidents:
        text = words(browse(f"/incidents/{incident}"))
        assert "on silver.claims failed" in text and "on silver.rates failed" in text and "Asked the feed" in text

    line = words(browse("/"), "attention")
    assert re.search(
        "gold.totals, since the night of 2026-03-10 Overdue Acknowledged .*silver.claims failed.*silver.rates failed"
        ".* Owned by claims-team. Due 2026-03-11 08:00 UTC",
        line,
    )
    assert "Billed main · 2026-03-10 35 Held Last judged 35 on 2026-03-09" in words(browse("/"))
    lineage = words(browse("/widget?id=claims/main/billed"), "lineage")
    assert "gold.totals Gold Held From silver.claims, silver.rates. Last published for 2026-03-09." in lineage
    assert "silver.rates Silver 1 of 2 checks passed. not_null" in lineage


def test_a_hold_is_acknowledged_on_its_incidents_page(lake, page):
    page.goto("/holds")
    page.locator("[id='gold.caps'] a[href^='/incidents/']").click()
    expect(page.locator(".hold .cause")).to_contain_text("on gold.caps failed")
    answer(page, "Acknowledge", "Asked finance")
    expect(page.locator(".hold header")).to_contain_text("Acknowledged")
    assert [each.reason for each in lake.folder.ledger.select(Acknowledgement)] == ["Asked finance"]


def test_a_hold_that_no_check_explains_says_why_and_keeps_its_earlier_reasons(lake, web):
    stop = {"table": "gold.caps", "change": HoldChange.HELD, "reason": "the publish failed: no room"}
    lake.folder.ledger.append([HoldEvent(**stop, date=WEDNESDAY, recorded_at=utc_now())])
    text = words(web.get("/holds"), "gold.caps")
    assert "the publish failed: no room On 1 earlier night it was held for something else 2026-03-10 range_cap" in text
    assert "The first failing rows" not in text


def test_a_release_shows_what_it_breaks_first_and_the_values_follow_it(lake, page, browse, double_click):
    page.goto("/holds")
    page.get_by_role("link", name="Release or close gold.totals").click()
    expect(page.locator("#breaks")).to_contain_text("have not been tried on these rows yet")
    expect(page.locator("#waived .cause")).to_have_count(2)
    page.get_by_label("Reason").fill("Known")
    page.get_by_role("button", name="Release, and publish").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was published")
    expect(page.locator("#breaks")).to_contain_text("Notes on claims would go from 21 to an error")
    assert len(lake.rows("gold.totals")) == 3

    double_click(page.get_by_role("button", name="Release, and publish"))
    expect(page.get_by_role("status")).to_contain_text("Released gold.totals", timeout=60_000)
    expect(page.get_by_role("status")).to_contain_text("Notes cannot be computed")
    assert [each.change for each in hold_decisions(lake.folder.ledger)] == ["released"]
    page.goto("/dashboard?name=claims")
    expect(page.locator(".tile")).to_contain_text(["37", "No value Error"], use_inner_text=True)
    expect(page.locator("main")).not_to_contain_text("Held")
    assert "Released table gold.totals Known" in words(browse("/history"))


def test_staged_rows_can_be_tried_and_closing_their_hold_is_no_release(lake, page, browse):
    page.goto("/holds")
    page.get_by_role("link", name="Release or close gold.caps").click()
    press(page, "Show what each widget would become")
    expect(page.locator("#breaks tr").last).to_have_text("limits Cap 5 on 2026-03-09 50", use_inner_text=True)

    answer(page, "Close without publishing", "Known")
    expect(page.get_by_role("status")).to_contain_text("Closed the hold on gold.caps without publishing")
    expect(page.locator("#decisions")).to_contain_text(f"gold.caps: closed without publishing by {ME}")
    assert lake.rows("gold.caps") == [(5,)]
    assert "Closed without publishing table gold.caps" in words(browse("/history"))
    endings = {(row.ending.kind, row.ending.sentence) for row in lake.folder.ledger.select(Incident) if row.ending}
    assert endings == {("closed", f"Closed without publishing by {ME}: Known")}
    assert "Cap main · 2026-03-10 5 Not evaluated Last judged 5 on 2026-03-09" in words(browse("/"))


def test_a_table_that_was_not_built_has_no_rows_to_try(lake, web):
    assert "Show what each widget would become" not in words(review := web.get(RELEASE))
    assert "no rows to try" in words(web.post("/holds/try", data=decision(review)))


def test_a_table_that_is_not_held_says_how_its_last_hold_ended(lake, web):
    def said(table):
        return words(web.get(f"/holds/release?table={table}"))

    assert "silver.claims is not held The gate has never held it. That does not mean" in said("silver.claims")
    web.post("/holds/release", data=decision(web.get("/holds/release?table=gold.caps"), "discard"))
    assert f"is not held any more gold.caps: closed without publishing by {ME} Known" in said("gold.caps")
    for notes in ("(60)", "(6)"):
        lake.load("silver.notes", notes, "note")
        publish(lake, TUESDAY, GOOD)
    assert "any more Its last hold ended when it passed its checks for the night of 2026-03-10" in said("gold.caps")
    assert "closed without" not in said("gold.caps")


def test_a_release_needs_a_reason_a_choice_and_the_latest_failure(lake, web):
    assert f'href="http://127.0.0.1:3000/guess/{REPLAY_JOB}"' in web.get("/holds").text
    lake.folder.rules("routing", {"links": {"dagster": "https://dagster.test/"}})
    assert f'href="https://dagster.test/guess/{REPLAY_JOB}"' in web.get("/holds").text
    form = decision(web.get(RELEASE))
    faults = [{"reason": ""}, {"action": ""}, {"seen": "2026-03-11T06:00:00"}, {"table": "gold.none"}]
    assert [web.post("/holds/release", data=form | each).status_code for each in faults] == [422, 400, 409, 404]
    assert web.post("/holds/acknowledge", data={"reason": "On it"}).status_code == 422
    assert hold_decisions(lake.folder.ledger) == [] and len(lake.rows("gold.totals")) == 3


def test_a_release_whose_values_could_not_follow_says_both(lake, web, monkeypatch):
    def failing(*_):
        raise EngineError("the warehouse is down")

    monkeypatch.setattr("dashboard_monitor.app.pages.releases.monitor_again", failing)
    page = web.post("/holds/release", data=decision(web.get("/holds/release?table=gold.caps")))
    assert re.search('note warn".*Released gold.caps.*not up to date: the warehouse is down', page.text)
    assert "Cap main · 2026-03-10 5 Not evaluated" in words(web.get("/"))
