from contextlib import suppress
from dataclasses import replace
from itertools import count

import pytest

from dashboard_monitor.engines.duckdb.writer import DuckDBWriter
from dashboard_monitor.errors import EngineError, HeldError, InputError, QueryError
from dashboard_monitor.gate.auditing import audit
from dashboard_monitor.gate.building import build
from dashboard_monitor.gate.publishing import publish
from dashboard_monitor.gate.release import release_hold, roll_back
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import (
    BETTER,
    BETTER_TOTALS,
    CLAIMS,
    GOOD,
    GOOD_TOTALS,
    MONDAY,
    REPEATED,
    THURSDAY,
    TUESDAY,
    WEDNESDAY,
)

COUNTS = {"sql": "SELECT state, COUNT(*) AS n FROM silver.claims GROUP BY state"}


def stage(gate):
    silver, gold = gate.medallion.values()
    audit(gate, silver)
    built = build(gate, gold)
    audit(gate, gold)
    return built


def join(lake, **more):
    lake.declare(CLAIMS | {"gold.counts": COUNTS | more})
    lake.folder.dashboard(board(data("SELECT * FROM gold.totals JOIN gold.counts USING (state)"), tile("SUM(n)")))


def test_a_bad_night_leaves_the_last_good_rows_until_a_later_one_passes(lake):
    assert lake.night(MONDAY, GOOD) == {}
    reason = "unique_id on silver.claims failed: 1 repeated key: id = 4, copies = 2"
    assert lake.night(TUESDAY, REPEATED) == lake.held(WEDNESDAY) == {"gold.totals": reason}
    assert lake.rows("gold.totals") == GOOD_TOTALS
    assert lake.night(WEDNESDAY, BETTER) == {}
    assert lake.held(TUESDAY) == {"gold.totals": reason}
    with lake.gate(TUESDAY) as gate, pytest.raises(HeldError, match="cannot replace a later night"):
        publish(gate, ["gold.totals"])
    assert lake.rows("gold.totals") == BETTER_TOTALS


def test_an_empty_load_is_held_unless_it_is_acceptable(lake):
    lake.night(MONDAY, GOOD)
    lake.folder.sql("DELETE FROM silver.claims")
    assert "the load is empty" in lake.night(TUESDAY)["gold.totals"]
    assert lake.rows("gold.totals") == GOOD_TOTALS
    lake.declare({name: spec | {"allow_empty": True} for name, spec in CLAIMS.items()})
    assert (lake.night(TUESDAY), lake.rows("gold.totals")) == ({}, [])


def test_only_real_dependants_are_held(lake):
    lake.load("silver.payers", GOOD)
    link = {"references": {"columns": "id", "table": "silver.claims"}}
    more = {
        "silver.payers": {"checks": [link]},
        "gold.payers": {"sql": "SELECT * FROM silver.payers"},
        "gold.grand": {"sql": "SELECT SUM(amount) AS amount FROM gold.totals"},
    }
    lake.declare(CLAIMS | more)
    assert set(lake.night(MONDAY, REPEATED)) == {"gold.totals", "gold.grand"}
    assert len(lake.rows("gold.payers")) == 3
    assert (lake.night(MONDAY, GOOD), lake.rows("gold.grand")) == ({}, [(35,)])


def test_silver_that_changes_after_its_check_is_not_trusted(lake):
    lake.night(MONDAY, GOOD)
    with lake.gate(TUESDAY) as gate:
        silver, gold = gate.medallion.values()
        audit(gate, silver)
        gate.warehouse.replace_table(silver.name, "SELECT * FROM silver.claims UNION ALL SELECT * FROM silver.claims")
        build(gate, gold)
        audit(gate, gold)
        with pytest.raises(HeldError, match=r"unique_id has not been run on these rows of silver\.claims"):
            publish(gate, [gold.name])
    assert lake.rows("gold.totals") == GOOD_TOTALS


def test_staged_rows_that_change_after_their_check_are_not_trusted(lake):
    lake.night(MONDAY, GOOD)
    with lake.gate(TUESDAY) as gate:
        gate.warehouse.replace_table(stage(gate).written_to, "SELECT 'TX' AS state, 1 AS amount")
        with pytest.raises(HeldError, match="changed after they were built"):
            publish(gate, ["gold.totals"])
    assert lake.rows("gold.totals") == GOOD_TOTALS


def test_a_pass_does_not_outlive_an_edit_to_its_check(lake):
    lake.load("silver.claims", REPEATED)
    lake.declare(CLAIMS | {"silver.claims": {"checks": [{"unique": "id", "where": "id < 4"}]}})
    with lake.gate(MONDAY) as gate:
        stage(gate)
    lake.declare(CLAIMS)
    with lake.gate(MONDAY) as gate, pytest.raises(HeldError, match="unique_id has not been run"):
        publish(gate, ["gold.totals"])


def test_a_second_run_cannot_slip_its_rows_under_the_firsts_pass(lake, monkeypatch):
    lake.night(MONDAY, GOOD)
    lake.load("silver.claims", BETTER)
    with lake.gate(TUESDAY) as first:
        stage(first)
        gold = first.medallion["gold.totals"]

        def restage_meanwhile(gate, builds):
            build(first, replace(gold, sql="SELECT 'TX' AS state, -1 AS amount"))
            return []

        monkeypatch.setattr("dashboard_monitor.gate.publishing.judge_tiles", restage_meanwhile)
        with pytest.raises(HeldError):
            publish(first, [gold.name])
    assert lake.rows("gold.totals") == GOOD_TOTALS


def test_tables_that_a_dataset_joins_go_together_or_not_at_all(lake):
    join(lake, checks=[{"range": {"column": "n", "max": 1}}])
    lake.night(MONDAY, GOOD)
    assert set(lake.night(TUESDAY, BETTER)) == {"gold.totals", "gold.counts"}
    assert lake.rows("gold.totals") == GOOD_TOTALS


def test_a_table_is_built_from_the_staged_rows_of_one_that_goes_with_it(lake):
    lake.declare(CLAIMS | {"gold.grand": {"sql": "SELECT SUM(gold.totals.amount) AS grand FROM gold.totals"}})
    lake.folder.dashboard(board(data("SELECT * FROM gold.totals, gold.grand"), tile("MAX(grand)")))
    lake.night(MONDAY, GOOD)
    assert (lake.night(TUESDAY, BETTER), lake.rows("gold.grand")) == ({}, [(36,)])


class Killed(BaseException):
    pass


def one_by_one(monkeypatch, failure):
    """An engine with no transactions, which fails once, after the first table of several."""
    copy, failures = DuckDBWriter.copy_tables, [failure]

    def copy_tables(self, copies):
        for each in copies:
            copy(self, [each])
            if copies[1:] and failures:
                raise failures.pop()

    monkeypatch.setattr(DuckDBWriter, "copy_tables", copy_tables)


def test_half_a_publish_is_undone_where_the_engine_has_no_transactions(lake, monkeypatch):
    join(lake)
    lake.night(MONDAY, GOOD)
    good = lake.rows("gold.totals"), lake.rows("gold.counts")
    one_by_one(monkeypatch, QueryError("no room"))
    assert lake.night(TUESDAY, BETTER)["gold.counts"] == "the publish failed: no room"
    assert (lake.rows("gold.totals"), lake.rows("gold.counts")) == good
    monkeypatch.undo()
    one_by_one(monkeypatch, Killed())
    with pytest.raises(EngineError):
        lake.night(TUESDAY)
    lake.night(TUESDAY, REPEATED)
    assert (lake.rows("gold.totals"), lake.rows("gold.counts")) == good


def test_a_kill_after_any_write_leaves_whole_tables_and_a_way_back(lake, monkeypatch):
    join(lake)
    lake.night(MONDAY, GOOD)
    lake.load("silver.claims", BETTER)
    files = {path: path.read_bytes() for path in lake.folder.root.rglob("*.duckdb")}
    states = [(GOOD_TOTALS, [(3,)]), (BETTER_TOTALS, [(4,)])]
    writes_left = 0

    def fatal(write):
        def counted(*arguments):
            nonlocal writes_left
            write(*arguments)
            if arguments[1] and not (writes_left := writes_left - 1):
                raise Killed

        return counted

    def state():
        return lake.rows("gold.totals"), lake.folder.sql("SELECT SUM(n) FROM gold.counts")

    for owner, name in ((DuckDBWriter, "replace_table"), (DuckDBWriter, "copy_tables"), (Ledger, "append")):
        monkeypatch.setattr(owner, name, fatal(getattr(owner, name)))
    for fatal_write in count(1):
        for path, content in files.items():
            path.write_bytes(content)
        writes_left = fatal_write
        with suppress(EngineError):
            lake.night(TUESDAY)
        if writes_left > 0:
            assert fatal_write > 6
            break
        assert state() in states
        assert (lake.night(TUESDAY), state()) == ({}, states[1])
        roll_back(lake.folder.project, "gold.totals", "ops", "a drill")
        assert state() == states[0]


def test_a_window_replaces_its_days_and_catches_up_after_a_hold(lake):
    days = {"sql": "SELECT * FROM silver.days WHERE day >= :since", "incremental": {"column": "day"}}
    lake.declare({"gold.days": days | {"checks": [{"range": {"column": "n", "min": 0}}]}})

    def night(day, *counts):
        rows = ", ".join(f"(DATE '{MONDAY}' + {offset}, {n})" for offset, n in enumerate(counts))
        lake.load("silver.days", rows, "day, n")
        return bool(lake.night(day)), [n for _, n in lake.rows("gold.days")]

    assert night(MONDAY, 1) == (False, [1])
    assert night(TUESDAY, 9) == (True, [1])
    assert night(TUESDAY, 9, -2) == (True, [1])
    assert night(WEDNESDAY, 9, 2, 3) == night(WEDNESDAY, 9, 2, 3) == (False, [1, 2, 3])
    assert night(THURSDAY, 9, 9, 9, 4) == (False, [1, 2, 3, 4])
    roll_back(lake.folder.project, "gold.days", "ops", "a drill")
    assert [n for _, n in lake.rows("gold.days")] == [1, 2, 3]


def test_rolled_back_rows_stay_out_until_someone_releases_them(lake):
    project = lake.folder.project
    lake.load("gold.totals", "('TX', 0)", "state, amount")
    lake.night(MONDAY, GOOD)
    roll_back(project, "gold.totals", "ops", "wrong currency")
    assert lake.rows("gold.totals") == [("TX", 0)]
    with pytest.raises(InputError, match="goes back by one"):
        roll_back(project, "gold.totals", "ops", "again")
    assert lake.night(MONDAY) == lake.night(TUESDAY) == {"gold.totals": "ops rolled gold.totals back: wrong currency"}
    release_hold(project, "gold.totals", "finance", "the currency was right")
    assert (lake.held(TUESDAY), lake.rows("gold.totals")) == ({}, GOOD_TOTALS)


def test_a_release_covers_one_table_and_exactly_the_rows_that_failed(lake):
    lake.declare(CLAIMS | {"gold.counts": COUNTS})
    lake.night(MONDAY, REPEATED)
    (published,) = release_hold(lake.folder.project, "gold.totals", "ops", "a known double entry")
    assert (published.author, published.reason) == ("ops", "a known double entry")
    assert ("TX", 12) in lake.rows("gold.totals")
    assert list(lake.night(MONDAY)) == ["gold.counts"]
    assert set(lake.night(MONDAY, f"{REPEATED}, (1, 'TX', 1)")) == {"gold.totals", "gold.counts"}
    assert release_hold(lake.folder.project, "gold.totals", "ops", "skip the day", discard=True) == []
    assert (list(lake.held(MONDAY)), ("TX", 12) in lake.rows("gold.totals")) == (["gold.counts"], True)


def test_a_release_does_not_cover_a_failure_that_nobody_has_seen(lake):
    lake.declare(CLAIMS | {"gold.counts": COUNTS | {"checks": [{"not_null": "state"}]}})
    lake.night(MONDAY, REPEATED)
    with pytest.raises(HeldError, match="not_null_state"):
        release_hold(lake.folder.project, "gold.counts", "ops", "a known double entry")


def test_staged_copies_do_not_pile_up(lake):
    for amount in range(5):
        lake.night(MONDAY, f"(1, 'TX', {amount})")
    lake.night(MONDAY)
    with lake.gate(MONDAY) as gate:
        assert len(gate.warehouse.list_tables("dashboard_monitor_staging")) == 2
