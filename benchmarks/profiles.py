"""`profile` against ydata-profiling in minimal mode. Takes the Python of an environment that has it."""

import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.measuring import (
    COMMAND,
    REAL_ROWS,
    best_of,
    flights_warehouse,
    process,
    python_peak_mb,
    write_dashboard,
)
from dashboard_monitor.collect.profiles import collect_profiles
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor.engines.duckdb.reader import open_reader
from dashboard_monitor.project.settings import ProfileSettings
from dashboard_monitor.queries.sources import Source
from dashboard_monitor_tests.builders import board, data

ROWS = "SELECT * FROM gold.flights"

# It prints the time of its statistics alone, with the rows already in memory. No report is rendered.
YDATA = """
import sys, time, pandas, ydata_profiling
rows = pandas.read_parquet(sys.argv[1])
start = time.perf_counter()
ydata_profiling.ProfileReport(rows, minimal=True, progress_bar=False).get_description()
print(time.perf_counter() - start)
"""


def statistics_alone(database):
    with open_reader(database) as warehouse:
        collect_profiles([Source(ROWS)], Runner(warehouse, datetime.now(UTC)), ProfileSettings())


def measure(folder, copies, ydata_python):
    database, parquet = flights_warehouse(folder / f"{copies}.duckdb", copies), folder / "flights.parquet"
    with connect(database, write=False) as connection:
        rows = connection.sql("SELECT * REPLACE (flight_date::TIMESTAMP AS flight_date) FROM gold.flights")
        rows.write_parquet(str(parquet))
    arguments = ["profile", write_dashboard(folder, "flights", board(data(ROWS))), "--duckdb", database, "--json"]
    ours, ours_alone = process(COMMAND, *arguments), best_of(3, lambda: statistics_alone(database))
    theirs = [process(ydata_python, "-c", YDATA, parquet, runs=1, YDATA_PROFILING_NO_ANALYTICS="1") for _ in range(3)]
    whole = min(run.seconds for run in theirs) / ours.seconds
    alone = min(float(run.out.splitlines()[-1]) for run in theirs) / ours_alone.seconds
    print(
        f"{REAL_ROWS * copies:>11,} rows: {ours.seconds:5.2f} s, faster than ydata-profiling by {whole:.1f}x as a "
        f"process and {alone:.1f}x in statistics alone, Python peak {python_peak_mb(*arguments):.1f} MB"
    )


if __name__ == "__main__":
    print("A profile of 10 columns")
    with tempfile.TemporaryDirectory() as scratch:
        for copies in (3, 30):
            measure(Path(scratch), copies, sys.argv[1])
