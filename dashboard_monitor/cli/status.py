"""`status`: everything that needs attention."""

from pathlib import Path

from dashboard_monitor.cli.options import ProjectFolder
from dashboard_monitor.cli.output import AsJson, complain, print_json, print_table, say
from dashboard_monitor.cli.remarks import shows_cost
from dashboard_monitor.project.folder import load_project


def status(project: ProjectFolder = Path(), as_json: AsJson = False) -> None:
    """Show what is held, quarantined, stale, open or undelivered, and the widgets that no gate protects."""
    from dashboard_monitor.ledger.nights import latest_night
    from dashboard_monitor.ledger.opening import project_ledger
    from dashboard_monitor.night.costs import cost_remark
    from dashboard_monitor.operations import status

    loaded = load_project(project).for_one_run()
    ledger = project_ledger(loaded)
    found = status.status(loaded, ledger, folded=not as_json)
    if as_json:
        print_json(
            each.details | {name: getattr(each, name) for name in ("kind", "subject", "message", "owner")}
            for each in found
        )
    elif found:
        print_table(
            None, ["State", "What", "Owner", "Detail"], ((c.kind, c.subject, c.owner, c.message) for c in found)
        )
    else:
        say("Nothing is held, stale, open or undelivered, and every widget is behind a gate.")
    if shows_cost(loaded) and (night := latest_night(ledger)) and (cost := cost_remark(ledger, night)):
        complain(cost)
