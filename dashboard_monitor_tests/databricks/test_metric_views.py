import pytest

from dashboard_monitor_tests.builders import board, chooser, data, picked, tile

VIEW = """
CREATE VIEW gold.claim_metrics WITH METRICS LANGUAGE YAML AS $$
version: 0.1
source: gold.claims
dimensions:
  - {name: State, expr: state}
  - {name: status, expr: status}
  - {name: month, expr: "DATE_TRUNC('MONTH', filed)"}
measures:
  - {name: ids, expr: SUM(id)}
  - {name: denied, expr: "COUNT_IF(status = 'denied')"}
$$"""
ON_VIEW = data(
    None, asset_name="main.gold.claim_metrics", calculations={"per denial": "MEASURE(ids) / MEASURE(denied)"}
)


@pytest.fixture(autouse=True)
def _view(workspace, claims):
    workspace.sql(VIEW)


def sliced(row, column):
    assert row["slices_error"] is None
    return {found["slice"]: found["value"] for found in row["slices"][column]["values"]}


def test_measures_and_their_slices_are_computed_by_the_warehouse(remote):
    remote.configure(slice_by=["state", "status", "ids"])
    widgets = [
        tile("MEASURE(ids)", "all"),
        tile("MEASURE(`per denial`)", "ratio"),
        tile("MEASURE(ids)", "paid", where="status = 'paid'"),
        tile("MEASURE(ids)", "latest", period="`month`"),
        tile("COUNT(DISTINCT status)", "statuses"),
    ]
    first_option = chooser("filter-single-select", field="status", disallowAll=True)
    chosen = chooser("filter-single-select", picked("open"), field="status")
    pages = {"first": [first_option, tile("MEASURE(ids)", "first")], "open": [chosen, tile("MEASURE(ids)", "open")]}
    found = remote.tiles(board(ON_VIEW, *widgets, **pages))
    assert {name: row["message"] or row["value"] for name, row in found.items()} == {
        "all": 63,
        "ratio": 31.5,
        "paid": 13,
        "latest": 56,
        "statuses": 3,
        "first": 18,
        "open": 32,
    }
    assert list(found["all"]["slices"]) == ["state", "status"]
    assert found["all"]["slices"]["state"]["reconciliation"] == "expected_divergence"
    assert sliced(found["all"], "status") == {"denied": 18, "open": 32, "paid": 13}
    assert {name: sliced(row, "state") for name, row in found.items()} == {
        "all": {None: 8, "CA": 2, "O'Hi": 16, "TX": 37},
        "ratio": {None: None, "CA": 2, "O'Hi": 16, "TX": None},
        "paid": {None: 8, "TX": 5},
        "latest": {None: 8, "O'Hi": 16, "TX": 32},
        "statuses": {None: 1, "CA": 1, "O'Hi": 1, "TX": 2},
        "first": {"CA": 2, "O'Hi": 16},
        "open": {"TX": 32},
    }


def test_the_slices_beyond_the_cap_are_one(remote):
    remote.configure(slice_by=["state"], max_slices=2)
    assert sliced(remote.tiles(board(ON_VIEW, tile("MEASURE(ids)")))["w"], "state") == {None: 8, "CA": 2, "other": 53}


def test_a_night_says_why_a_metric_view_has_no_profile_and_raises_no_flag(remote):
    remote.configure(slice_by=["state"], ledger="ledger.duckdb")
    file = remote.dashboard(board(ON_VIEW, tile("MEASURE(ids)")))
    assert [row["metric"] for row in remote("profile", file, "--json").json] == ["profile_skipped"]
    finished = remote("run", "--date", "2026-03-14", "--json")
    assert (finished.code, finished.json) == (0, [])
