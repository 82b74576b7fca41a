import gzip
from datetime import date, datetime
from decimal import Decimal

import pytest

from dashboard_monitor.engines.duckdb.files import engine
from dashboard_monitor.errors import InputError, QueryError
from dashboard_monitor.gate.loading import load_files
from dashboard_monitor_tests.gate.conftest import MONDAY, TUESDAY

FIRST = "id,city,amount,day\n1,Austin,10.50,2026-03-01\n"
BOTH = [(1, "Austin", Decimal("10.50"), date(2026, 3, 1)), (2, "Reno", Decimal("1200.25"), date(2026, 3, 14))]


@pytest.fixture
def load(lake):
    """Loads files, given by name, into bronze.t. Returns its rows, or the refusal."""

    def run(files, glob="**/f*", settings=(), **table):
        for name, content in files.items():
            path = lake.folder.root / name
            path.parent.mkdir(exist_ok=True)
            if name.endswith(".parquet") and isinstance(content, str):
                engine().sql(content).write_parquet(str(path))
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        lake.declare({"bronze.t": {"files": glob, **table}}, **dict(settings))
        with lake.gate(MONDAY) as gate:
            try:
                load_files(gate, gate.medallion["bronze.t"], "bronze.t")
            except QueryError as error:
                return str(error)
            return gate.warehouse.query("SELECT * FROM bronze.t")

    return run


@pytest.mark.parametrize(
    "later",
    [
        "\ufeffDAY ;Amount;City;ID\r\n14.03.2026;1.200,25;Reno;2\r\n;;;\r\n",
        'id, city, amount, day\r2, "Reno", "1,200.25", 3/14/2026\n  \n',
        "sep=|\nid|city|amount|day|\n2| Reno |1\u00a0200,25|14 Mar 2026|",
    ],
)
def test_each_file_is_read_as_it_was_saved(load, later):
    assert load({"f1.csv": FIRST, "f2 [copy].csv.gz": gzip.compress(later.encode())}) == BOTH


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2,Albany, NY,4,2026-03-02", "line 2: it has 5 fields, and line 1 has 4"),
        ("2,Albany, NY,4,", "line 2: it has 5 fields"),
        ('2,"a\nb",4,2026-03-02\n\n3,c,4,2026-02-30', "line 5, column day: '2026-02-30' is not a valid date"),
        ('2,"Reno,4,2026-03-02\n3,c,4,2026-03-02', "line 2: its quotes do not pair up"),
        ("2,Reno,$4,2026-03-02", "line 2, column amount: '$4' has a currency sign"),
        ("2,Reno,4,03/02/2026", "line 2, column day: '03/02/2026' can be read in two ways"),
        ("2,Reno,4,2026-03-02\n,Total,4,", "line 3: it looks like a row of totals"),
        ("2,Reno,4.5,2026-03-02\n3,Waco,1,2026-03-02\n,,5.50,", "line 4: it looks like a row of totals"),
        ("2,Reno,4,46083", "line 2, column day: '46083' looks like a date that a spreadsheet saved"),
        ("id,city,amount,day", "line 2: it repeats the header"),
        ("\ufeffid,city,amount,day", "line 2: it repeats the header"),
    ],
)
def test_a_later_file_that_does_not_fit_is_named_and_nothing_loads(lake, load, rows, message):
    assert load({"f1.csv": FIRST}) == BOTH[:1]
    assert load({"f2.csv": f"id,city,amount,day\n{rows}\n"}).startswith(f"f2.csv, {message}")
    assert lake.rows("bronze.t") == BOTH[:1]


def test_only_double_quotes_quote(load):
    assert load({"f.csv": "a,n\n'90s poster,5\nCable 6',7\n"}) == [("'90s poster", 5), ("Cable 6'", 7)]


def test_a_later_file_may_add_a_column_but_not_lose_one(load):
    assert load({"f1.csv": "a\n1\n", "f2.csv": "a,b\n2,3\n"}) == [(1, None), (2, 3)]
    assert load({"f3.csv": "a,c\n4,5\n"}).startswith("f3.csv, column b: an earlier file has this column")
    assert load({}, optional_columns="b")[-1] == (4, None, 5)


def test_types_are_kept_and_numbers_widen(load):
    assert load({"f.csv": "zip,n,later\n02134,1,\n"}) == [("02134", 1, None)]
    assert load({"f.csv": "ZIP,n,later\n75001,2.5,7\n"}) == [("75001", Decimal("2.5"), 7)]
    assert "line 2, column later: '007' is not a valid bigint" in load({"f.csv": "zip,n,later\n1,1,007\n"})
    assert load({}, columns={"later": "varchar(9)"}) == [("1", Decimal("1.0"), "007")]


def test_an_exponent_fits_an_exact_type_only_if_nothing_is_lost(load):
    load({"f.csv": "n\n1.25\n"})
    assert load({"f.csv": "n\n1.2345e3\n"}) == [(Decimal("1234.50"),)]
    assert "line 2, column n" in load({"f.csv": "n\n1.5e-7\n"})


def test_a_declared_type_never_rounds(load):
    columns = {"n": "decimal(5,2)", "k": "integer"}
    assert load({"f.csv": "n,k\n1.5,007\n2.500,3.0\n"}, columns=columns) == [(Decimal("1.5"), 7), (Decimal("2.5"), 3)]
    for row, column in (("1.0055,1", "n"), ("1000,1", "n"), ("1,1.5", "k"), ("1,1e-1", "k"), ("1,3000000000", "k")):
        assert f"line 2, column {column}" in load({"f.csv": f"n,k\n{row}\n"}, columns=columns)
    with pytest.raises(InputError, match="'flaot' is not"):
        load({}, columns={"n": "flaot"})


def test_a_footer_is_skipped_or_kept_as_told(load):
    files = {"f.csv": "firm||n\nShell||1\nTotal||2\n"}
    assert load(files, csv={"delimiter": "||", "skip_footer": 1}) == [("Shell", 1)]
    assert load(files, csv={"delimiter": "||", "skip_footer": 0}) == [("Shell", 1), ("Total", 2)]


def test_times_of_day(load):
    rows = load({"f.csv": "at\n3/14/2026 1:05 PM\n14 Mar 2026 13:05\n2026-03-14T14:05:00.0+01:00\n"})
    assert rows == [(datetime(2026, 3, 14, 13, 5),)] * 3


def test_json_keys_ignore_case_and_values_keep_their_kinds(load):
    files = {"f1.json": '[{"id": 9007199254740993, "s": "", "x": {"a": [1]}}]', "f2.jsonl": '{"ID": 2, "S": "x7"}'}
    assert load(files) == [(9007199254740993, "", {"a": [1]}), (2, "x7", None)]


@pytest.mark.parametrize(
    ("later", "message"),
    [
        ('[{"n": 1},\n {"n": 1, "N": 2}]', "line 2, column N: the object has this key twice"),
        ('{"n": 1, "x": {"A": 2}}', "line 1, column x: it has the key A twice"),
        ('{"n": 1, "x": {"a": "2"}}', "line 1, column x: x.a holds another kind of value"),
        ('{"n": 1, "x": 3}', "line 1, column x: the value is not an array or an object"),
        ('{"n": 1}\n{"n": "many"}', "line 2, column n: 'many' is not a valid bigint"),
        ('{"m": 1}', "column n: an earlier file has this column"),
        ('{"n": 1}\n{"n": ', "line 2: it is not valid"),
    ],
)
def test_json_that_does_not_fit_is_refused(load, later, message):
    assert load({"f1.json": '{"n": 1, "x": {"a": 1}}', "f2.json": later}).startswith(f"f2.json, {message}")


@pytest.mark.parametrize(
    ("suffix", "own", "bare"),
    [("csv", "n,day\n1,2026-03-05", "n\n2"), ("parquet", "SELECT 1 n, DATE '2026-03-05' AS day", "SELECT 2 n")],
)
def test_a_folder_gives_a_column_only_to_a_file_that_lacks_it(load, suffix, own, bare):
    files = {f"day=2026-03-01/f.{suffix}": own, f"day=2026-03-02/f.{suffix}": bare}
    assert load(files) == [(1, date(2026, 3, 5)), (2, date(2026, 3, 2))]


def test_parquet_files_are_joined_only_where_no_value_changes(load):
    first = {"f1.parquet": "SELECT 1 AS n, 'a' AS s"}
    assert load(first | {"f2.parquet": "SELECT 'b' AS S, 2::BIGINT AS N"}) == [(1, "a"), (2, "b")]
    assert load({"f2.parquet": "SELECT '2' AS n, 'b' AS s"}).startswith("f2.parquet, column n: it is VARCHAR here")
    assert load({}, columns={"n": "int"}) == [(1, "a"), (2, "b")]
    assert load({"f2.parquet": b"PAR1"}).startswith("f2.parquet: it is not a whole Parquet file")


def test_a_parquet_column_that_loses_its_fractions_is_drift(lake):
    lake.declare({"bronze.t": {"files": "f.parquet", "checks": [{"schema": "learned"}]}})
    for night, value in ((MONDAY, "1.5::DOUBLE"), (TUESDAY, "1::INT")):
        engine().sql(f"SELECT {value} AS amount").write_parquet(str(lake.folder.root / "f.parquet"))
        lake.night(night)
    assert lake.verdict(TUESDAY, "schema").message == "drift: amount went from double to int"


def test_a_refusal_quotes_no_value_from_a_file_with_a_hidden_column(load):
    refusal = load({"f.csv": "email,n\na@x.example,1\n2,b@x.example\n"}, settings={"profile": {"hide_values": "email"}})
    assert "line" in refusal and "x.example" not in refusal


def test_the_hour_that_repeats_stays_two_hours_all_the_way_to_gold(lake):
    (lake.folder.root / "f.csv").write_text("seen\n2026-11-01T05:30:00Z\n2026-11-01T06:30:00Z\n")
    hourly = {"sql": "SELECT date_trunc('HOUR', seen) AS hour FROM bronze.t", "checks": [{"unique": "hour"}]}
    lake.declare({"bronze.t": {"files": "f.csv"}, "gold.t": hourly}, timezone="America/New_York")
    assert lake.night(date(2026, 11, 1)) == {}
    with lake.gate(date(2026, 11, 1)) as gate:
        rows = gate.warehouse.query("SELECT hour, string(hour), unix_seconds(hour) FROM gold.t ORDER BY 1")
    assert rows == [(datetime(2026, 11, 1, 1), "2026-11-01 01:00:00", at) for at in (1793509200, 1793512800)]


def test_a_first_row_of_data_is_not_taken_for_the_header(load):
    assert load({"f.csv": "TX,2026-03-01,5\nCA,2026-03-02,6\n"}).startswith(
        "f.csv, line 1: it looks like a row of data"
    )
    assert load({"f.csv": "state,2025,2026\nTX,5,6\n"}) == [("TX", 5, 6)]
    assert load({"f.csv": "state,2026-03-01\nTX,5\n"}) == [("TX", 5)]
    assert load({"f.csv": "size,1,2\nS,5,6\n"}, csv={"skip_rows": 0}) == [("S", 5, 6)]


def test_a_last_row_with_no_key_loads_unless_it_is_the_sum(load):
    assert load({"f.csv": "id,n\n1,1\n2,2\n,4\n"}) == [(1, 1), (2, 2), (None, 4)]


@pytest.mark.parametrize("content", ["filed\n46082\n46083.5\n", "BirthDate\n22467\n"])
def test_serial_dates_are_refused_on_a_first_load_unless_they_are_declared_numbers(load, content):
    assert "saved as a serial number" in load({"f.csv": content})
    assert load({}, columns={content.split()[0]: "double"})[0] == (float(content.split()[1]),)


def test_numbers_that_only_resemble_serial_dates_load(load):
    assert load({"f.csv": "zip,seats,day\n46082,46082,1\n46083,900,2\n"}) == [(46082, 46082, 1), (46083, 900, 2)]


def test_quoted_json_values_are_typed_unless_they_are_codes_or_mixed(load):
    rows = '{"n": "1.5", "ok": "true", "day": "3/14/2026", "zip": "02134", "note": "7"}\n{"n": "2", "note": "late"}'
    assert load({"f.json": rows})[0] == (1.5, True, date(2026, 3, 14), "02134", "7")
    assert "can be read in two ways" in load({"f.json": '{"due": "01/02/2026"}'})


def test_a_fraction_does_not_round_a_long_number_beside_it(load):
    assert "line 1, column n: '9007199254740993'" in load({"f.json": '{"n": 9007199254740993}\n{"n": 1.5}'})


@pytest.mark.parametrize(
    "rows",
    [
        '1,"Reno,4\n2,Waco",5',
        '1,"Reno,4\n2,Boise,6\n\n3,Albany, NY,7\n4,Waco",5',
        '1,",4\n2,",5',
        '"1,Reno,4\n2",Waco,5',
        '1,"Reno, NV","4\nA2,Waco,5"',
    ],
)
def test_stray_quotes_that_would_merge_rows_are_refused(load, rows):
    files, text = {"f.csv": f"id,city,n\n0,Austin,1\n{rows}\n"}, ["id", "n"]
    assert load(files, csv={"text": text}).startswith("f.csv, line 3: a quote opens here and closes on line")
    assert len(load(files, csv={"text": text, "multiline": True})) == 2


@pytest.mark.parametrize("value", ["a\nb", "12 Main St\nAustin, TX", "a, b\n\nc, d, e\nf", 'say "a,\nb"'])
def test_a_quoted_value_may_have_several_lines(load, value):
    quoted = '"' + value.replace('"', '""') + '"'
    assert load({"f.csv": f"id,note\n1,{quoted}\n2,b\n"}) == [(1, value), (2, "b")]
