import pytest

from dashboard_monitor.errors import EngineError, InputError
from dashboard_monitor.ledger.rules import SEED_AUTHOR, current_rules, save_rule, seed_rules
from dashboard_monitor.ledger.versions import ConflictError
from dashboard_monitor.model.decisions import RuleVersion
from dashboard_monitor.model.results import Learning, Result
from dashboard_monitor.project.rules import FlagType, Rule
from dashboard_monitor_tests.ledger import test_ledger as on_duckdb
from dashboard_monitor_tests.ledger import test_tracks
from dashboard_monitor_tests.ledger.test_ledger import HOSTILE, MONDAY, TUESDAY, flag, learning


@pytest.fixture
def ledger(remote):
    return remote.ledger


def messages(ledger):
    return sorted(row.message for row in ledger.select(Result))


def test_every_kind_of_record_comes_back_as_it_went_in(workspace, ledger):
    workspace.engines.configure(timezone="Asia/Tokyo")
    on_duckdb.test_every_kind_of_record_comes_back_as_it_went_in(ledger)


@pytest.mark.parametrize(
    "test",
    [
        on_duckdb.test_text_is_data_in_rows_and_in_conditions,
        on_duckdb.test_only_the_rows_of_a_nights_last_finished_run_are_current,
        on_duckdb.test_replacing_touches_only_its_own_nights_and_loses_nothing_if_it_fails,
        test_tracks.test_a_track_gives_back_what_went_in,
        test_tracks.test_only_totals_come_whole_from_before_the_nights_that_are_judged,
    ],
)
def test_it_behaves_as_on_duckdb(workspace, ledger, test):
    workspace.engines.configure(timezone="Asia/Tokyo")
    test(ledger)


def test_a_dropped_connection_doubles_no_row(workspace, ledger):
    ledger.append([flag(MONDAY, message="first")])
    workspace.server.fault("drop", "MERGE INTO")
    workspace.server.fault("drop", "REPLACE WHERE")
    before = len(workspace.warehouse.sent("MERGE INTO|REPLACE WHERE"))
    ledger.append([flag(MONDAY, message="appended")])
    ledger.replace(Learning, [TUESDAY], [learning(TUESDAY)])
    assert [sent.state for sent in workspace.warehouse.sent("MERGE INTO|REPLACE WHERE")[before:]] == ["SUCCEEDED"] * 4
    assert messages(ledger) == ["appended", "first"] and ledger.select(Learning) == [learning(TUESDAY)]


def test_a_rule_is_edited_with_its_audit_trail_and_a_stale_edit_is_refused(workspace, ledger):
    seeded = Rule(name="big moves", type=FlagType.ANOMALY, threshold=10)
    stricter = seeded.model_copy(update={"threshold": 5})
    seed_rules(ledger, [seeded])
    workspace.server.fault("drop", "MERGE INTO")
    save_rule(ledger, stricter, author=HOSTILE, based_on=1)
    with pytest.raises(ConflictError):
        save_rule(ledger, seeded, author="late", based_on=1)
    seed_rules(ledger, [seeded])
    assert current_rules(ledger) == [stricter]
    assert sorted((row.version, row.author) for row in ledger.select(RuleVersion)) == [(1, SEED_AUTHOR), (2, HOSTILE)]


def test_a_write_that_conflicts_is_tried_again(workspace, ledger):
    workspace.warehouse.script("MERGE", "FAILED", "[DELTA_CONCURRENT_APPEND] Files were added by a concurrent update.")
    ledger.append([flag(MONDAY)])
    assert messages(ledger) == ["m"]


def test_thousands_of_rows_are_one_commit_and_more_than_a_statement_holds_are_split(workspace, ledger, monkeypatch):
    rows = [flag(MONDAY, message=f"{number:04}") for number in range(3000)]
    ledger.append(rows)
    assert len(workspace.engines.history("dashboard_monitor.results")) == 2  # the first made the table
    monkeypatch.setattr("dashboard_monitor.engines.databricks.store.BATCH_BYTES", 500)
    before, some = len(workspace.warehouse.sent("MERGE")), [learning(MONDAY, nights=n) for n in range(40)]
    ledger.replace(Learning, [MONDAY], some)
    assert len(workspace.warehouse.sent("MERGE")) > before + 1
    assert set(ledger.select(Learning)) == set(some)


def test_reading_makes_nothing_and_a_refusal_is_not_an_empty_table(workspace, ledger):
    assert ledger.select(Result) == []
    assert not workspace.warehouse.sent("CREATE")
    ledger.append([flag(MONDAY)])
    workspace.warehouse.script("results", "FAILED", "[INSUFFICIENT_PERMISSIONS] User does not have SELECT.")
    with pytest.raises(EngineError, match="SELECT"):
        ledger.select(Result)


def test_it_lives_in_the_configured_schema_and_refuses_a_newer_format(workspace, remote):
    remote.configure(ledger={"catalog": "main", "schema": "audit"})
    remote.ledger.append([flag(MONDAY)])
    assert workspace.sql("SELECT message FROM audit.results") == [["m"]]
    workspace.sql("INSERT OVERWRITE audit.ledger_format SELECT version + 1 AS version FROM audit.ledger_format")
    with pytest.raises(InputError, match="upgrade"):
        remote.ledger.select(Result)
