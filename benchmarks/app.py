"""How long the app's pages take, over HTTP, with 2,000 tiles and a year of history.

One night is really run. The rest of the year is copied from it, with noise, straight into the ledger.
"""

import subprocess
import sys
import tempfile
import time
from datetime import date
from pathlib import Path
from statistics import median
from unittest.mock import patch

import httpx

from benchmarks.measuring import COMMAND, write_dashboard
from dashboard_monitor.app.access import Access
from dashboard_monitor.app.server import serving
from dashboard_monitor.cli import collect_garbage_seldom
from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor.ledger.incidents import open_incidents
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import flags_between
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.ledger.suppressions import save_suppression
from dashboard_monitor.model.incidents import HOLD
from dashboard_monitor.night.calendar import Nights
from dashboard_monitor.night.detection import run_detection
from dashboard_monitor.project.folder import load_project
from dashboard_monitor.project.rules import Suppression
from dashboard_monitor_tests.builders import board, data, tile

DASHBOARDS, TILES_ON_EACH, NIGHTS, SUPPRESSIONS, RUNS = 100, 20, 365, 50, 5
LAST = date(2025, 12, 31)
LAST_30_DAYS = "day BETWEEN current_date() - 30 AND current_date() - 1"
"""No flag is ever mended or accepted, so every tile covers a month of flagged days."""
LIMIT_SECONDS = 0.5
"""For a page's slowest load."""

SETTINGS = f"""
warehouse: {{duckdb: warehouse.duckdb}}
dashboards: ['*.lvdash.json']
slice_by: [state]
end_date: {LAST}
tables:
  silver.refunds: {{checks: [{{unique: [id]}}]}}
  gold.refunds: {{sql: SELECT * FROM silver.refunds}}
"""
WAREHOUSE = """
CREATE SCHEMA gold; CREATE SCHEMA silver;
CREATE TABLE gold.claims AS
SELECT n AS id, ['TX', 'CA', 'NV', 'NY', 'WA'][n % 5 + 1] AS state, n % 97 AS kind, 10.0 + n % 13 AS amount,
  DATE '2025-12-31' - (n % 30)::INT AS day
FROM range(5000) AS rows(n);
CREATE TABLE silver.refunds AS SELECT 1 AS id
"""


def with_history(root, dashboards, nights, *, duplicate_refund, window="TRUE"):
    """A project whose ledger has what the collectors found on each of `nights`."""
    (root / "monitor.yaml").write_text(SETTINGS)
    (root / "rules").mkdir()
    metrics = "".join(f"  metric_{n}: {{titles: [Measure {n}-0, Measure {n}-1]}}\n" for n in range(20))
    (root / "rules" / "metrics.yaml").write_text(f"metrics:\n{metrics}")
    with connect(root / "warehouse.duckdb", write=True) as connection:
        connection.execute(WAREHOUSE)
        if duplicate_refund:
            connection.execute("INSERT INTO silver.refunds VALUES (1)")
    for number in range(dashboards):
        tiles = [
            tile(f"SUM(amount + {n // 2})", f"w{number}_{n}", title=f"Measure {number}-{n}")
            for n in range(TILES_ON_EACH)
        ]
        dataset = data(f"SELECT * FROM gold.claims WHERE kind <> {number} AND {window}")
        write_dashboard(root, f"board_{number:03}", board(dataset, *tiles))
    project = load_project(root)
    ledger = project_ledger(project)
    subprocess.run([COMMAND, "run", "--project", root, "--date", str(LAST)], capture_output=True, check=False)
    with connect(ledger.store.path, write=True) as connection:
        noise = "value * (1 + (hash(back, split_part(entity, '/', 1)) % 100) / 5000) AS value"
        window_then = "first_day - back::INT AS first_day, last_day - back::INT AS last_day"
        _copy_back(connection, "observations", f"{noise}, {window_then}", nights)
        _copy_back(connection, "runs", "ran_at AS ran_at", nights)
    return project, ledger


def build(root):
    project, ledger = with_history(root, DASHBOARDS, NIGHTS, duplicate_refund=True, window=LAST_30_DAYS)
    tonight = Nights(LAST, LAST, observed=True)
    with connect(ledger.store.path, write=True) as connection:
        spoilt = f"date = '{LAST}' AND entity LIKE 'widget:%\\_7' ESCAPE '\\' AND entity < 'widget:board_030'"
        connection.execute(f"UPDATE observations SET value = value * 2 WHERE {spoilt}")
    run_detection(project, ledger, tonight)
    with connect(ledger.store.path, write=True) as connection:
        connection.execute(f"DELETE FROM runs WHERE date < '{LAST}'")
        _copy_back(connection, "runs", "ran_at AS ran_at")
        _copy_back(connection, "results", "incident || '-' || back AS incident, since - back::INT AS since")
        _copy_back(connection, "incident_history", "id || '-' || back AS id, 'resolved' AS state")
    for number in range(SUPPRESSIONS):
        scope = {"dashboard": f"board_{number:03}", "slice": "TX"} if number % 5 else {"widget": f"w{number}_7"}
        noise = Suppression(name=f"noise-{number}", scope=scope, reason="Known noise.", owner="analytics")
        save_suppression(ledger, noise, author="benchmark", based_on=0)
    return ledger


def _copy_back(connection, table, changes, nights=NIGHTS):
    """Oldest first, as nightly runs would have written them."""
    connection.execute(
        f"INSERT INTO {table} SELECT t.* REPLACE (date - back::INT AS date, {changes}) "
        f"FROM {table} AS t, range(1, {nights}) AS nights(back) ORDER BY back DESC, t.rowid"
    )


def measure(client, method, path, form=None, runs=RUNS):
    times = []
    for run in range(runs):
        with patch.object(Ledger, "rows", autospec=True, side_effect=Ledger.rows) as select:
            start = time.perf_counter()
            # The same form again would be taken for a double click.
            page = client.request(method, path, data=form and form | {"run": run}, follow_redirects=True)
            while "Refresh" in page.headers:
                page = client.get(page.url)
            page.raise_for_status()
            times.append(time.perf_counter() - start)
    return median(times), max(times), select.call_count


def report(root, ledger):
    incidents = {each.type: each.id for each in open_incidents(ledger)}
    pages = {
        "Overview": "/",
        "Overview, last page": "/?page=99",
        "Incidents": "/incidents",
        "Resolved incidents": "/incidents?resolved=true",
        "A dashboard": "/dashboard?name=board_001",
        "A widget": "/widget?id=board_001/main/w1_7",
        "A hold's incident": f"/incidents/{incidents[HOLD]}",
        "A flag's incident": f"/incidents/{incidents['ANOMALY']}",
        "Holds": "/holds",
        "A release's review": "/holds/release?table=gold.refunds",
        "Rules": "/rules",
        "A rule's form": "/rules/edit?name=tile-band",
        "Suppressions": "/suppressions",
        "A suppression's form": "/suppressions/edit?name=noise-1",
        "Metrics": "/metrics",
        "History": "/history",
    }
    edit = {"name": "tile-band", "based_on": 1, "type": "ANOMALY", "enabled": "on", "test": "band", "band.width": 3}
    narrow = edit | {"name": "narrow", "based_on": 0, "scope.dashboard": "board_001"}
    with (
        serving(root, Access(port=0)) as running,
        httpx.Client(base_url=running.url, timeout=None, trust_env=False) as client,
    ):
        timed = {name: measure(client, "GET", path) for name, path in pages.items()}
        timed["Backtest, one dashboard"] = measure(client, "POST", "/rules/edit", narrow)
        timed["Backtest, every tile"] = measure(
            client, "POST", "/rules/edit", edit | {"action": "backtest-all"}, runs=1
        )
    print(
        f"{DASHBOARDS * TILES_ON_EACH:,} tiles, {NIGHTS} nights, {len(flags_between(ledger, LAST, LAST))} flags a night"
    )
    print(f"{'':26}{'median':>9}{'slowest':>9}{'selects':>9}")
    for name, (usual, slowest, selects) in timed.items():
        print(f"{name:26}{usual:8.2f}s{slowest:8.2f}s{selects:9}")
    return [name for name in pages if timed[name][1] >= LIMIT_SECONDS]


def main():
    collect_garbage_seldom()  # as the command that serves the app does
    with tempfile.TemporaryDirectory() as folder:
        if slow := report(Path(folder), build(Path(folder))):
            sys.exit(f"Over {LIMIT_SECONDS} s: {', '.join(slow)}")


if __name__ == "__main__":
    main()
