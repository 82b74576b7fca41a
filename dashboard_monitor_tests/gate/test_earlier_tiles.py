"""A publish answers for every night that it shows for the first time."""

from contextlib import suppress
from datetime import timedelta

import pytest

from dashboard_monitor.errors import HeldError
from dashboard_monitor.gate.auditing import audit
from dashboard_monitor.gate.building import build
from dashboard_monitor.gate.publishing import publish
from dashboard_monitor.gate.release import release_hold, roll_back
from dashboard_monitor.ledger.suppressions import save_suppression
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.night.earlier_nights import EarlierNights
from dashboard_monitor.night.rule_holds import holds_by
from dashboard_monitor.project.rules import Suppression
from dashboard_monitor_tests.builders import board, data, line, tile
from dashboard_monitor_tests.gate.conftest import MONDAY, THURSDAY, TUESDAY, WEDNESDAY
from dashboard_monitor_tests.monitor import Monitor

FRIDAY = THURSDAY + timedelta(days=1)
CAP = {"name": "cap", "type": "ANOMALY", "min": 5, "max": 15, "blocking": True}
EVERY_DAY = "SELECT * FROM silver.days WHERE day <= :date"
YESTERDAY = "day = current_date() - 1"
AT_FAULT = "for the night of 2026-03-10, Spend on claims would be 20: it breaks the rule cap"


def start(lake, *, rule=CAP, where=YESTERDAY, widget=None, first=MONDAY, **table):
    """Each day has one row of 10, and Tuesday's is doubled."""
    lake.declare({"gold.days": {"sql": EVERY_DAY} | table})
    lake.folder.rules("alert_rules", {"rules": [rule]})
    spend = widget or tile("SUM(amount)", title="Spend")
    lake.folder.dashboard(board(data(f"SELECT * FROM gold.days WHERE {where}"), spend))
    days = ", ".join(f"(DATE '{MONDAY + timedelta(days=n)}', 'TX', 10)" for n in range(-5, 6))
    lake.load("silver.days", days, "day, state, amount")
    spend_on(lake, TUESDAY, 20)
    assert not first or not gated(lake, first)


def spend_on(lake, day, amount):
    lake.folder.sql(f"UPDATE silver.days SET amount = {amount} WHERE day = '{day}'")


def gated(lake, night):
    """Why the table is held after that night, if it is."""
    with lake.gate(night) as gate, suppress(HeldError):
        table = gate.medallion["gold.days"]
        audit(gate, table, build=build(gate, table))
        publish(gate, [table.name])
    return lake.held(night).get("gold.days", "")


def told(lake, night):
    verdict = lake.verdict(night, "tile_gate")
    return verdict.outcome, verdict.message.partition("; ")[2]


@pytest.mark.parametrize("table", [{}, {"incremental": {"column": "day", "days": 1}}], ids=["whole", "incremental"])
def test_a_held_night_holds_the_next_until_it_is_mended(lake, table):
    start(lake, **table)
    assert "would go from 10 to 20" in gated(lake, TUESDAY)
    assert AT_FAULT in gated(lake, WEDNESDAY)
    assert lake.rows("gold.days")[-1][0] == MONDAY
    assert lake.folder.sql(lake.verdict(WEDNESDAY, "tile_gate").sql.replace("`", '"').split(";\n")[-1]) == [(20,)]
    assert [each.night for each in holds_by(lake.folder.ledger, ["cap"], MONDAY)] == [TUESDAY]
    spend_on(lake, TUESDAY, 11)
    assert not gated(lake, WEDNESDAY)
    assert told(lake, WEDNESDAY) == (Outcome.PASSED, "blocking rules also judged the night of 2026-03-10")


def test_a_jump_is_measured_from_the_last_published_night_through_the_whole_job(lake):
    start(lake, rule={"name": "cap", "type": "ANOMALY", "threshold": 80, "blocking": True})
    Monitor(lake.folder, MONDAY).again()
    assert lake.night(TUESDAY)
    Monitor(lake.folder, TUESDAY).again()
    spend_on(lake, WEDNESDAY, 30)
    assert AT_FAULT in lake.night(WEDNESDAY)["gold.days"]
    assert [row["night"] for row in lake.verdict(WEDNESDAY, "tile_gate").sample] == [str(WEDNESDAY), str(TUESDAY)]


@pytest.mark.parametrize("was_held", [False, True])
@pytest.mark.parametrize("limit", [{"threshold": 40}, {"band": {}}])
def test_a_tile_with_no_history_is_measured_from_the_published_rows(lake, limit, was_held):
    start(lake, rule={"name": "cap", "type": "ANOMALY", "blocking": True} | limit)
    Monitor(lake.folder, MONDAY).again()
    assert not was_held or gated(lake, TUESDAY)
    made_again = tile("SUM(amount)", "again", title="Net spend")
    lake.folder.dashboard(board(data(f"SELECT * FROM gold.days WHERE {YESTERDAY}"), made_again))
    night = WEDNESDAY if was_held else TUESDAY
    assert "Net spend is 20, 100.0% above" in gated(lake, night)
    spend_on(lake, TUESDAY, 11)
    assert not gated(lake, night)


def test_a_tile_with_no_history_is_guarded_when_its_first_night_is_run_again(lake):
    start(lake, rule={"name": "cap", "type": "ANOMALY", "threshold": 40, "blocking": True})
    spend_on(lake, MONDAY, 20)
    assert "Spend is 20, 100.0% above" in gated(lake, MONDAY)


def test_a_night_that_a_check_held_or_that_was_closed_or_missed_is_judged(lake):
    start(lake, checks=[{"not_null": ["state"]}])
    lake.folder.sql(f"UPDATE silver.days SET state = NULL WHERE day = '{TUESDAY}'")
    assert "not_null" in gated(lake, TUESDAY)
    release_hold(lake.folder.project, "gold.days", "lead", "Lost", discard=True)
    lake.folder.sql("UPDATE silver.days SET state = 'TX'")
    spend_on(lake, WEDNESDAY, 1)
    reason = gated(lake, THURSDAY)
    assert AT_FAULT in reason and "for the night of 2026-03-11, Spend on claims would be 1" in reason


def test_a_release_publishes_the_earlier_night_for_good_unless_it_is_rolled_back(lake):
    start(lake)
    assert gated(lake, TUESDAY) and gated(lake, WEDNESDAY)
    release_hold(lake.folder.project, "gold.days", "lead", "A real sale")
    assert not gated(lake, WEDNESDAY)
    roll_back(lake.folder.project, "gold.days", "lead", "It was not")
    spend_on(lake, WEDNESDAY, 11)
    assert AT_FAULT in gated(lake, THURSDAY)
    release_hold(lake.folder.project, "gold.days", "lead", "It was")
    assert not gated(lake, FRIDAY)


def test_a_suppression_that_names_the_rule_on_that_night_lets_it_through(lake):
    start(lake)
    assert gated(lake, TUESDAY)
    sale = Suppression(name="sale", scope={"widget": "Spend"}, unblocks=["cap"], expires=TUESDAY, reason="A", owner="b")
    save_suppression(lake.folder.ledger, sale, author="lead", based_on=0)
    assert not gated(lake, WEDNESDAY)
    assert told(lake, WEDNESDAY)[1].endswith("The suppression sale lets that through")


def test_a_first_publish_answers_for_the_nights_that_it_was_held(lake):
    start(lake, first=None)
    spend_on(lake, MONDAY, 99)
    assert gated(lake, TUESDAY)
    assert AT_FAULT in (reason := gated(lake, WEDNESDAY)) and "99" not in reason


def test_the_night_of_a_quarantined_slice_is_judged_when_the_slice_returns(lake):
    start(lake, quarantine_by=["state"], checks=[{"range": {"column": "amount", "min": 0}}])
    spend_on(lake, TUESDAY, 10)
    lake.folder.sql(f"INSERT INTO silver.days VALUES ('{TUESDAY}', 'CA', -10), ('{MONDAY}', 'CA', 1)")
    assert not gated(lake, MONDAY) and not gated(lake, TUESDAY)
    lake.folder.sql("UPDATE silver.days SET amount = ABS(amount)")
    assert AT_FAULT in gated(lake, WEDNESDAY)


def test_a_table_built_from_a_quarantined_one_is_judged_when_the_slice_returns(lake):
    start(lake, first=None)
    source = {"sql": EVERY_DAY, "quarantine_by": ["state"], "checks": [{"range": {"column": "amount", "min": 0}}]}
    lake.declare({"gold.source": source, "gold.days": {"sql": "SELECT * FROM gold.source"}})
    spend_on(lake, TUESDAY, 10)
    lake.folder.sql(f"INSERT INTO silver.days VALUES ('{TUESDAY}', 'CA', -10), ('{MONDAY}', 'CA', 1)")
    assert not lake.night(MONDAY) and not lake.night(TUESDAY)
    lake.folder.sql("UPDATE silver.days SET amount = ABS(amount)")
    assert AT_FAULT in lake.night(WEDNESDAY)["gold.days"]


@pytest.mark.parametrize("where", ["day < current_date()", "day >= current_date() - 30"])
def test_a_chart_by_day_is_judged_on_the_held_day_whether_or_not_its_window_ends(lake, where):
    start(lake, where=where, widget=line("DAY", title="Spend"))
    assert gated(lake, TUESDAY)
    assert "for the night of 2026-03-10, Spend on claims: it breaks the rule cap" in gated(lake, WEDNESDAY)
    spend_on(lake, TUESDAY, 11)
    assert not gated(lake, WEDNESDAY)


@pytest.mark.parametrize(
    ("widget", "where"),
    [
        (tile("SUM(amount)"), YESTERDAY),
        (tile("10 / COUNT(*)"), YESTERDAY),
        (line("DAY"), "day >= current_date() - 30"),
    ],
    ids=["blank", "error", "chart"],
)
def test_a_table_of_only_the_latest_day_is_not_held_for_rows_that_it_has_let_go(lake, widget, where):
    start(lake, sql="SELECT * FROM silver.days WHERE day = :date", widget=widget, where=where)
    assert not gated(lake, WEDNESDAY)


@pytest.mark.parametrize("formula", ["SUM(amount)", "10 / COUNT(*)"])
def test_a_day_that_is_missing_from_a_table_that_keeps_its_past_still_holds(lake, formula):
    start(lake, widget=tile(formula, title="Spend"))
    lake.folder.sql(f"DELETE FROM silver.days WHERE day = '{TUESDAY}'")
    assert "for the night of 2026-03-10, Spend on claims" in gated(lake, WEDNESDAY)


def test_a_window_is_not_judged_on_the_part_of_it_that_a_table_still_has(lake):
    three_days = "day BETWEEN current_date() - 3 AND current_date() - 1"
    start(lake, sql=f"{EVERY_DAY} AND day > :date - 3", where=three_days, rule=CAP | {"min": 25, "max": 35})
    spend_on(lake, TUESDAY, 10)
    assert not gated(lake, WEDNESDAY)
    assert told(lake, WEDNESDAY) == (Outcome.PASSED, "")


@pytest.mark.parametrize("where", ["day >= current_date() - 1", "day = (SELECT MAX(day) FROM gold.days)"])
def test_a_tile_that_cannot_be_set_back_keeps_a_night_that_it_held_out_until_it_is_released(lake, where):
    start(lake, where=where)
    assert gated(lake, TUESDAY) and gated(lake, WEDNESDAY)
    assert "could not be recomputed for the night of 2026-03-10" in lake.verdict(WEDNESDAY, "tile_gate").message
    assert release_hold(lake.folder.project, "gold.days", "lead", "Tuesday is right") and not gated(lake, THURSDAY)


def test_such_a_tile_holds_nothing_for_a_night_that_never_ran_and_has_not_passed(lake):
    start(lake, where="day >= current_date() - 1")
    assert not gated(lake, WEDNESDAY)
    doubt = "Spend on claims could not be recomputed for the night of 2026-03-10"
    assert told(lake, WEDNESDAY) == (Outcome.NOT_EVALUATED, doubt)


@pytest.mark.parametrize(
    ("night", "given"),
    [
        (TUESDAY, {"rule": CAP | {"max": 99}}),
        (WEDNESDAY, {"rule": CAP | {"blocking": False}}),
        (WEDNESDAY, {"rule": CAP | {"max": 999}, "where": "day < current_date()"}),
    ],
    ids=["steady", "no blocking rule", "cumulative"],
)
def test_no_earlier_night_is_computed_without_need(lake, monkeypatch, night, given):
    monkeypatch.delattr(EarlierNights, "judge")
    start(lake, **given)
    assert not gated(lake, night)
    assert told(lake, night) == (Outcome.PASSED, "")


def test_a_long_gap_judges_held_nights_first_and_passes_none_that_it_left_out(lake, monkeypatch):
    monkeypatch.setattr("dashboard_monitor.gate.unseen_nights.MOST_NIGHTS", 1)
    start(lake)
    assert gated(lake, TUESDAY) and AT_FAULT in gated(lake, THURSDAY)
    spend_on(lake, TUESDAY, 10)
    assert "2 nights from 2026-03-10 to 2026-03-11 went unjudged" in gated(lake, FRIDAY)
    assert release_hold(lake.folder.project, "gold.days", "lead", "I have looked")


def test_nights_that_never_ran_and_are_left_out_hold_nothing(lake, monkeypatch):
    monkeypatch.setattr("dashboard_monitor.gate.unseen_nights.MOST_NIGHTS", 1)
    start(lake)
    assert not gated(lake, THURSDAY)
    outcome, notes = told(lake, THURSDAY)
    assert outcome is Outcome.NOT_EVALUATED and "the night of 2026-03-10 went unjudged" in notes
