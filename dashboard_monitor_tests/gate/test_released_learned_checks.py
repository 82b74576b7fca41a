"""What a blocking learned check holds after one of its failures was released."""

from datetime import timedelta

import pytest

from dashboard_monitor.errors import HeldError
from dashboard_monitor.gate.external import publish_tables
from dashboard_monitor.gate.levels import Levels
from dashboard_monitor.gate.release import release_hold, roll_back
from dashboard_monitor.gate.usual_ranges import Yardstick
from dashboard_monitor.model.series import Series
from dashboard_monitor_tests.gate.conftest import MONDAY


class Loads:
    """Offers gold.t one load a night, after a week of usual ones."""

    def __init__(self, lake, check):
        self.lake, self.night = lake, MONDAY
        lake.declare({"gold.t": {"checks": [check | {"blocking": True}]}})
        lake.folder.sql("CREATE SCHEMA staging")
        assert self.publishes(1000, 1010, 990, 1005, 995, 1000, 1008) == [True] * 7

    def offer(self, rows, columns="50 + range % 5 AS amount"):
        self.night += timedelta(1)
        self.lake.folder.sql(f"CREATE OR REPLACE TABLE staging.t AS SELECT {columns} FROM range({rows})")
        try:
            return bool(publish_tables(self.lake.folder.project, {"gold.t": "staging.t"}, self.night))
        except HeldError:
            return False

    def publishes(self, *counts):
        return [self.offer(rows) for rows in counts]

    def release(self, *load):
        assert not self.offer(*load)
        release_hold(self.lake.folder.project, "gold.t", "ops", "it is right")


@pytest.fixture
def loads(lake):
    return Loads(lake, {"volume": "learned"})


def test_a_released_storm_leaves_the_check_as_it_was(loads):
    loads.release(400)
    assert loads.publishes(10, 5000, 410) == [False, False, True]
    assert "as on the released night of 2026-03-17" in loads.lake.verdict(loads.night, "volume").message
    assert loads.publishes(1000, 400) == [True, False]


WEEK = "1000 1010 990 1005 995 1000 1008"
SIX_DAYS = "1000 1010 990 1005 995 1000"
WITH_A_WEEKEND = "1000 1010 990 1005 995 400 410"


@pytest.mark.parametrize(
    "nights",
    [
        f"{WEEK} 400* 700! 1000 400! 1000",
        f"{WEEK} 400* 410 395 1000 400!",
        f"{WEEK} 400* 100* 700! 400 100! 1000",
        f"{WEEK} 0* 10! 1000 0!",
        f"{WEEK} 3000* 3010 2000! 2990 3000 3020 2980 3000 1000! 3000",
        f"{WEEK} 3000* 3010 2990 500* 3000 500!",
        f"{WITH_A_WEEKEND} {WITH_A_WEEKEND} {WITH_A_WEEKEND} 3000* 3000 1200! 3000 3000 1200 1200 3000",
        f"{WEEK} 400* {SIX_DAYS} 400* {SIX_DAYS} 400 1000 400! 1000 2000! 1000 1000 405 700!",
    ],
    ids=["one-off", "storm", "two levels", "empty", "new level", "one-off at a new level", "weekends", "a quiet day"],
)
def test_the_nights_after_a_release_show_which_level_is_usual(nights):
    """Each word is a night's row count. One with ! is held, and one with * is held and released."""
    history, released, found = {}, set(), []
    for offset, word in enumerate(nights.split()):
        night, rows = MONDAY + timedelta(offset), word.rstrip("*!")
        measured = {"row count": float(rows)}
        is_held = Levels(Yardstick(Series("table:t"), 0.1), history, released).compare(night, measured).unusual
        found.append(rows + ("*" if "*" in word else "!") * bool(is_held))
        history |= {night: measured} if "!" not in word else {}
        released |= {night} if "*" in word else set()
    assert " ".join(found) == nights


def test_a_release_that_was_rolled_back_teaches_nothing(loads):
    loads.release(400)
    roll_back(loads.lake.folder.project, "gold.t", "ops", "it was short after all")
    loads.offer(405)
    assert loads.lake.verdict(loads.night, "volume").outcome == "failed"


def test_a_distribution_still_holds_after_a_release(lake):
    loads = Loads(lake, {"distribution": {"column": "amount"}})
    loads.release(1000, "500 + range % 50 AS amount")
    amounts = "50000 + range % 5", "IF(range % 2, NULL, 500 + range % 50)", "500 + range % 50", "50 + range % 5"
    assert [loads.offer(1000, f"{each} AS amount") for each in amounts] == [False, False, True, True]


def test_a_released_error_leaves_the_history_alone(lake):
    loads = Loads(lake, {"distribution": {"column": "amount"}})
    loads.release(1000, "50 AS renamed")
    assert [loads.offer(1000, f"{each} + range % 5 AS amount") for each in (5000, 50)] == [False, True]
