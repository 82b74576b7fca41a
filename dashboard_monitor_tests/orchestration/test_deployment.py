"""The manual's recipe, with the real daemon and web server, PostgreSQL, and an empty disk for every process."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
import requests
from dagster._core.scheduler.instigation import ScheduleInstigatorData
from ruamel.yaml import YAML

import dashboard_monitor
from dashboard_monitor_tests.alerts.conftest import SECRET
from dashboard_monitor_tests.alerts.servers import Endpoint, free_port, postgresql
from dashboard_monitor_tests.gate.conftest import BETTER, REPEATED
from dashboard_monitor_tests.orchestration.conftest import MEDALLION

SOURCE = Path(dashboard_monitor.__file__).parents[1]
RUNS = "{ runsOrError { ... on Runs { results { jobName status } } } }"
LOCATION = """
import os, shutil, tempfile
from dashboard_monitor import build_definitions

os.chdir(tempfile.mkdtemp(dir={scratch!r}))
defs = build_definitions(shutil.copytree({image!r}, "project"))
for sensor in defs.sensors:
    sensor._min_interval = 2  # so that the test does not spend its time between ticks
"""


def recipe():
    section = (SOURCE / "docs" / "dagster.md").read_text("utf-8").partition("## Deploying")[2]
    return re.findall(r"```ya?ml\n(.*?)```", section, re.DOTALL)


def start(running, program, *arguments, log):
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    process = subprocess.Popen(
        command, cwd=log.parent, stdout=log.open("ab"), stderr=subprocess.STDOUT, start_new_session=True
    )
    running.callback(process.wait)
    running.callback(os.killpg, process.pid, signal.SIGKILL)


def test_a_scheduled_night_is_held_told_retried_and_published_with_no_help(medallion, tmp_path_factory, monkeypatch):
    folder, now = medallion.folder, datetime.now(UTC)
    home, image, scratch = (tmp_path_factory.mktemp(name) for name in ("home", "image", "scratch"))
    log, port, (settings, instance_settings) = home / "dagster.log", free_port(), recipe()
    # These two files stand in for a warehouse, which every process can reach.
    stores = {
        "warehouse": {"duckdb": str(folder.root / "warehouse.duckdb")},
        "ledger": str(folder.root / "ledger.duckdb"),
    }
    medallion.declare(MEDALLION, hour=now.hour, replay={"every": "1m"}, **stores, **YAML(typ="safe").load(settings))
    assert medallion.night(now.date() - timedelta(days=2)) == {}
    medallion.load("bronze.claims", REPEATED)
    (image / "rules").mkdir()
    (image / "rules" / "routing.yaml").write_text("channels: {team: {webhook: {url_env: HOOK}}}")
    for name in ("monitor.yaml", "claims.lvdash.json"):
        (image / name).write_bytes((folder.root / name).read_bytes())
    (home / "dagster.yaml").write_text(instance_settings.replace("s3://your-bucket", str(home)))
    (home / "location.py").write_text(LOCATION.format(scratch=str(scratch), image=str(image)))

    def until(found):
        deadline = time.monotonic() + 400
        while time.monotonic() < deadline:
            with suppress(requests.ConnectionError):
                if result := found():
                    return result
            time.sleep(0.5)
        raise AssertionError(log.read_text()[-6000:])

    def told(event):
        return [each for request in hook.accepted for each in request.json["incidents"] if each["event"] == event]

    def ask(query):
        return requests.post(f"http://127.0.0.1:{port}/graphql", json={"query": query}, timeout=60).json()["data"]

    with ExitStack() as running:
        url, hook = running.enter_context(postgresql()), running.enter_context(Endpoint())
        dagster_url = url.replace("postgresql:", "postgresql+psycopg2:")
        variables = {"DAGSTER_HOME": home, "DAGSTER_DATABASE_URL": dagster_url, "OUTBOX_URL": url, "PYTHONPATH": SOURCE}
        for name, value in (variables | {"HOOK": f"{hook.url}/{SECRET}"}).items():
            monkeypatch.setenv(name, str(value))
        instance = running.enter_context(dg.DagsterInstance.get())
        start(running, "dagster-webserver", "-f", home / "location.py", "-h", "127.0.0.1", "-p", port, log=log)

        # A first daemon learns of the schedule. The second finds that this hour's tick has yet to be made.
        with ExitStack() as first:
            start(first, "dagster-daemon", "run", "-f", home / "location.py", log=log)
            (state,) = until(lambda: [s for s in instance.all_instigator_state() if s.instigator_name == "nightly"])
        earlier = ScheduleInstigatorData(state.instigator_data.cron_schedule, (now - timedelta(hours=2)).timestamp())
        instance.update_instigator_state(state.with_data(earlier))
        start(running, "dagster-daemon", "run", "-f", home / "location.py", log=log)

        (hold,) = until(lambda: told("opened"))
        assert "unique_id on silver.claims failed" in hold["title"]
        medallion.load("bronze.claims", BETTER)
        assert [each["id"] for each in until(lambda: told("resolved"))] == [hold["id"]]
        done = [(each["jobName"], each["status"]) for each in reversed(ask(RUNS)["runsOrError"]["results"])]

    assert (done[0], ("replay", "SUCCESS") in done) == (("publish", "FAILURE"), True)
    assert [(kpi.value, kpi.standing) for kpi in folder.kpis()] == [(36, "observed")]
    assert SECRET not in log.read_text()
