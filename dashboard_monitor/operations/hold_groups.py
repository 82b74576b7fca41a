"""Held tables, grouped by the failures that hold them, with the incidents that tell of it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from dashboard_monitor.gate.hold_status import Hold, hold_causes
from dashboard_monitor.ledger.holds import open_holds
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.gate import HoldEvent
from dashboard_monitor.model.incidents import CHECK, HOLD, Incident, IncidentState
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import EntityKind
from dashboard_monitor.project.folder import Project


@dataclass(frozen=True)
class HoldGroup:
    holds: list[Hold]
    """The one that is due first comes first."""
    causes: Sequence[Result]
    earlier: dict[date, str]
    """By night, why they were held before the latest, where that was for something else."""
    incidents: list[Incident]
    """The open ones, of the holds and of their causes."""

    @property
    def tables(self) -> list[str]:
        return sorted(hold.table for hold in self.holds)

    @property
    def owners(self) -> list[str]:
        return sorted({hold.owner for hold in self.holds if hold.owner})

    @property
    def dashboards(self) -> list[str]:
        return sorted({name for hold in self.holds for name in hold.dashboards})

    @property
    def unacknowledged(self) -> list[Incident]:
        return [each for each in self.incidents if each.state is not IncidentState.ACKNOWLEDGED]

    @property
    def is_acknowledged(self) -> bool:
        return bool(self.incidents) and not self.unacknowledged


def hold_groups(
    project: Project, ledger: Ledger, holds: Iterable[Hold], incidents: Sequence[Incident]
) -> list[HoldGroup]:
    """Those that a dashboard is waiting for come first, by their deadline."""
    alike, causes = defaultdict(list), hold_causes(project, ledger)
    stops = open_holds(project.settings.tables, ledger)
    for hold in sorted(holds, key=lambda hold: (not hold.dashboards, hold.due, hold.table)):
        alike[tuple(cause.headline for cause in causes[hold.table])].append(hold)
    groups = []
    for members in alike.values():
        own, earlier = causes[members[0].table], _earlier([stop for each in members for stop in stops[each.table]])
        groups.append(HoldGroup(members, own, earlier, _telling_of(members, own, incidents)))
    return groups


def _earlier(stops: Sequence[HoldEvent]) -> dict[date, str]:
    """Each reason once, under the last night that had it."""
    last_night = {stop.reason: stop.date for stop in sorted(stops, key=lambda stop: stop.date)}
    nights = sorted(set(last_night.values()))[:-1]
    return {night: "; ".join(why for why, day in last_night.items() if day == night) for night in nights}


def _telling_of(holds: Sequence[Hold], causes: Sequence[Result], incidents: Sequence[Incident]) -> list[Incident]:
    held = {EntityKind.TABLE.id(hold.table) for hold in holds}
    checks = {(cause.series.entity, cause.rule) for cause in causes}

    def tells_of_it(incident: Incident) -> bool:
        return any(
            (each.type == HOLD and each.series.entity in held)
            or (each.type == CHECK and (each.series.entity, each.check) in checks)
            for each in incident.open_symptoms
        )

    return list(filter(tells_of_it, incidents))
