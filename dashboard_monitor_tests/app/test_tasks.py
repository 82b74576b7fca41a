import re
import threading

import pytest

from dashboard_monitor.app.pages import releases, rule_editor
from dashboard_monitor.errors import EngineError
from dashboard_monitor_tests.app.conftest import TILE_BAND, words
from dashboard_monitor_tests.gate.conftest import CLAIMS, GOOD, MONDAY, REPEATED, TUESDAY, Lake

BACKTEST = TILE_BAND | {"action": "backtest", "band.width": "4.25", "blocking": "on"}


def ended(web, page):
    while "Refresh" in page.headers:
        page = web.get(page.url)
    return page


def test_a_release_outlasts_its_request_and_happens_once(empty_folder, start, slowed):
    lake = Lake(empty_folder)
    lake.declare(CLAIMS, end_date=TUESDAY)
    lake.night(MONDAY, GOOD)
    lake.night(TUESDAY, REPEATED)
    web, (go, calls) = start(), slowed(releases, "release_hold")
    seen = re.search(r'name="seen" value="(.+?)"', web.get("/holds/release?table=gold.totals").text)[1]
    form = {"table": "gold.totals", "seen": seen, "reason": "Known", "action": "publish"}
    first, second = (web.post("/holds/release", data=form) for _ in range(2))
    rival = web.post("/holds/release", data=form | {"action": "discard"})
    assert (first.status_code, second.url) == (202, first.url) and "Releasing gold.totals" in words(first, "progress")
    assert "waiting for an earlier one" in words(rival) and ("TX", 12) not in lake.rows("gold.totals")

    restarted = start().get(first.url.path)
    assert restarted.status_code == 404 and "may not have finished" in words(restarted)

    go.set()
    assert "Released gold.totals, and published gold.totals" in words(ended(web, first))
    assert "Nothing was changed: gold.totals is not held any more" in words(ended(web, rival))
    assert len(calls) == 1 and ("TX", 12) in lake.rows("gold.totals")


def test_a_backtest_outlasts_its_request_and_happens_once(web, slowed):
    go, calls = slowed(rule_editor, "backtest_edit")
    first, second = (web.post("/rules/edit", data=BACKTEST) for _ in range(2))
    assert second.url == first.url and "Backtesting tile-band" in words(first, "progress")
    go.set()
    assert "untested rather than quiet" in words(ended(web, first), "backtest") and len(calls) == 1


@pytest.mark.parametrize(
    ("error", "status", "shown"),
    [(EngineError("the warehouse is down"), 503, 'value="4.25"'), (KeyError("a bug"), 500, "The app failed")],
)
def test_a_backtest_that_fails_says_so_and_does_not_count_as_tried(web, monkeypatch, caplog, error, status, shown):
    def failing(*_, **__):
        raise error

    monkeypatch.setattr(rule_editor, "backtest_edit", failing)
    page = web.post("/rules/edit", data=BACKTEST)
    assert page.status_code == status and shown in page.text and f"tile-band failed: {error}" in caplog.text
    assert not re.search(r'name="tried" value="\w', page.text)


def test_a_backtest_shows_how_far_it_has_got(web, slowed, monkeypatch):
    go, _ = slowed(rule_editor, "backtest_edit")
    waiting, told = rule_editor.backtest_edit, threading.Event()

    def partway(*arguments, progress, **options):
        progress(45, 180)
        told.set()
        return waiting(*arguments, progress=progress, **options)

    monkeypatch.setattr(rule_editor, "backtest_edit", partway)
    page = web.post("/rules/edit", data=BACKTEST)
    assert told.wait(30) and "It has judged 25% of the last 90 nights." in words(web.get(page.url), "progress")
    go.set()
    ended(web, page)
