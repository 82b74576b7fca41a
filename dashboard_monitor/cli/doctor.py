"""`doctor`: whether a night could run."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from dashboard_monitor.cli.options import ProjectFolder
from dashboard_monitor.cli.output import AsJson, finish, print_json, print_table, say
from dashboard_monitor.project.folder import load_project

Full = Annotated[
    bool, typer.Option("--full", help="Also try every call and write, in a scratch schema that is then removed.")
]


def doctor(project: ProjectFolder = Path(), full: Full = False, as_json: AsJson = False) -> None:
    """Check the credentials, the warehouse, each dashboard and the grants, and say how to mend them."""
    from dashboard_monitor.model.runs import Outcome
    from dashboard_monitor.operations.doctor import examine
    from dashboard_monitor.operations.full_check.running import examine_fully

    diagnoses = (examine_fully if full else examine)(load_project(project))
    if as_json:
        print_json(map(asdict, diagnoses))
    else:
        lines = ((found.check, found.outcome.replace("_", " "), found.message) for found in diagnoses)
        print_table(None, ["Check", "Outcome", "Found"], lines)
        for check, fix in dict.fromkeys((found.check, found.fix) for found in diagnoses if found.fix):
            say(f"{check}:\n{fix}\n")  # outside the table, so that a GRANT can be pasted
    finish(failed=any(found.outcome in (Outcome.FAILED, Outcome.ERROR) for found in diagnoses))
