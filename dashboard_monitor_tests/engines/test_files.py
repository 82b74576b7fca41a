import subprocess
import sys

import pytest

from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor.errors import EngineError
from dashboard_monitor_tests.builders import board, data, tile

HOLDER = "import duckdb, sys, time; c = duckdb.connect(sys.argv[1]); print(flush=True); input(); time.sleep(0.5)"


def test_a_file_in_use_is_waited_for_but_not_for_ever(tmp_path):
    path = tmp_path / "gold.duckdb"
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        with pytest.raises(EngineError, match="still in use"), connect(path, write=False, wait=0.2):
            pass
        holder.stdin.write(b"\n")
        holder.stdin.flush()
        with connect(path, write=True) as connection:
            connection.execute("CREATE SCHEMA gold; CREATE TABLE gold.t AS SELECT 1")
            assert connection.execute("FROM gold.t").fetchall() == [(1,)]


def test_no_extension_is_ever_downloaded(tmp_path):
    with connect(tmp_path / "w.duckdb", write=True) as connection:
        settings = (
            "SELECT current_setting('autoinstall_known_extensions'), current_setting('autoload_known_extensions')"
        )
        assert connection.execute(settings).fetchall() == [(False, False)]


def test_an_empty_file_left_by_a_kill_stops_no_run(empty_folder):
    (empty_folder.root / "c.csv").write_text("id\n1\n")
    empty_folder.configure(tables={"bronze.c": {"files": "c.csv"}})
    empty_folder.dashboard(board(data("SELECT * FROM bronze.c"), tile("SUM(id)")))
    (empty_folder.root / ".monitor").mkdir()
    for name in ("warehouse.duckdb", ".monitor/ledger.duckdb"):
        (empty_folder.root / name).touch()
    assert empty_folder("run", "--date", "2026-03-14").code == 0
    assert [kpi.value for kpi in empty_folder.kpis()] == [1]
