import json
import math
from datetime import date, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from types import NoneType
from typing import Literal, get_args, get_origin, get_type_hints

import pytest

from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor.engines.duckdb.store import DuckDBStore
from dashboard_monitor.errors import EngineError, InputError
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.migrations import FORMAT
from dashboard_monitor.ledger.rules import current_rules, seed_rules
from dashboard_monitor.ledger.schema import TABLES, schema_of
from dashboard_monitor.model.decisions import RuleVersion
from dashboard_monitor.model.results import Learning, Result
from dashboard_monitor.model.runs import Outcome, Stage, StageRun
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.rules import FlagType, Rule, Suppression

HOSTILE = "'); DROP TABLE x; -- ${spark.app.name} \\' \\u0041 \"q\" :date */ `\n\t\x00 é 😀 null"
AT = datetime(2026, 3, 8, 2, 30, 0, 123456)
MONDAY, TUESDAY = date(2026, 3, 9), date(2026, 3, 10)


@pytest.fixture
def ledger(tmp_path):
    return Ledger(DuckDBStore(tmp_path / "new" / "ledger.duckdb"))


def flag(day, **fields):
    usual = {"series": Series("widget:claims/main/w"), "type": FlagType.DRIFT, "found_at": AT, "message": "m"}
    return Result(date=day, **usual | fields)


def learning(day, **fields):
    return Learning(date=day, **{"dashboard": "claims", "name": "Billed", "nights": 1, "nights_needed": 10} | fields)


def sample(kind):
    """A value of a field's type, with nothing left at its default."""
    parts = [part for part in get_args(kind) if part not in (NoneType, ...)]
    plain = {str: HOSTILE, float: 0.1 + 0.2, int: 2**62 + 1, bool: True, date: MONDAY, datetime: AT}
    plain |= {
        Rule: Rule(name=HOSTILE, type="ANOMALY", min=0),
        Suppression: Suppression(name="s", type="DRIFT", reason="r", owner="o"),
    }
    if get_origin(kind) is Literal:
        return parts[-1]
    if get_origin(kind) is dict:
        return {HOSTILE: sample(parts[1])}
    if get_origin(kind) in (list, tuple):
        return get_origin(kind)(map(sample, parts))
    if parts:
        return sample(parts[-1])
    if kind in plain or issubclass(kind, StrEnum):
        return plain.get(kind) or next(iter(kind))
    return kind(**{name: sample(hint) for name, hint in get_type_hints(kind).items() if not name.isupper()})


def test_every_kind_of_record_comes_back_as_it_went_in(ledger):
    for table in TABLES:
        row = sample(table)
        ledger.append([row])
        assert repr(Ledger(ledger.store).select(table)) == repr([row])


def test_text_is_data_in_rows_and_in_conditions(ledger):
    rows = [flag(MONDAY, slice=HOSTILE, value=0), flag(MONDAY, slice="", value=-math.inf), flag(MONDAY, value=5e-324)]
    ledger.append(rows)
    ledger.append(rows)
    assert sorted(ledger.select(Result), key=rows.index) == rows
    assert ledger.select(Result, slice=HOSTILE) == rows[:1]
    assert ledger.select(Result, slice=[]) == []


def test_a_rare_value_after_thousands_of_blanks_keeps_its_type(ledger):
    rows = [flag(MONDAY, message=str(n)) for n in range(3000)] + [flag(MONDAY, value=0.1, slice="007")]
    ledger.append(rows)
    assert set(ledger.select(Result)) == set(rows)


def test_only_the_rows_of_a_nights_last_finished_run_are_current(ledger):
    first, second, killed = (flag(MONDAY, found_at=AT + timedelta(hours=n)) for n in range(3))
    runs = [
        StageRun(date=MONDAY, stage=Stage.FLAGS, outcome=Outcome.PASSED, observed=True, ran_at=each.found_at)
        for each in (first, second)
    ]
    ledger.append([first, second, killed, *runs])
    assert ledger.current(Result) == [second]
    assert ledger.latest(Result, ["entity"]) == [killed]
    assert len(ledger.select(Result, MONDAY, MONDAY)) == 3


def test_replacing_touches_only_its_own_nights_and_loses_nothing_if_it_fails(ledger):
    ledger.append([learning(MONDAY), learning(TUESDAY)])
    ledger.replace(Learning, [TUESDAY], [learning(TUESDAY, nights=2)])
    with pytest.raises(EngineError, match=r"the ledger \S+ failed"):
        ledger.replace(Learning, [MONDAY], [learning(MONDAY, nights="not a number")])
    assert set(ledger.select(Learning)) == {learning(MONDAY), learning(TUESDAY, nights=2)}


def test_the_tables_change_only_with_the_format():
    """A ledger of this format would not open if they did. Add a migration, and record the new columns here."""
    recorded = json.loads((Path(__file__).parents[1] / "stores" / f"format-{FORMAT}-columns.json").read_text())
    assert {table.TABLE: schema_of(table).columns for table in TABLES} == recorded


def test_a_newer_format_is_refused(ledger):
    ledger.append([flag(MONDAY)])
    with connect(ledger.store.path, write=True) as connection:
        connection.execute("UPDATE ledger_format SET version = version + 1")
    with pytest.raises(InputError, match="upgrade"):
        Ledger(ledger.store).select(Result)


def test_seeding_neither_overwrites_an_edit_nor_revives_a_deletion(ledger):
    edited, deleted, new = (Rule(name=name, type=FlagType.ANOMALY, threshold=10) for name in "abc")
    stricter = edited.model_copy(update={"threshold": 0})
    seed_rules(ledger, [edited, deleted])
    changes = {"a": stricter, "b": None}
    ledger.append(
        [
            RuleVersion(name=n, version=2, definition=d, author="test", changed_at=datetime.now())
            for n, d in changes.items()
        ]
    )
    seed_rules(ledger, [edited, deleted, new])
    assert sorted(current_rules(ledger), key=lambda rule: rule.name) == [stricter, new]
