"""What `tiles` and `charts` print of any widget."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any

from dashboard_monitor.cli.output import say
from dashboard_monitor.dashboards.model import Compiled
from dashboard_monitor.errors import QueryError, status_of
from dashboard_monitor.model.series import Context


def widget_row(compiled: Compiled, outcome: object, now: datetime) -> dict[str, Any]:
    return {
        "dashboard": compiled.widget.dashboard,
        "page": compiled.widget.page,
        "page_title": compiled.widget.page_title,
        "widget": compiled.widget.name,
        **compiled.context._asdict(),
        "title": compiled.widget.title,
        "dataset": compiled.widget.dataset,
        "status": status_of(outcome),
        "message": str(outcome) if isinstance(outcome, QueryError) else None,
        "depends_on_viewer": compiled.depends_on_viewer,
        "sql": compiled.sql(now),
    }


def page_of(row: dict[str, Any]) -> str:
    return str(row["page_title"] or row["page"])


def name_of(row: dict[str, Any]) -> str:
    return Context(row["parameter_set"], row["viewer"]).label(row["title"])


def print_sql(rows: Sequence[dict[str, Any]], notes: Callable[[dict[str, Any]], Iterable[str]]) -> None:
    for row in rows:
        remarks = [f"{row['dashboard']} / {page_of(row)} / {name_of(row)}", *notes(row)]
        comment = "\n".join(f"-- {' '.join(remark.split())}" for remark in remarks)
        say(comment + (f"\n{row['sql']};\n" if row["sql"] else "\n"))
