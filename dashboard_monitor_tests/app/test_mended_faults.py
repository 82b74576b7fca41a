"""A fault that was mended, and whose night was run again, is still evidence."""

import pytest
from playwright.sync_api import expect

from dashboard_monitor.ledger.earlier_runs import as_seen_by, superseded_flags
from dashboard_monitor.ledger.nights import tiles_between
from dashboard_monitor.ledger.remembering import RememberingLedger
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import worst_first
from dashboard_monitor.model.runs import Stage, StageRun
from dashboard_monitor.night.hindsight import backtest, would_suppress
from dashboard_monitor.project.rules import Rule, Suppression
from dashboard_monitor_tests.app.conftest import CLAIM_COUNT, LAST, TILE_BAND, press, rules_of, words
from dashboard_monitor_tests.builders import tile
from dashboard_monitor_tests.monitor import BILLED

MEND = "UPDATE gold.daily SET amount = 10 + n % 5"


@pytest.fixture
def raised(monitor):
    """The flags of the last night, on which Billed was 18,000 before it was mended to 12,000."""
    flags = monitor.folder.flags(LAST, LAST)
    monitor.folder.sql(MEND)
    assert monitor.again() == []
    return flags


def test_a_backtest_says_that_an_edit_would_miss_it(raised, page):
    page.goto("/rules/edit?name=tile-band")
    page.get_by_label("Least move, in percent").fill("60")
    press(page, "Backtest")
    expect(page.locator("#backtest")).to_contain_text("Now: 1 of 16 nights would have alerted With this edit: 0 of 16")
    expect(page.locator("#missed")).to_contain_text(f"would have missed what was flagged on {LAST}")
    row = page.locator("#backtest tr").last
    expect(row).to_contain_text(f"{LAST} An earlier run 1 flag quiet Billed is 18,000", use_inner_text=True)
    page.get_by_label("Least move, in percent").fill("30")
    press(page, "Backtest")
    expect(page.locator("#backtest")).to_contain_text("With this edit: 1 of 16")
    expect(page.locator("#missed")).to_have_count(0)


def test_a_worse_reload_that_an_edit_would_catch_does_not_hide_the_fault_that_it_would_miss(monitor, page):
    for load in (f"UPDATE gold.daily SET amount = amount * 3 WHERE day = '{LAST}'", MEND):
        monitor.folder.sql(load)
        monitor.again()
    page.goto("/rules/edit?name=tile-band")
    page.get_by_label("Least move, in percent").fill("60")
    press(page, "Backtest")
    expect(page.locator("#backtest")).to_contain_text("With this edit: 1 of 16")
    expect(page.locator("#missed")).to_contain_text(f"would have missed what was flagged on {LAST}")


def test_a_backtest_finds_what_each_earlier_run_raised(monitor, raised):
    monitor.spoil("UPDATE gold.daily SET amount = amount * 2 WHERE TONIGHT")
    monitor.show(BILLED, tile("COUNT(*) + 7", "count", title="Claim Count"))
    raised += monitor.next()
    monitor.again()
    monitor.folder.sql(MEND)
    monitor.show(BILLED, CLAIM_COUNT)
    monitor.again()
    project, ledger, rules = monitor.folder.project, monitor.folder.ledger, rules_of(monitor.folder)
    for name in ("tiles-agree", "tile-band", "slice-band", "mean-band"):
        wanted = sorted((flag.date, flag.message) for flag in raised if flag.rule == name)
        found = backtest(project, ledger, rules[name], nights=3)
        assert sorted((flag.date, flag.message) for flag in found.alerts) == wanted != [], name
    assert backtest(project, ledger, Rule(name="new", type="ANOMALY", threshold=80)).alert_nights == [monitor.night]


def test_a_night_that_was_only_run_again_counts_once(monitor):
    monitor.again()
    assert superseded_flags(monitor.folder.ledger, LAST, LAST) == []
    found = backtest(monitor.folder.project, monitor.folder.ledger, rules_of(monitor.folder)["tile-band"])
    assert (len(found.flags), found.earlier) == (1, [])


def test_earlier_runs_that_there_was_no_time_for_are_named(monitor, raised, web, monkeypatch):
    monitor.spoil("UPDATE gold.daily SET amount = amount * 2 WHERE TONIGHT")
    monitor.next()
    monitor.folder.sql(MEND)
    monitor.again()
    monkeypatch.setattr("dashboard_monitor.app.pages.rule_editor.BACKTEST_SECONDS", 0)
    partial, whole = (
        words(web.post("/rules/edit", data=TILE_BAND | {"action": a})) for a in ("backtest", "backtest-all")
    )
    assert f"there was no time for the earlier runs of {LAST}." in partial
    assert "Now: 2 of 17" in whole and "no time" not in whole


def test_a_suppression_shows_that_it_would_have_hidden_it(monitor, raised, page):
    page.goto("/suppressions/new?dashboard=claims")
    press(page, "Show what it matches")
    expect(page.locator("#matches")).to_contain_text(f"It matches {len(raised)} flags, on 1 of the last")
    expect(page.locator("#matches li").first).to_contain_text("before the night was run again")
    wide = Suppression(name="s", scope={"dashboard": "claims"}, reason="r", owner="o")
    assert would_suppress(monitor.folder.ledger, wide) == worst_first(raised)


def test_the_evidence_is_what_the_run_that_flagged_it_saw(monitor, raised, page):
    monitor.next()
    flag = next(flag for flag in raised if flag.rule == "tile-band")
    page.goto(f"/incidents/{flag.incident}?about=claims/main/billed")
    expect(page.locator("#evidence")).to_contain_text("This night has been run again since.")
    expect(page.locator("#evidence circle title")).to_have_text(f"{LAST}: 18,000")
    texas = page.get_by_role("group", name="Slices that moved").get_by_role("row", name="TX")
    expect(texas.get_by_role("cell")).to_have_text(["3,000", "9,000", "up 6,000"])


@pytest.mark.parametrize("has_read_every_run", [False, True])
def test_a_ledger_that_remembers_keeps_the_two_runs_apart(monitor, raised, has_read_every_run):
    ledger = RememberingLedger(monitor.folder.ledger)
    if has_read_every_run:
        ledger.select(StageRun)
        ledger.select(Observation, stage=Stage.KPIS)
    sides = ledger, as_seen_by(ledger, raised)
    assert [max(tile.value for tile in tiles_between(each, LAST, LAST)) for each in sides] == [12_000, 18_000]
