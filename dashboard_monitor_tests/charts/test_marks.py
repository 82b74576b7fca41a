import json

import pytest

from dashboard_monitor_tests.builders import bars, board, chart, chooser, data, picked, tile
from dashboard_monitor_tests.conftest import NOW


@pytest.fixture
def charts(folder):
    def compute(*widgets, dataset=None, options=()):
        file = folder.dashboard(board(dataset or data(), *widgets))
        return {row["widget"]: row for row in folder("charts", file, "--now", NOW, "--json", *options).json}

    return compute


def values(row):
    return [tuple(mark.values()) for mark in row["marks"]]


def test_charts_of_one_dataset_share_a_statement_and_keep_their_own_filters(charts, statements):
    found = charts(
        bars("state", "SUM(id)", "paid", where="status = 'paid'"),
        bars("status", "COUNT(DISTINCT patient)", "patients"),
        chart("histogram", {"bin": "BIN_FLOOR(amount, 100)", "n": "COUNT(`*`)"}, "spread"),
        chart("pivot", {"status": "status", "month": 'DATE_TRUNC("MONTH", filed)', "ids": "SUM(id)"}, "grid"),
        chooser("filter-multi-select", picked("paid", "denied"), field="status"),
    )
    assert values(found["paid"]) == [("TX", 5), (None, 8)]
    assert values(found["patients"]) == [("denied", 2), ("paid", 3)]
    assert values(found["spread"]) == [(0, 2), (100, 1), (200, 1), (None, 1)]
    assert values(found["grid"])[:2] == [("denied", "2026-02-01T00:00:00", 2), ("denied", "2026-03-01T00:00:00", 16)]
    assert len(statements) == 1


def test_a_division_by_zero_breaks_only_a_chart_that_shows_it(charts):
    ratio = "COUNT(*) / COUNT(amount)"
    found = charts(bars("status", ratio, "sound"), bars("state", ratio, "broken"), bars("patient", name="other"))
    assert [found[name]["status"] for name in ("sound", "broken", "other")] == ["ok", "error", "ok"]


def test_a_truncated_chart_keeps_its_largest_marks(folder, charts):
    folder.configure(max_marks=2)
    raw = chart("bar", {"id": "id", "amount": "amount"}, "raw", raw=True, x="id", y=("amount", "quantitative"))
    found = charts(bars("id"), raw, bars("status", name="whole", where="status <> 'open'"))
    assert [(sorted(values(row)), row["truncated"]) for row in found.values()] == [
        ([(1, 100), (2, 200)], True),
        ([(1, 100), (2, 200)], True),
        ([("denied", 200), ("paid", 160.5)], False),
    ]


def test_an_unknown_kind_is_unsupported_and_text_is_no_widget(charts):
    found = charts(chart("hologram", {"n": "COUNT(1)"}), {"name": "note", "textbox_spec": "Hello"})
    assert [(row["status"], "hologram" in row["message"]) for row in found.values()] == [("unsupported", True)]


def test_hidden_values_are_masked(folder, charts):
    folder.configure(profile={"hide_values": ["state"]})
    assert values(charts(chart("table", {"id": "id", "state": "state"}, raw=True, where="id = 1"))["c"]) == [
        (1, "(hidden)")
    ]


def test_a_slice_column_joins_the_marks(charts):
    found = charts(bars("status", "SUM(id)", where="state = 'TX'"), options=["--slice-by", "patient"])
    assert values(found["c"]) == [(1, "paid", 1), (2, "paid", 4), (4, "open", 32)]


def test_a_legacy_counter_shows_its_column_and_row(shown):
    options = json.dumps({"counterColName": "id", "rowNumber": 2})
    spec = {"version": 0, "viz_spec": {"viz_type": "COUNTER", "serialized_options": options}}
    legacy = {"name": "w", "queries": [{"query": {"datasetName": "d", "disaggregated": True}}], "spec": spec}
    assert shown(data("SELECT * FROM gold.claims ORDER BY id DESC"), legacy) == 16


def test_only_a_widget_that_mentions_a_variable_is_refused(folder):
    definition = board(data(), tile("SUM(id)", "plain"), tile("SUM(`picked`)", "swayed"))
    found = folder.tiles(definition | {"variables": [{"name": "picked"}]})
    assert [row["status"] for row in found.values()] == ["ok", "unsupported"]


@pytest.mark.parametrize(
    ("edited", "change", "marks"),
    [
        (bars("status", where="id > 1"), "moved", [({"status": "paid"}, 160.5, 60.5)]),
        (bars("status", where="id > 0"), "edited", []),
        (bars("status", "SUM(nothing)"), "broken", []),
    ],
)
def test_diff_gives_the_marks_that_moved(folder, edited, change, marks):
    old, new = folder.dashboard(board(data(), bars("status")), "old"), folder.dashboard(board(data(), edited), "new")
    done = folder("diff", old, new, "--json")
    (found,) = done.json
    assert (found["change"], done.code) == (change, int(change != "edited"))
    assert [(each["mark"], each["old_value"], each["new_value"]) for each in found["marks"]] == marks
