"""`app`: the governance app."""

import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from dashboard_monitor.cli.options import ProjectFolder
from dashboard_monitor.cli.output import AsJson, print_json, say
from dashboard_monitor.errors import InputError


def app(
    project: ProjectFolder = Path(),
    port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="N", help="3001 by default.")] = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="127.0.0.1 by default. Beyond it, people must sign in.")
    ] = None,
    names: Annotated[
        list[str] | None, typer.Option("--allow-host", metavar="NAME", help="A name that people reach it by.")
    ] = None,
    proxies: Annotated[
        list[str] | None, typer.Option("--proxy", metavar="ADDRESS", help="A trusted proxy's address or network.")
    ] = None,
    identity_header: Annotated[
        str | None, typer.Option(metavar="NAME", help="The header in which that proxy names the user.")
    ] = None,
    on_databricks: Annotated[bool, typer.Option("--databricks-app", help="Run as a Databricks App.")] = False,
    as_json: AsJson = False,
) -> None:
    """Serve the governance app: triage incidents and holds, tune rules, and suppress known noise."""
    from dashboard_monitor.app.access import DEFAULT_PORT, Access
    from dashboard_monitor.app.server import serving

    if not on_databricks:
        port = DEFAULT_PORT if port is None else port
        access = Access.chosen(host or Access.host, port, identity_header, proxies or [], names or [])
    elif port is not None or host or names or proxies or identity_header:
        raise InputError("--databricks-app sets the address, the port and the proxy itself")
    else:
        access = Access.on_databricks()
    with suppress(KeyboardInterrupt), serving(project, access) as running:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a write under way is finished
        if as_json:
            print_json([{"url": running.url}])
        else:
            say(f"The governance app is at {running.url}. Ctrl-C stops it.")
        sys.stdout.flush()
        running.wait()
