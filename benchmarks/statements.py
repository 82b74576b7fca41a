"""The statements that a steady night of the demo sends to a warehouse, counted on the Databricks stand-in.

With --list it prints each of them first.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.measuring import COMMAND
from dashboard_monitor_tests.conftest import Folder
from dashboard_monitor_tests.databricks.conftest import PYSAIL_PYTHON, Workspace
from dashboard_monitor_tests.databricks.demo import NIGHTS, demo_on, longest_chain
from dashboard_monitor_tests.databricks.stand_in.engines import Engines
from dashboard_monitor_tests.databricks.stand_in.server import TOKEN


def steady_night(workspace, root):
    folder = demo_on(workspace, Folder(root, None))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DATABRICKS_")}
    for night in NIGHTS:
        workspace.warehouse.statements.clear()
        subprocess.run(
            [COMMAND, "run", "--project", folder.root, "--date", night],
            env=environment | {"DATABRICKS_TOKEN": TOKEN, "NO_PROXY": "127.0.0.1"},
            capture_output=True,
            check=True,
        )
    return workspace.warehouse.sent("")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        engines = Engines(Path(scratch), PYSAIL_PYTHON)
        workspace = Workspace(engines)
        try:
            sent = steady_night(workspace, Path(scratch) / "demo")
        finally:
            workspace.stop()
            engines.stop()
    for statement in sent if "--list" in sys.argv else ():
        print(f"{statement.purpose:<8}", " ".join(statement.sql.partition("\n")[2].split())[:2000])
    for purpose, count in Counter(statement.purpose for statement in sent).most_common():
        print(f"{count:>4} for the {purpose}")
    print(f"{len(sent)} statements in a steady night, and {longest_chain(sent)} in the longest serial chain")


if __name__ == "__main__":
    main()
