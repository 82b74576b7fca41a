"""Everything about a project that needs someone's attention."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import UTC, date, datetime
from typing import Any

from dashboard_monitor.dashboards.lakeview.tiles import compile_tiles
from dashboard_monitor.dashboards.loading import Dashboards, load_dashboards
from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.gate.hold_status import Urgency, current_holds, last_gated_night, quarantines
from dashboard_monitor.gate.holds import latest_verdicts, told
from dashboard_monitor.gate.medallion import declared_name, load_medallion
from dashboard_monitor.gate.state import in_force
from dashboard_monitor.ledger.changes import differences_from_file
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.base import Outcome
from dashboard_monitor.ledger.records.gating import Publication
from dashboard_monitor.ledger.records.monitoring import Stage, StageRun
from dashboard_monitor.model.wording import elapsed, spelled
from dashboard_monitor.night.deadlines import night_due
from dashboard_monitor.night.last_mile import last_mile_verdicts
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.yaml_files import suggest

_URGENCIES = {Urgency.WAITING: "due", Urgency.AT_RISK: "AT RISK, due", Urgency.BREACHED: "OVERDUE since"}


@dataclass(frozen=True)
class Concern:
    kind: str
    subject: str
    message: str
    owner: str | None = None
    details: dict[str, Any] = field(default_factory=dict)


def concerns(project: Project, ledger: Ledger, now: datetime | None = None) -> list[Concern]:
    """Most pressing first. It reads the ledger and the dashboards' definitions, and none of the data."""
    now, dashboards = now or datetime.now(UTC), load_dashboards(project)
    held = list(_held(project, ledger, now))
    published = in_force(ledger.select(Publication))
    stale = [each for each in _stale(project, ledger, published, now) if all(each.subject != h.subject for h in held)]
    return [
        *held,
        *_quarantined(project, ledger),
        *stale,
        *_checks(ledger),
        *_rules(project, ledger),
        *_unprotected(project, dashboards, published),
    ]


def _held(project: Project, ledger: Ledger, now: datetime) -> Iterator[Concern]:
    for hold in current_holds(project, ledger, now):
        deadline = f"{_URGENCIES[hold.urgency]} {hold.due:%Y-%m-%d %H:%M}"
        details = asdict(hold)
        details["age_seconds"] = int(details.pop("age").total_seconds())
        message = f"For {elapsed(hold.age)}, from the night of {hold.night}; {deadline}. {hold.reason}"
        yield Concern("held", hold.table, message, hold.owner, details)


def _quarantined(project: Project, ledger: Ledger) -> Iterator[Concern]:
    tables = project.settings.tables
    for each in (each for each in quarantines(ledger) if each.table in tables):
        slices = json.loads(each.quarantined)
        message = f"These slices were not loaded for {each.date}: {'; '.join(map(spelled, slices))}"
        yield Concern(
            "quarantined", each.table, message, tables[each.table].owner, {"night": each.date, "slices": slices}
        )


def _stale(project: Project, ledger: Ledger, published: dict[str, Publication], now: datetime) -> Iterator[Concern]:
    due = min(night_due(project.settings, now), project.settings.end_date or date.max)
    if due < (project.settings.start_date or due):
        return
    nights = {
        name: published[name].date if name in published else None
        for name, table in load_medallion(project).items()
        if table.is_staged or name in published
    }
    nights["monitoring"] = max((r.date for r in ledger.select(StageRun, stage=Stage.FLAGS) if r.observed), default=None)
    for subject, night in nights.items():
        if night is None or night < due:
            message = f"Its last night is {night}, and {due} is due." if night else "It has had no night yet."
            table = project.settings.tables.get(subject)
            yield Concern("stale", subject, message, table.owner if table else None, {"night": night})


def _checks(ledger: Ledger) -> Iterator[Concern]:
    night = last_gated_night(ledger)
    for verdict in latest_verdicts(ledger, night) if night else ():
        details = {"night": night, "check": verdict.check, "outcome": verdict.outcome}
        if verdict.tripped:
            yield Concern("check", verdict.table, told(verdict), verdict.owner, details)
        elif verdict.outcome is Outcome.NOT_EVALUATED and verdict.check != TILE_GATE:
            yield Concern("learning", verdict.table, f"{verdict.check}: {verdict.message}", verdict.owner, details)
    observed = max((run.date for run in ledger.select(StageRun, stage=Stage.FLAGS) if run.observed), default=None)
    for each in last_mile_verdicts(ledger, observed) if observed else ():
        if each.tripped:
            details = {"night": observed, "check": each.check, "outcome": each.outcome}
            yield Concern("last_mile", each.dashboard, f"{each.check}: {each.message}", each.owner, details)


def _rules(project: Project, ledger: Ledger) -> Iterator[Concern]:
    for name, difference in differences_from_file(ledger, project.seed_rules).items():
        yield Concern("rule", name, f"It {difference}")


def _unprotected(project: Project, dashboards: Dashboards, published: dict[str, Publication]) -> Iterator[Concern]:
    gated = {name for name, table in load_medallion(project).items() if table.is_staged or name in published}
    names = [dashboard.name for dashboard in dashboards.readable]
    for name, problem in dashboards.problems.items():
        yield Concern("unprotected", name, f"It cannot be read: {problem}", details={"dashboard": name})
    for name in sorted(project.settings.service_levels.keys() - {*names, *dashboards.problems}):
        yield Concern("unprotected", name, f"It has a service level, but is no dashboard; {suggest(name, names)}")
    for dashboard in dashboards.readable:
        level = project.settings.service_levels.get(dashboard.name)
        for tile in (tile for tile in compile_tiles(dashboard, project.settings) if tile.parameter_set is None):
            exposed = sorted({declared_name(project, table) for table in tile.tables} - gated)
            if exposed or isinstance(tile.plan, Exception):
                why = (
                    f"reads {', '.join(exposed)}, which no gate publishes"
                    if exposed
                    else f"is not checked: {tile.plan}"
                )
                details = {"dashboard": dashboard.name, "page": tile.counter.page, "widget": tile.counter.widget}
                subject, owner = f"{dashboard.name}: {tile.counter.title}", level.owner if level else None
                yield Concern("unprotected", subject, f"It {why}.", owner, {**details, "tables": exposed})
