"""The recipes in docs/dbt.md, as they are printed there, on real dbt."""

import runpy
import shutil
from pathlib import Path

import dagster as dg

from dashboard_monitor_tests.conftest import Folder
from dashboard_monitor_tests.dbt.conftest import block


def test_a_duplicate_load_is_held_and_the_view_shows_the_last_good_number(team, command):
    team.load("(2, 'CA', 20)")
    first = team.night()
    assert first.returncode == 0, first.stderr
    assert "does not run the dbt test no_refunds: it is a singular test" in first.stderr
    assert team.shown == 120
    totals = team.monitor.project.settings.tables["gold.totals"]
    assert (totals.owner, totals.description, totals.upstream) == ("claims-team", "Paid by state.", ("dbt.claims",))
    outcomes = {v["check"]: (v["outcome"], v["blocking"]) for v in team.monitor("gate", "gold.totals", "--json").json}
    assert sorted(outcomes.values()) == [("failed", False), *[("passed", True)] * 3]

    team.load("(2, 'CA', 20)")
    second = team.night()
    assert second.returncode == 1 and "source_unique_raw_claims_id on raw.claims failed" in second.stderr
    assert (team.shown, team.monitor.sql("FROM dbt_staged.overall")) == (120, [(140,)])
    held = {each["subject"]: each["dashboards"] for each in team.monitor("status", "--json").json if "due" in each}
    assert held == {"gold.totals": [], "gold.overall": ["claims"]}

    started = command("init", "fresh", "--dbt", "analytics/target/manifest.json")
    assert "Tables: 5. Checks: 4. To publish: 2." in started.out and "no_refunds" in started.out
    assert Folder(Path("fresh"), command).project.dbt.staged["gold.totals"] == "dbt_staged.totals"


def test_without_the_macro_the_way_round_the_gate_is_named(team):
    shutil.rmtree(team.analytics / "macros")
    assert team.run("dbt run").returncode == 0
    finished = team.monitor("publish")
    assert finished.code == 1 and "claims -> dbt.report -> dbt_staged.overall" in finished.err
    assert team.monitor("status", "--json").json[0]["kind"] == "bypass"


def test_the_same_under_dagster_dbt(team):
    assert team.run("dbt parse").returncode == 0
    Path("definitions.py").write_text(block("python"))
    job = runpy.run_path("definitions.py")["defs"].resolve_implicit_global_asset_job_def()
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        assert job.execute_in_process(instance=instance).success
        assert team.shown == 100
        team.load("(1, 'TX', 100)")
        (failure,) = job.execute_in_process(instance=instance, raise_on_error=False).get_step_failure_events()
    assert failure.step_key == "published" and "are held" in failure.step_failure_data.error.cause.message
    assert (team.shown, team.monitor.sql("FROM dbt_staged.overall")) == (100, [(200,)])


def test_rows_that_dbt_left_behind_are_not_published(team):
    build = block("sh", "dbt run").splitlines()[0]
    team.night()
    team.load("(1, 'TX', 100)")
    assert team.run(build).returncode == 0 and team.monitor("publish").code == 1
    team.monitor.sql("DELETE FROM raw.claims WHERE rowid = 1")
    assert "is not known to have built it since" in team.monitor("publish").err
    (team.analytics / "models/claims.sql").write_text("SELECT missing")
    assert team.run(build).returncode == 1
    assert "dbt did not build dbt_staged.totals: its last result is skipped" in team.monitor("publish").err
    assert team.shown == 100
