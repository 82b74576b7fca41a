"""A night that a rule held stays held when the widget at fault is replaced, until it is compared or someone decides."""

import pytest

from dashboard_monitor.gate import harms
from dashboard_monitor.gate.release import release_hold
from dashboard_monitor.ledger.rules import save_rule
from dashboard_monitor.ledger.suppressions import save_suppression
from dashboard_monitor.model.periods import Period
from dashboard_monitor.model.results import Breach, Subject
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.rules import Rule, Suppression
from dashboard_monitor_tests.builders import board, data, line, tile
from dashboard_monitor_tests.gate.conftest import MONDAY, THURSDAY, TUESDAY, WEDNESDAY
from dashboard_monitor_tests.gate.test_earlier_tiles import CAP, YESTERDAY, gated, spend_on, start
from dashboard_monitor_tests.gate.test_tile_baselines import JUMP, NET, SPEND, THREE_DAYS, add_a_column, show
from dashboard_monitor_tests.monitor import Monitor

WEEK = "day BETWEEN current_date() - 7 AND current_date() - 1"
ROWS = tile("COUNT(*)", "rows", title="Rows")
HELD = "held the night of 2026-03-10 for Spend on claims"
GONE = (
    f"the rule jump {HELD}, which has gone, and no widget of the same measure and days has taken its place. "
    "The table needs a `release`"
)
WIDER = f"the rule jump {HELD}, which no longer shows the same days of this table. The table needs a `release`"


def hold_tuesday(lake, *widgets, rule=JUMP):
    start(lake, rule=rule, first=None)
    lake.folder.sql(f"INSERT INTO silver.days SELECT day - 11, state, 10 FROM silver.days WHERE day > '{MONDAY}'")
    lake.folder.sql("INSERT INTO silver.days SELECT day, 'CA', 1 FROM silver.days")
    lake.folder.sql("UPDATE silver.days SET amount = amount - 1 WHERE state = 'TX'")
    show(lake, SPEND, *widgets)
    assert not gated(lake, MONDAY)
    Monitor(lake.folder, MONDAY).again()
    assert "Spend on claims would go from 10 to 20" in gated(lake, TUESDAY)


def mend(lake):
    lake.folder.sql(f"UPDATE silver.days SET amount = 9 WHERE day = '{TUESDAY}' AND state = 'TX'")


def suppress(lake, widget, **more):
    sale = Suppression(name="sale", scope={"widget": widget}, unblocks=["jump"], reason="A", owner="b", **more)
    save_suppression(lake.folder.ledger, sale, author="lead", based_on=0)


def test_a_hold_records_the_rule_the_widget_and_its_days(lake):
    hold_tuesday(lake)
    found = lake.verdict(TUESDAY, "tile_gate")
    (breach,) = found.breaches
    assert (breach.rule, breach.night, breach.subject.series.entity) == ("jump", TUESDAY, "widget:claims/main/w")
    assert breach.period == Period(TUESDAY, TUESDAY)
    assert list(found.sample[breach.row]) == ["dashboard", "tile", "before", "after", "why"]


@pytest.mark.parametrize("night", [TUESDAY, WEDNESDAY])
@pytest.mark.parametrize(("widget", "why"), [(NET, GONE), (SPEND, WIDER)], ids=["replaced", "widened"])
def test_a_wider_tile_does_not_let_a_held_day_through(lake, widget, why, night):
    hold_tuesday(lake)
    show(lake, widget, where=WEEK)
    assert why in gated(lake, night)
    assert lake.rows("gold.days")[-1][0] == MONDAY
    assert release_hold(lake.folder.project, "gold.days", "lead", "A real sale")
    assert "held the night" not in gated(lake, THURSDAY)


def test_a_tile_of_the_whole_window_of_a_chart_does_not_answer_for_one_of_its_days(lake):
    start(lake, rule=JUMP, where=WEEK, widget=line("DAY", title="Spend"))
    assert gated(lake, TUESDAY)
    show(lake, NET, where=WEEK)
    assert GONE in gated(lake, WEDNESDAY)


def test_the_same_tile_needs_a_baseline_to_answer_for_the_night(lake):
    start(lake, rule=JUMP)
    assert gated(lake, TUESDAY)
    add_a_column(lake, tile("SUM(net)", title="Spend"))
    assert f"{HELD}, and now has nothing to compare Spend on claims with" in gated(lake, WEDNESDAY)


def test_putting_back_a_wider_tile_does_not_let_the_night_through(lake):
    start(lake, rule=JUMP, where=THREE_DAYS)
    Monitor(lake.folder, MONDAY).again()
    spend_on(lake, TUESDAY, 1)
    show(lake, SPEND)
    assert gated(lake, TUESDAY)
    show(lake, SPEND, where=THREE_DAYS)
    assert WIDER in gated(lake, WEDNESDAY)


def test_a_window_that_opens_on_the_held_day_is_not_the_same_days(lake):
    hold_tuesday(lake, rule=CAP)
    save_rule(lake.folder.ledger, Rule(**CAP | {"max": 99}), author="lead", based_on=1)
    show(lake, SPEND, where="day BETWEEN current_date() - 2 AND current_date() - 1")
    assert HELD in gated(lake, WEDNESDAY)


@pytest.mark.parametrize(("widget", "why"), [(NET, GONE), (SPEND, WIDER)], ids=["replaced", "widened"])
def test_mended_rows_are_published_once_the_tile_is_put_back(lake, widget, why):
    hold_tuesday(lake)
    show(lake, widget, where=WEEK)
    mend(lake)
    assert why in gated(lake, WEDNESDAY)
    show(lake, SPEND)
    assert not gated(lake, WEDNESDAY)


@pytest.mark.parametrize("rule", [JUMP, CAP | {"name": "jump", "min": 0}], ids=["threshold", "range"])
@pytest.mark.parametrize(
    "other", [ROWS, tile("SUM(amount)", "west", where="state = 'CA'")], ids=["another measure", "other rows"]
)
def test_a_tile_that_passed_beside_the_deleted_one_does_not_answer_for_it(lake, rule, other):
    hold_tuesday(lake, other, rule=rule)
    show(lake, other)
    assert GONE in gated(lake, WEDNESDAY)


def test_deleting_the_dashboard_or_closing_the_hold_lets_nothing_through(lake):
    hold_tuesday(lake)
    release_hold(lake.folder.project, "gold.days", "lead", "Lost", discard=True)
    lake.folder.dashboard(board(data("SELECT * FROM silver.days"), ROWS))
    assert GONE in gated(lake, WEDNESDAY)


@pytest.mark.parametrize(
    ("widget", "where"),
    [
        (tile("SUM(amount)", title="Outlay"), YESTERDAY),
        (NET, "day = date_sub(current_date(), 1)"),
        (line("DAY", title="By day"), WEEK),
    ],
    ids=["renamed", "drawn again", "chart by day"],
)
def test_a_widget_of_the_same_days_answers_for_the_night(lake, widget, where):
    hold_tuesday(lake)
    show(lake, widget, where=where)
    reason = gated(lake, WEDNESDAY)
    assert "it breaks the rule jump" in reason and "release" not in reason
    mend(lake)
    assert not gated(lake, WEDNESDAY)
    assert lake.verdict(WEDNESDAY, "tile_gate").outcome is Outcome.PASSED


def test_a_tile_that_held_the_same_night_answers_for_its_twin(lake):
    chart = line("DAY", title="By day", on="week")
    datasets = [
        data(f"SELECT * FROM gold.days WHERE {where}", name=n) for n, where in [("d", YESTERDAY), ("week", WEEK)]
    ]
    start(lake, rule=JUMP)
    lake.folder.dashboard(board(datasets, SPEND, chart))
    Monitor(lake.folder, MONDAY).again()
    assert gated(lake, TUESDAY)
    lake.folder.dashboard(board(datasets, chart))
    spend_on(lake, TUESDAY, 10)
    assert not gated(lake, WEDNESDAY)


@pytest.mark.parametrize("how", ["switched off", "not blocking", "excepted", "suppressed"])
def test_a_decision_about_the_rule_lets_the_night_through(lake, how):
    hold_tuesday(lake)
    show(lake, NET, where=WEEK)
    if how == "suppressed":
        suppress(lake, "Spend", expires=TUESDAY)
    elif how == "excepted":
        loose = Rule(name="loose", type="ANOMALY", threshold=500, scope={"widget": "Spend"}, overrides=["jump"])
        save_rule(lake.folder.ledger, loose, author="lead", based_on=0)
    else:
        edit = {"enabled": False} if how == "switched off" else {"blocking": False}
        save_rule(lake.folder.ledger, Rule(**JUMP | edit), author="lead", based_on=1)
    assert not gated(lake, WEDNESDAY)


def test_a_suppression_of_another_tile_from_before_the_hold_decides_nothing(lake):
    hold_tuesday(lake, ROWS)
    suppress(lake, "Rows")
    assert gated(lake, TUESDAY)
    show(lake, ROWS)
    assert GONE in gated(lake, WEDNESDAY)


@pytest.mark.parametrize("is_kept", [True, False], ids=["left out", "followed"])
def test_a_new_scope_lets_the_night_through_only_if_it_leaves_out_a_tile_that_is_still_there(lake, is_kept):
    hold_tuesday(lake)
    save_rule(lake.folder.ledger, Rule(**JUMP, scope={"widget": "Rows"}), author="lead", based_on=1)
    show(lake, ROWS, *[SPEND] * is_kept)
    assert (not gated(lake, WEDNESDAY)) if is_kept else GONE in gated(lake, WEDNESDAY)


def test_a_tile_that_is_moved_out_of_the_scope_is_no_exception(lake):
    hold_tuesday(lake, ROWS, rule=JUMP | {"scope": {"page": "main"}})
    lake.folder.dashboard(board(data(f"SELECT * FROM gold.days WHERE {YESTERDAY}"), ROWS, other=[SPEND]))
    assert f"{HELD}, which the rule no longer covers" in gated(lake, WEDNESDAY)


def test_a_rule_that_is_confined_to_another_dashboard_lets_the_night_through(lake):
    hold_tuesday(lake)
    lake.folder.dashboard(board(data("SELECT * FROM silver.days"), ROWS), name="other")
    save_rule(lake.folder.ledger, Rule(**JUMP, scope={"dashboard": "other"}), author="lead", based_on=1)
    assert not gated(lake, WEDNESDAY)


def test_a_rerun_that_was_held_is_judged_although_its_night_had_been_published(lake):
    start(lake)
    spend_on(lake, TUESDAY, 10)
    assert not gated(lake, TUESDAY)
    spend_on(lake, TUESDAY, 20)
    assert gated(lake, TUESDAY)
    assert "for the night of 2026-03-10, Spend on claims would be 20" in gated(lake, WEDNESDAY)
    spend_on(lake, TUESDAY, 10)
    assert not gated(lake, WEDNESDAY)


def test_a_table_of_only_the_latest_day_is_not_held_for_a_held_night_that_it_has_let_go(lake):
    start(lake, rule=JUMP, sql="SELECT * FROM silver.days WHERE day = :date")
    assert gated(lake, TUESDAY)
    assert not gated(lake, WEDNESDAY)


@pytest.mark.parametrize("widget", [SPEND, NET], ids=["kept", "replaced"])
def test_a_hold_from_format_1_knows_its_tile_by_name(lake, monkeypatch, widget):
    named = Subject(series=Series(""), dashboard="claims", widget="Spend", title="Spend")
    with monkeypatch.context() as old:
        old.setattr(harms, "_breach", lambda flag, rule, _: Breach(rule=rule, night=flag.date, subject=named))
        hold_tuesday(lake)
    mend(lake)
    show(lake, widget)
    assert (not gated(lake, WEDNESDAY)) if widget is SPEND else GONE in gated(lake, WEDNESDAY)
