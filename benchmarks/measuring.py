"""Timing whole processes, and the data that the benchmarks share."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from dashboard_monitor.demo.feed import real_feed
from dashboard_monitor.engines.duckdb.files import connect

COMMAND = Path(sys.executable).with_name("dashboard-monitor")
REAL_ROWS = 336_776


class Measured(NamedTuple):
    seconds: float
    out: str


def best_of(runs, work):
    """The shortest time, and the last result."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return Measured(min(times), result)


def process(*arguments, runs=3, **environment):
    def run():
        done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, env=os.environ | environment)
        if done.returncode:
            sys.exit(f"{arguments[:2]} exited {done.returncode}: {done.stderr[-2000:]}")
        return done.stdout

    return best_of(runs, run)


def python_peak_mb(*arguments):
    """The most that the command's own Python objects held at once. The engine's memory is not counted."""
    script = (
        "import atexit, sys, tracemalloc; from dashboard_monitor.cli import main; tracemalloc.start(); "
        "atexit.register(lambda: print(tracemalloc.get_traced_memory()[1])); main()"
    )
    return int(process(sys.executable, "-c", script, *arguments, runs=1).out.splitlines()[-1]) / 2**20


def flights_warehouse(path, copies):
    """gold.flights holds the real flights `copies` times over, beside gold.planes and gold.airports."""
    feed = real_feed()
    with connect(path, write=True) as connection:
        connection.execute("CREATE SCHEMA gold")
        for name, rows in vars(feed).items():
            connection.register(f"real_{name}", rows)
        connection.execute(
            f"""CREATE TABLE gold.planes AS FROM real_planes;
            CREATE TABLE gold.airports AS FROM real_airports;
            CREATE TABLE gold.flights AS
            SELECT copy, make_date(year, month, day) AS flight_date, carrier, origin, dest, tailnum,
                   dep_delay, arr_delay, air_time, distance
            FROM range({copies}) AS copies(copy), real_flights ORDER BY flight_date"""
        )
    return path


def write_dashboard(folder, name, definition):
    path = folder / f"{name}.lvdash.json"
    path.write_text(json.dumps(definition))
    return path
