"""Loading the code location, a night, and the ledger's size, as history and tiles grow."""

import sys
import tempfile
from pathlib import Path

from benchmarks.app import LAST, TILES_ON_EACH, with_history
from benchmarks.measuring import COMMAND, process

LOAD = "import sys, dashboard_monitor; dashboard_monitor.build_definitions(sys.argv[1]).resolve_all_job_defs()"


def measure(dashboards, nights):
    with tempfile.TemporaryDirectory() as scratch:
        _, ledger = with_history(Path(scratch), dashboards, nights, duplicate_refund=False)
        load = process(sys.executable, "-c", LOAD, scratch, runs=1).seconds
        night = process(COMMAND, "run", "--project", scratch, "--date", LAST, "--json", runs=1).seconds
        size = ledger.store.path.stat().st_size / 2**20
    print(
        f"{dashboards * TILES_ON_EACH:>6,} tiles, {nights} nights: "
        f"load {load:.1f} s, night {night:.0f} s, ledger {size:,.0f} MB"
    )
    return night


if __name__ == "__main__":
    short, year = measure(100, 90), measure(100, 365)
    print(f"Four times the history takes {year / short:.2f}x the time")
    print(f"Ten times the tiles take {measure(1000, 90) / short:.1f}x the time")
