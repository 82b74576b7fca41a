import json
import sys
from dataclasses import dataclass
from pathlib import Path

import dagster as dg
import duckdb
import pytest
from ruamel.yaml import YAML

from dashboard_monitor.cli import main
from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor.ledger.holds import held_tables
from dashboard_monitor.ledger.nights import flags_between
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.orchestration.failures import machinery_failure
from dashboard_monitor.orchestration.launch import Launcher
from dashboard_monitor.orchestration.location import project_definitions
from dashboard_monitor.project.folder import load_project
from dashboard_monitor_tests.builders import board
from dashboard_monitor_tests.monitor import BILLED, DAILY, Monitor

NOW = "2026-03-15T06:00:00"

CLAIMS = """
CREATE SCHEMA gold;
CREATE TABLE gold.claims (
  id INT, filed DATE, filed_at TIMESTAMP, state TEXT, status TEXT, amount DECIMAL(10, 2), patient INT
);
INSERT INTO gold.claims VALUES
  (1,  '2026-01-20', '2026-01-20 09:00', 'TX',   'paid',   100.00, 1),
  (2,  '2026-02-10', '2026-02-10 10:00', 'CA',   'denied', 200.00, 1),
  (4,  '2026-02-28', '2026-02-28 23:30', 'TX',   'paid',    50.50, 2),
  (8,  '2026-03-07', '2026-03-07 12:00', NULL,   'paid',    10.00, 3),
  (16, '2026-03-13', '2026-03-13 08:00', 'O''Hi', 'denied',  NULL, 3),
  (32, '2026-03-14', '2026-03-14 23:59', 'TX',   'open',    39.50, 4);
"""
"""Ids are powers of two, so that SUM(id) says exactly which rows were counted."""


@pytest.fixture(autouse=True)
def _keep_dagster_local(monkeypatch):
    monkeypatch.setenv("DAGSTER_DISABLE_TELEMETRY", "1")
    monkeypatch.delenv("DAGSTER_HOME", raising=False)


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `dashboard-monitor` in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["dashboard-monitor", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        return Finished(stopped.value.code, *capsys.readouterr())

    return run


@dataclass
class Folder:
    """A project on disk, and the command pointed at it."""

    root: Path
    command: object

    def configure(self, **settings):
        base = {"warehouse": {"duckdb": "warehouse.duckdb"}, "dashboards": ["*.lvdash.json"]}
        YAML(typ="safe").dump(base | settings, self.root / "monitor.yaml")

    def rules(self, name, content):
        (self.root / "rules").mkdir(exist_ok=True)
        YAML(typ="safe").dump(content, self.root / "rules" / f"{name}.yaml")

    def dashboard(self, definition, name="claims"):
        path = self.root / f"{name}.lvdash.json"
        path.write_text(json.dumps(definition))
        return path

    def sql(self, duckdb_sql):
        with connect(self.root / "warehouse.duckdb", write=True) as connection:
            return connection.execute(duckdb_sql).fetchall()

    def __call__(self, name, *arguments):
        return self.command(name, *arguments, "--project", self.root)

    def tiles(self, definition, *options):
        """Each tile's JSON, by widget."""
        found = self("tiles", self.dashboard(definition), "--now", NOW, "--json", *options).json
        return {row["widget"]: row for row in found}

    @property
    def project(self):
        return load_project(self.root)

    @property
    def ledger(self):
        return project_ledger(self.project)

    def kpis(self, since=None, until=None):
        return self.ledger.current(Observation, since, until, stage=Stage.KPIS)

    def slices(self):
        return self.ledger.current(Observation, stage=Stage.SLICES)

    def flags(self, since=None, until=None, **where):
        return flags_between(self.ledger, since, until, **where)

    def query_ledger(self, sql):
        """As a user would, with the file opened by itself."""
        with duckdb.connect(self.root / ".monitor" / "ledger.duckdb", read_only=True) as connection:
            return connection.execute(sql).fetchall()

    def publish(self, night):
        """Runs the job `publish`, as the command and the schedule do. Returns what is held afterwards, and why."""
        project = self.project
        with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
            run = Launcher(project, project_definitions(project, (night, night)), instance, False).publish(night)
        if error := machinery_failure(run.get_step_failure_events()):
            raise error
        return held_tables(project.settings.tables, self.ledger, night)


@pytest.fixture
def empty_folder(tmp_path, command):
    folder = Folder(tmp_path, command)
    folder.configure()
    return folder


@pytest.fixture
def folder(empty_folder):
    """A project whose warehouse has gold.claims."""
    empty_folder.sql(CLAIMS)
    return empty_folder


@pytest.fixture
def shown(folder):
    """The value of a dashboard's only tile, or its status and message when it has none."""

    def value(*arguments, **pages):
        (row,) = folder.tiles(board(*arguments, **pages)).values()
        return row["value"] if row["status"] == "ok" else f"{row['status']}: {row['message']}"

    return value


@pytest.fixture
def monitor(empty_folder):
    empty_folder.sql(DAILY)
    empty_folder.configure(slice_by=["state"])
    made = Monitor(empty_folder)
    made.show(BILLED)
    return made
