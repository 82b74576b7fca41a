"""A whole night of 100 dashboards and 2,000 tiles, through Dagster."""

import json
import tempfile
from pathlib import Path

from benchmarks.measuring import COMMAND, REAL_ROWS, flights_warehouse, process, python_peak_mb, write_dashboard
from benchmarks.tiles import TILES
from dashboard_monitor_tests.builders import between, board, data, param, tile

DASHBOARDS, TILES_EACH = 100, 20
SQL = """SELECT f.*, p.seats FROM gold.flights f LEFT JOIN gold.planes p USING (tailnum)
WHERE flight_date BETWEEN :days.min AND :days.max"""


def write_project(folder, copies):
    """No two dashboards share a dataset: each looks back a different number of days."""
    flights_warehouse(folder / "warehouse.duckdb", copies)
    (folder / "monitor.yaml").write_text(
        "{warehouse: {duckdb: warehouse.duckdb}, dashboards: '*.json', slice_by: [origin]}"
    )
    files = []
    for number in range(DASHBOARDS):
        dataset = data(SQL, param("days", between(f"now-{number + 1}d/d", "now-1d/d")))
        widgets = [
            tile(formula, f"w{number}_{n}", where=where) for n, (formula, where) in enumerate(TILES[:TILES_EACH])
        ]
        files.append(write_dashboard(folder, f"board{number}", board(dataset, *widgets)))
    return files


def measure(folder, copies):
    files = write_project(folder, copies)
    compiling = process(COMMAND, "tiles", *files, "--sql", "--json", runs=1)
    arguments = ["run", "--project", folder, "--date", "2013-12-31", "--json"]
    night = process(COMMAND, *arguments, runs=1)
    print(
        f"{REAL_ROWS * copies:>11,} rows: compiling {len(json.loads(compiling.out)):,} tiles "
        f"{compiling.seconds:.1f} s, the night {night.seconds:.0f} s, Python peak {python_peak_mb(*arguments):.0f} MB"
    )
    return night.seconds


if __name__ == "__main__":
    print(f"A night of {DASHBOARDS} dashboards")
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        before = measure(Path(small), 1)
        print(f"10x the rows take {measure(Path(large), 10) / before:.1f}x the time")
