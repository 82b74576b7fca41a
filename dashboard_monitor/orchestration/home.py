"""Where Dagster keeps a project's runs."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from dashboard_monitor.orchestration.naming import LOCATION
from dashboard_monitor.project.cache import write_cache
from dashboard_monitor.project.folder import Project

_SETTINGS = """\
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  pools:  # DuckDB has one writer
    default_limit: 1
    granularity: run
  runs:  # and a project has one night at a time
    tag_concurrency_limits:
      - {key: dashboard_monitor/project, value: {applyLimitPerUniqueValue: true}, limit: 1}
run_monitoring:  # so that a run whose process is gone cannot hold the one slot for ever
  enabled: true
  max_runtime_seconds: 43200
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
"""
_WORKSPACE = f"load_from: [python_module: {{module_name: dashboard_monitor.definitions, location_name: {LOCATION}}}]\n"


def dagster_environment(project: Project) -> dict[str, str]:
    """DAGSTER_HOME if it is set, or else a folder in the project. Telemetry is off in both."""
    home = Path(os.environ.get("DAGSTER_HOME") or project.root / ".monitor" / "dagster")
    if not os.environ.get("DAGSTER_HOME") and not (home / "dagster.yaml").exists():
        home.mkdir(parents=True, exist_ok=True)
        (home / "dagster.yaml").write_text(_SETTINGS)
    return {"DAGSTER_HOME": str(home), "DAGSTER_DISABLE_TELEMETRY": "1"}


def workspace_file(project: Project) -> Path:
    """It names the code location as the commands' runs do, so that Dagster finds their jobs."""
    write_cache(project, "workspace.yaml", _WORKSPACE)
    return project.cached("workspace.yaml")


@contextmanager
def event_log_kept_open(home: Path, run_id: str) -> Iterator[None]:
    """Dagster connects for each event, and SQLite writes its whole log back whenever the last connection closes."""
    with ExitStack() as connections:
        for file in (home / "history" / "runs" / f"{name}.db" for name in ("index", run_id)):
            if file.exists():
                connections.enter_context(closing(sqlite3.connect(file))).execute("PRAGMA schema_version").fetchall()
        yield
