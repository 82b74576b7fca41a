"""A check that looks only at the night's own rows also answers for the nights that viewers have yet to see."""

from contextlib import suppress
from datetime import timedelta

import pytest

from dashboard_monitor.errors import HeldError
from dashboard_monitor.gate.auditing import audit
from dashboard_monitor.gate.building import build
from dashboard_monitor.gate.external import publish_tables
from dashboard_monitor.gate.publishing import publish
from dashboard_monitor.gate.release import release_hold, roll_back
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor_tests.gate.conftest import MONDAY, THURSDAY, TUESDAY, WEDNESDAY

FRIDAY = THURSDAY + timedelta(days=1)
EVERY_DAY = "SELECT * FROM silver.days WHERE day <= :date"
LATEST_DAY = "SELECT * FROM silver.days WHERE day = :date"
TONIGHT, FROM_TONIGHT = {"where": "day = :date"}, {"where": "day >= current_date() - 1"}
POSITIVE = {"range": {"column": "amount", "min": 0}}
TWO_ROWS = {"volume": {"min": 2, "max": 2}}
AT_FAULT = "for the night of 2026-03-10, "

NEGATIVE = f"UPDATE silver.days SET amount = -5 WHERE day = '{TUESDAY}' AND state = 'TX'"
SHORT = f"DELETE FROM silver.days WHERE day = '{TUESDAY}' AND state = 'TX'"
DOUBLED = f"INSERT INTO silver.days FROM silver.days WHERE day = '{TUESDAY}'"
MISSING = f"DELETE FROM silver.days WHERE day = '{TUESDAY}'"


def start(lake, check, fault=NEGATIVE, *, first=MONDAY, others=None, **table):
    """Each day has a row of 10 for each of two states, until the fault."""
    checks = [check | {"name": "own"}] if check else []
    lake.declare({"gold.days": {"sql": EVERY_DAY, "checks": checks} | table} | (others or {}))
    settings = lake.folder.root / "monitor.yaml"
    settings.write_text(settings.read_text().replace("max: :date", 'max: ":date"'))  # the dump leaves it unquoted
    mend(lake)
    lake.folder.sql("CREATE TABLE silver.truth AS FROM silver.days")
    assert not first or not gated(lake, first)
    lake.folder.sql(fault)


def mend(lake):
    days = (MONDAY + timedelta(days=n) for n in range(-9, 6))
    rows = ", ".join(f"(DATE '{day}', '{state}', 10)" for day in days for state in ("CA", "TX"))
    lake.load("silver.days", rows, "day, state, amount")


def gated(lake, night, name="gold.days"):
    """Why the table is held after that night, if it is."""
    with lake.gate(night) as gate:
        for table in gate.medallion.values():
            with suppress(HeldError):
                audit(gate, table, build=build(gate, table) if table.is_built else None)
                if table.is_staged:
                    publish(gate, [table.name])
    return lake.held(night).get(name, "")


def rows_of(lake, day):
    return [row[1:] for row in lake.rows("gold.days") if row[0] == day]


def query(condition, select="*"):
    return {"sql": f"SELECT {select} FROM gold.days {condition}"}


@pytest.mark.parametrize(
    ("check", "fault"),
    [
        (POSITIVE | TONIGHT, NEGATIVE),
        (POSITIVE | FROM_TONIGHT, NEGATIVE),
        (TWO_ROWS | TONIGHT, SHORT),
        (TWO_ROWS | FROM_TONIGHT, SHORT),
        (TWO_ROWS | FROM_TONIGHT, DOUBLED),
        (TWO_ROWS | TONIGHT, MISSING),
        (TWO_ROWS | FROM_TONIGHT, MISSING),
        ({"unique": ["state"]} | FROM_TONIGHT, DOUBLED),
        ({"row_count": {"against": "silver.truth"}} | TONIGHT, SHORT),
        (
            {"balance": {"against": "silver.truth", "sum": "amount", "against_where": "day = :date"}} | FROM_TONIGHT,
            SHORT,
        ),
        (query("WHERE day = :date AND amount < 0"), NEGATIVE),
        (query("WHERE day >= :date AND amount < 0"), NEGATIVE),
        (query("WHERE day = :date HAVING COUNT(*) < 2", "1"), SHORT),
        (query("WHERE day >= :date HAVING COUNT(*) < 2", "COUNT(*)"), SHORT),
        (query("AS d WHERE current_date() - 1 <= d.day HAVING COUNT(DISTINCT state) < 2", "1"), SHORT),
        ({"volume": {"min": 4}, "where": "day >= :date - 1"}, SHORT),
    ],
    ids=str,
)
def test_refused_rows_hold_later_nights_until_they_are_mended(lake, check, fault):
    start(lake, check, fault)
    assert gated(lake, TUESDAY)
    assert AT_FAULT in gated(lake, WEDNESDAY)
    assert not rows_of(lake, TUESDAY)
    mend(lake)
    assert not gated(lake, THURSDAY)
    verdict = lake.verdict(THURSDAY, "own")
    assert verdict.outcome is Outcome.PASSED
    assert verdict.message.endswith("; it also judged 2 nights from 2026-03-10 to 2026-03-11")


@pytest.mark.parametrize("table", [{}, {"incremental": {"column": "day", "days": 1}}], ids=["whole", "incremental"])
def test_closing_the_hold_clears_nothing_and_a_release_does_until_it_is_rolled_back(lake, table):
    start(lake, POSITIVE | TONIGHT, **table)
    assert gated(lake, TUESDAY)
    release_hold(lake.folder.project, "gold.days", "lead", "Lost", discard=True)
    assert AT_FAULT in gated(lake, WEDNESDAY)
    assert lake.folder.sql(lake.verdict(WEDNESDAY, "own").sql.replace("`", '"')) == [(TUESDAY, "TX", -5)]
    release_hold(lake.folder.project, "gold.days", "lead", "A refund")
    assert not gated(lake, WEDNESDAY)
    roll_back(lake.folder.project, "gold.days", "lead", "It was not")
    assert AT_FAULT in gated(lake, THURSDAY)
    release_hold(lake.folder.project, "gold.days", "lead", "It was")
    assert not gated(lake, FRIDAY)
    assert rows_of(lake, TUESDAY) == [("CA", 10), ("TX", -5)]


def test_a_silver_check_answers_for_the_nights_of_its_gold_through_the_whole_job(lake):
    start(lake, None, others={"silver.days": {"checks": [POSITIVE | TONIGHT]}})
    assert lake.night(TUESDAY)
    assert AT_FAULT in lake.night(WEDNESDAY)["gold.days"]
    release_hold(lake.folder.project, "gold.days", "lead", "A refund")
    assert not lake.night(THURSDAY)


def test_a_table_that_another_tool_builds_is_held_too(lake):
    lake.declare({"gold.days": {"checks": [POSITIVE | TONIGHT]}})
    mend(lake)
    lake.folder.sql(NEGATIVE)
    for night, why in ((TUESDAY, "1 row"), (WEDNESDAY, AT_FAULT)):
        with pytest.raises(HeldError, match=why):
            publish_tables(lake.folder.project, {"gold.days": "silver.days"}, night)


@pytest.mark.parametrize(
    ("check", "fault"),
    [(POSITIVE | TONIGHT, NEGATIVE), (TWO_ROWS | TONIGHT, SHORT), (TWO_ROWS | TONIGHT, MISSING)],
    ids=str,
)
def test_a_night_that_never_ran_is_judged(lake, check, fault):
    start(lake, check, fault)
    assert AT_FAULT in gated(lake, WEDNESDAY)


def test_a_failure_of_tonight_does_not_hide_an_earlier_one(lake):
    start(lake, POSITIVE | TONIGHT, f"UPDATE silver.days SET amount = -5 WHERE day > '{MONDAY}' AND state = 'TX'")
    assert AT_FAULT in gated(lake, WEDNESDAY)
    assert lake.verdict(WEDNESDAY, "own").offending_rows == 2


def test_an_open_ended_query_holds_while_some_of_what_it_refused_is_left(lake):
    start(lake, query("WHERE day >= :date AND amount < 0"), NEGATIVE.replace("AND state = 'TX'", ""))
    assert gated(lake, TUESDAY)
    lake.folder.sql(f"UPDATE silver.days SET amount = IF(state = 'TX', -1, 10) WHERE day = '{TUESDAY}'")
    assert AT_FAULT in gated(lake, WEDNESDAY)


@pytest.mark.parametrize(
    ("check", "fault"),
    [
        (POSITIVE | TONIGHT, NEGATIVE),
        (TWO_ROWS | TONIGHT, SHORT),
        ({"row_count": {"against": "silver.truth"}} | TONIGHT, SHORT),
        ({"row_count": {"against": "silver.truth", "against_where": "day = :date"}}, SHORT),
        (TWO_ROWS | TONIGHT, MISSING),
        (query("WHERE day = :date HAVING COUNT(*) < 2", "COUNT(*), :date AS night"), SHORT),
    ],
    ids=str,
)
def test_a_table_of_only_the_latest_day_is_not_held_for_rows_that_it_has_let_go(lake, check, fault):
    start(lake, check, fault, sql=LATEST_DAY)
    assert gated(lake, TUESDAY) and not gated(lake, WEDNESDAY)


@pytest.mark.parametrize("where", [TONIGHT, FROM_TONIGHT], ids=str)
def test_a_day_that_was_removed_holds_nothing_and_is_named(lake, where):
    start(lake, POSITIVE | where)
    assert gated(lake, TUESDAY)
    lake.folder.sql(MISSING)
    assert not gated(lake, THURSDAY)
    assert lake.verdict(THURSDAY, "own").message.endswith("; the table has no rows for the night of 2026-03-10")


@pytest.mark.parametrize(
    "table",
    [{"first": None, "sql": f"{EVERY_DAY} AND day >= DATE '{TUESDAY}'"}, {"sql": f"{EVERY_DAY} AND day >= :date - 1"}],
    ids=["first publish", "keeps two days"],
)
def test_a_query_that_returns_a_constant_holds_although_no_published_night_is_left_to_compare(lake, table):
    start(lake, query("WHERE day = :date HAVING COUNT(*) < 2", "1"), SHORT, **table)
    assert gated(lake, TUESDAY) and AT_FAULT in gated(lake, WEDNESDAY)
    mend(lake)
    assert not gated(lake, WEDNESDAY)
    assert rows_of(lake, TUESDAY) == [("CA", 10), ("TX", 10)]


def test_a_query_that_cannot_show_a_mend_says_that_it_needs_a_release(lake):
    start(lake, query("HAVING MAX(day) <> :date", "'stale'"), MISSING)
    assert gated(lake, TUESDAY)
    mend(lake)
    assert "if these rows are right, the table needs a `release`" in gated(lake, WEDNESDAY)
    assert release_hold(lake.folder.project, "gold.days", "lead", "They came late")
    assert not gated(lake, THURSDAY)


def test_rows_that_were_released_earlier_do_not_excuse_a_change_that_mends_nothing(lake):
    start(lake, query("WHERE day >= :date AND amount < 0"))
    assert gated(lake, TUESDAY) and release_hold(lake.folder.project, "gold.days", "lead", "A refund")
    on_wednesday = NEGATIVE.replace(str(TUESDAY), str(WEDNESDAY))
    lake.folder.sql(on_wednesday)
    assert gated(lake, WEDNESDAY)
    lake.folder.sql(on_wednesday.replace("-5", "-1"))
    assert "for the night of 2026-03-11" in gated(lake, THURSDAY)


def test_the_next_day_of_a_feed_that_lags_does_not_make_up_for_a_short_one(lake):
    check = query("WHERE day >= :date - 1 HAVING COUNT(*) < 2", "COUNT(*)")
    start(lake, check, SHORT, sql="SELECT * FROM silver.days WHERE day < :date")
    assert not gated(lake, TUESDAY) and gated(lake, WEDNESDAY)
    assert "for the night of 2026-03-11, 1 offending row" in gated(lake, THURSDAY)
    mend(lake)
    assert not gated(lake, THURSDAY)


def test_a_released_night_does_not_excuse_the_next(lake):
    start(lake, query("WHERE day = :date HAVING COUNT(*) < 2", "1"), SHORT)
    assert gated(lake, TUESDAY) and release_hold(lake.folder.project, "gold.days", "lead", "A holiday")
    lake.folder.sql(SHORT.replace(str(TUESDAY), str(WEDNESDAY)))
    assert gated(lake, WEDNESDAY)
    assert "failed: for the night of 2026-03-11" in gated(lake, THURSDAY)


@pytest.mark.parametrize(
    "check",
    [
        {"freshness": {"column": "day", "within": "12h"}} | TONIGHT,
        query("HAVING MAX(day) <> :date", "MAX(day)"),
        query("HAVING MAX(day) < :date", "'stale'"),
        TWO_ROWS | TONIGHT,
    ],
    ids=str,
)
def test_a_late_night_holds_nothing_once_it_has_its_rows(lake, check):
    start(lake, check, MISSING)
    assert gated(lake, TUESDAY)
    mend(lake)
    assert not gated(lake, WEDNESDAY)


@pytest.mark.parametrize(
    "check",
    [
        {"range": {"column": "due", "max": ":date"}},
        {"range": {"column": "due", "max": ":date"}} | FROM_TONIGHT,
        {"volume": {"max": 0}, "where": "due > :date"},
        query("WHERE due > :date"),
    ],
    ids=str,
)
def test_later_rows_are_not_in_the_future_of_an_earlier_night(lake, check):
    sql = "SELECT *, IF(amount < 0, DATE '2099-01-01', day) AS due FROM silver.days WHERE day <= :date"
    start(lake, check, sql=sql)
    assert gated(lake, TUESDAY) and gated(lake, WEDNESDAY)
    mend(lake)
    assert not gated(lake, THURSDAY)


def test_a_source_that_has_let_a_day_go_does_not_fail_a_night_that_passed(lake):
    same = {"row_count": {"against": "silver.truth"}, "name": "own"} | TONIGHT
    start(lake, None, checks=[same, POSITIVE])
    assert gated(lake, TUESDAY)
    mend(lake)
    lake.folder.sql(f"DELETE FROM silver.truth WHERE day < '{WEDNESDAY}'")
    assert not gated(lake, WEDNESDAY)


def test_a_night_that_cannot_be_judged_has_not_passed(lake):
    start(lake, query("WHERE day > :date"))
    assert not gated(lake, WEDNESDAY)
    verdict = lake.verdict(WEDNESDAY, "own")
    assert verdict.outcome is Outcome.NOT_EVALUATED
    assert verdict.message.endswith("; it could not judge the night of 2026-03-10")


def test_a_slice_stays_in_quarantine_until_its_earlier_night_is_mended(lake):
    start(lake, POSITIVE | TONIGHT, quarantine_by=["state"])
    for night in (TUESDAY, WEDNESDAY, THURSDAY):
        assert not gated(lake, night)
        assert rows_of(lake, TUESDAY) == rows_of(lake, night) == [("CA", 10)]
    assert lake.rows(lake.verdict(THURSDAY, "own").quarantined_in) == [(TUESDAY, "TX", -5, "own")]
    mend(lake)
    assert not gated(lake, THURSDAY)
    assert rows_of(lake, TUESDAY) == [("CA", 10), ("TX", 10)]


def test_a_table_built_from_a_quarantined_one_is_judged_when_the_slice_returns(lake):
    capped = {"sql": "SELECT * FROM gold.days", "checks": [{"range": {"column": "amount", "max": 15}} | TONIGHT]}
    start(lake, POSITIVE, quarantine_by=["state"], others={"gold.more": capped})
    assert not gated(lake, TUESDAY, "gold.more")
    lake.folder.sql(NEGATIVE.replace("-5", "50"))
    assert AT_FAULT in gated(lake, WEDNESDAY, "gold.more")


def test_a_learned_check_learns_from_tonight_while_an_earlier_night_holds_it(lake):
    start(lake, {"volume": "learned", "blocking": True} | TONIGHT, f"{DOUBLED}; {DOUBLED}; {DOUBLED}", first=None)
    assert not any(gated(lake, MONDAY - timedelta(days=n)) for n in range(6, -1, -1))
    assert gated(lake, TUESDAY) and AT_FAULT + "the row count is 16" in gated(lake, WEDNESDAY)
    seen = sorted(lake.folder.ledger.select(Observation, TUESDAY), key=lambda each: each.date)
    assert [(each.date, each.value, each.is_evidence) for each in seen] == [(TUESDAY, 16, False), (WEDNESDAY, 2, True)]


def test_a_long_gap_judges_refused_nights_first_and_passes_none_that_it_left_out(lake, monkeypatch):
    monkeypatch.setattr("dashboard_monitor.gate.unseen_nights.MOST_NIGHTS", 1)
    start(lake, POSITIVE | TONIGHT)
    assert gated(lake, TUESDAY) and gated(lake, WEDNESDAY) and AT_FAULT in gated(lake, THURSDAY)
    lake.folder.sql(NEGATIVE.replace(str(TUESDAY), str(THURSDAY)))
    assert gated(lake, THURSDAY)
    mend(lake)
    assert "the night of 2026-03-10 went unjudged" in gated(lake, FRIDAY)
    assert release_hold(lake.folder.project, "gold.days", "lead", "I have looked")
