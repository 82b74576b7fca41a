"""Real processes, killed or starved. Gold and the ledger stay whole, and the next run recovers unaided."""

import random
import resource
import subprocess
import sys
import time
from datetime import date

import dagster as dg
import pytest

from dashboard_monitor_tests.builders import board, data, tile

NIGHT = date(2026, 3, 14)
OLD_ROWS, NEW_ROWS = 300_000, 310_000
MAIN = "from dashboard_monitor.cli import main; main()"


@pytest.fixture
def folder(empty_folder):
    """One night is published, and silver has grown since."""
    rows = "SELECT range AS id, md5(range::TEXT) AS code FROM range({}, {})"
    empty_folder.sql(f"CREATE SCHEMA silver; CREATE TABLE silver.t AS {rows.format(0, OLD_ROWS)}")
    empty_folder.configure(tables={"gold.t": {"sql": "SELECT * FROM silver.t", "checks": [{"unique": ["id"]}]}})
    empty_folder.dashboard(board(data("SELECT id FROM gold.t"), tile("COUNT(1)")))
    assert empty_folder("run", "--date", "2026-03-13").code == 0
    empty_folder.sql(f"INSERT INTO silver.t {rows.format(OLD_ROWS, NEW_ROWS)}")
    return empty_folder


def start(folder, night=NIGHT, *options, **more):
    arguments = [sys.executable, "-c", MAIN, "run", "--project", folder.root, "--date", str(night), *options]
    return subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **more)


def assert_whole(folder):
    assert folder.sql("SELECT count(*) FROM gold.t")[0][0] in (OLD_ROWS, NEW_ROWS)
    assert [kpi.value for kpi in folder.kpis(None, date(2026, 3, 13))] == [OLD_ROWS]


def assert_recovers(folder):
    assert folder("run", "--date", NIGHT).code == 0
    assert folder.sql("SELECT count(*) FROM gold.t") == [(NEW_ROWS,)]
    assert [kpi.value for kpi in folder.kpis(NIGHT, NIGHT)] == [NEW_ROWS]


def test_runs_killed_at_random_points(folder):
    rng = random.Random(1)
    for steps in sorted(rng.sample(range(1, 8), 4)):
        with start(folder, NIGHT, "--verbose") as run:
            started = (line for line in run.stderr if "STEP_START" in line)
            assert [next(started) for _ in range(steps)]
            time.sleep(rng.random() / 5)
            run.kill()
        assert_whole(folder)
    assert_recovers(folder)
    with dg.DagsterInstance.from_config(str(folder.root / ".monitor" / "dagster")) as instance:
        assert all(run.is_finished for run in instance.get_runs())  # or the daemon's queue would wait for ever


def test_a_disk_with_no_room(folder):
    def no_file_may_grow():
        size = (folder.root / "warehouse.duckdb").stat().st_size // 4
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    with start(folder, preexec_fn=no_file_may_grow) as run:
        complaint = run.stderr.read()
    assert (run.returncode, "Traceback" in complaint) == (3, False), complaint
    assert_whole(folder)
    assert_recovers(folder)
