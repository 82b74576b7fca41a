"""The `dashboard-monitor` command. Each command imports what it needs, so that `tiles` never loads Dagster."""

import sys
from typing import Annotated

import typer

from dashboard_monitor.cli import deployment, inspecting, nights, starting
from dashboard_monitor.cli.output import Exit, complain, is_verbose
from dashboard_monitor.errors import InputError, MonitorError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (starting.init, *nights.COMMANDS, *inspecting.COMMANDS, *deployment.COMMANDS):
    app.command()(command)


@app.callback()
def _options(
    verbose: Annotated[bool, typer.Option("--verbose", help="Show Dagster's log and tracebacks.")] = False,
) -> None:
    """Gate gold tables, recompute Databricks AI/BI dashboards, and flag wrong numbers."""


def main() -> None:
    try:
        # --verbose is welcome anywhere on the line.
        app([argument for argument in sys.argv[1:] if argument != "--verbose"])
    except Exception as error:
        complain(str(error) if isinstance(error, MonitorError) else f"{type(error).__name__}: {error}")
        if is_verbose():
            sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.ENGINE_FAILED)
