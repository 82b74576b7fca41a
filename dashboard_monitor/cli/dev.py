"""`dev`: Dagster and the governance app together."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from dashboard_monitor.cli.options import ProjectFolder
from dashboard_monitor.cli.output import complain
from dashboard_monitor.errors import EngineError
from dashboard_monitor.project.folder import PROJECT_VARIABLE, load_project


def dev(
    project: ProjectFolder = Path(),
    port: Annotated[int, typer.Option(min=1, max=65534, help="Dagster's port. The app takes the next.")] = 3000,
) -> None:
    """Open the project in Dagster and in the governance app, and keep its schedule and sensors running."""
    from dashboard_monitor.app.access import Access
    from dashboard_monitor.app.server import serving
    from dashboard_monitor.orchestration.home import dagster_environment, workspace_file

    loaded, dagster_url = load_project(project), f"http://127.0.0.1:{port}"
    environment = {**os.environ, **dagster_environment(loaded), PROJECT_VARIABLE: str(loaded.root)}
    arguments = ["dev", "--workspace", str(workspace_file(loaded)), "--host", "127.0.0.1", "--port", str(port)]
    # Dagster stops only on SIGINT, which it ignores if this process did, as one started in the background does.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with (
        serving(loaded.root, Access(port=port + 1), dagster_url) as app,
        subprocess.Popen([sys.executable, "-m", "dagster", *arguments], env=environment) as dagster,
    ):
        complain(f"Dagster will be at {dagster_url}, and the governance app is at {app.url}. Ctrl-C stops both.")
        try:
            if dagster.wait():
                raise EngineError(f"Dagster stopped with exit code {dagster.returncode}")
        except KeyboardInterrupt:
            dagster.send_signal(signal.SIGINT)
