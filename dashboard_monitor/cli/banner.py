"""`banner`: a widget that tells a dashboard's viewers how far to trust it."""

import json
from pathlib import Path
from typing import Annotated

import typer

from dashboard_monitor.cli.options import ProjectFolder
from dashboard_monitor.cli.output import complain, say
from dashboard_monitor.project.folder import load_project


def banner(
    dashboard: Annotated[str, typer.Argument(metavar="DASHBOARD", help="Its name, as `status` and the app give it.")],
    project: ProjectFolder = Path(),
    only_sql: Annotated[bool, typer.Option("--sql", help="Print only the dataset's SQL, for the editor.")] = False,
) -> None:
    """Print a widget and its dataset, which tell a dashboard's viewers the state and the date of its data."""
    from dashboard_monitor.dashboards.loading import banner_definition
    from dashboard_monitor.operations.banner.widget import banner_sql

    loaded = load_project(project)
    sql = banner_sql(loaded, dashboard)
    if only_sql:
        say(sql)
        complain("Make a dataset from this SQL, with its first line, and show it in a table widget.")
    else:
        say(json.dumps(banner_definition(sql), indent=2))
        complain("Add the dataset to the dashboard's `datasets`, and the item in `layout` to each page's `layout`.")
    complain(f"It reads {loaded.settings.status_table}, which each night writes. `deliver` writes it now.")
