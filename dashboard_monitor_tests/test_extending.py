"""The examples in docs/extending.md run as they are written."""

import pytest
from ruamel.yaml import YAML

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
