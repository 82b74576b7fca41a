"""What a blocking threshold or band compares a new widget with, and what the tile gate says if there is nothing."""

from datetime import timedelta

import pytest

from dashboard_monitor.gate.release import release_hold, roll_back
from dashboard_monitor.ledger.rules import save_rule
from dashboard_monitor.ledger.suppressions import save_suppression
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.night.accepting import accept_tile
from dashboard_monitor.operations.attention import DashboardState
from dashboard_monitor.operations.status import status
from dashboard_monitor.project.rules import Rule, Suppression
from dashboard_monitor_tests.builders import board, data, line, tile
from dashboard_monitor_tests.gate.conftest import MONDAY, THURSDAY, TUESDAY, WEDNESDAY
from dashboard_monitor_tests.gate.test_earlier_tiles import EVERY_DAY, YESTERDAY, gated, spend_on, start
from dashboard_monitor_tests.monitor import Monitor

JUMP = {"name": "jump", "type": "ANOMALY", "threshold": 40, "blocking": True}
SPEND, NET = tile("SUM(amount)", title="Spend"), tile("SUM(amount)", "net", title="Net")
NEW_COLUMN = tile("SUM(net)", "net", title="Net")
THREE_DAYS = "day BETWEEN current_date() - 3 AND current_date() - 1"
NOTHING = "the rule jump had nothing to compare Net on claims with"


def show(lake, *widgets, where=YESTERDAY):
    lake.folder.dashboard(board(data(f"SELECT * FROM gold.days WHERE {where}"), *widgets))


def add_a_column(lake, *widgets, net="amount", where=YESTERDAY):
    lake.declare({"gold.days": {"sql": EVERY_DAY.replace("*", f"*, {net} AS net")}})
    show(lake, *widgets, where=where)


def verdict(lake, night):
    found = lake.verdict(night, "tile_gate")
    return found.outcome, found.message


@pytest.mark.parametrize(
    ("rule", "place"),
    [
        ({}, "Spend"),
        ({"threshold": None, "band": {}}, "Spend"),
        ({"type": "SLICE_DEVIATION"}, "Spend"),
        ({"type": "DRIFT", "watch": "row_count"}, "the dataset d"),
        ({"type": "DRIFT", "watch": "category_mix"}, "the dataset d"),
    ],
)
def test_a_first_publish_goes_ahead_and_has_not_passed(lake, rule, place):
    start(lake, rule=JUMP | rule, first=None)
    lake.declare({"gold.days": {"sql": EVERY_DAY}}, slice_by=["state"])
    assert not gated(lake, MONDAY)
    said = f"still learning: the rule jump had nothing to compare {place} on claims with; 1 of 1 widget computed"
    assert verdict(lake, MONDAY) == (Outcome.NOT_EVALUATED, said)
    concerns = [each for each in status(lake.folder.project, lake.folder.ledger) if "tile_gate" in each.message]
    assert [(each.kind, each.state) for each in concerns] == [("learning", DashboardState.RIGHT)]


@pytest.mark.parametrize(
    ("grain", "days", "outcome"),
    [("DAY", 0, "not_evaluated"), ("DAY", 30, "passed"), ("WEEK", 0, "not_evaluated"), ("WEEK", 30, "passed")],
)
def test_a_new_chart_over_time_is_compared_with_its_own_earlier_periods(lake, grain, days, outcome):
    start(lake, rule=JUMP, first=None, widget=line(grain, title="Spend"), where="day < current_date()")
    rows = ", ".join(f"(DATE '{MONDAY - timedelta(days=n)}', 'TX', 10)" for n in range(days + 1))
    lake.load("silver.days", rows, "day, state, amount")
    assert not gated(lake, MONDAY)
    assert verdict(lake, MONDAY)[0] == outcome


def test_a_tile_that_shows_text_waits_for_no_baseline(lake):
    start(lake, rule=JUMP, widget=tile("MAX(state)"))
    assert verdict(lake, MONDAY)[0] is Outcome.PASSED


@pytest.mark.parametrize("is_blank", [False, True], ids=["error", "blank"])
def test_a_new_tile_that_shows_nothing_on_the_published_rows_is_named(lake, is_blank):
    start(lake, rule=JUMP)
    if is_blank:
        add_a_column(lake, SPEND, net="NULL::INT")
        assert not gated(lake, MONDAY)
    spend_on(lake, TUESDAY, 10)
    add_a_column(lake, SPEND, NEW_COLUMN)
    assert not gated(lake, TUESDAY)
    assert verdict(lake, TUESDAY) == (Outcome.NOT_EVALUATED, f"still learning: {NOTHING}; 2 of 2 widgets computed")


def test_an_earlier_night_with_no_baseline_is_not_said_to_be_judged(lake):
    start(lake, rule=JUMP)
    add_a_column(lake, NEW_COLUMN)
    assert not gated(lake, WEDNESDAY)
    outcome, message = verdict(lake, WEDNESDAY)
    assert outcome is Outcome.NOT_EVALUATED and "also judged" not in message
    assert f"{NOTHING} for 2 nights from 2026-03-10 to 2026-03-11" in message


@pytest.mark.parametrize("where", [YESTERDAY, "true"])
@pytest.mark.parametrize("night", [TUESDAY, WEDNESDAY])
def test_a_held_night_stays_held_once_its_rule_has_no_baseline(lake, night, where):
    start(lake, rule=JUMP, where=where)
    spend_on(lake, TUESDAY, 100)
    assert gated(lake, TUESDAY)
    add_a_column(lake, NEW_COLUMN, where=where)
    for _ in range(2):
        assert "the rule jump held the night of 2026-03-10 for Spend on claims, which has gone" in gated(lake, night)
    assert release_hold(lake.folder.project, "gold.days", "lead", "A real sale")
    assert "held the night" not in gated(lake, night)
    roll_back(lake.folder.project, "gold.days", "lead", "It was not")
    spend_on(lake, TUESDAY, 99)
    assert "held the night of 2026-03-10" in gated(lake, THURSDAY)


def test_a_suppression_that_names_the_rule_lets_such_a_night_through(lake):
    start(lake, rule=JUMP)
    assert gated(lake, TUESDAY)
    add_a_column(lake, NEW_COLUMN)
    sale = Suppression(name="sale", scope={"widget": "Net"}, unblocks=["jump"], reason="A", owner="b")
    save_suppression(lake.folder.ledger, sale, author="lead", based_on=0)
    assert not gated(lake, TUESDAY)


@pytest.mark.parametrize("night", [TUESDAY, WEDNESDAY])
def test_a_night_that_is_seen_to_be_mended_is_not_held_for_another_new_tile(lake, night):
    start(lake, rule=JUMP)
    assert gated(lake, TUESDAY)
    spend_on(lake, TUESDAY, 10)
    add_a_column(lake, SPEND, NEW_COLUMN)
    assert not gated(lake, night)


def test_a_first_night_that_another_rule_held_is_published_once_it_is_mended(lake):
    start(lake, first=None)
    lake.folder.rules("alert_rules", {"rules": [JUMP, {"name": "cap", "type": "ANOMALY", "max": 15, "blocking": True}]})
    assert gated(lake, TUESDAY)
    spend_on(lake, TUESDAY, 10)
    assert not gated(lake, TUESDAY)


def publish_a_wrong_tuesday(lake, how, amount=20):
    """No blocking rule is there yet."""
    checks = [{"sql": "SELECT * FROM gold.days WHERE day = :date AND amount > 15"}] if how == "released" else []
    warning = JUMP | {"name": "move", "blocking": False}
    start(lake, rule=warning, checks=checks)
    spend_on(lake, TUESDAY, amount)
    monitor = Monitor(lake.folder, MONDAY)
    monitor.again()
    if how == "released":
        assert gated(lake, TUESDAY) and release_hold(lake.folder.project, "gold.days", "lead", "Better than nothing")
        lake.declare({"gold.days": {"sql": EVERY_DAY}})
    else:
        assert not gated(lake, TUESDAY) and monitor.next()
    if how == "one-off":
        accept_tile(lake.folder.ledger, "Spend", author="lead", reason="A sale", one_off=True)


def guard(lake, widget=NET, where=YESTERDAY):
    save_rule(lake.folder.ledger, Rule(**JUMP, scope={"widget": "Net"}), author="lead", based_on=0)
    show(lake, widget, where=where)


@pytest.mark.parametrize("widget", [NET, line("DAY", name="net", title="Net")], ids=["tile", "chart"])
@pytest.mark.parametrize("how", ["flagged", "released", "one-off"])
def test_a_new_widget_is_compared_with_the_last_sound_night(lake, how, widget):
    publish_a_wrong_tuesday(lake, how)
    guard(lake, widget, YESTERDAY if widget is NET else "day < current_date()")
    spend_on(lake, WEDNESDAY, 20)
    assert "is 20, 100.0% above" in gated(lake, WEDNESDAY)
    spend_on(lake, WEDNESDAY, 10)
    assert not gated(lake, WEDNESDAY)
    assert verdict(lake, WEDNESDAY)[0] is Outcome.PASSED
    assert not gated(lake, WEDNESDAY)


@pytest.mark.parametrize("how", ["flagged", "released"])
def test_a_night_that_was_accepted_as_the_new_normal_is_sound(lake, how):
    publish_a_wrong_tuesday(lake, how)
    Monitor(lake.folder, TUESDAY).again()
    accept_tile(lake.folder.ledger, "Spend", author="lead", reason="A new client")
    guard(lake)
    spend_on(lake, WEDNESDAY, 20)
    assert not gated(lake, WEDNESDAY)


@pytest.mark.parametrize("tuesday", [10, 100], ids=["mended", "still wrong"])
def test_a_window_that_covers_the_wrong_day_holds_only_a_new_fault(lake, tuesday):
    publish_a_wrong_tuesday(lake, "flagged", 100)
    guard(lake, where=THREE_DAYS)
    spend_on(lake, TUESDAY, tuesday)
    spend_on(lake, WEDNESDAY, 200)
    assert "it breaks the rule jump" in gated(lake, WEDNESDAY)
    spend_on(lake, WEDNESDAY, 10)
    assert not gated(lake, WEDNESDAY)


@pytest.mark.parametrize("where", ["true", "day >= current_date() - 1", "day = (SELECT MAX(day) FROM gold.days)"])
def test_a_tile_that_cannot_be_set_back_past_a_wrong_night_is_not_compared(lake, where):
    publish_a_wrong_tuesday(lake, "flagged", 100)
    guard(lake, where=where)
    spend_on(lake, TUESDAY, 10)
    assert not gated(lake, WEDNESDAY)
    assert verdict(lake, WEDNESDAY) == (Outcome.NOT_EVALUATED, f"still learning: {NOTHING}; 1 of 1 widget computed")


def test_a_window_is_not_compared_with_the_part_of_it_that_a_table_still_has(lake):
    start(lake, rule=JUMP, sql=f"{EVERY_DAY} AND day > :date - 3", where=THREE_DAYS)
    assert not gated(lake, MONDAY)


def test_a_window_that_stays_flagged_is_wrong_on_each_of_its_nights(lake):
    start(lake, rule=JUMP | {"name": "move", "blocking": False}, where=THREE_DAYS)
    monitor = Monitor(lake.folder, MONDAY)
    monitor.again()
    for night in (TUESDAY, WEDNESDAY):
        spend_on(lake, night, 100)
        assert not gated(lake, night) and monitor.next()
    guard(lake)
    assert not gated(lake, THURSDAY)
    assert verdict(lake, THURSDAY)[0] is Outcome.PASSED


def test_a_rerun_does_not_compare_one_day_of_an_open_window_with_two(lake):
    start(lake, rule=JUMP, where="day >= current_date() - 1")
    assert not gated(lake, MONDAY)
    spend_on(lake, MONDAY, 20)
    assert "Spend is 20, 100.0% above" in gated(lake, MONDAY)


def test_after_a_rollback_the_restored_night_is_the_baseline(lake):
    start(lake, rule=JUMP)
    spend_on(lake, TUESDAY, 11)
    assert not gated(lake, TUESDAY)
    roll_back(lake.folder.project, "gold.days", "lead", "Wrong")
    spend_on(lake, TUESDAY, 10)
    spend_on(lake, WEDNESDAY, 20)
    assert "Spend is 20, 100.0% above" in gated(lake, WEDNESDAY)


def test_a_night_with_no_new_widget_looks_up_neither_a_baseline_nor_a_hold(lake, monkeypatch):
    start(lake, rule=JUMP)
    Monitor(lake.folder, MONDAY).again()
    spend_on(lake, TUESDAY, 10)
    for name in (
        "night.stand_ins.WrongNights",
        "gate.tile_gate.night_of_rows",
        "gate.standing_holds._since_the_last_publish",
    ):
        monkeypatch.setattr(f"dashboard_monitor.{name}", None)
    assert not gated(lake, TUESDAY)
    assert verdict(lake, TUESDAY)[0] is Outcome.PASSED


@pytest.mark.parametrize(("tuesday", "is_held"), [(20, False), (40, True)])
def test_a_new_tile_may_be_like_the_same_weekday_a_week_before(lake, tuesday, is_held):
    start(lake, rule=JUMP | {"name": "move", "blocking": False}, first=None)
    lake.folder.sql(f"INSERT INTO silver.days VALUES ('{TUESDAY - timedelta(days=7)}', 'TX', 20)")
    assert not gated(lake, MONDAY)
    guard(lake)
    spend_on(lake, TUESDAY, tuesday)
    assert bool(gated(lake, TUESDAY)) == is_held
