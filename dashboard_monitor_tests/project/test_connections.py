import subprocess
import sys

import pytest

from dashboard_monitor.errors import InputError
from dashboard_monitor_tests.builders import board, data, tile

DATABRICKS = {"warehouse_id": "abc", "catalog": "main"}


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"warehouse": {"duckdb": "w.duckdb", "databricks": DATABRICKS}}, "exactly one of duckdb and databricks"),
        ({"warehouse": {"databricks": DATABRICKS | {"token": "x"}}}, "did you mean 'token_env'"),
        ({"warehouse": {"databricks": DATABRICKS | {"token_env": "dapi123"}}}, "token_env"),
        ({"warehouse": {"databricks": DATABRICKS | {"tags": {"a": "*/ x"}}}}, "tags"),
        ({"dashboards": [{"id": "abc"}]}, "need warehouse.databricks"),
        ({"dashboards": [{"id": "../abc"}]}, "id"),
        ({"dashboards": [{"id": "abc", "name": "Claims"}]}, "exactly one of id, name, folder and bundle"),
        ({"ledger": {"schema": "audit"}}, "needs warehouse.databricks"),
    ],
)
def test_a_wrong_connection_is_refused(empty_folder, settings, complaint):
    empty_folder.configure(**settings)
    with pytest.raises(InputError, match=complaint) as raised:
        _ = empty_folder.project
    assert "dapi123" not in str(raised.value)


def test_the_ledger_follows_the_warehouse(empty_folder):
    empty_folder.configure(warehouse={"databricks": DATABRICKS})
    assert empty_folder.project.settings.ledger_place == "main.dashboard_monitor"


def test_without_the_extra_a_command_says_what_to_install(empty_folder):
    empty_folder.configure(warehouse={"databricks": DATABRICKS})
    script = "import sys; sys.modules['databricks'] = None; from dashboard_monitor.cli import main; main()"
    command = [sys.executable, "-c", script, "doctor", "--project", empty_folder.root]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert (finished.returncode, "pip install '.[databricks]'" in finished.stderr) == (2, True)


def test_doctor_examines_a_project_on_duckdb_too(folder):
    folder.dashboard(board(data(), tile("SUM(amount)")))
    assert folder("doctor").code == 0
    folder.dashboard(board(data("SELECT * FROM gold.totals"), tile("COUNT(*)")))
    assert folder("doctor").code == 1
    folder.configure(tables={"gold.totals": {"sql": "SELECT 1 AS n"}})
    finished = folder("doctor", "--json")
    assert (finished.code, finished.json[-1]["outcome"]) == (0, "not_evaluated")
