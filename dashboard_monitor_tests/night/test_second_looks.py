"""A tile of yesterday beside one of the last 7 days: what is said once a flagged day has left the first."""

from datetime import date

import pytest

from dashboard_monitor.errors import EngineError
from dashboard_monitor.night import detection
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.monitor import BILLED, YESTERDAY
from dashboard_monitor_tests.night.test_endings import accept, alerts, cut, loud

LAST_7_DAYS = "SELECT * FROM gold.daily WHERE day BETWEEN current_date() - 7 AND current_date() - 1"
BAD_DAY = "day = '2026-03-13'"
ACCEPTED = "Billed was accepted as the new normal from 2026-03-13, by finance on "
RECOVERED = "Recovered: Billed is 12,000. That is its newest day; 2026-03-13 {}. It was 6,000 on 2026-03-13."


@pytest.fixture
def both(monitor):
    weekly = tile("SUM(amount)", "weekly", on="week", title="Weekly")
    monitor.folder.dashboard(board([data(YESTERDAY), data(LAST_7_DAYS, name="week")], BILLED, weekly))
    monitor.night = date(2026, 3, 12)
    monitor.backfill(14)
    return monitor


@pytest.fixture
def flagged(both):
    """Half of a day's rows are lost."""
    both.spoil(f"CREATE TABLE lost AS SELECT * FROM gold.daily WHERE {BAD_DAY} AND n < 500")
    both.spoil(f"DELETE FROM gold.daily WHERE {BAD_DAY} AND n < 500")
    found = alerts(both.next())
    assert "Billed" in found and "Weekly" not in found
    return both


def mend(monitor):
    monitor.spoil("INSERT INTO gold.daily SELECT * FROM lost")


def ending(monitor):
    monitor.next()
    (incident,) = loud(monitor)
    assert incident.ending.kind == "recovered"
    return incident.ending.sentence


def weekly(flags):
    (flag,) = (flag for flag in flags if flag.name == "Weekly")
    return flag


def test_a_day_that_has_only_left_the_tile_is_said_to_be_still_wrong(flagged, asked):
    assert ending(flagged) == RECOVERED.format(
        "still shows 6,000, so it has not been mended, and is still in any widget that covers it"
    )
    assert asked == [date(2026, 3, 13)]


@pytest.mark.parametrize(
    ("change", "state"),
    [
        ("INSERT INTO gold.daily SELECT * FROM lost", "now shows 12,000, so it has been mended"),
        (
            "INSERT INTO gold.daily SELECT * FROM lost WHERE n < 100",
            "now shows 7,200, so it has changed but is not back to normal",
        ),
        (f"DELETE FROM gold.daily WHERE {BAD_DAY}", "was not checked again"),
    ],
)
def test_a_day_that_has_changed_is_said_to_be_mended_only_if_it_is(monitor, change, state):
    monitor.night = date(2026, 3, 12)
    monitor.show(BILLED)
    monitor.backfill(11)
    monitor.spoil(f"CREATE TABLE lost AS SELECT * FROM gold.daily WHERE {BAD_DAY} AND n < 500")
    monitor.spoil(f"DELETE FROM gold.daily WHERE {BAD_DAY} AND n < 500")
    monitor.next()
    monitor.spoil(change)
    assert ending(monitor) == RECOVERED.format(state)


def test_a_look_that_fails_confirms_nothing_and_fails_no_night(flagged, monkeypatch):
    def unreachable(*_):
        raise EngineError("the warehouse has stopped")

    monkeypatch.setattr(detection, "_ask", unreachable)
    assert ending(flagged) == RECOVERED.format("was not checked again")
    mend(flagged)
    assert "Weekly" in alerts(flagged.next())


def test_a_window_that_follows_the_data_is_not_set_back(monitor, asked):
    monitor.show(BILLED, sql="SELECT * FROM gold.daily WHERE day = (SELECT MAX(day) FROM gold.daily WHERE ok)")
    monitor.spoil("ALTER TABLE gold.daily ADD COLUMN ok BOOLEAN")
    for factor in (1, 1, 0.25):
        monitor.spoil(f"UPDATE gold.daily SET ok = true, amount = amount * {factor} WHERE TONIGHT")
        monitor.next()
    monitor.spoil("UPDATE gold.daily SET ok = true WHERE TONIGHT")
    asked.clear()
    assert "the night of 2026-03-12 was not checked again." in ending(monitor) and not asked


def test_a_later_mend_only_informs_and_leaves_the_window_watched(flagged):
    flagged.next(), flagged.next()
    mend(flagged)
    flags = flagged.next()
    assert not alerts(flags)
    assert weekly(flags).cause == (
        "The rows of 2026-03-13 came back, which moved it by 6,000. Billed now shows 12,000 for 2026-03-13."
    )
    assert not any(alerts(flagged.next()) for _ in range(7))
    cut(flagged, 0.3, "day = '2026-03-21'")
    assert "Weekly" in alerts(flagged.next())


def test_a_mend_on_the_night_of_the_recovery_only_informs(flagged):
    mend(flagged)
    assert not any(alerts(flagged.next()) for _ in range(3))


@pytest.mark.parametrize(
    ("is_mended", "factor", "nights_between"), [(False, 1.5, 2), (True, 2, 2), (False, 2.5, 0), (True, 2, 0)]
)
def test_a_rise_that_no_mend_explains_still_alerts(flagged, is_mended, factor, nights_between):
    for _ in range(nights_between):
        flagged.next()
    if is_mended:
        mend(flagged)
    cut(flagged, factor, "day = '2026-03-12'")
    assert "Weekly" in alerts(flagged.next())


def test_a_window_that_fills_with_an_accepted_level_only_informs(both):
    cut(both, 2, "day > '2026-03-12'")
    both.next()
    accept(both, loud(both)[0].id)
    nights = [both.next() for _ in range(9)]
    assert not any(map(alerts, nights))
    cause = weekly(nights[0]).cause
    assert cause.startswith(ACCEPTED)
    assert cause.endswith(": As planned. This window has moved only by the days that entered and left it.")


def test_a_window_that_moves_by_more_than_was_accepted_alerts_and_names_the_acceptance(both):
    cut(both, 2, "day > '2026-03-12'")
    both.next()
    accept(both, loud(both)[0].id)
    cut(both, 3, "day = '2026-03-11'")
    flag = weekly(both.next())
    assert flag.severity == "high" and ACCEPTED in flag.cause
