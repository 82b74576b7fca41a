import pytest

from dashboard_monitor.engines.duckdb.writer import DuckDBWriter
from dashboard_monitor.errors import QueryError
from dashboard_monitor.operations.full_check.running import examine_fully
from dashboard_monitor_tests.builders import board, data, tile

SCHEMAS = "SELECT DISTINCT schema_name FROM duckdb_schemas() WHERE NOT internal"


@pytest.fixture
def sound(folder):
    folder.dashboard(board(data(), tile("SUM(amount)")))
    return folder


def unpassed(folder):
    finished = folder("doctor", "--full", "--json")
    return finished.code, {row["check"]: row for row in finished.json if row["outcome"] != "passed"}


def raising(error):
    def write(*_):
        raise error

    return write


def test_everything_passes_on_duckdb_and_nothing_is_left(sound):
    finished = sound("doctor", "--full", "--json")
    assert (finished.code, {row["outcome"] for row in finished.json}) == (0, {"passed"}), finished.out
    assert {"publish a window", "migrate it", "clean up"} <= {row["check"] for row in finished.json}
    assert sound.sql(SCHEMAS) == [("gold",)] and not (sound.root / ".monitor" / "ledger.duckdb").exists()


def test_a_write_that_does_nothing_fails_and_a_crash_stops_no_other_trial(sound, monkeypatch):
    monkeypatch.setattr(DuckDBWriter, "drop_table", lambda *_: None)
    monkeypatch.setattr(DuckDBWriter, "load_table", raising(KeyError("a row")))
    code, found = unpassed(sound)
    assert (code, {check: row["outcome"] for check, row in found.items()}) == (
        1,
        {"drop a table": "failed", "load a file": "error"},
    )
    assert "a row" not in str(found) and sound.sql(SCHEMAS) == [("gold",)]


def test_what_needs_a_failed_write_is_not_tried(sound, monkeypatch):
    monkeypatch.setattr(DuckDBWriter, "create_table", raising(QueryError("the disk is full")))
    code, found = unpassed(sound)
    assert (code, found.pop("create a table")["message"], len(found)) == (1, "the disk is full", 8)
    assert {row["message"] for row in found.values()} == {'not tried: it needs "create a table" to pass'}


def test_an_interruption_removes_the_schema(sound, monkeypatch):
    monkeypatch.setattr(DuckDBWriter, "copy_tables", raising(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        examine_fully(sound.project)
    assert sound.sql(SCHEMAS) == [("gold",)]
