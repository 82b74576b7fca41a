"""A statement that is translated in halves must give what it does when translated whole."""

import pytest

from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor.engines.duckdb.reader import open_reader
from dashboard_monitor.errors import QueryError
from dashboard_monitor.spark_sql import translator
from dashboard_monitor.spark_sql.leading_cte import cut_leading_cte

BODIES = [
    "SELECT 1 AS a, 'x' AS b",
    "SELECT 1.50 AS a, 'x' AS b",
    "SELECT 2 AS b, 3 AS a",
    "SELECT a, a, b FROM VALUES (1, 2), (3, 4) AS v(a, b)",
    "SELECT a, b AS a, b FROM VALUES (1, 2), (3, 4) AS v(a, b)",
    "WITH d AS (\nSELECT 5 AS a\n)\nSELECT a, DATE '2026-03-01' AS b FROM d",
    "SELECT 1 AS a, '\n)\nSELECT ' AS b -- )",
    "SELECT 1 AS a, r'\\' AS b, '\n)\nSELECT ' AS c",
    "SELECT 1 AS a, /* /* */\n)\nSELECT */ 2 AS b",
    "SELECT 1 AS a, INTERVAL 1 DAY AS b",
    "SELECT 1 AS a, 2 AS b;",
    "SELECT 1 AS a,\nFROM WHERE",
    "SELECT * FROM d",
]
RESTS = [
    "\nSELECT a / 3, b, DATE '2026-03-02' FROM d ORDER BY a DESC",
    "\nSELECT * FROM D UNION ALL SELECT * FROM d",
    "\nSELECT (SELECT max(a) FROM d WHERE d.a <= outside.a) FROM d AS outside ORDER BY 1",
    "\nSELECT * FROM (WITH d AS (SELECT 9 AS z) SELECT z FROM d)",
    ",\ne AS (\nSELECT a + 1 AS a FROM d\n)\nSELECT sum(d.a * e.a) FROM d, e",
    ",\nD AS (\nSELECT 1\n)\nSELECT * FROM d",
    "\nSELECT gone FROM d",
    "\nSELECT a FROM d\nWHERE",
]


@pytest.fixture
def reader(tmp_path):
    with connect(tmp_path / "empty.duckdb", write=True):
        pass
    with open_reader(tmp_path / "empty.duckdb") as opened:
        yield opened


def outcome(reader, sql):
    try:
        with reader.cursor() as cursor:
            stored = cursor.execute(reader.translate(sql)).fetchall()
        return repr((reader.query(sql), reader.describe(sql), stored))
    except QueryError as error:
        return repr(error)


def test_halves_give_the_answers_and_errors_of_the_whole(reader, monkeypatch):
    statements = [f"WITH d AS (\n{body}\n){rest}" for body in BODIES for rest in RESTS]
    assert sum(cut_leading_cte(sql) is not None for sql in statements) > len(statements) / 2
    in_halves = {sql: outcome(reader, sql) for sql in statements}
    monkeypatch.setattr(translator, "cut_leading_cte", lambda sql: None)
    reader.tables_changed()
    assert in_halves == {sql: outcome(reader, sql) for sql in statements}


def test_datasets_with_the_same_columns_share_the_rest(reader, monkeypatch):
    parsed, parse = [], translator.parse_query
    monkeypatch.setattr(translator, "parse_query", lambda sql: parsed.append(sql) or parse(sql))
    answers = [reader.query(f"WITH d AS (\nSELECT {n} AS a\n)\nSELECT a * 2 FROM d") for n in (1, 2)]
    assert answers == [[(2,)], [(4,)]]
    assert parsed == ["SELECT 1 AS a", "SELECT a * 2 FROM d", "SELECT 2 AS a"]
