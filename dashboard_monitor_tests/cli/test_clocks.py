"""Dates that a person gives, and the project's own."""

from datetime import date, timedelta

import pytest

from dashboard_monitor.model.runs import StageRun
from dashboard_monitor_tests.builders import board, data
from dashboard_monitor_tests.monitor import BILLED, DAILY, YESTERDAY, Monitor

NEXT_YEAR = str(date.today() + timedelta(days=350))


@pytest.fixture
def monitor(empty_folder):
    empty_folder.sql(DAILY)
    monitor = Monitor(empty_folder)
    monitor.show(BILLED)
    return monitor


@pytest.mark.parametrize(
    "words",
    [("run", "--date"), ("run", "--from", "2026-03-01", "--to"), ("publish", "gold.daily", "--date")],
    ids=" ".join,
)
def test_a_night_with_a_mistyped_year_is_refused(monitor, words):
    monitor.folder.configure(tables={"gold.daily": {}})
    monitor.next()
    finished = monitor.folder(*words, NEXT_YEAR)
    assert finished.code == 2 and "the last night that was run is 2026-03-10" in finished.err
    assert {run.date for run in monitor.folder.ledger.select(StageRun)} == {monitor.night}


def test_an_earlier_night_that_is_run_again_says_which_night_would_show_a_mend(monitor):
    monitor.next()
    monitor.next()
    assert "run the latest night again, with `--date 2026-03-11`" in monitor.folder("run", "--date", "2026-03-10").err


def test_tiles_follow_a_stopped_clock_and_name_a_page_by_its_title(monitor):
    given = board(data(YESTERDAY), BILLED)
    given["pages"][0]["displayName"] = "Front page"
    monitor.folder.configure(today="2026-03-10")
    said = " ".join(monitor.folder("tiles", monitor.folder.dashboard(given)).out.split())
    assert "Front page Billed 12,000" in said
