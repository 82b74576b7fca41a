"""A steady night of charts, as dashboards, tenants and rows grow. `--large` goes on to ten times as many."""

import json
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from pathlib import Path
from unittest.mock import patch

from benchmarks.measuring import write_dashboard
from dashboard_monitor.cli import collect_garbage_seldom
from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor.engines.duckdb.reader import DuckDBReader
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.past import PeriodValue
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.night.calendar import Nights
from dashboard_monitor.night.collection import run_collector
from dashboard_monitor.night.detection import run_detection
from dashboard_monitor.project.folder import load_project
from dashboard_monitor_tests.builders import bars, board, chart, data, line

NIGHT = date(2026, 3, 11)
ROWS_FOR_EACH = 3600

CHARTS = [
    *(
        bars(by, formula, f"{by} {formula}")
        for by in ("state", "channel")
        for formula in ("SUM(amount)", "AVG(amount)")
    ),
    *(line(unit, name=unit) for unit in ("DAY", "WEEK", "MONTH")),
    line("MONTH", name="stacked", color="state"),
    chart("pivot", {"state": "state", "channel": "channel", "n": "COUNT(1)"}, "pivot"),
    chart("table", {"day": "day", "amount": "amount"}, "table", raw=True),
]


def make_project(root, dashboards, tenants, rows):
    """Each dashboard, or each tenant, has rows of its own over 90 days."""
    owners = max(dashboards, tenants)
    with connect(root / "warehouse.duckdb", write=True) as connection:
        connection.execute(
            f"""CREATE SCHEMA gold; CREATE TABLE gold.sales AS
            SELECT 't' || owner AS owner, DATE '{NIGHT}' - (n % 90)::INT AS day, 's' || n // 90 % 5 AS state,
              'c' || n // 450 % 2 AS channel, 100 + hash(owner, n) % 10 AS amount
            FROM range({owners}) AS owners(owner), range({rows}) AS rows(n)"""
        )
    for number in range(dashboards):
        owner = "__aibi_external_value" if tenants else f"'t{number}'"
        sql = f"SELECT * FROM gold.sales WHERE day < current_date() AND owner = {owner}"
        write_dashboard(root, f"board{number}", board(data(sql), *CHARTS))
    settings = {"warehouse": {"duckdb": "warehouse.duckdb"}, "dashboards": ["*.lvdash.json"]}
    viewers = {"viewers": {"all": {"query": "SELECT owner FROM gold.sales"}}} if tenants else {}
    (root / "monitor.yaml").write_text(json.dumps(settings | viewers))


def run_night(root, night, *, detect):
    """Its queries, its seconds collecting and in all, and the periods that it stored."""
    collect_garbage_seldom()
    project, nights = load_project(root), Nights(night, night, observed=True)
    ledger, start = project_ledger(project), time.perf_counter()
    with patch.object(DuckDBReader, "query", autospec=True, side_effect=DuckDBReader.query) as query:
        report = run_collector(Stage.CHARTS, project, ledger, nights)
    collecting = time.perf_counter() - start
    if report.failures:
        raise RuntimeError(report.failures[0].message)
    if detect:
        run_detection(project, ledger, nights)
    return query.call_count, collecting, time.perf_counter() - start, len(ledger.current(PeriodValue, night, night))


def measure(dashboards, tenants, rows=ROWS_FOR_EACH):
    # Each night has a process of its own, as a real one does, or the second would find its dashboards compiled.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        make_project(Path(scratch), dashboards, tenants, rows)
        *_, stored_at_first = fresh.submit(run_night, scratch, NIGHT - timedelta(days=1), detect=False).result()
        queries, collecting, seconds, stored = fresh.submit(run_night, scratch, NIGHT, detect=True).result()
    print(
        f"{dashboards:,} dashboards, {tenants:,} tenants, {rows * max(dashboards, tenants):,} rows: "
        f"{queries:,} queries, {seconds:.0f} s ({collecting:.0f} s collecting), "
        f"periods stored {stored_at_first:,} and then {stored:,}",
        flush=True,
    )
    return seconds


if __name__ == "__main__":
    for size in (lambda tenths: (10 * tenths, 0), lambda tenths: (1, 20 * tenths)):
        small, usual = measure(*size(1)), measure(*size(10))
        print(f"Ten times as many take {usual / small:.1f}x the time")
        print(f"Ten times the rows take {measure(*size(10), 10 * ROWS_FOR_EACH) / usual:.1f}x the time")
        if "--large" in sys.argv:
            print(f"Ten times as many again take {measure(*size(100)) / usual:.1f}x the time")
