import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pytest

from dashboard_monitor.engines.duckdb.files import HOME_CATALOG, connect
from dashboard_monitor.engines.duckdb.reader import DuckDBReader, open_reader
from dashboard_monitor.engines.interface import Column, Session
from dashboard_monitor.errors import InputError, QueryError, UnsupportedError
from dashboard_monitor.spark_sql import translator


def database(path, sql):
    with connect(path, write=True) as connection:
        connection.execute(sql)
    return path


@pytest.fixture
def home(tmp_path):
    return database(
        tmp_path / "gold.duckdb",
        """CREATE SCHEMA gold;
        CREATE TABLE gold.claims AS FROM (VALUES (1, DATE '2026-03-01'), (2, DATE '2026-03-02')) AS t(id, day)""",
    )


@pytest.fixture
def reader(home):
    with open_reader(home) as opened:
        yield opened


def test_attached_catalogs_keep_their_own_tables(tmp_path, home):
    attach = {
        "dev": database(tmp_path / "a.duckdb", "CREATE SCHEMA s; CREATE TABLE s.t AS FROM range(1)"),
        "prod": database(tmp_path / "b.duckdb", "CREATE SCHEMA s; CREATE TABLE s.t AS FROM range(2)"),
    }
    with open_reader(home, attach=attach) as reader:
        assert reader.query("SELECT count(*) FROM dev.s.t") == [(1,)]
        assert reader.query("SELECT count(*) FROM PROD.s.t") == [(2,)]
        assert reader.query("SELECT count(*) FROM IDENTIFIER('prod.s.t')") == [(2,)]
        for elsewhere in ("s.t", "prod.gold.claims"):
            with pytest.raises(QueryError, match=f"there is no table {elsewhere}"):
                reader.query(f"SELECT * FROM {elsewhere}")


@pytest.mark.parametrize("catalog", ["", "main.", "memory.", "system.", "temp."])
def test_a_catalog_that_is_not_attached_means_the_home_file(reader, catalog):
    assert reader.query(f"SELECT max(claims.id) FROM {catalog}gold.claims") == [(2,)]


def test_concat_ws_skips_nulls(reader):
    assert reader.query("SELECT concat_ws('-', 'TX', NULL)") == [("TX",)]


def test_map_lookups_and_truncating_casts(reader):
    assert reader.query("SELECT map('s', 'Texas')['s'], CAST(2.7 AS INT)") == [("Texas", 2)]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM read_csv('{file}')",
        "SELECT * FROM read_files('{file}')",
        "SELECT * FROM csv.`{file}`",
        "SELECT * FROM '{file}'",
        "SELECT * FROM glob('*')",
        "SELECT * FROM query('SELECT 1')",
        "SELECT * FROM duckdb_settings()",
        "SELECT getenv('HOME')",
        "SELECT current_setting('threads')",
        "SELECT list_value(1)",
        "DROP TABLE gold.claims",
        "WITH c AS (SELECT 3, NULL) INSERT INTO gold.claims SELECT * FROM c",
        "SELECT 1 INTO gold.copy",
        "SET enable_external_access = true",
    ],
)
def test_only_queries_over_tables_are_accepted(reader, tmp_path, sql):
    file = tmp_path / "other.csv"
    file.write_text("a\n1\n")
    with pytest.raises(UnsupportedError):
        reader.query(sql.format(file=file))


@pytest.mark.parametrize("sql", ["", "SELECT 1; SELECT 2", "SELECT * FROM duckdb_tables"])
def test_what_is_not_one_query_over_the_files_tables_is_an_error(reader, sql):
    with pytest.raises(QueryError, match=r"expected one query|there is no table"):
        reader.describe(sql)


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("DELETE FROM gold.claims", "read-only"),
        ("CREATE TABLE memory.main.t (a INT)", "memory"),
        ("SELECT * FROM read_csv('{folder}/other.csv')", "disabled|Cannot access"),
        ("COPY gold.claims TO '{folder}/out.csv'", "disabled|Cannot access"),
        ("ATTACH '{folder}/new.duckdb'", "disabled|Cannot access"),
        ("SET enable_external_access = true", "locked"),
        ("SET lock_configuration = false", "locked"),
    ],
)
def test_the_connection_is_a_sandbox_even_without_the_translator(reader, tmp_path, sql, reason):
    (tmp_path / "other.csv").write_text("a\n1\n")
    with pytest.raises(QueryError, match=reason) as raised, reader.cursor() as cursor:
        cursor.execute(sql.format(folder=tmp_path))
    assert HOME_CATALOG not in str(raised.value)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gold.duckdb", "other.csv"]


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="no such DuckDB file"), open_reader(tmp_path / "absent.duckdb"):
        pass


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT amount FROM gold.claims", "there is no column amount"),
        ("SELECT id / 0 FROM gold.claims", "division by zero"),
        ("SELECT CAST('x' AS INT)", "a string cannot be cast to int"),
        ("SELECT 1 +", "syntax error at line 1, near '+'"),
        ("SELECT soundex('a')", "the function soundex() is not supported"),
    ],
)
def test_messages_are_one_short_line(reader, sql, message):
    with pytest.raises(QueryError) as raised:
        reader.query(sql)
    assert str(raised.value) == message


def test_duckdbs_own_types_read_as_databricks_types(tmp_path):
    path = database(
        tmp_path / "types.duckdb",
        """CREATE TABLE t AS SELECT 5::HUGEINT AS huge, 5::UTINYINT AS small, 'a'::ENUM('a') AS choice,
        '{"a":1}'::JSON AS doc, TIMESTAMP_NS '2026-01-02 03:04:05' AS nanos, INTERVAL 90 MINUTES AS wait,
        [1.5, 2.5]::DECIMAL(4,1)[2] AS pair, {'at': TIMESTAMPTZ '2026-01-01 00:00:00+00'} AS event,
        'hi'::BLOB AS raw""",
    )
    with open_reader(path) as reader:
        row, columns = reader.query("SELECT * FROM t")[0], reader.describe("SELECT * FROM t")
    assert [(column.type, value) for column, value in zip(columns, row, strict=True)] == [
        ("decimal(38,0)", Decimal(5)),
        ("smallint", 5),
        ("string", "a"),
        ("string", '{"a":1}'),
        ("timestamp", datetime(2026, 1, 2, 3, 4, 5)),
        ("interval day to second", "INTERVAL '0 01:30:00' DAY TO SECOND"),
        ("array<decimal(4,1)>", [Decimal("1.5"), Decimal("2.5")]),
        ("struct<at:timestamp>", {"at": datetime(2026, 1, 1)}),
        ("binary", "aGk="),
    ]


def test_instants_move_with_the_zone_and_wall_clocks_do_not(tmp_path):
    path = database(
        tmp_path / "zones.duckdb",
        "CREATE TABLE t AS SELECT TIMESTAMPTZ '2026-01-01 03:00+00' AS instant, TIMESTAMP '2026-01-01 03:00' AS wall",
    )
    sql, wall = "SELECT instant, wall, unix_timestamp(instant) FROM t", datetime(2026, 1, 1, 3)
    with open_reader(path, timezone="America/Chicago") as reader:
        assert reader.query(sql) == [(datetime(2025, 12, 31, 21), wall, 1767236400)]
        assert reader.query(sql, Session(timezone="+09:00")) == [(datetime(2026, 1, 1, 12), wall, 1767236400)]


def test_colon_paths_into_strings_follow_the_databricks_manual(reader):
    """Spark has them only for variants. Bare keys match in any case, and bracketed ones exactly."""
    sql = """SELECT j:owner, j:OWNER, j:`Zip Code`::int, j:['OWNER'], j:items[1].kind, j:nothing, j:items[*].kind
        FROM VALUES ('{"owner": "amy", "zip code": 94025, "items": [1, {"kind": "pen"}], "nothing": null}') AS t(j)"""
    assert reader.query(sql) == [("amy", "amy", 94025, None, "pen", None, '[null,"pen"]')]


def test_moments_survive_a_large_mean(reader):
    sql = """SELECT id % 2, skewness(x), kurtosis(x) FROM (SELECT id, id * id + {} AS x FROM range(99))
        GROUP BY 1 ORDER BY 1"""
    near_zero = reader.query(sql.format(0))
    assert reader.query(sql.format("1e12 * (id % 2)")) == [pytest.approx(row, rel=1e-9) for row in near_zero]


def test_queries_that_differ_only_in_dates_are_translated_once(reader, monkeypatch):
    seen, parse = [], translator.parse_query
    monkeypatch.setattr(translator, "parse_query", lambda sql: seen.append(sql) or parse(sql))
    sql = "SELECT count(*), max(day) = CAST('{0}' AS DATE) FROM gold.claims WHERE day <= DATE '{0}'"
    answers = [reader.query(sql.format(day)) for day in ("2026-03-01", "2026-03-02", "2026-03-03")]
    assert answers == [[(1, True)], [(2, True)], [(2, False)]]
    assert len(seen) == 1


def test_only_real_date_literals_are_lifted(reader):
    sql = """SELECT "DATE '2026-03-01'" AS `DATE '2026-03-02'`, /* it's */ DATE '2026-03-03' -- DATE '2026-03-04'"""
    assert reader.query(sql) == [("DATE '2026-03-01'", date(2026, 3, 3))]
    assert reader.describe(sql) == [Column("DATE '2026-03-02'", "string"), Column("DATE '2026-03-03'", "date")]
    with pytest.raises(QueryError, match="cannot be cast to date"):
        reader.query("SELECT DATE '2026-02-30'")


def test_threads_keep_their_own_sessions(reader):
    sessions = [Session(timezone=zone) for zone in ("UTC", "Asia/Tokyo")] * 10
    with ThreadPoolExecutor(4) as pool:
        hours = pool.map(lambda session: reader.query("SELECT hour(timestamp_seconds(0))", session), sessions)
        assert list(hours) == [[(0,)], [(9,)]] * 10


def test_a_writer_sees_changed_columns_and_leaves_only_its_table(tmp_path):
    with connect(tmp_path / "new.duckdb", write=True) as connection:
        reader = DuckDBReader(connection)
        for value, halved in (("5", 2.5), ("5.0", Decimal("2.500000"))):
            with reader.cursor() as cursor:
                cursor.execute(f"CREATE OR REPLACE TABLE t AS {reader.translate(f'SELECT {value} AS n')}")
            reader.tables_changed()
            assert repr(reader.query("SELECT n / 2 FROM t")) == repr([(halved,)])
    with duckdb.connect(tmp_path / "new.duckdb") as connection:
        assert connection.execute("SHOW TABLES").fetchall() == [("t",)]
        assert connection.execute("SELECT count(*) FROM duckdb_functions() WHERE NOT internal").fetchall() == [(0,)]


def test_a_closed_reader_leaves_the_file_to_other_processes(home):
    with open_reader(home) as reader:
        reader.query("SELECT count(*) FROM gold.claims")
    writing = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute('CREATE TABLE t (n INT)')"
    subprocess.run([sys.executable, "-c", writing, home], check=True)


def test_a_failed_transaction_is_not_left_to_the_next_statement(home):
    with connect(home, write=True) as connection:
        reader = DuckDBReader(connection)
        with pytest.raises(QueryError), reader.cursor() as cursor:
            cursor.execute("BEGIN; DELETE FROM gold.claims; SELECT error('no')")
        assert reader.query("SELECT count(*) > 0 FROM gold.claims") == [(True,)]
