"""The demo project, moved to Databricks by changing only its `warehouse` and `dashboards`."""

import pytest

from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Stage
from dashboard_monitor_tests.conftest import Folder

from .demo import NIGHTS, demo_on, sampled_demo

MOST_STATEMENTS = 110


def nearly(value):
    return pytest.approx(value, rel=1e-9, abs=1e-9) if isinstance(value, float) else value


def assert_same(on_spark, on_duckdb, *fields):
    assert on_spark.keys() == on_duckdb.keys()
    for name in fields:
        expected = {key: nearly(getattr(row, name)) for key, row in on_duckdb.items()}
        assert {key: getattr(row, name) for key, row in on_spark.items()} == expected


def test_its_nights_give_what_they_do_on_duckdb_in_few_statements(workspace, command, tmp_path):
    local, remote = (
        sampled_demo(Folder(tmp_path / "local", command)),
        demo_on(workspace, Folder(tmp_path / "far", command)),
    )
    for night in NIGHTS:
        earlier = len(workspace.warehouse.sent(""))
        for folder in (local, remote):
            finished = folder("run", "--date", night)
            assert finished.code == 0, finished.err + finished.out
    steady = workspace.warehouse.sent("")[earlier:]
    assert len(steady) <= MOST_STATEMENTS
    assert not [each.sql for each in steady if "xxhash64" in each.sql]

    def both(stage):
        return [
            {(row.date, row.series): row for row in each.ledger.current(Observation, stage=stage)}
            for each in (remote, local)
        ]

    tiles, charts, slices, profiles = map(both, (Stage.KPIS, Stage.CHARTS, Stage.SLICES, Stage.PROFILES))
    assert {row.status for row in (*tiles[0].values(), *charts[0].values())} == {"ok"}
    assert len({row.widget for row in charts[0].values()}) == 5
    assert len(tiles[0]) > 10 and len(slices[0]) > 100 and len(profiles[0]) > 100
    assert_same(*tiles, "value", "text", "display", "period_shown", "weight", "period")
    assert_same(*charts, "value", "period_shown", "weight", "period")
    assert_same(*slices, "value", "reconciliation")
    assert_same(*profiles, "value", "text")
    errors = [sent.error["message"] for sent in workspace.warehouse.sent("") if sent.error]
    assert [error for error in errors if "_NOT_FOUND]" not in error] == []
    assert not list(remote.root.rglob("*.duckdb"))
