from datetime import date, datetime

import pytest

from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor.errors import EngineError, InputError
from dashboard_monitor.ledger.duckdb_ledger import DuckDBLedger
from dashboard_monitor.ledger.interface import Partition
from dashboard_monitor.ledger.records.monitoring import Failure, Flag, RuleVersion, Stage
from dashboard_monitor.ledger.rules import current_rules, seed_rules
from dashboard_monitor.project.rules import FlagType, Rule, Severity

MONDAY, TUESDAY = date(2026, 3, 9), date(2026, 3, 10)


@pytest.fixture
def ledger(tmp_path):
    return DuckDBLedger(tmp_path / "new" / "ledger.duckdb")


def flag(day, **fields):
    return Flag(date=day, type=FlagType.DRIFT, severity=Severity.HIGH, **{"message": "m", "cause": "c", **fields})


def test_rows_come_back_as_they_went_in(ledger):
    rows = [flag(MONDAY)] * 3000 + [flag(MONDAY, value=0.1, slice="007"), flag(MONDAY, value=0, slice="'); --")]
    ledger.replace(Partition(Flag, [MONDAY], rows))
    assert ledger.select(Flag) == rows


def test_replacing_touches_only_its_own_partition(ledger):
    def failure(day, stage):
        return Failure(date=day, stage=stage, message="m")

    kept = [failure(MONDAY, Stage.KPIS), failure(TUESDAY, Stage.SLICES)]
    ledger.append([*kept, failure(TUESDAY, Stage.KPIS)])
    ledger.append(kept)
    ledger.replace(Partition(Failure, [TUESDAY], [], {"stage": Stage.KPIS.value}))
    assert sorted(ledger.select(Failure), key=lambda row: row.date) == kept
    assert ledger.select(Failure, TUESDAY, TUESDAY, stage=[Stage.SLICES, Stage.KPIS]) == kept[1:]


def test_a_failed_replace_loses_nothing(ledger):
    ledger.append([flag(MONDAY)])
    with pytest.raises(EngineError):
        ledger.replace(Partition(Flag, [MONDAY], [flag(MONDAY, value="not a number")]))
    assert ledger.select(Flag) == [flag(MONDAY)]


def test_a_newer_format_is_refused(ledger):
    ledger.append([flag(MONDAY)])
    with connect(ledger.path, write=True) as connection:
        connection.execute("UPDATE ledger_format SET version = version + 1")
    with pytest.raises(InputError, match="upgrade"):
        ledger.select(Flag)


def test_seeding_neither_overwrites_an_edit_nor_revives_a_deletion(ledger):
    edited, deleted, new = (Rule(name=name, type=FlagType.ANOMALY, threshold=10) for name in "abc")
    stricter = edited.model_copy(update={"threshold": 0})
    seed_rules(ledger, [edited, deleted])
    changes = {"a": stricter.model_dump_json(), "b": None}
    ledger.append(
        [
            RuleVersion(name=n, version=2, definition=d, author="test", changed_at=datetime.now())
            for n, d in changes.items()
        ]
    )
    seed_rules(ledger, [edited, deleted, new])
    assert sorted(current_rules(ledger), key=lambda rule: rule.name) == [stricter, new]
