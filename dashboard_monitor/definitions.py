"""The code location that `workspace.yaml` loads: the project in DASHBOARD_MONITOR_PROJECT, or else the demo."""

import os

from dashboard_monitor import build_definitions
from dashboard_monitor.demo.folder import default_demo
from dashboard_monitor.project.folder import PROJECT_VARIABLE

defs = build_definitions(os.environ.get(PROJECT_VARIABLE) or default_demo())
