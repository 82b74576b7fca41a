"""The examples in docs/extending.md run as they are written."""

import pytest
from ruamel.yaml import YAML

from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs" / "extending.md"


def follow(folder, file):
    """Write the Python example whose first line names this file, and the last YAML example that uses it."""
    (source,) = (block for block in blocks(PAGE, "python") if block.startswith(f"# {file}\n"))
    (folder.root / file).write_text(source)
    examples = map(YAML(typ="safe").load, blocks(PAGE, "yaml"))
    folder.configure(**[example for example in examples if file in example.get("extensions", ())][-1])


def gate_claims(folder, rows):
    """The exit code, and each check's message."""
    folder.sql(f"CREATE SCHEMA silver; CREATE TABLE silver.claims AS FROM (VALUES {rows}) t(id, state, amount)")
    done = folder("gate", "silver.claims", "--json")
    return done.code, {row["check"]: row["message"] for row in done.json}


def test_a_row_check(empty_folder):
    follow(empty_folder, "my_checks.py")
    code, messages = gate_claims(empty_folder, "(1, 'TX', 10), (2, 'Texas', 20), (3, 'Ohio', 0)")
    assert code == 1
    assert messages["max_length_state"] + "\n" in blocks(PAGE, "text")


@pytest.mark.parametrize(("amount", "code"), [(99, 1), (100, 0)])
def test_a_check_that_measures(empty_folder, amount, code):
    follow(empty_folder, "totals.py")
    found = gate_claims(empty_folder, f"(1, 'TX', {amount})")
    assert found == (code, {"not_empty": "1 row", "min_total": f"the total is {amount}"})


def test_a_detector_opens_an_incident_and_ends_it(folder):
    follow(folder, "shares.py")
    states = []
    for night, share in (("2026-03-13", 101), ("2026-03-14", 100)):
        folder.dashboard(board(data(), tile(f"MAX({share})", title="Paid Share")))
        folder("run", "--date", night)
        states += [(each["state"], each["message"]) for each in folder("incidents", "--json").json]
    message = "Paid Share is 101, and a share can be at most 100."
    assert states == [("opened", message), ("resolved", message)]


def test_a_detector_that_crashes_is_a_flag_and_stops_no_other(folder):
    follow(folder, "shares.py")
    file = folder.root / "shares.py"
    file.write_text(file.read_text().replace("DETECTORS = [", "DETECTORS = [lambda examination: 1 / 0, "))
    folder.dashboard(board(data(), tile("MAX(101)", title="Paid Share")))
    found = {flag["type"]: flag["cause"] for flag in folder("run", "--date", "2026-03-14", "--json").json}
    assert found.keys() == {"FAILURE", "ANOMALY"} and "ZeroDivisionError" in found["FAILURE"]
