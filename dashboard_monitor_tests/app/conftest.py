import html
import os
import re
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from datetime import date, timedelta
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import sync_playwright

from dashboard_monitor.app.access import Access
from dashboard_monitor.app.server import serving
from dashboard_monitor.ledger.rules import current_rules
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.conftest import Folder
from dashboard_monitor_tests.monitor import BILLED, DAILY, YESTERDAY, Monitor

LAST = date(2026, 3, 10)
ME = "lead"
COMMAND = (sys.executable, "-c", "from dashboard_monitor.cli import main; main()")
TRIPLE_TEXAS = "UPDATE gold.daily SET amount = amount * 3 WHERE TONIGHT AND state = 'TX'"
CLAIM_COUNT = tile("COUNT(*)", "count", title="Claim Count")
TILE_BAND = {"name": "tile-band", "based_on": 1, "type": "ANOMALY", "enabled": "on", "test": "band", "action": "save"}
NOISE = {"based_on": 0, "scope.slice": "TX", "reason": "Texas rebills", "owner": "claims-team", "action": "save"}
QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"


def words(response, within=None):
    """A page's text, or that of the element with the id `within`."""
    page = response.text
    if within:
        page = re.search(rf'<(\w+)[^>]* id="{re.escape(within)}"[^>]*>(.*?)</\1>', page, re.DOTALL)[2]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def answer(page, button, reason):
    page.get_by_label("Reason").fill(reason)
    press(page, button)


def publish(lake, night, rows):
    """Dagster needs a thread with no event loop, and the browser's runs on this one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(lake.night, night, rows).result()


def rules_of(folder):
    return {rule.name: rule for rule in current_rules(folder.ledger)}


@pytest.fixture(autouse=True)
def _login(monkeypatch):
    monkeypatch.setenv("LOGNAME", ME)
    monkeypatch.delenv("DASHBOARD_MONITOR_APP_TOKEN", raising=False)


@pytest.fixture(autouse=True)
def _wait_for_tasks(monkeypatch):
    """The tests' client does not refresh a page by itself."""
    monkeypatch.setattr("dashboard_monitor.app.following.PATIENCE_SECONDS", 50)


@pytest.fixture(scope="session")
def _history(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("history"), None)
    folder.sql(DAILY)
    folder.configure(slice_by=["state"], end_date=LAST)
    folder.dashboard(board(data(YESTERDAY.replace("*", "day, n")), CLAIM_COUNT), "volumes")
    monitor = Monitor(folder)
    monitor.show(BILLED, CLAIM_COUNT)
    monitor.backfill(15)
    monitor.spoil(TRIPLE_TEXAS)
    monitor.next()
    return folder.root


@pytest.fixture
def monitor(_history, empty_folder):
    """Sixteen nights of the dashboards `claims` and `volumes`. On the last, Billed went from 12,000 to 18,000."""
    shutil.copytree(_history, empty_folder.root, dirs_exist_ok=True)
    return Monitor(empty_folder, LAST)


@pytest.fixture
def start(empty_folder):
    """Serves the folder's app on loopback, whatever the access says, and returns a client for it."""
    with ExitStack() as stack:

        def started(access=None):
            local = replace(access or Access(), host="127.0.0.1", port=0)
            url = stack.enter_context(serving(empty_folder.root, local)).url
            return stack.enter_context(
                httpx.Client(base_url=url, follow_redirects=True, trust_env=False, verify=False, timeout=60)
            )

        yield started


@pytest.fixture
def web(start):
    return start()


@pytest.fixture
def slowed(monkeypatch):
    """Keeps a page's real work waiting until `go` is set, and counts its calls."""
    monkeypatch.setattr("dashboard_monitor.app.following.PATIENCE_SECONDS", 0.05)
    go = threading.Event()

    def slow(page, name):
        real, calls = getattr(page, name), []

        def waiting(*arguments, **options):
            calls.append(arguments)
            go.wait(30)
            return real(*arguments, **options)

        monkeypatch.setattr(page, name, waiting)
        return go, calls

    yield slow
    go.set()


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split())


@pytest.fixture
def page(browser, web):
    with browser.new_context(base_url=str(web.base_url), java_script_enabled=False) as context:
        yield context.new_page()


@pytest.fixture
def browse(page):
    """Opens a path in the browser. Like a response, the result has the page's `text`."""

    def opened(path):
        page.goto(path)
        return SimpleNamespace(text=page.content())

    return opened


@pytest.fixture
def double_click(page, monkeypatch):
    """Both clicks reach the app, and the second is sent before the browser has shown the first one's answer."""
    monkeypatch.setattr("dashboard_monitor.app.tasks._DOUBLE_CLICK", timedelta(minutes=1))  # however slow the machine

    def unanswered(route):
        assert route.fetch(max_redirects=0).status == 303
        route.fulfill(status=204)

    def click_twice(button):
        page.route("**/*", unanswered, times=1)
        with page.expect_response(lambda response: response.status == 204):
            button.click()
        button.click()

    return click_twice
