"""A daily chart's day is judged even if its own night did not run."""

from datetime import timedelta

import pytest

from dashboard_monitor_tests.builders import line
from dashboard_monitor_tests.night.test_endings import accept, alerts, cut, loud
from dashboard_monitor_tests.night.test_flagged_days import FLAGGED, LAST_DAYS, RIGHT, after, said, states

TENTH, ELEVENTH = "day = '2026-03-10'", "day = '2026-03-11'"


def skip(monitor, nights=1):
    """It watches 9 March, and then misses some nights."""
    monitor.show(line("DAY"), sql=LAST_DAYS.format(30))
    assert not alerts(monitor.again())
    monitor.night += timedelta(days=nights)


def told(flags):
    return " ".join(flag.message for flag in flags if flag.severity != "info")


def test_sound_days_raise_nothing(monitor):
    skip(monitor, 3)
    assert after(monitor) == RIGHT


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        (f"DELETE FROM gold.daily WHERE {TENTH}", "for 2026-03-10 is blank"),
        (f"INSERT INTO gold.daily FROM gold.daily WHERE {TENTH}", "for 2026-03-10 is 24,000"),
    ],
)
def test_a_bad_day_is_told_on_the_next_night_and_counts_after_its_incident_ends(monitor, fault, says):
    skip(monitor)
    monitor.folder.sql(fault)
    assert says in told(monitor.next()) and states(monitor) == FLAGGED
    assert after(monitor) == FLAGGED and "so it has not been mended" in loud(monitor)[0].ending.sentence
    assert after(monitor) == FLAGGED and not loud(monitor)
    assert said(monitor)[0][1].startswith("2026-03-10 has not been mended")


@pytest.mark.parametrize(("bad", "flagged"), [(TENTH, 1), (f"({TENTH} OR {ELEVENTH})", 2)])
def test_tonight_is_not_compared_with_a_bad_day_that_was_missed(monitor, bad, flagged):
    monitor.folder.rules("alert_rules", {"rules": [{"name": "jump", "type": "ANOMALY", "threshold": 40}]})
    skip(monitor)
    cut(monitor, 2, bad)
    assert [(flag.value, flag.expected) for flag in monitor.next()] == [(24_000, 12_000)] * flagged


def test_each_bad_day_must_be_mended(monitor):
    skip(monitor, 2)
    cut(monitor, 0.5, f"({TENTH} OR {ELEVENTH})")
    messages = told(monitor.next())
    assert "2026-03-10" in messages and "2026-03-11" in messages and len(loud(monitor)) == 1
    cut(monitor, 2, ELEVENTH)
    monitor.next()
    assert "2026-03-10 has not been mended" in said(monitor)[0][1]


def test_a_rerun_after_a_mend_clears_it(monitor):
    skip(monitor)
    cut(monitor, 0.5, TENTH)
    assert alerts(monitor.next())
    cut(monitor, 2, TENTH)
    assert not alerts(monitor.again()) and states(monitor) == after(monitor) == RIGHT


def test_an_accepted_day_is_not_flagged_by_a_rerun(monitor):
    skip(monitor)
    cut(monitor, 0.5, TENTH)
    monitor.next()
    accept(monitor, loud(monitor)[0].id, "--one-off")
    assert not alerts(monitor.again()) and states(monitor) == after(monitor) == RIGHT
