"""Messages call a dataset by its title, and everything else goes by its name."""

import pytest

from dashboard_monitor import build_definitions
from dashboard_monitor.detect.rulebook import covers
from dashboard_monitor.ledger.nights import failures_between
from dashboard_monitor.model.costs import Cost
from dashboard_monitor.model.definitions import Placement
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.orchestration.metadata import failure_metadata, night_metadata
from dashboard_monitor.orchestration.naming import dataset_key
from dashboard_monitor.project.rules import Scope
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.monitor import YESTERDAY

NAME = "a1b2c3d4"
BILLED = tile("SUM(amount)", "billed", title="Billed", on=NAME)


def show(monitor, title, sql=YESTERDAY, *others, **more):
    return monitor.folder.dashboard(board([data(sql, name=NAME, displayName=title, **more), *others], BILLED))


def drift(flags):
    return [flag for flag in flags if flag.type == "DRIFT"]


def test_a_new_title_changes_the_words_and_keeps_the_history(monitor):
    show(monitor, None)
    monitor.backfill(14)
    show(monitor, "Daily claims")
    monitor.spoil("UPDATE gold.daily SET memo = NULL WHERE TONIGHT AND n < 300")
    flags = monitor.next()
    (flag,) = drift(flags)
    assert flag.message.startswith("The null rate of memo in Daily claims is 30%")
    assert (flag.dataset, flag.learning) == (NAME, False)
    assert {each.entity for each in monitor.folder.ledger.select(Placement, dataset=NAME) if not each.widget} == {
        flag.series.entity
    }
    assert [row["dataset"] for row in monitor.folder("flags", "--json").json] == [NAME]


def test_a_scope_takes_a_datasets_name_and_never_its_title(monitor):
    show(monitor, "Billed")
    rule = {"name": "cap", "type": "DRIFT", "watch": "row_count", "max": 1, "scope": {"dataset": NAME}}
    monitor.folder.rules("alert_rules", {"rules": [rule]})
    (flag,) = drift(monitor.next())
    assert not covers(Scope(dataset="Billed"), flag) and not covers(Scope(widget="Billed"), flag)


@pytest.mark.parametrize("broken", [{"sql": "SELECT * FROM gold.gone"}, {"novelty": 1}])
def test_a_dataset_that_fails_is_called_by_its_title(monitor, command, broken):
    file = show(monitor, "Daily claims", **broken)
    flags = monitor.next()
    assert any(flag.message.startswith("The profile of Daily claims ") for flag in flags)
    assert not any(NAME in flag.message + flag.cause for flag in flags)
    started = command("init", file.parent / "new", file, "--duckdb", file.parent / "warehouse.duckdb")
    assert "Could not read the dataset Daily claims on claims" in started.err


def test_profile_gives_titles_and_names(monitor):
    others = (data(YESTERDAY, name=name, displayName="Untitled") for name in "xy")
    said = monitor.folder("profile", show(monitor, "Daily claims", YESTERDAY, *others)).out
    assert f"claims / Daily claims (name: {NAME}, row count" in said
    assert "claims / Untitled (x)" in said and "claims / Untitled (y)" in said


def test_the_cost_line_gives_the_title_and_the_ledger_the_name(monitor):
    show(monitor, "Daily claims")
    said = monitor.folder("run", "--date", "2026-03-10", "--verbose").err
    assert "The costliest datasets: Daily claims on claims (" in said
    assert {each.dataset for each in monitor.folder.ledger.select(Cost)} == {None, NAME}


def test_dagster_gives_the_title_and_keys_the_asset_by_the_name(monitor):
    show(monitor, "Daily claims")
    graph = build_definitions(monitor.folder.root).resolve_asset_graph()
    assert graph.get(dataset_key("claims", NAME)).description == "The dataset Daily claims of claims."
    monitor.next()
    profiles = monitor.folder.ledger.current(Observation, stage=Stage.PROFILES)
    (counted,) = night_metadata(Stage.PROFILES, monitor.night, profiles)["row counts"].records
    assert counted.data == {"dashboard": "claims", "dataset": "Daily claims", "value": 1000}
    show(monitor, "Daily claims", "SELECT * FROM gold.gone")
    monitor.next()
    failed = failure_metadata(failures_between(monitor.folder.ledger, monitor.night, monitor.night))["what failed"]
    assert "Daily claims" in {row.data["title"] for row in failed.records}
    assert not any(NAME in row.data.values() for row in failed.records)
