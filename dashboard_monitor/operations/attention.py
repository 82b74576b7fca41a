"""What needs attention in a project's data. `status` lists it, and the app's overview rates each dashboard by it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, date, datetime
from enum import StrEnum
from functools import cached_property
from typing import Any

from dashboard_monitor.alerts.own_troubles import Trouble
from dashboard_monitor.detect.widgets_showing import WidgetsShowing
from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.gate.hold_status import Hold, Urgency, current_holds, hold_causes, quarantines
from dashboard_monitor.ledger.date_columns import DateColumns, date_columns
from dashboard_monitor.ledger.holds import held_tables, last_gated_night, night_of_rows, nights_showing
from dashboard_monitor.ledger.incidents import open_incidents
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import (
    changed_since_monitored,
    failures_between,
    gate_results,
    last_evaluated,
    last_mile_results,
    latest_night,
    latest_runs,
    widgets_between,
)
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.coverage import WidgetsSeen
from dashboard_monitor.model.gate import Publication
from dashboard_monitor.model.incidents import LAST_MILE, Incident, IncidentState, Symptom, Watcher
from dashboard_monitor.model.observations import ARBITRARY, Observation, Standing
from dashboard_monitor.model.runs import COLLECTORS, Outcome, Stage
from dashboard_monitor.model.series import Series
from dashboard_monitor.model.wording import counted, elapsed, moment, spelled
from dashboard_monitor.night.deadlines import night_owed
from dashboard_monitor.night.last_mile import MATCHES_REFERENCE
from dashboard_monitor.operations.feeds.stops import Stops
from dashboard_monitor.operations.flagged_days import days_shown
from dashboard_monitor.operations.hold_groups import HoldGroup, hold_groups
from dashboard_monitor.operations.releases import releases_in_force
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Severity

_URGENCIES = {Urgency.WAITING: "due", Urgency.AT_RISK: "AT RISK, due", Urgency.BREACHED: "OVERDUE since"}


class DashboardState(StrEnum):
    """Most pressing first."""

    HELD = "held"
    FLAGGED = "flagged"
    NOT_EVALUATED = "not_evaluated"
    STALE = "stale"
    RIGHT = "right"


@dataclass(frozen=True)
class Concern:
    kind: str
    subject: str
    message: str
    owner: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    state: DashboardState = DashboardState.RIGHT
    """The best that can be said of a dashboard that it touches."""
    dashboards: Collection[str] | None = None
    """None for every one."""
    is_acknowledged: bool = False
    viewers: Mapping[str, Collection[str | None]] | None = None
    """By dashboard, whose rows it is about, with None for rows that all viewers share. By default, everyone's."""

    def reaches(self, dashboard: str, viewers: Collection[str]) -> bool:
        """Whether it is about anything that these viewers see on a dashboard that it touches."""
        return self.viewers is None or not {None, *viewers}.isdisjoint(self.viewers.get(dashboard, ()))


@dataclass
class Attention:
    """It reads the ledger, and none of the data."""

    project: Project
    ledger: Ledger
    lineage: Lineage
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    def concerns(self) -> list[Concern]:
        """Most pressing first."""
        held = list(self._held())
        stale = [each for each in self._stale() if all(each.subject != hold.subject for hold in held)]
        stopped = self._stopped({each.subject for each in (*held, *stale)})
        of_the_gate = [*held, *self._quarantined(), *stale, *stopped, *self._checks()]
        return [*of_the_gate, *self._not_evaluated(), *self._incidents(), *self._flagged_days(), *self._released()]

    @cached_property
    def night(self) -> date | None:
        return latest_night(self.ledger)

    @cached_property
    def widgets(self) -> list[Observation]:
        return widgets_between(self.ledger, self.night, self.night) if self.night else []

    @cached_property
    def incidents(self) -> list[Incident]:
        return open_incidents(self.ledger)

    @cached_property
    def holds(self) -> list[Hold]:
        return current_holds(self.project, self.ledger, self.lineage, self.now)

    @cached_property
    def hold_groups(self) -> list[HoldGroup]:
        return hold_groups(self.project, self.ledger, self.holds, self.incidents) if self.holds else []

    @cached_property
    def date_columns(self) -> DateColumns:
        return date_columns(self.ledger, night) if (night := last_evaluated(self.ledger, observed=True)) else {}

    def _held(self) -> Iterator[Concern]:
        causes = hold_causes(self.project, self.ledger)
        for hold in self.holds:
            deadline = f"{_URGENCIES[hold.urgency]} {moment(hold.due)}"
            details = asdict(hold)
            details["age_seconds"] = int(details.pop("age").total_seconds())
            why = "; ".join(each.headline for each in causes.get(hold.table, ())) or hold.reason
            message = f"For {elapsed(hold.age)}, from the night of {hold.night}; {deadline}. {why}"
            yield Concern("held", hold.table, message, hold.owner, details, DashboardState.HELD, hold.dashboards)

    def _quarantined(self) -> Iterator[Concern]:
        tables = self.project.settings.tables
        for each in (each for each in quarantines(self.ledger) if each.table in tables):
            message = f"These slices were not loaded for {each.date}: {'; '.join(map(spelled, each.quarantined))}"
            details, readers = (
                {"night": each.date, "slices": each.quarantined},
                self.lineage.dashboards_reading(each.table),
            )
            yield Concern(
                "quarantined", each.table, message, tables[each.table].owner, details, DashboardState.HELD, readers
            )

    def _released(self) -> Iterator[Concern]:
        tables = self.project.settings.tables
        for each in (each for each in releases_in_force(self.ledger) if each.table in tables):
            owner, details = tables[each.table].owner, {"night": each.night, "checks": each.checks}
            readers = self.lineage.dashboards_downstream(each.table)
            yield Concern("released", each.table, each.message, owner, details, DashboardState.FLAGGED, readers)

    def _stale(self) -> Iterator[Concern]:
        settings, showing = self.project.settings, nights_showing(self.ledger)
        due = night_owed(settings, self.now)
        if due < (settings.start_date or due):
            return

        def stale(subject: str, night: date | None, owner: str | None, dashboards: list[str] | None) -> Concern:
            message = f"Its last night is {night}, and {due} is due." if night else "It has had no night yet."
            return Concern("stale", subject, message, owner, {"night": night}, DashboardState.STALE, dashboards)

        for name, table in self.lineage.tables.items():
            night = showing.get(name)
            if (table.is_staged or name in showing) and (night or date.min) < due:
                yield stale(name, night, table.spec.owner, self.lineage.dashboards_reading(name))
        if ((night := last_evaluated(self.ledger, observed=True)) or date.min) < due:
            yield stale("monitoring", night, None, None)

    def _stopped(self, explained: set[str]) -> Iterator[Concern]:
        if not self.night:
            return
        changed = {each.table for each in changed_since_monitored(self.ledger)}
        stops = Stops(self.project, self.ledger, self.lineage, self.night, self.date_columns)
        for stop in stops.outside(explained | changed):
            name, dataset = stop.dataset.dashboard, stop.dataset.definition.dataset
            details = {"night": self.night, "dataset": dataset, "column": stop.column, "last_day": stop.last_day}
            details["table"] = stop.table
            owner = self.project.settings.owner_of(name)
            yield Concern("stopped", name, stop.message, owner, details, DashboardState.STALE, [name])

    def _checks(self) -> Iterator[Concern]:
        gated = last_gated_night(self.ledger)
        for result in gate_results(self.ledger, gated) if gated else ():
            table, details = result.table or "", {"night": gated, "check": result.rule, "outcome": result.outcome}
            if result.tripped:
                yield Concern("check", table, result.headline, result.owner, details)
            elif result.outcome is Outcome.NOT_EVALUATED:
                kind = "learning" if result.learning else "not_evaluated"
                if result.rule == TILE_GATE and kind != "learning" and not result.since:
                    continue  # what else it cannot see, such as an unreadable dashboard, has a concern of its own
                concern = Concern(kind, table, f"{result.rule}: {result.message}", result.owner, details)
                # With no rows to judge, a check has let none through.
                if result.since or (result.blocking and kind == "not_evaluated" and result.checked_rows != 0):
                    readers = self.lineage.dashboards_downstream(table)
                    concern = replace(concern, state=DashboardState.NOT_EVALUATED, dashboards=readers)
                yield concern
        for result in last_mile_results(self.ledger, self.night) if self.night else ():
            if result.tripped:
                name, details = (
                    result.dashboard or "",
                    {"night": self.night, "check": result.rule, "outcome": result.outcome},
                )
                state = DashboardState.FLAGGED if result.rule == MATCHES_REFERENCE else DashboardState.STALE
                state = DashboardState.NOT_EVALUATED if result.outcome is Outcome.ERROR else state
                yield Concern(
                    "last_mile", name, f"{result.rule}: {result.message}", result.owner, details, state, [name]
                )

    def _not_evaluated(self) -> Iterator[Concern]:
        if (night := self.night) is None:
            return

        def concern(dashboard: str | None, message: str, about: Iterable[Series] = ()) -> Concern:
            owner, names = self.project.settings.owner_of(dashboard), [dashboard] if dashboard else None
            subject, details, state = dashboard or "monitoring", {"night": night}, DashboardState.NOT_EVALUATED
            viewers = _viewers((dashboard, series) for series in about)
            return Concern("not_evaluated", subject, message, owner, details, state, names, viewers=viewers)

        runs = {run.stage: run for run in latest_runs(self.ledger, night, night)}
        if not runs[Stage.FLAGS].observed:
            yield concern(None, "No night has been observed yet: its values come from a backfill.")
        if missing := [stage for stage in COLLECTORS if stage not in runs]:
            yield concern(None, f"These did not run for {night}: {', '.join(missing)}.")
        if any(run.ran_at > runs[Stage.FLAGS].ran_at for run in runs.values()):
            yield concern(None, f"{night} was collected again, and detection has not finished since.")
        for changed in changed_since_monitored(self.ledger):
            message = _unmonitored(self.ledger, changed)
            yield from (concern(reader, message) for reader in self.lineage.dashboards_reading(changed.table))
        widgets, failures = self.widgets, defaultdict(list)
        for failure in failures_between(self.ledger, night, night):
            failures[failure.dashboard].append(failure)
        for name, found in failures.items():
            parts = {part for failure in found if (part := failure.title or failure.dataset)}
            what = (
                f"{counted(len(parts), 'widget or dataset', 'widgets or datasets')} could not be computed: "
                if parts
                else ""
            )
            seen = WidgetsSeen.among(each for each in widgets if each.dashboard == name)
            what = f"{seen} computed. {what}" if seen.of else what
            yield concern(name, what + min(failure.message for failure in found), (each.series for each in found))
        held = held_tables(self.lineage.tables, self.ledger, date.max)
        unjudged = [each for each in widgets if each.standing is Standing.HELD]
        for name in sorted(
            {tile.dashboard for tile in unjudged if self.lineage.read_by(tile.definition.tables).isdisjoint(held)}
        ):
            yield concern(name, "It was held when last computed, so it was not judged.")
        arbitrary = [each for each in widgets if each.is_arbitrary]
        for entity, each in {each.series.entity: each for each in arbitrary}.items():
            about = (other.series for other in arbitrary if other.series.entity == entity)
            yield concern(each.dashboard, f"{each.title} was not judged: {ARBITRARY}.", about)
        for each in {each.series.entity: each for each in widgets if each.omits_marks and each.message}.values():
            yield Concern("truncated", each.dashboard, f"{each.title} is {each.message}.", details={"night": night})

    def _incidents(self) -> Iterator[Concern]:
        for incident in (each for each in self.incidents if each.observed):
            is_seen = incident.state is IncidentState.ACKNOWLEDGED
            message = f"{incident.severity.capitalize()}{', acknowledged' if is_seen else ''}. {incident.headline}"
            if incident.latest:  # its headline is that of the night when it opened
                message += f" That was on {incident.opened}. Since then: {incident.latest}"
            details = {"night": incident.date, "severity": incident.severity, "acknowledged": is_seen}
            serious = [each for each in incident.open_symptoms if each.severity is not Severity.INFO]
            owners, touched = ", ".join(incident.owners) or None, self._touched(incident, serious)
            viewers = _viewers((each.dashboard, each.series) for each in serious)
            yield Concern("open", incident.id, message, owners, details, _state(incident), touched, is_seen, viewers)

    def _flagged_days(self) -> Iterator[Concern]:
        if (night := self.night) is None:
            return
        for each in days_shown(self.ledger, WidgetsShowing(night, self.widgets, self.lineage, self.incidents)):
            name, details = each.dashboard, {"night": night, "incidents": each.incidents, "days": each.dates}
            kind = "unmended" if each.is_wrong else "not_evaluated"
            state = DashboardState.FLAGGED if each.is_wrong else DashboardState.NOT_EVALUATED
            owner, viewers = self.project.settings.owner_of(name), _viewers((name, series) for series in each.about)
            yield Concern(kind, name, each.message(night), owner, details, state, [name], viewers=viewers)

    def _touched(self, incident: Incident, serious: Sequence[Symptom]) -> set[str] | None:
        """The dashboards on which something of it is still wrong. Others may share its cause, or have recovered."""
        if incident.watcher is Watcher.MONITOR:
            return None
        symptoms = serious or incident.open_symptoms
        names = {each.dashboard for each in symptoms}
        if None in names:  # it is about a table, so it reaches whoever was told
            names |= {party.dashboard for party in incident.parties}
        return set(filter(None, names))


def _unmonitored(ledger: Ledger, change: Publication) -> str:
    if not change.is_rollback:
        return f"{change.table} was published for {change.date}, and has not been monitored since."
    rows = f"its rows of {night}" if (night := night_of_rows(ledger, change)) else "its earlier rows"
    return (
        f"{change.author} rolled back the publish of {change.table} for {change.date}. "
        f"It has {rows} again, and its widgets have not been computed since."
    )


def _viewers(about: Iterable[tuple[str | None, Series]]) -> dict[str, set[str | None]] | None:
    """Of series, each with its dashboard. None unless some are one viewer's own, and all are on a dashboard."""
    found = defaultdict(set)
    for dashboard, series in about:
        found[dashboard or ""].add(series.context.viewer)
    return dict(found) if "" not in found and any(viewers - {None} for viewers in found.values()) else None


def _state(incident: Incident) -> DashboardState:
    """One that only informs leaves a dashboard right, as does a banner's. The last mile has concerns of its own."""
    types = {symptom.type for symptom in incident.open_symptoms}
    if incident.severity is Severity.INFO or incident.type in (LAST_MILE, Trouble.STATUS_TABLE):
        return DashboardState.RIGHT
    if incident.watcher is Watcher.MONITOR or types == {FlagType.FAILURE}:
        return DashboardState.NOT_EVALUATED
    return DashboardState.FLAGGED
