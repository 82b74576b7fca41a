"""Where Dagster keeps a project's runs."""

import os
from pathlib import Path

from dashboard_monitor.project.folder import Project

_SETTINGS = """\
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 1
run_monitoring:  # so that a run whose process is gone cannot hold the one slot for ever
  enabled: true
  max_runtime_seconds: 43200
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
"""


def dagster_environment(project: Project) -> dict[str, str]:
    """DAGSTER_HOME if it is set, or else a folder in the project. Telemetry is off in both."""
    home = Path(os.environ.get("DAGSTER_HOME") or project.root / ".monitor" / "dagster")
    if not os.environ.get("DAGSTER_HOME") and not (home / "dagster.yaml").exists():
        home.mkdir(parents=True, exist_ok=True)
        (home / "dagster.yaml").write_text(_SETTINGS)
    return {"DAGSTER_HOME": str(home), "DAGSTER_DISABLE_TELEMETRY": "1"}
