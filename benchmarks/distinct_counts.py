"""Tiles beside a distinct count: partial aggregates that group by the counted column, against the plain form."""

import math
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.measuring import write_dashboard
from dashboard_monitor.collect.cardinality import counts_many_values
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.loading import read_file
from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor.engines.duckdb.reader import open_reader
from dashboard_monitor.project.settings import Deployment
from dashboard_monitor.queries.partials import rolled_up_statement
from dashboard_monitor.queries.slicing import slice_statement
from dashboard_monitor.queries.statements import fused_statement
from dashboard_monitor_tests.builders import board, data, tile

ROWS = 10_000_000
VALUES = (100, 10_000, 100_000, ROWS)
SLICE_BY = ("state", "channel")
OTHER_TILES = [
    tile(formula, f"{formula} {where}", where=where)
    for formula in ("COUNT(*)", "SUM(amount)", "AVG(amount)", "MAX(amount)")
    for where in (None, "amount > 50", "channel = 'c1'")
]


def make_warehouse(path):
    customers = ", ".join(f"n * 7919 % {values} * 1000003 AS one_of_{values}" for values in VALUES)
    with connect(path, write=True) as connection:
        connection.execute(
            f"""CREATE SCHEMA gold; CREATE TABLE gold.sales AS
            SELECT 's' || hash(n, 1) % 10 AS state, 'c' || hash(n, 2) % 3 AS channel,
              (hash(n, 3) % 100)::INT AS amount, {customers}
            FROM range({ROWS}) AS rows(n)"""
        )
    return path


def cpu_seconds(warehouse, sql):
    start = time.process_time()
    rows = warehouse.query(sql)
    return time.process_time() - start, [value for row in rows for value in row]


def compare(warehouse, plain_sql, grouped_sql):
    (plain, expected), (grouped, found) = cpu_seconds(warehouse, plain_sql), cpu_seconds(warehouse, grouped_sql)
    if not all(one == other or math.isclose(one, other) for one, other in zip(expected, found, strict=True)):
        raise SystemExit("the two ways disagree")
    return f"{plain:.2f} s plain, {grouped:.2f} s grouped"


def measure(folder, warehouse, values):
    definition = board(data("SELECT * FROM gold.sales"), tile(f"COUNT(DISTINCT one_of_{values})"), *OTHER_TILES)
    plans = tuple(each.plan for each in read_file(write_dashboard(folder, "sales", definition), {}).tiles(Deployment()))
    runner, source = Runner(warehouse, datetime.now(UTC)), plans[0].source
    schema = tuple(runner.describe(source))
    totals = compare(warehouse, fused_statement(plans)[0], rolled_up_statement(plans, schema)[0])
    slices = compare(
        warehouse, *(slice_statement(plans, schema, SLICE_BY, 200, may_roll_up=may).sql for may in (False, True))
    )
    chosen = "plain" if counts_many_values(plans[0].aggregates, source, runner) else "grouped"
    print(f"{values:>10,} values: totals {totals}; slices {slices}; the monitor takes {chosen}", flush=True)


if __name__ == "__main__":
    print(f"CPU time of {len(OTHER_TILES) + 1} tiles over {ROWS:,} rows")
    with tempfile.TemporaryDirectory() as scratch, open_reader(make_warehouse(Path(scratch) / "w.duckdb")) as reader:
        for values in VALUES:
            measure(Path(scratch), reader, values)
