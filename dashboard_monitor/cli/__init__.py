"""The `dashboard-monitor` command. Each command imports what it needs, so that `tiles` never loads Dagster."""

import gc
import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from dashboard_monitor.cli import deployment, diffing, gating, inspecting, nights, running, serving, starting, triage
from dashboard_monitor.cli.delivering import deliver, then_telling
from dashboard_monitor.cli.output import Exit, complain, is_verbose
from dashboard_monitor.errors import InputError, MonitorError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

_PANELS: dict[str, list[Callable[..., None]]] = {
    "Start": [running.demo, starting.init, deployment.doctor, running.dev, serving.app],
    "Look at dashboards": [inspecting.tiles, inspecting.profile, diffing.diff],
    "Run nights": [nights.run, nights.flags, gating.status],
    "Work the gate": [
        *(then_telling(command, can_fail=False) for command in (gating.gate, gating.publish)),
        *(then_telling(command) for command in (gating.replay, gating.release, gating.rollback)),
    ],
    "Handle alerts": [triage.incidents, triage.ack, triage.accept, deliver, deployment.sql_alert],
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


@app.callback()
def _options(
    verbose: Annotated[bool, typer.Option("--verbose", help="Show Dagster's log and tracebacks.")] = False,
) -> None:
    """Gate gold tables, recompute Databricks AI/BI dashboards, and flag wrong numbers."""


def main() -> None:
    gc.freeze()  # the modules live until exit, and sweeping them then takes a tenth of a second
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a title that the terminal cannot show must not fail the command
    try:
        # --verbose is welcome anywhere on the line.
        app([argument for argument in sys.argv[1:] if argument != "--verbose"])
    except Exception as error:
        complain(str(error) if isinstance(error, MonitorError) else f"{type(error).__name__}: {error}")
        if is_verbose():
            sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.ENGINE_FAILED)
