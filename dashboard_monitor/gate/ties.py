"""Tables that a blocking rule compares. One that went alone would be judged against the other's last night."""

import json
from collections import defaultdict
from collections.abc import Sequence

from dashboard_monitor.dashboards.model import Dashboard
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.night.history import rules_in_force
from dashboard_monitor.project.cache import TIES, write_cache
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType


def metric_ties(project: Project, lineage: Lineage, dashboards: Sequence[Dashboard]) -> list[list[str]]:
    """The staged tables behind each governed metric, while a CONSISTENCY rule is blocking."""
    staged = {name for name, table in lineage.tables.items() if table.is_staged}
    behind: dict[str, set[str]] = defaultdict(set)
    for widget in (widget for dashboard in dashboards for widget in dashboard.widgets):
        if metric := project.metrics.governing(widget.dashboard, widget.page, widget.name, widget.title):
            behind[metric] |= staged & lineage.tables_of(widget.dashboard, widget.dataset or "")
    ties = [sorted(tables) for tables in behind.values() if len(tables) > 1]
    rules = rules_in_force(project, project_ledger(project)) if ties else []
    return ties if any(rule.type is FlagType.CONSISTENCY and rule.blocking and rule.enabled for rule in rules) else []


def known_ties(project: Project) -> list[list[str]]:
    try:
        return list(json.loads(project.cached(TIES).read_bytes()))
    except (OSError, ValueError):
        return []  # every run writes it again before it relies on it


def save_ties(project: Project, ties: list[list[str]]) -> None:
    if ties != known_ties(project):
        write_cache(project, TIES, json.dumps(ties))
