from datetime import date, datetime
from decimal import Decimal

import pytest

from dashboard_monitor_tests.gate.conftest import MONDAY, TUESDAY


def loaded(lake, text, /, name="in.csv", night=MONDAY, **csv):
    """The rows, or why there are none."""
    (lake.folder.root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    bronze = {"files": name, "csv": csv}
    lake.declare({"bronze.t": bronze, "gold.t": {"sql": "SELECT * FROM bronze.t"}})
    return lake.night(night).get("gold.t") or lake.rows("gold.t")


@pytest.mark.parametrize(
    ("text", "csv", "rows"),
    [
        ("zip,phone,n\n02134,+4915,1\n75001,+331,NA\n", {}, [("02134", "+4915", 1), ("75001", "+331", None)]),
        ("zip,country\n75001,NA\n", {"text": "zip"}, [("75001", "NA")]),
        ("id,n\n12345678901234567890123,1e3\n", {}, [("12345678901234567890123", "1e3")]),
        ("\ufeffa;b\r\n1.234,50;1.234\r\n;\r\n", {}, [(Decimal("1234.50"), 1234)]),
        ('a,b\n"1,234.50",1.234\n', {}, [(Decimal("1234.50"), Decimal("1.234"))]),
        ("a;b\n1.234;x\n", {"decimal": ","}, [(1234, "x")]),
        ("a,b\n01/02/2026,13/02/2026\n", {}, [(date(2026, 2, 1), date(2026, 2, 13))]),
        ("a,b\n1/2/2026 9:05,2026-02-01\n", {"dates": "month_first"}, [(datetime(2026, 1, 2, 9, 5), date(2026, 2, 1))]),
        ("March report,,\na,b,\n1,2,\n", {"skip_rows": 1}, [(1, 2)]),
        ("a,b\n#1,TRUE\n", {}, [("#1", True)]),
        ("a,b\nZürich,1\n".encode("latin-1"), {"encoding": "latin-1"}, [("Zürich", 1)]),
    ],
)
def test_a_csv_is_read_as_it_was_meant(lake, text, csv, rows):
    assert loaded(lake, text, **csv) == rows


@pytest.mark.parametrize(
    ("text", "csv", "advice"),
    [
        ("a,b\n01/02/2026,1\n", {}, "in.csv, line 2, column a: '01/02/2026' can be read in two ways"),
        ("a;b\n1.234;1\n999;2\n", {}, "set `decimal: '.'` or `decimal: ','`"),
        ("a,b\n13/02/2026,1\n", {"dates": "month_first"}, "not written as its `csv` settings say"),
        ("March report,,\na,b,c\n1,2,3\n", {}, "set `skip_rows`"),
        ("# Exported today\na,b\n1,2\n", {}, "set `skip_rows`"),
        ("a,b\n1,2\n3,4,5\n6,7\n", {}, "could not be built"),
        ("a,b\n1\n2,3,4\n5,6,7\n", {}, "could not be built"),
        ("", {}, "in.csv: the file is empty"),
        ("a,b\n1,2\n", {"text": "c"}, "the table declares c, but the columns are a, b"),
    ],
)
def test_what_could_be_misread_stops_the_load(lake, text, csv, advice):
    assert advice in loaded(lake, text, **csv)


def test_json_dates_are_not_guessed(lake):
    assert "'01-02-2026' can be read in two ways" in loaded(lake, '{"a": "01-02-2026", "b": "007"}', "in.jsonl")


def test_a_header_alone_is_an_empty_load(lake):
    loaded(lake, "a,b\n1,x\n2,y\n3,z\n")
    assert "the load is empty" in loaded(lake, "a,b\n", night=TUESDAY)
    assert len(lake.rows("gold.t")) == 3


def test_silver_whose_file_was_missing_is_held_only_until_it_loads(lake):
    lake.declare({"silver.t": {"files": "in.csv"}, "gold.t": {"sql": "SELECT * FROM silver.t"}})
    assert lake.night(MONDAY)["gold.t"] == "silver.t could not be built: no file matches in.csv"
    (lake.folder.root / "in.csv").write_text("a\n1\n")
    assert lake.night(MONDAY) == {}
