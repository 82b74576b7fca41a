"""Whether each dashboard can be trusted this morning. One is right only if nothing at all speaks against it."""

from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from dashboard_monitor.ledger.date_columns import DateColumns
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.lineage.graph import Lineage, recorded_lineage
from dashboard_monitor.model.coverage import WidgetsSeen
from dashboard_monitor.model.incidents import Incident, IncidentState
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Outcome, Stage, StageRun
from dashboard_monitor.night.history import read_coverage
from dashboard_monitor.operations.attention import Attention, Concern, DashboardState
from dashboard_monitor.operations.hold_groups import HoldGroup
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Severity

_STATES = list(DashboardState)


@dataclass
class DashboardHealth:
    name: str
    tiles: list[Observation] = field(default_factory=list)
    concerns: list[Concern] = field(default_factory=list)
    """Most pressing first."""

    @property
    def seen(self) -> WidgetsSeen:
        return WidgetsSeen.among(self.tiles)

    @property
    def state(self) -> DashboardState:
        return self.concerns[0].state if self.concerns else DashboardState.RIGHT

    @property
    def rank(self) -> tuple[int, int]:
        """What someone has acknowledged still decides its state, but no longer its place."""
        unanswered = next((each.state for each in self.concerns if not each.is_acknowledged), DashboardState.RIGHT)
        return _STATES.index(unanswered), _STATES.index(self.state)


class Health(NamedTuple):
    dashboards: list[DashboardHealth]
    """Most pressing first."""
    concerns: list[Concern]
    incidents: list[Incident]
    """Most pressing first."""
    holds: list[HoldGroup]
    lineage: Lineage
    date_columns: DateColumns


def pressure(severity: Severity, incident: Incident) -> tuple[bool, bool, int, bool]:
    """Sorts what nobody has answered first, and what only informs last. A broken widget leads its severity."""
    is_answered = incident.state is IncidentState.ACKNOWLEDGED
    return severity is Severity.INFO, is_answered, -severity.rank, incident.type != FlagType.FAILURE


def assess(project: Project, ledger: Ledger, night: date) -> Health:
    """From the ledger alone. A dashboard does not vanish on a night when its collectors crash."""
    collected = ledger.latest(
        StageRun, ["date"], None, night, stage=Stage.KPIS, outcome=(Outcome.PASSED, Outcome.FAILED)
    )
    last = max((run.date for run in collected), default=night)
    coverage = read_coverage(ledger, last, night)
    tiles, datasets = coverage[last].tiles, [*coverage[last].datasets, *coverage[night].datasets]
    attention = Attention(project, ledger, recorded_lineage(project, {each.definition for each in (*tiles, *datasets)}))
    concerns = sorted(attention.concerns(), key=lambda concern: _STATES.index(concern.state))
    against = [concern for concern in concerns if concern.state is not DashboardState.RIGHT]

    names = {
        *(each.dashboard for each in (*tiles, *datasets)),
        *(name for each in against for name in each.dashboards or ()),
    }
    dashboards = {name: DashboardHealth(name) for name in names}
    for tile in tiles:
        dashboards[tile.dashboard].tiles.append(tile)
    for concern in against:
        for name in names if concern.dashboards is None else concern.dashboards:
            dashboards[name].concerns.append(concern)
    ranked = sorted(dashboards.values(), key=lambda each: (each.rank, each.name.casefold()))
    incidents = sorted(attention.incidents, key=lambda each: pressure(each.severity, each))
    return Health(ranked, against, incidents, attention.hold_groups, attention.lineage, attention.date_columns)
