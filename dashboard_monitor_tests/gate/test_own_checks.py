"""Reading entries into checks, the kinds that a project registers, and fingerprints."""

import pytest

from dashboard_monitor import build_definitions, build_tripwires
from dashboard_monitor.errors import HeldError, InputError
from dashboard_monitor.gate.auditing import audit
from dashboard_monitor.gate.building import build
from dashboard_monitor.gate.checks import checks_of
from dashboard_monitor.gate.checks.kinds import declarable_kinds
from dashboard_monitor.gate.publishing import publish
from dashboard_monitor.lineage.tables import load_medallion
from dashboard_monitor_tests.gate.conftest import GOOD, MONDAY, TUESDAY

POSITIVE = """
from dashboard_monitor.gate.checks import CheckSettings, RowCheck

class Positive(RowCheck):
    class Settings(CheckSettings):
        column: str

    key = "positive"
    settings: Settings
    rule = "It is above zero."
    fault = "at or below zero"

    @property
    def offends(self):
        return f"{self.settings.column} <= 0"

CHECKS = [Positive]
"""
AMOUNT = {"positive": {"column": "amount"}}


def declare(lake, *checks, source=POSITIVE, **spec):
    (lake.folder.root / "own.py").write_text(source)
    table = {"sql": "SELECT * FROM silver.claims", "checks": list(checks), **spec}
    lake.declare({"gold.rows": table}, extensions=["own.py"])


def fingerprint(lake, check, source=POSITIVE):
    declare(lake, check, source=source)
    project = lake.folder.project
    return checks_of(project, load_medallion(project)["gold.rows"])[-1].fingerprint


def test_a_projects_own_kind_quarantines_like_any_other(lake):
    declare(lake, AMOUNT, quarantine_by="state")
    lake.night(MONDAY, GOOD)
    assert lake.night(TUESDAY, "(1, 'TX', -1), (2, 'CA', 21)") == {}
    assert lake.rows("gold.rows") == [(1, "TX", 10), (2, "CA", 21)]


def test_a_kind_belongs_to_the_project_that_lists_it(lake):
    declare(lake, AMOUNT)
    assert "positive" in declarable_kinds(lake.folder.project)
    lake.declare({})
    assert "positive" not in declarable_kinds(lake.folder.project)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('return f"', 'return 1 / 0, f"', "Positive raised ZeroDivisionError: division by zero"),
        ("CHECKS", "    def run(self, table): return {}['x']\nCHECKS", "Positive raised KeyError: 'x'"),
        ("CHECKS", "    def run(self, table): return True\nCHECKS", "must return table.result(...), not True"),
    ],
)
def test_a_bug_in_a_projects_kind_is_an_error_that_keeps_the_gate_shut(lake, old, new, message):
    declare(lake, AMOUNT, {"unique": "id"}, source=POSITIVE.replace(old, new))
    assert list(lake.night(MONDAY, GOOD)) == ["gold.rows"]
    broken, other = lake.verdict(MONDAY, "positive"), lake.verdict(MONDAY, "unique_id")
    assert (broken.outcome, other.outcome) == ("error", "passed")
    assert message in broken.message


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"positive"', '"unique"', "the key 'unique' of Positive is taken by a built-in check"),
        ('"positive"', '"not_empty"', "taken by a built-in check"),
        ('"positive"', '"where"', "the key 'where' of Positive is an option of every check"),
        ("[Positive]", "[Positive, Positive]", "taken by Positive"),
        ("[Positive]", "['positive']", "'positive' is not a check class"),
        ('key = "positive"', "", "Positive needs a key"),
        ("def offends", "def offend", "Positive must define offends"),
        ('rule = "It is above zero."', "rule = property(lambda self: 1 / 0)", "checks.0: ZeroDivisionError"),
        ("CHECKS", "    def other_tables(self, variables): return 1 / 0\nCHECKS", "checks.0: ZeroDivisionError"),
    ],
)
def test_a_kind_that_cannot_be_used_is_refused(lake, old, new, message):
    declare(lake, AMOUNT, source=POSITIVE.replace(old, new))
    with pytest.raises(InputError, match=message):
        lake.night(MONDAY)


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ({"positiv": {"column": "a"}}, ": unknown key 'positiv'; did you mean 'positive'?"),
        ({"unique": "id", "sevrity": "high"}, ": unknown key 'sevrity'; did you mean 'severity'?"),
        ({"positive": {"colum": "a"}}, ".positive: unknown key 'colum'; did you mean 'column'?"),
        ({"balance": {"against": "silver.claims"}}, ".balance.sum: Field required"),
        ({"not_empty": {}}, ": unknown key 'not_empty'"),
        ({"volume": None}, ": a check is exactly one of"),
        ({"sql": "SELECT 1", "where": "TRUE"}, ": put :where in the query, at the place where the condition applies"),
        ({"schema": "learned", "tolerance": 1}, ": this check states its own limits"),
        ({"volume": "learned", "tolerance": 1}, ": a learned check's tolerance is a percentage"),
    ],
)
def test_a_bad_entry_is_named_by_its_place(lake, check, message):
    declare(lake, {"unique": "id"}, check)
    with pytest.raises(InputError) as refusal:
        lake.night(MONDAY)
    assert f"monitor.yaml: tables.gold.rows.checks.1{message}" in str(refusal.value)


def test_a_bad_entry_is_refused_at_every_door_before_anything_is_written(lake):
    lake.declare({"silver.claims": {}, "gold.rows": {"sql": "SELECT 1 AS id", "checks": [{"uniqe": "id"}]}})
    root = lake.folder.root
    for words in (["doctor"], ["gate", "silver.claims"], ["run"]):
        done = lake.folder(*words)
        assert (done.code, "uniqe" in done.err) == (2, True)
    with pytest.raises(InputError, match="uniqe"):
        build_definitions(root)
    with pytest.raises(InputError, match="uniqe"):
        build_tripwires(root, {"silver.claims": "claims"})
    assert not list(root.rglob("*.duckdb"))


def test_a_fingerprint_outlives_a_new_field(lake):
    grown = POSITIVE.replace("column: str", "strictly: bool = True\n        column: str")
    before = fingerprint(lake, AMOUNT)
    assert fingerprint(lake, AMOUNT, grown) == before
    assert fingerprint(lake, {"positive": {"column": "amount", "strictly": True}}, grown) == before
    assert fingerprint(lake, {"positive": {"column": "amount", "strictly": False}}, grown) != before


def test_a_built_in_fingerprint_is_the_same_in_every_release(lake):
    spellings = {"unique": "id"}, {"unique": ["id"], "schedule": "load", "tolerance": 0}
    assert {fingerprint(lake, check) for check in spellings} == {"0ebcca4f1eee"}


def test_every_real_edit_changes_a_fingerprint(lake):
    checks = [
        {"unique": "id"},
        {"not_null": "id"},
        {"unique": "state"},
        {"unique": "id", "where": "id > 1"},
        {"unique": "id", "tolerance": 1},
        {"unique": "id", "tolerance": "1%"},
        {"unique": "id", "blocking": False},
        {"range": {"column": "id", "min": 0}},
        {"range": {"column": "id", "max": 0}},
        {"freshness": {"column": "id", "within": "1h"}},
        {"freshness": {"column": "id", "within": "2h"}},
    ]
    assert len({fingerprint(lake, check) for check in checks}) == len(checks)


def test_a_pass_does_not_outlive_an_edit_to_a_kinds_sql(lake):
    declare(lake, AMOUNT)
    lake.load("silver.claims", GOOD)
    with lake.gate(MONDAY) as gate:
        build(gate, gate.medallion["gold.rows"])
        assert not any(verdict.tripped for verdict in audit(gate, gate.medallion["gold.rows"]))
    declare(lake, AMOUNT, source=POSITIVE.replace("<= 0", "<= 7"))
    with lake.gate(MONDAY) as gate, pytest.raises(HeldError, match="positive has not been run on these rows"):
        publish(gate, ["gold.rows"])
