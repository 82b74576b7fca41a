"""`tiles`, as a whole process, against a query for each tile and against one read of the data."""

import json
import math
import tempfile
from itertools import product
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
from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor_tests.builders import board, data, tile

ROWS = "SELECT * FROM gold.flights LEFT JOIN (SELECT tailnum, seats, engine FROM gold.planes) USING (tailnum)"
FORMULAS = [
    "COUNT(*)", "SUM(distance)", "SUM(distance * seats)", "AVG(dep_delay)", "MAX(arr_delay)", "AVG(air_time)",
    "COUNT_IF(arr_delay < 15) / COUNT(arr_delay)", "COUNT(DISTINCT dest)",
]  # fmt: skip
TILES = list(product(FORMULAS, ["TRUE", "distance >= 1000", "carrier IN ('AA', 'DL')"]))
SLICE_BY = ["origin", "engine"]


def query_for_each_tile(database):
    with connect(database, write=False) as connection:
        for (formula, where), column in product(TILES, SLICE_BY):
            connection.execute(f"SELECT {column}, {formula} FROM ({ROWS}) WHERE {where} GROUP BY 1").fetchall()
        return [connection.execute(f"SELECT {f} FROM ({ROWS}) WHERE {where}").fetchone()[0] for f, where in TILES]


def one_read(database):
    columns = "distance|seats|dep_delay|arr_delay|air_time|dest|carrier|origin|engine"
    with connect(database, write=False) as connection:
        connection.execute(f"SELECT MAX(COLUMNS('^({columns})$')) FROM ({ROWS})").fetchall()


def measure(folder, copies):
    database = flights_warehouse(folder / f"{copies}.duckdb", copies)
    widgets = [
        tile(formula, f"w{n}", where=None if where == "TRUE" else where) for n, (formula, where) in enumerate(TILES)
    ]
    file = write_dashboard(folder, "fleet", board(data(ROWS), *widgets))
    arguments = ["tiles", file, "--duckdb", database, "--json", *(f"--slice-by={column}" for column in SLICE_BY)]
    apart, read = best_of(2, lambda: query_for_each_tile(database)), best_of(3, lambda: one_read(database))
    ours = process(COMMAND, *arguments)
    if not all(math.isclose(row["value"], value) for row, value in zip(json.loads(ours.out), apart.out, strict=True)):
        raise SystemExit("the two ways disagree")
    print(
        f"{REAL_ROWS * copies:>11,} rows: {ours.seconds:5.2f} s, {apart.seconds / ours.seconds:.1f}x faster than "
        f"a query for each tile, {ours.seconds / read.seconds:.1f} reads' time, "
        f"Python peak {python_peak_mb(*arguments):.1f} MB"
    )


if __name__ == "__main__":
    print(f"{len(TILES)} tiles, in total and by {len(SLICE_BY)} columns")
    with tempfile.TemporaryDirectory() as scratch:
        for copies in (10, 100):
            measure(Path(scratch), copies)
