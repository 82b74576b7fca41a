"""`sql-alert`: a native Databricks alert on the ledger."""

import re
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from dashboard_monitor.cli.options import ProjectFolder
from dashboard_monitor.cli.output import AsJson, print_json, say
from dashboard_monitor.errors import InputError
from dashboard_monitor.project.folder import load_project
from dashboard_monitor.project.rules import Severity

_LAST_MINUTE = 24 * 60 - 1


def sql_alert(
    project: ProjectFolder = Path(),
    emails: Annotated[
        list[str] | None, typer.Option("--email", metavar="ADDRESS", help="A workspace user. By default, yourself.")
    ] = None,
    destinations: Annotated[
        list[str] | None, typer.Option("--destination", metavar="ID", help="A notification destination.")
    ] = None,
    severity: Annotated[Severity, typer.Option(help="The lowest that fires it.")] = Severity.HIGH,
    minutes: Annotated[
        int | None,
        typer.Option(
            "--after",
            min=1,
            max=_LAST_MINUTE,
            help="Minutes after the night starts. By default, routing.yaml's night_within.",
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show it, and change nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Create or update a Databricks SQL alert on the latest night's flags."""
    loaded = load_project(project)
    # The defaults are the channels' own, so that the two agree on which nights are bad.
    minutes = minutes or min(max(loaded.routing.night_within // timedelta(minutes=1), 1), _LAST_MINUTE)
    settings = loaded.settings
    databricks, schema = settings.warehouse.databricks, settings.ledger_place
    if not (databricks and isinstance(schema, str)):
        raise InputError("a SQL alert reads the ledger's Delta tables, and this project's ledger is a DuckDB file")
    if wrong := [email for email in emails or () if not re.fullmatch(r"[^@\s,;]+@[^@\s,;]+", email)]:
        raise InputError(f"--email takes one address, not {wrong[0]!r}")

    from dashboard_monitor.engines.databricks.alerts import Alert, existing_alerts, own_email, save_alert
    from dashboard_monitor.operations.sql_alert import COLUMN, alert_cron, alert_query

    alert = Alert(
        name=f"dashboard-monitor: {schema}",
        query=alert_query(settings, schema, severity, minutes),
        column=COLUMN,
        cron=alert_cron(settings, minutes),
        timezone=settings.timezone.key,
        emails=emails or ([] if destinations else [own_email(databricks)]),
        destinations=destinations or [],
    )
    identity = next(iter(existing_alerts(databricks, alert.name)), None)
    action = "update" if identity else "create"
    if not dry_run:
        identity = save_alert(databricks, alert)
    if as_json:
        print_json([{"action": action, "dry_run": dry_run, "id": identity, **asdict(alert)}])
        return
    say(f"{f'Would {action}' if dry_run else f'{action.title()}d'} the alert {alert.name!r}.")
    say(f"It runs at `{alert.cron}` ({alert.timezone}), and tells {', '.join([*alert.emails, *alert.destinations])}")
    say(f"when {alert.column} is above zero in:\n\n{alert.query}")
