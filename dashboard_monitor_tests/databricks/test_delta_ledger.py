import math
from datetime import date, datetime
from enum import StrEnum

import pytest

from dashboard_monitor.errors import EngineError, InputError
from dashboard_monitor.ledger import delta_ledger
from dashboard_monitor.ledger.interface import Partition
from dashboard_monitor.ledger.records.monitoring import Flag, RuleVersion
from dashboard_monitor.ledger.rules import SEED_AUTHOR, current_rules, save_rule, seed_rules
from dashboard_monitor.ledger.schema import TABLES, field_types
from dashboard_monitor.ledger.versions import ConflictError
from dashboard_monitor.project.rules import FlagType, Rule
from dashboard_monitor_tests.ledger import test_ledger as on_duckdb
from dashboard_monitor_tests.ledger.test_ledger import MONDAY, TUESDAY, flag

HOSTILE = "'); DROP TABLE x; -- ${spark.app.name} \\' \\u0041 \"q\" :date */ `\n\t\x00 é 😀 null"


@pytest.fixture
def ledger(remote):
    return remote.ledger


def messages(ledger):
    return sorted(row.message for row in ledger.select(Flag))


def test_every_kind_of_record_comes_back_as_it_went_in(workspace, ledger):
    workspace.engines.configure(timezone="Asia/Tokyo")
    samples = {str: HOSTILE, float: 0.1 + 0.2, int: 2**62 + 1, bool: True, date: MONDAY}
    samples[datetime] = datetime(2026, 3, 8, 2, 30, 0, 123456)
    for table in TABLES:
        kinds = field_types(table).items()
        row = table(**{name: next(iter(kind)) if issubclass(kind, StrEnum) else samples[kind] for name, kind in kinds})
        ledger.append([row])
        assert ledger.select(table) == [row]


def test_text_is_data_in_rows_and_in_conditions(ledger):
    rows = [flag(MONDAY, slice=HOSTILE, value=0), flag(MONDAY, slice="", value=-math.inf), flag(MONDAY, value=5e-324)]
    ledger.replace(Partition(Flag, [MONDAY], rows))
    assert set(ledger.select(Flag)) == set(rows)
    assert ledger.select(Flag, slice=HOSTILE) == rows[:1]
    assert ledger.select(Flag, slice=[]) == []
    ledger.replace(Partition(Flag, [MONDAY], [], {"slice": HOSTILE}))
    assert set(ledger.select(Flag)) == set(rows[1:])


def test_replacing_touches_only_its_own_partition(ledger):
    on_duckdb.test_replacing_touches_only_its_own_partition(ledger)


def test_a_dropped_connection_doubles_no_row(workspace, ledger):
    ledger.append([flag(MONDAY, message="first")])
    workspace.server.fault("drop", "MERGE INTO")
    workspace.server.fault("drop", "REPLACE WHERE")
    before = len(workspace.warehouse.sent("MERGE INTO|REPLACE WHERE"))
    ledger.append([flag(MONDAY, message="appended")])
    ledger.replace(Partition(Flag, [TUESDAY], [flag(TUESDAY, message="replaced")]))
    assert [sent.state for sent in workspace.warehouse.sent("MERGE INTO|REPLACE WHERE")[before:]] == ["SUCCEEDED"] * 4
    assert messages(ledger) == ["appended", "first", "replaced"]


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
    ledger.replace(Partition(Flag, [MONDAY], rows))
    assert len(workspace.engines.history("dashboard_monitor.monitoring_flags")) == 2  # the first made the table
    monkeypatch.setattr(delta_ledger, "BATCH_BYTES", 2000)
    ledger.replace(Partition(Flag, [MONDAY], rows[:40]))
    assert len(workspace.warehouse.sent("MERGE")) > 1
    assert messages(ledger) == [row.message for row in rows[:40]]


def test_a_failed_replace_loses_nothing(ledger):
    ledger.append([flag(MONDAY)])
    with pytest.raises(EngineError, match=r"the ledger main\.dashboard_monitor failed"):
        ledger.replace(Partition(Flag, [MONDAY], [flag(MONDAY, value="not a number")]))
    assert ledger.select(Flag) == [flag(MONDAY)]


def test_reading_makes_nothing_and_a_refusal_is_not_an_empty_table(workspace, ledger):
    assert ledger.select(Flag) == []
    assert not workspace.warehouse.sent("CREATE")
    workspace.warehouse.script("monitoring_flags", "FAILED", "[INSUFFICIENT_PERMISSIONS] User does not have SELECT.")
    with pytest.raises(EngineError, match="SELECT"):
        ledger.select(Flag)


def test_it_lives_in_the_configured_schema_and_refuses_a_newer_format(workspace, remote):
    remote.configure(ledger={"catalog": "main", "schema": "audit"})
    remote.ledger.append([flag(MONDAY)])
    assert workspace.sql("SELECT message FROM audit.monitoring_flags") == [["m"]]
    workspace.sql("INSERT OVERWRITE audit.ledger_format SELECT version + 1 AS version FROM audit.ledger_format")
    with pytest.raises(InputError, match="upgrade"):
        remote.ledger.select(Flag)
