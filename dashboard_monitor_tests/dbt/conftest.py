"""A team that follows docs/dbt.md."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.conftest import Folder

PAGE = (Path(__file__).parents[2] / "docs" / "dbt.md").read_text("utf-8")
ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}


def block(language, containing=""):
    (found,) = (b for b in re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL) if containing in b)
    return found


FILES = {
    "dbt_project.yml": "name: analytics\nprofile: analytics\nflags: {send_anonymous_usage_stats: false}\n"
    + block("yml"),
    "profiles.yml": """
analytics: {target: dev, outputs: {dev: {type: duckdb, path: "{{ env_var('WAREHOUSE') }}", schema: dbt}}}""",
    "macros/ref.sql": block("jinja"),
    "models/claims.sql": "{{ config(materialized='table') }} SELECT * FROM {{ source('raw', 'claims') }}",
    "models/paid.sql": "{{ config(materialized='ephemeral') }} SELECT * FROM {{ ref('claims') }} WHERE amount > 0",
    "models/gold/totals.sql": "SELECT state, SUM(amount) AS amount FROM {{ ref('paid') }} GROUP BY state",
    "models/gold/overall.sql": "SELECT SUM(amount) AS amount FROM {{ ref('totals') }}",
    "models/report.sql": "SELECT * FROM {{ ref('overall') }}",
    "tests/no_refunds.sql": "SELECT * FROM {{ ref('totals') }} WHERE amount < 0",
    "models/schema.yml": """
sources:
  - name: raw
    tables: [{name: claims, columns: [{name: id, data_tests: [unique]}]}]
models:
  - name: totals
    description: Paid by state.
    config: {meta: {owner: claims-team}}
    columns:
      - name: state
        data_tests:
          - not_null: {config: {where: '"amount" > 1'}}
          - accepted_values: {arguments: {values: [TX]}, config: {severity: warn}}
          - relationships: {arguments: {to: "source('raw', 'claims')", field: state}}
""",
}


class Team:
    """A dbt project and a monitor's, side by side."""

    def __init__(self, root, command):
        self.analytics, self.monitor = root / "analytics", Folder(root / "monitor", command)
        for name, text in FILES.items():
            (self.analytics / name).parent.mkdir(parents=True, exist_ok=True)
            (self.analytics / name).write_text(text)
        self.monitor.root.mkdir()
        self.monitor.configure(dbt={"manifest": "../analytics/target/manifest.json"})
        self.monitor.dashboard(board(data("SELECT * FROM dbt.report"), tile("SUM(amount)")))
        self.monitor.sql("CREATE SCHEMA raw; CREATE TABLE raw.claims AS SELECT 1 AS id, 'TX' AS state, 100 AS amount")

    def run(self, line):
        return subprocess.run(shlex.split(line), cwd=self.analytics, capture_output=True, text=True)

    def night(self):
        """Returns how the publish ended."""
        build, publish, rest = map(self.run, block("sh", "dbt run").splitlines())
        assert (build.returncode, rest.returncode) == (0, 0), build.stdout + rest.stdout + publish.stderr
        return publish

    def load(self, row):
        self.monitor.sql(f"INSERT INTO raw.claims VALUES {row}")

    @property
    def shown(self):
        (row,) = self.monitor("tiles", self.monitor.root / "claims.lvdash.json", "--json").json
        return row["value"]


@pytest.fixture
def team(tmp_path, command, monkeypatch):
    for name, value in (ENVIRONMENT | {"WAREHOUSE": str(tmp_path / "monitor" / "warehouse.duckdb")}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    return Team(tmp_path, command)
