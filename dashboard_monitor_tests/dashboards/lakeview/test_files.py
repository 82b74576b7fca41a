import json

import pytest

from dashboard_monitor.dashboards.lakeview.files import read_dashboard
from dashboard_monitor.errors import InputError
from dashboard_monitor_tests.builders import board, chooser, data, picked, tile

TEXT = json.dumps(board(data(), tile("SUM(id)", title="Café")), indent=1, ensure_ascii=False)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        json.dumps({"dashboard_id": "1", "serialized_dashboard": TEXT}).encode(),
    ],
    ids=["byte-order mark", "UTF-16 with CRLF", "API reply"],
)
def test_files_as_people_save_them(tmp_path, content):
    (tmp_path / "Q1 v2.0.json").write_bytes(content)
    dashboard = read_dashboard(tmp_path / "Q1 v2.0.json")
    assert (dashboard.name, [counter.title for counter in dashboard.widgets]) == ("Q1 v2.0", ["Café"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not valid JSON"),
        (TEXT[:80], "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('{"name": "a package"}', "no datasets and no pages"),
        ('{"pages": 3}', "pages"),
    ],
    ids=["empty", "cut short", "absurdly nested", "other JSON", "wrong shape"],
)
def test_bad_files_name_themselves_and_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.lvdash.json").write_text(content)
    with pytest.raises(InputError, match=rf"bad\.lvdash\.json: .*{cause}"):
        read_dashboard(tmp_path / "bad.lvdash.json")


def test_other_widgets_are_left_out(folder):
    chart = tile("SUM(id)", "chart")
    chart["spec"]["widgetType"] = "bar"
    text = {"name": "note", "multilineTextboxSpec": {"lines": ["# Hello"]}}
    assert list(folder.tiles(board(data(), chart, text, second=[tile("SUM(id)")]))) == ["w"]


def test_a_hand_typed_widget_type_is_not_passed_over(shown):
    counter, state = tile("SUM(id)"), chooser("Filter-Single-Select", picked("CA"), field="state")
    counter["spec"] |= {"widgetType": "Counter ", "version": "2"}
    assert shown(data(), counter, state) == 2
