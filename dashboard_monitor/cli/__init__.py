"""The `dashboard-monitor` command. Each command imports what it needs, so that `tiles` never loads Dagster."""

import gc
import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from dashboard_monitor.cli import (
    app,
    charts,
    deliver,
    demo,
    dev,
    diff,
    doctor,
    flags,
    gate,
    holds,
    incidents,
    init,
    profile,
    run,
    sql_alert,
    status,
    tiles,
)
from dashboard_monitor.cli.output import Exit, complain, is_verbose
from dashboard_monitor.errors import InputError, MonitorError

commands = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

_PANELS: dict[str, list[Callable[..., None]]] = {
    "Start": [demo.demo, init.init, doctor.doctor, dev.dev, app.app],
    "Look at dashboards": [tiles.tiles, charts.charts, profile.profile, diff.diff],
    "Run nights": [run.run, flags.flags, status.status],
    "Work the gate": [
        *(deliver.then_telling(command, can_fail=False) for command in (gate.gate, gate.publish)),
        *(deliver.then_telling(command) for command in (holds.replay, holds.release, holds.rollback)),
    ],
    "Handle alerts": [
        incidents.incidents,
        incidents.ack,
        deliver.then_telling(incidents.accept, can_fail=False),
        deliver.deliver,
        sql_alert.sql_alert,
    ],
}
for panel, listed in _PANELS.items():
    for command in listed:
        commands.command(rich_help_panel=panel)(command)


@commands.callback()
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
        commands([argument for argument in sys.argv[1:] if argument != "--verbose"])
    except Exception as error:
        complain(str(error) if isinstance(error, MonitorError) else f"{type(error).__name__}: {error}")
        if is_verbose():
            sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.ENGINE_FAILED)
