"""Every case gets the values and types that real Spark gave, fails where Spark failed, or is a listed refusal."""

from contextlib import ExitStack

import pytest

from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor.engines.duckdb.reader import DuckDBReader, open_reader
from dashboard_monitor.engines.interface import Session
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor_tests.spark_sql.cases import as_json, read_answers, read_cases, read_tables

CASES = list(read_cases())
ANSWERS = read_answers()


def load_tables(path, timezone):
    with connect(path, write=True) as connection:
        loader = DuckDBReader(connection, timezone)
        for name, sql in read_tables():
            with loader.cursor() as cursor:
                cursor.execute(f"CREATE TABLE {name} AS {loader.translate(sql)}")
    return path


@pytest.fixture(scope="module")
def readers(tmp_path_factory):
    """One for each zone, since a stored TIMESTAMP is a wall clock."""
    with ExitStack() as stack:
        yield {
            zone: stack.enter_context(open_reader(load_tables(tmp_path_factory.mktemp("spark") / "t.duckdb", zone)))
            for zone in {case.timezone for case in CASES}
        }


def roughly(value):
    """Floating-point sums may differ in their last digits with the order of addition. Nothing else may."""
    if isinstance(value, dict):
        return {key: roughly(item) for key, item in value.items()}
    if isinstance(value, list):
        return [roughly(item) for item in value]
    return pytest.approx(value, rel=1e-12, abs=1e-14) if isinstance(value, float) else value


@pytest.mark.parametrize("case", [case for case in CASES if not case.refused], ids=lambda case: case.place)
def test_answer_is_sparks(readers, case):
    reader, session = readers[case.timezone], Session(case.ansi_mode, case.timezone)
    expected = ANSWERS[case.key]
    if "error" in expected:
        with pytest.raises(QueryError):
            reader.query(case.sql, session)
        return
    assert as_json(reader.query(case.sql, session)) == roughly(expected["rows"])
    columns = reader.describe(case.sql, session)
    assert [column.type for column in columns] == expected["types"]
    if case.place.startswith(("names", "queries")):
        assert [column.name for column in columns] == expected["names"]


def test_stored_instants_give_the_answers_that_wall_clocks_do(tmp_path):
    (zone, *_) = sorted({case.timezone for case in CASES} - {"UTC"})
    with connect(load_tables(tmp_path / "t.duckdb", zone), write=True) as connection:
        connection.execute(f"SET TimeZone = '{zone}'; ALTER TABLE t ALTER ts TYPE TIMESTAMPTZ")
        connection.execute('ALTER TABLE many ALTER "at" TYPE TIMESTAMPTZ')
        reader = DuckDBReader(connection, zone)
        for case in CASES:
            if case.timezone == zone and not case.refused and "rows" in (expected := ANSWERS[case.key]):
                assert as_json(reader.query(case.sql, Session(case.ansi_mode))) == roughly(expected["rows"]), case.place


@pytest.mark.parametrize("case", [case for case in CASES if case.refused], ids=lambda case: case.place)
def test_refusal(readers, case):
    with pytest.raises(UnsupportedError):
        readers[case.timezone].query(case.sql, Session(case.ansi_mode, case.timezone))
