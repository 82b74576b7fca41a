"""The list of commands. Only those asked for are imported, as each brings its own part of the monitor."""

from collections.abc import Callable
from importlib import import_module
from typing import Annotated, NamedTuple

import typer


class _Command(NamedTuple):
    module: str
    function: str
    then_tells: bool = False
    telling_can_fail: bool = True

    @property
    def name(self) -> str:
        return self.function.replace("_", "-")

    def load(self) -> Callable[..., None]:
        command: Callable[..., None] = getattr(import_module(f"{__package__}.{self.module}"), self.function)
        if not self.then_tells:
            return command
        from dashboard_monitor.cli.deliver import then_telling

        return then_telling(command, can_fail=self.telling_can_fail)


def _in_own_modules(*names: str) -> list[_Command]:
    return [_Command(name, name) for name in names]


_PANELS = {
    "Start": _in_own_modules("demo", "init", "doctor", "dev", "app"),
    "Look at dashboards": _in_own_modules("tiles", "charts", "profile", "diff"),
    "Run nights": _in_own_modules("run", "flags", "status"),
    "Work the gate": [
        *(_Command("gate", name, then_tells=True, telling_can_fail=False) for name in ("gate", "publish")),
        *(_Command("holds", name, then_tells=True) for name in ("replay", "release", "rollback")),
    ],
    "Handle alerts": [
        _Command("incidents", "incidents"),
        _Command("incidents", "ack"),
        _Command("incidents", "accept", then_tells=True, telling_can_fail=False),
        *_in_own_modules("deliver", "sql_alert", "banner"),
    ],
}


def command_line(wanted: str | None = None) -> typer.Typer:
    """With the one command named `wanted` or, if there is none, with all, for help and suggestions to list."""
    line = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    line.callback()(_options)
    listed = [(panel, command) for panel, commands in _PANELS.items() for command in commands]
    for panel, command in [(panel, command) for panel, command in listed if command.name == wanted] or listed:
        line.command(rich_help_panel=panel)(command.load())
    return line


def _options(
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Show Dagster's log, tracebacks, and all that a run found and cost.")
    ] = False,
) -> None:
    """Gate gold tables, recompute Databricks AI/BI dashboards, and flag wrong numbers."""
