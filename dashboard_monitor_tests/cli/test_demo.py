import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from dashboard_monitor.demo.folder import lay_out


def test_the_demo_catches_every_planted_fault_from_a_built_wheel(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")

    def run(*arguments):
        command = [sys.executable, "-c", "from dashboard_monitor.cli import main; main()", *arguments]
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    account = " ".join(run("demo", "--dir", "demo").split())
    assert "Missed" not in account
    assert [account.count(f"gold.{table} held") for table in ("flights", "aircraft_flown")] == [1, 2]
    assert "fleet is held, operations is flagged and executive is right." in account
    assert "Average Aircraft Age" in account
    status = json.loads(run("status", "--json", "--project", "demo"))
    assert {row["kind"] for row in status} == {"held", "check", "open", "unrouted"}
    assert [row["urgency"] for row in status if row["kind"] == "held"] == ["waiting"]
    tripped = [row for row in status if row["kind"] == "check"]
    assert [(row["subject"], row["check"]) for row in tripped] == [("gold.aircraft_flown", "tile_gate")]
    assert "Seats by Carrier on fleet would go from" in tripped[0]["message"]
    assert tripped[0]["message"].count("would go from") == 1
    flags = json.loads(run("flags", "--all", "--json", "--project", "demo"))
    assert {flag["type"] for flag in flags} == {"CONSISTENCY", "ANOMALY", "SLICE_DEVIATION", "DRIFT", "RESTATEMENT"}
    (restated,) = (flag for flag in flags if flag["type"] == "RESTATEMENT")  # and so it was put back the next night
    assert [restated[key] for key in ("date", "period", "expected", "value")] == [
        "2013-02-09",
        "2013-01-01",
        27004,
        25937,
    ]
    assert "All of the change is in carrier UA" in restated["cause"]
    nulls = next(flag for flag in flags if flag["date"] == "2013-02-07" and flag["column"] == "aircraft_built")
    assert (round(nulls["expected"]), round(nulls["value"])) == (18, 86)

    run(*account.partition("The next night: dashboard-monitor ")[2].split())
    still_open = json.loads(run("status", "--json", "--project", "demo"))
    # The blizzard stays, as a tile of the last seven days still covers it.
    assert [(row["kind"], row.get("night")) for row in still_open] == [("open", "2013-02-13"), ("unrouted", None)]
    assert "That was on 2013-02-08. Since then: operations: Miles Flown is" in still_open[0]["message"]


def test_laying_the_demo_out_again_removes_only_what_it_made(tmp_path):
    lay_out(tmp_path)
    (tmp_path / "warehouse.duckdb").write_text("old")
    (tmp_path / "notes.txt").write_text("mine")
    lay_out(tmp_path)
    assert [(tmp_path / name).exists() for name in ("warehouse.duckdb", "notes.txt")] == [False, True]
