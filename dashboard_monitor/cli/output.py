"""Tables for people, JSON for programs, and exit codes for both."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING, Annotated

import typer

from dashboard_monitor.model.values import plain

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON array.")]

_STYLES = {"critical": "bold red", "high": "yellow", "info": "dim", "error": "red", "unsupported": "yellow"}
_PIPED_WIDTH = 160


class Exit(IntEnum):
    DONE = 0
    SOMETHING_FAILED = 1
    BAD_INPUT = 2
    ENGINE_FAILED = 3


def is_verbose() -> bool:
    return "--verbose" in sys.argv


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _PIPED_WIDTH
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    with Progress(*columns, console=console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bars:
        yield bars


def printable(text: object) -> str:
    """A title or a value cannot move the cursor or recolour the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", "" if text is None else str(text))


def say(text: str) -> None:
    print(printable(text))


def complain(text: str) -> None:
    print(printable(text), file=sys.stderr)


def print_json(rows: Iterable[Mapping[str, object]]) -> None:
    print(json.dumps(list(rows), default=plain, allow_nan=False))


def print_table(title: str | None, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(
        *columns, title=Text(printable(title), "bold") if title else None, title_justify="left", box=box.SIMPLE_HEAD
    )
    for row in rows:
        table.add_row(*(Text(printable(cell), _STYLES.get(str(cell), "")) for cell in row))
    console().print(table)


def finish(*, failed: bool) -> None:
    raise typer.Exit(Exit.SOMETHING_FAILED if failed else Exit.DONE)
