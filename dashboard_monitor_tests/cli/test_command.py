import subprocess
import sys

import pytest

from dashboard_monitor_tests.builders import board, data, tile


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tiles missing.json --duckdb warehouse.duckdb", "missing.json: No such file"),
        ("tiles claims.lvdash.json --duckdb missing.duckdb", "missing.duckdb: no such DuckDB file"),
        ("tiles claims.lvdash.json", "--duckdb DB or --project DIR"),
        ("tiles claims.lvdash.json --sql --now soon", "--now takes a time"),
        ("tiles claims.lvdash.json --sql --var catalog", "NAME=VALUE"),
        ("run --project elsewhere", "has no monitor.yaml"),
        ("run --from 2026-03-02", "both --from and --to"),
        ("run --from 2026-03-02 --to 2026-03-01", "before it starts"),
        ("flags", "no night has been run"),
        ("demo --dir .", "not an earlier demo"),
    ],
)
def test_bad_input_exits_2_with_the_cause(folder, command, monkeypatch, arguments, message):
    folder.dashboard(board(data(), tile("SUM(id)")))
    monkeypatch.chdir(folder.root)
    done = command(*arguments.split())
    assert (done.code, done.out) == (2, "")
    assert message in done.err
    assert "Traceback" not in done.err


def test_people_get_tables_in_which_titles_stay_text(folder):
    percent = {"format": {"type": "number-percent"}}
    path = folder.dashboard(
        board(data(), tile("AVG(id) / 100", title="[bold]Rate\x1b[2J", show=percent), tile("MAX(x)", "b"))
    )
    done = folder("tiles", path, "--slice-by", "status")
    assert done.code == 1
    assert all(text in done.out for text in ("[bold]Rate[2J", "10.5%", "denied 9%", "error"))
    assert "row count: 6" in folder("profile", path).out


def test_tiles_needs_no_dagster_and_leaves_the_database_alone(folder):
    path, database = folder.dashboard(board(data(), tile("SUM(id)"))), folder.root / "warehouse.duckdb"
    before = database.read_bytes()
    script = "import sys; sys.modules['dagster'] = None; from dashboard_monitor.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "tiles", path, "--duckdb", database], capture_output=True, text=True
    )
    assert (done.returncode, "63" in done.stdout, database.read_bytes() == before) == (0, True, True)


def test_a_tile_with_no_slices_says_that_it_has_no_rows(folder):
    file = folder.dashboard(board(data("SELECT * FROM gold.claims WHERE id < 0"), tile("COUNT(1)")))
    assert "by state no rows" in " ".join(folder("tiles", file, "--slice-by", "state").out.split())
