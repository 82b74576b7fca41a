"""`incidents`, `ack` and `accept`: what is open, and answering it."""

import getpass
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from dashboard_monitor.cli.gating import Author, Reason
from dashboard_monitor.cli.options import ProjectFolder
from dashboard_monitor.cli.output import AsJson, complain, print_json, print_table, say
from dashboard_monitor.errors import InputError
from dashboard_monitor.project.folder import load_project


def incidents(project: ProjectFolder = Path(), as_json: AsJson = False) -> None:
    """Show the incidents that are open, and those that the latest night resolved."""
    from dashboard_monitor.ledger.incidents import incidents_on, latest_night
    from dashboard_monitor.ledger.opening import project_ledger
    from dashboard_monitor.night.hindsight import learning_remark

    ledger = project_ledger(load_project(project))
    night = latest_night(ledger)
    if night is None:
        raise InputError("no night has been evaluated yet: start with `dashboard-monitor run`")
    found = incidents_on(ledger, night)
    if remark := learning_remark(ledger, night):
        complain(remark)
    if as_json:
        print_json({name: value for name, value in asdict(row).items() if name != "subjects"} for row in found)
    elif found:
        lines = (
            (
                i.id,
                i.state if i.evaluated else f"{i.state}, not evaluated",
                i.severity,
                i.flags,
                f"{i.message} {i.cause}",
            )
            for i in found
        )
        print_table(str(night), ["Incident", "State", "Severity", "Flags", "What, and why"], lines)
    else:
        say(f"{night}: no incidents")


def ack(
    incident: Annotated[str, typer.Argument(metavar="INCIDENT", help="Its id, from an alert or `status`.")],
    reason: Reason,
    project: ProjectFolder = Path(),
    author: Author = None,
    as_json: AsJson = False,
) -> None:
    """Acknowledge an incident, a hold or a missing night. It stays so until it resolves or gets worse."""
    from dashboard_monitor.alerts.acknowledging import acknowledge_alert
    from dashboard_monitor.ledger.incidents import acknowledge
    from dashboard_monitor.ledger.opening import project_ledger

    loaded, signature = load_project(project), {"author": author or getpass.getuser(), "reason": reason}
    if alert := acknowledge_alert(loaded, incident, **signature):
        severity, message = alert.severity, alert.title
    else:
        found = acknowledge(project_ledger(loaded), incident, **signature)
        severity, message = found.severity, found.message
    if as_json:
        print_json([{"id": incident, "state": "acknowledged", "severity": severity, "message": message}])
    else:
        say(f"Acknowledged {incident}: {message}")


def accept(
    name: Annotated[str, typer.Argument(metavar="INCIDENT|TILE", help="An incident's id, or a tile's name or title.")],
    reason: Reason,
    project: ProjectFolder = Path(),
    dashboard: Annotated[str | None, typer.Option(metavar="NAME", help="The tile's dashboard.")] = None,
    author: Author = None,
    as_json: AsJson = False,
) -> None:
    """Record an edit or a new level as deliberate, and restart the baseline from it."""
    from dashboard_monitor.ledger.opening import project_ledger
    from dashboard_monitor.ledger.records.monitoring import Incident
    from dashboard_monitor.night.accepting import accept_incident, accept_tile

    ledger, signed = project_ledger(load_project(project)), {"author": author or getpass.getuser(), "reason": reason}
    if ledger.select(Incident, id=name):
        accepted = accept_incident(ledger, name, **signed)
    else:
        accepted = accept_tile(ledger, name, dashboard, **signed)
    if as_json:
        print_json(map(asdict, accepted))
        return
    for change in accepted:
        place = f"{change.page}/{change.widget}" if change.widget else f"the dataset {change.dataset}"
        say(f"{change.dashboard}: the baseline of {place} restarts on {change.since}.")
