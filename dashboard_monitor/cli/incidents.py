"""`incidents`, `ack` and `accept`: what is open, and answering it."""

import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dashboard_monitor.cli.options import Author, ProjectFolder, Reason
from dashboard_monitor.cli.output import AsJson, complain, print_json, print_table, say
from dashboard_monitor.errors import InputError
from dashboard_monitor.model.wording import listed
from dashboard_monitor.project.folder import load_project

if TYPE_CHECKING:
    from dashboard_monitor.ledger.ledger import Ledger

_ACCEPTANCE_KEYS = (
    "dashboard page widget dataset name incident since until one_off undone author reason made_at".split()
)
_KEYS = "date id state opened severity type dashboard message latest cause flags evaluated observed".split()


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
                f"{i.message} {i.ending.sentence if i.ending else i.cause + (i.latest and f' Now: {i.latest}')}",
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
    name: Annotated[
        str, typer.Argument(metavar="INCIDENT|WIDGET", help="An incident's id, or a widget's name or title.")
    ],
    reason: Reason,
    project: ProjectFolder = Path(),
    dashboard: Annotated[str | None, typer.Option(metavar="NAME", help="The widget's dashboard.")] = None,
    one_off: Annotated[bool, typer.Option("--one-off", help="It was real and will not last: learn nothing.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Only the incident's series with this in their names.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Undo its latest acceptance.")] = False,
    author: Author = None,
    as_json: AsJson = False,
) -> None:
    """Record that what was flagged is right: the new normal, from which its baseline restarts, or a one-off."""
    from dashboard_monitor.alerts.tracking import catch_up
    from dashboard_monitor.detect.witness import after_an_undo
    from dashboard_monitor.ledger.incidents import open_incidents
    from dashboard_monitor.ledger.opening import project_ledger
    from dashboard_monitor.model.incidents import Incident
    from dashboard_monitor.night.accepting import accept_incident, accept_tile, undo_acceptance

    loaded, signed = load_project(project), {"author": author or getpass.getuser(), "reason": reason}
    catch_up(loaded, ledger := project_ledger(loaded))
    is_incident = bool(ledger.select(Incident, id=name))
    if (undo and (one_off or only)) or (only and not is_incident):
        raise InputError("--only takes an incident's id, and --undo takes neither --only nor --one-off")
    if undo:
        made = undo_acceptance(ledger, name, dashboard, **signed)
    elif is_incident:
        made = accept_incident(ledger, name, one_off=one_off, only=only or (), **signed)
    else:
        made = accept_tile(ledger, name, dashboard, one_off=one_off, **signed)
    if as_json:
        print_json({key: getattr(each, key) for key in _ACCEPTANCE_KEYS} for each in made)
        return
    say("\n".join(each.in_words for each in made))
    if undo:
        say(after_an_undo(made, open_incidents(ledger)))
        catch_up(loaded, ledger)
    else:
        catch_up(loaded, ledger)
        _say_what_remains(ledger, {each.series.entity for each in made}, name)


def _say_what_remains(ledger: "Ledger", entities: set[str], incident: str) -> None:
    from dashboard_monitor.ledger.incidents import open_incidents
    from dashboard_monitor.night.accepting import name_of

    for each in open_incidents(ledger):
        left = [
            s for s in each.open_symptoms if not s.only_informs and (each.id == incident or s.series.entity in entities)
        ]
        if left:
            say(f"{each.id} stays open, for {listed([f'{name_of(s)} ({s.type})' for s in left], 10)}.")
