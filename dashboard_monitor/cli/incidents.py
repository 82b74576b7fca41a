"""`incidents`, `ack` and `accept`: what is open, and answering it."""

import getpass
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from dashboard_monitor.cli.options import Author, ProjectFolder, Reason
from dashboard_monitor.cli.output import AsJson, complain, print_json, print_table, say
from dashboard_monitor.errors import InputError
from dashboard_monitor.project.folder import load_project

_KEYS = "date id state opened severity type dashboard message cause flags evaluated observed".split()


def incidents(project: ProjectFolder = Path(), as_json: AsJson = False) -> None:
    """Show the incidents that are open, and those that the latest night resolved."""
    from dashboard_monitor.alerts.tracking import catch_up
    from dashboard_monitor.ledger.incidents import incidents_on, open_incidents
    from dashboard_monitor.ledger.nights import latest_night
    from dashboard_monitor.ledger.opening import project_ledger
    from dashboard_monitor.night.hindsight import learning_remark

    loaded = load_project(project)
    ledger = project_ledger(loaded)
    catch_up(loaded, ledger)
    found = open_incidents(ledger)
    night = latest_night(ledger) or max((each.date for each in found), default=None)
    if night is None:
        raise InputError("no night has been evaluated yet: start with `dashboard-monitor run`")
    found += [each for each in incidents_on(ledger, night) if not each.is_open]
    if remark := learning_remark(ledger, night):
        complain(remark)
    if as_json:
        print_json(
            {name: getattr(each, name) for name in _KEYS} | {"ending": each.ending and each.ending.kind}
            for each in found
        )
    elif found:
        lines = (
            (
                i.id,
                i.state if i.evaluated else f"{i.state}, not evaluated",
                i.severity,
                i.flags,
                f"{i.message} {i.ending.sentence if i.ending else i.cause}",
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
    """Acknowledge an incident. It stays so until it resolves or gets worse."""
    from dashboard_monitor.alerts.tracking import catch_up
    from dashboard_monitor.ledger.incidents import acknowledge
    from dashboard_monitor.ledger.opening import project_ledger

    loaded = load_project(project)
    ledger = project_ledger(loaded)
    catch_up(loaded, ledger)
    found = acknowledge(ledger, incident, author=author or getpass.getuser(), reason=reason)
    if as_json:
        print_json([{"id": incident, "state": found.state, "severity": found.severity, "message": found.message}])
    else:
        say(f"Acknowledged {incident}: {found.message}")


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
    from dashboard_monitor.model.incidents import Incident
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
