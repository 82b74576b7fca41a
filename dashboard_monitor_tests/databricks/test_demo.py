"""The demo project, moved to Databricks by changing only its `warehouse` and `dashboards`."""

import json
from dataclasses import replace

import pytest
from ruamel.yaml import YAML

from dashboard_monitor.demo.feed import real_feed
from dashboard_monitor.demo.folder import lay_out
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Stage
from dashboard_monitor_tests.conftest import Folder

NIGHT = "2013-03-10"  # the clocks went forward


def nearly(value):
    return pytest.approx(value, rel=1e-9, abs=1e-9) if isinstance(value, float) else value


def assert_same(on_spark, on_duckdb, *fields):
    assert on_spark.keys() == on_duckdb.keys()
    for name in fields:
        expected = {key: nearly(getattr(row, name)) for key, row in on_duckdb.items()}
        assert {key: getattr(row, name) for key, row in on_spark.items()} == expected


def test_a_night_gives_the_same_tiles_charts_slices_and_profiles_on_spark_as_on_duckdb(workspace, command, tmp_path):
    feed = real_feed()
    sample = replace(feed, flights=feed.flights[feed.flights.month <= 3].iloc[::40])
    local, remote = (Folder(lay_out(tmp_path / name), command) for name in ("local", "remote"))
    for file in remote.root.glob("dashboards/*.lvdash.json"):
        name = file.name.partition(".")[0]
        workspace.lakeview.publish(name, json.loads(file.read_text()), folder="/Flights")
        file.unlink()
    settings = YAML(typ="safe").load(remote.root / "monitor.yaml")
    remote.configure(**settings | {"warehouse": workspace.settings(), "dashboards": [{"folder": "/Flights"}]})
    workspace.engines.configure(timezone=settings["timezone"])
    for folder in (local, remote):
        settings = folder.root / "monitor.yaml"
        settings.write_text(settings.read_text().replace("min: 300000", f"min: {len(sample.flights)}"))
        sample.land(folder.root / "landing")
        finished = folder("run", "--date", NIGHT)
        assert finished.code == 0, finished.err + finished.out

    def both(stage):
        return [{row.series: row for row in each.ledger.current(Observation, stage=stage)} for each in (remote, local)]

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
