"""The command that sends what the outbox holds, and what other commands do once they have something to tell."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from dashboard_monitor.cli.options import ProjectFolder
from dashboard_monitor.cli.output import AsJson, Exit, complain, finish, print_json, say
from dashboard_monitor.errors import EngineError, InputError, MonitorError
from dashboard_monitor.project.folder import Project, load_project


def deliver(
    project: ProjectFolder = Path(),
    test: Annotated[bool, typer.Option("--test", help="Send a test message to each channel instead.")] = False,
    dismiss: Annotated[bool, typer.Option("--dismiss", help="First give up on what services have refused.")] = False,
    as_json: AsJson = False,
) -> None:
    """Try every notice that has not been delivered, now, and write the status table."""
    from dashboard_monitor.alerts.channels import adapters
    from dashboard_monitor.alerts.outbox.queue import dismiss_refused
    from dashboard_monitor.alerts.outbox.store import open_outbox
    from dashboard_monitor.alerts.reporting import report_night
    from dashboard_monitor.alerts.sender import Effort, send_tests
    from dashboard_monitor.alerts.sending import send_notices

    if test and dismiss:
        raise InputError("give either --test or --dismiss")
    loaded, is_unwritten = load_project(project), False
    if test:
        attempts = send_tests(loaded.name, adapters(loaded, complain))
    else:
        with open_outbox(loaded) as outbox:
            if dismiss:
                complain(f"Notices dismissed: {dismiss_refused(outbox):,}.")
            report_night(loaded, outbox, datetime.now(UTC))
            is_unwritten = _tell_viewers(loaded)
            attempts = send_notices(loaded, outbox, Effort.EVERYTHING, complain)
    if not loaded.routing.channels:
        complain("Nobody is being told: rules/routing.yaml has no channel.")
    if as_json:
        print_json(map(asdict, attempts))
    else:
        say("\n".join(map(str, attempts)) or "Nothing to send.")
    finish(failed=is_unwritten or any(attempt.is_failure for attempt in attempts))


class Told(NamedTuple):
    failed: bool = False
    printed: str = ""
    """The alerts that went to the terminal, for want of a channel."""


def tell(project: Project, *, reread: bool = False) -> Told:
    """Write the status table and send what is pending."""
    from dashboard_monitor.alerts.outbox.store import open_outbox
    from dashboard_monitor.alerts.reporting import report_night
    from dashboard_monitor.alerts.sender import Effort
    from dashboard_monitor.alerts.sending import send_notices

    printed: list[str] = []

    def show(text: str) -> None:
        printed.append(text)
        complain(f"{text}\n")

    with open_outbox(project) as outbox:
        if reread:
            report_night(project, outbox, datetime.now(UTC))
        is_unwritten = _tell_viewers(project)
        attempts = send_notices(project, outbox, Effort.PENDING, show)
    for line in dict.fromkeys(
        str(attempt) for attempt in attempts if attempt.channel in project.routing.channels or attempt.reason
    ):
        complain(line)
    return Told(is_unwritten or any(attempt.is_failure for attempt in attempts), "\n".join(printed))


def _tell_viewers(project: Project) -> bool:
    """Returns whether it failed. It comes before the notices are sent, as its failure is one of them."""
    from dashboard_monitor.operations.banner.writing import tell_viewers

    if problem := tell_viewers(project):
        complain(problem)
    return problem is not None


def then_telling(command: Callable[..., None], *, can_fail: bool = True) -> Callable[..., None]:
    """For a command that changes what is open. One that gates a pipeline must not stop it because Slack is down."""

    @wraps(command)
    def told(**options: Any) -> None:
        ending: Exception = typer.Exit()
        try:
            command(**options)
        except (typer.Exit, EngineError) as stop:
            ending = stop
        try:
            failed = tell(load_project(options["project"]), reread=True).failed
        except MonitorError as error:
            failed = True
            complain(f"Nobody was told: {error}")
        if failed and can_fail and isinstance(ending, typer.Exit):
            raise typer.Exit(max(ending.exit_code, Exit.SOMETHING_FAILED))
        raise ending

    return told
