"""The `dashboard-monitor` command. Each command imports what it needs, so that `tiles` never loads Dagster."""

import gc
import io
import sys

from dashboard_monitor.cli.commands import command_line
from dashboard_monitor.cli.output import Exit, complain, is_verbose
from dashboard_monitor.errors import InputError, MonitorError

# Modules, plans and observations live long. At Python's default of 700, searching them takes a tenth of a night.
_NEW_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def collect_garbage_seldom() -> None:
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS)


def main() -> None:
    collect_garbage_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a title that the terminal cannot show must not fail the command
    arguments = [argument for argument in sys.argv[1:] if argument != "--verbose"]  # it is welcome anywhere on the line
    try:
        commands = command_line(arguments[0] if arguments else None)
        gc.freeze()  # the modules live until exit, and sweeping them then takes a tenth of a second
        commands(arguments)
    except Exception as error:
        complain(str(error) if isinstance(error, MonitorError) else f"{type(error).__name__}: {error}")
        if is_verbose():
            sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.ENGINE_FAILED)
