import os
from pathlib import Path

import pytest

from dashboard_monitor.engines.opening import writing
from dashboard_monitor_tests.conftest import CLAIMS

from .stand_in.engines import CATALOG, Engines
from .stand_in.objects import Access, Alerts, Jobs, Lakeview
from .stand_in.server import TOKEN, Server
from .stand_in.statements import WAREHOUSE, Warehouse

PYSAIL_PYTHON = Path(os.environ.get("PYSAIL_PYTHON", ".venv-sail/bin/python")).absolute()

CLAIM_ROWS = f"""
SELECT id, DATE(filed) AS filed, TIMESTAMP(filed_at) AS filed_at, state, status,
  CAST(amount AS DECIMAL(10, 2)) AS amount, patient
FROM VALUES {CLAIMS.partition("VALUES")[2].strip().rstrip(";").replace("''", chr(92) + "'")}
  AS claims(id, filed, filed_at, state, status, amount, patient)
"""
"""The rows that the tests on DuckDB use."""


@pytest.fixture(scope="session")
def engines(tmp_path_factory):
    started = Engines(tmp_path_factory.mktemp("engines"), PYSAIL_PYTHON)
    yield started
    started.stop()


class Workspace:
    """The stand-in's parts, for a test to arrange and inspect."""

    def __init__(self, engines):
        self.engines, self.server = engines, Server()
        self.warehouse = Warehouse(self.server.host, engines)
        self.lakeview, self.jobs, self.alerts, self.access = Lakeview(), Jobs(), Alerts(), Access(engines)
        self.server.parts += [self.warehouse, self.lakeview, self.jobs, self.alerts, self.access]

    def stop(self):
        self.server.stop()
        self.warehouse.stop()

    def settings(self, **more):
        given = {"host": self.server.host, "warehouse_id": WAREHOUSE, "catalog": CATALOG, "retry_seconds": 4}
        return {"databricks": given | more}

    def sql(self, statement):
        """Rows of text, straight from the engines."""
        return self.engines.execute(statement)[1]

    def table(self, name, query):
        self.sql(f"CREATE SCHEMA IF NOT EXISTS {name.partition('.')[0]}")
        self.sql(f"CREATE OR REPLACE TABLE {name} USING DELTA AS {query}")


@pytest.fixture
def workspace(engines, monkeypatch):
    for variable in [name for name in os.environ if name.startswith(("DATABRICKS_", "ARM_", "GOOGLE_"))]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("DATABRICKS_TOKEN", TOKEN)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    stand_in = Workspace(engines)
    yield stand_in
    stand_in.stop()
    engines.reset()


@pytest.fixture
def remote(empty_folder, workspace):
    """A project on the stand-in. `configure` keeps it there, and takes `databricks` for that warehouse's settings."""
    plain = empty_folder.configure
    empty_folder.configure = lambda databricks=(), **more: plain(
        warehouse=workspace.settings(**dict(databricks)), **more
    )
    empty_folder.configure()
    return empty_folder


@pytest.fixture
def claims(workspace):
    workspace.table("gold.claims", CLAIM_ROWS)


@pytest.fixture
def warehouse(remote):
    with writing(remote.project) as opened:
        yield opened
