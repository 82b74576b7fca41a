"""Charts, their past and their viewers, as Spark computes them and Delta stores them."""

import pytest

from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Stage
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.conftest import CLAIMS, NOW, Folder

from .conftest import CLAIM_ROWS
from .stand_in.server import TOKEN, VIEWER_ID, VIEWER_SECRET, VIEWER_TOKEN

MONTH = 'DATE_TRUNC("MONTH", `filed`)'
IDS = "SUM(`id`)"


def chart(name, kind="bar", *, on="d", raw=False, **fields):
    """Each field is on the channel of its name."""
    listed = [{"name": channel, "expression": formula} for channel, formula in fields.items()]
    query = {"datasetName": on, "disaggregated": raw, "fields": listed}
    encodings = {channel: {"fieldName": channel} for channel in fields}
    spec = {"version": 3, "widgetType": kind, "encodings": encodings, "frame": {"title": name}}
    return {"name": name, "queries": [{"name": "main_query", "query": query}], "spec": spec}


def charts(folder, definition):
    return folder("charts", folder.dashboard(definition), "--now", NOW, "--json").json


def marks(row):
    """In any order, or else why it has none."""
    return row["message"] if row["marks"] is None else {tuple(mark.values()) for mark in row["marks"]}


@pytest.fixture
def local(tmp_path_factory, command):
    folder = Folder(tmp_path_factory.mktemp("local"), command)
    folder.configure()
    folder.sql(CLAIMS)
    return folder


def test_marks_are_the_same_on_spark_as_on_duckdb(remote, local, claims):
    datasets = [
        data(calculations={"denial rate": "COUNT_IF(`status` = 'denied') / COUNT(`id`)"}),
        data("SELECT * FROM gold.claims WHERE id < 8", name="few"),
        data("SELECT * FROM gold.claims WHERE id < 0", name="none"),
    ]
    definition = board(
        datasets,
        chart("bar", x="`state`", y="SUM(`amount`)"),
        chart("monthly", "line", x=MONTH, y=IDS),
        chart("pivot", "pivot", rows="`state`", columns="`status`", cell="COUNT(DISTINCT `patient`)"),
        chart("histogram", "histogram", x="BIN_FLOOR(`amount`, 100)", y="COUNT(`*`)"),
        chart("ratio", x="`patient`", y="MEASURE(`denial rate`)"),
        chart("raw", "table", on="few", raw=True, id="`id`", day="`filed`", at="`filed_at`", paid="`amount`"),
        chart("truncated", x="`filed`", y=IDS),
        chart("empty", on="none", x="`state`", y=IDS),
    )
    for folder in (remote, local):
        folder.configure(max_marks=5, ledger="ledger.duckdb")
    on_spark, on_duckdb = ({row["widget"]: row for row in charts(each, definition)} for each in (remote, local))
    found = {name: marks(row) for name, row in on_spark.items()}
    assert found == {name: marks(row) for name, row in on_duckdb.items()}
    assert found["bar"] == {("TX", 190), ("CA", 200), ("O'Hi", None), (None, 10)}
    assert {(month[:7], ids) for month, ids in found["monthly"]} == {("2026-01", 1), ("2026-02", 6), ("2026-03", 56)}
    assert len(found["pivot"]) == 5 and ("TX", "paid", 2) in found["pivot"]
    assert found["histogram"] == {(0, 3), (100, 1), (200, 1), (None, 1)}
    assert found["ratio"] == {(1, 0.5), (2, 0), (3, 0.5), (4, 0)}
    assert {(row[0], row[-1]) for row in found["raw"]} == {(1, 100), (2, 200), (4, 50.5)}
    assert {ids for _, ids in found["truncated"]} == {2, 4, 8, 16, 32}
    assert found["empty"] == set()
    assert [name for name, row in on_spark.items() if row["truncated"]] == ["truncated"]


def test_tenants_share_a_statement_and_each_gets_its_own_values(workspace, remote, local, claims):
    viewers = {"texas": {"external_value": "TX"}, "ohio": {"external_value": "O'Hi"}, "new": {"external_value": "NY"}}
    own_rows = data("SELECT * FROM gold.claims WHERE state = __aibi_external_value")
    definition = board(own_rows, tile(IDS, "total"), chart("bar", x="`patient`", y=IDS))

    def seen(folder):
        folder.configure(viewers=viewers, slice_by=["status"], ledger="ledger.duckdb")
        folder.dashboard(definition)
        finished = folder("run", "--date", "2026-03-14")
        assert finished.code == 0, finished.err + finished.out
        stages = (Stage.KPIS, Stage.SLICES, Stage.CHARTS)
        rows = [row for stage in stages for row in folder.ledger.current(Observation, stage=stage)]
        assert {row.status for row in rows} == {"ok"}
        return {
            (row.series.context.viewer, row.widget, *(member for _, member in row.series.dimensions)): row.value
            for row in rows
        }

    on_spark = seen(remote)
    assert on_spark == seen(local)
    assert [on_spark[viewer, "total"] for viewer in viewers] == [37, 16, None]
    assert (on_spark["texas", "total", "paid"], on_spark["ohio", "total", "denied"]) == (5, 16)
    assert (on_spark["texas", "bar", "4"], on_spark["ohio", "bar", "3"]) == (32, 16)
    # The tile, its slices, the chart, and the chart's total, which Spark's grouping sets leave out for no rows.
    shared = workspace.warehouse.sent("'TX'")
    assert [("'NY'" in each.sql, each.state) for each in shared] == [(True, "SUCCEEDED")] * 4


def test_a_restated_month_is_flagged_from_the_delta_ledger(workspace, remote, claims):
    remote.dashboard(board(data("SELECT filed, id FROM gold.claims"), chart("Ids", "line", x=MONTH, y=IDS)))

    def restated(night):
        flags = remote("run", "--date", night, "--json").json
        assert [flag["message"] for flag in flags if flag["type"] == "FAILURE"] == []
        return [(flag["period"], flag["expected"], flag["value"]) for flag in flags if flag["type"] == "RESTATEMENT"]

    assert restated("2026-03-14") == []
    workspace.table("gold.claims", f"{CLAIM_ROWS} WHERE id <> 2")
    assert restated("2026-03-15") == [("2026-02-01", 6, 4)]
    past = "SELECT date, value, previous FROM dashboard_monitor.chart_periods WHERE first_day = '2026-02-01'"
    assert workspace.sql(f"{past} ORDER BY date") == [["2026-03-14", "6.0", None], ["2026-03-15", "4.0", "6.0"]]


def test_a_viewer_reads_as_its_own_principal_and_never_as_the_monitor(workspace, remote, claims, monkeypatch):
    workspace.access.details["main.gold.claims"] = {"row_filter": {"function_name": "main.rules.own_state"}}
    workspace.warehouse.row_filters[VIEWER_TOKEN] = {"gold.claims": "state = 'TX'"}
    for name, value in {"VIEWER_ID": VIEWER_ID, "TEXAS_SECRET": VIEWER_SECRET, "REFUSED_SECRET": "dummy-old"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("UNSET_SECRET", raising=False)
    viewers = {
        name: {"client_id_env": "VIEWER_ID", "client_secret_env": f"{name.upper()}_SECRET"}
        for name in ("texas", "unset", "refused")
    }
    remote.configure(viewers=viewers, ledger="ledger.duckdb")
    remote.dashboard(board(data(), tile(IDS, "total"), chart("bar", x="`status`", y=IDS)))
    finished = remote("run", "--date", "2026-03-14", "--json")

    rows = [row for stage in (Stage.KPIS, Stage.CHARTS) for row in remote.ledger.current(Observation, stage=stage)]
    totals = {(row.widget, row.series.context.viewer): row for row in rows if not row.series.dimensions}
    for widget in ("total", "bar"):
        assert totals[widget, "texas"].value == 37
        assert "UNSET_SECRET is not set" in totals[widget, "unset"].message
        assert "service principal of refused cannot read" in totals[widget, "refused"].message
    assert [row.value for (_, viewer), row in totals.items() if viewer not in viewers] == [63, 63]
    assert {(flag["type"], flag["viewer"]) for flag in finished.json} == {("FAILURE", "unset"), ("FAILURE", "refused")}
    assert sorted(each.token for each in workspace.warehouse.sent(r"SUM\(`?id")) == [TOKEN] * 2 + [VIEWER_TOKEN] * 2
    stored = b"".join(file.read_bytes() for file in remote.root.rglob("*") if file.is_file())
    assert VIEWER_SECRET.encode() not in stored and VIEWER_TOKEN.encode() not in stored
