"""What the ledger shows of the incidents that checks, holds and the last mile raise."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import ClassVar

from dashboard_monitor.alerts.gate_telling import GateTelling
from dashboard_monitor.dashboards.loading import Dashboards, load_dashboards
from dashboard_monitor.detect.witness import accepted, is_ended_by
from dashboard_monitor.gate.checks import TILE_GATE, Check, read_checks
from dashboard_monitor.gate.hold_status import Hold, current_holds
from dashboard_monitor.ledger.acceptances import standing_acceptances
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import check_results
from dashboard_monitor.lineage.graph import Lineage, project_lineage
from dashboard_monitor.lineage.tables import load_medallion
from dashboard_monitor.model.decisions import Acceptance
from dashboard_monitor.model.gate import DECIDED, HoldChange, HoldEvent
from dashboard_monitor.model.incidents import (
    CHECK,
    HOLD,
    LAST_MILE,
    Ending,
    EndingKind,
    Incident,
    Symptom,
    Watcher,
)
from dashboard_monitor.model.records import as_stored
from dashboard_monitor.model.results import BUILD, LATE_ROWS, ROLLED_BACK, Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.series import EntityKind, Series
from dashboard_monitor.night.last_mile import MATCHES_REFERENCE, is_configured
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.tables import Layer

LOOK_BACK = timedelta(days=7)
"""A check that last ran longer ago than this opens no incident, though it keeps one open."""


@dataclass
class GateWitness:
    """A check stays tripped until it passes: not running resolves nothing."""

    WATCHER: ClassVar[Watcher] = Watcher.GATE

    project: Project
    ledger: Ledger
    night: date
    now: datetime

    @cached_property
    def lineage(self) -> Lineage:
        return project_lineage(self.project, self._dashboards.readable)

    @cached_property
    def holds(self) -> dict[str, Hold]:
        return {hold.table: hold for hold in current_holds(self.project, self.ledger, self.lineage, self.now)}

    def check_of(self, result: Result) -> Check | None:
        return self._declared.get((result.series.entity, result.rule))

    def failures(self, incidents: Sequence[Incident]) -> Iterator[Result]:
        """All that shuts the gate on a table has one origin, which warnings about the same load share."""
        still_open = {symptom for incident in incidents for symptom in incident.open_symptoms}
        for result in self._last_results.values():
            if not result.tripped or self.ending_of(result):
                continue
            if self.symptom(result) in still_open:
                yield replace(result, origins=(_origin(result),))
            elif result.date >= self.night - LOOK_BACK and not self._is_told_by_flags(result, incidents):
                yield replace(result, origins=(_origin(result), *self._same_load(result)))
        for hold in self.holds.values():
            yield Result(
                date=self.night,
                stage=Stage.GATE,
                series=Series(EntityKind.TABLE.id(hold.table)),
                table=hold.table,
                severity=hold.severity,
                owner=hold.owner,
                message=hold.reason,
                origins=(f"stop {hold.failed_table or hold.table}",),
            )

    def recent_failures(self) -> list[Result]:
        """Oldest first, those that have passed since included."""
        found = self.ledger.select(Result, self.night - LOOK_BACK, self.night, stage=(Stage.GATE, Stage.LAST_MILE))
        tripped = sorted((each for each in found if each.tripped and each.rule), key=lambda each: each.found_at)
        return [replace(each, origins=(_origin(each),)) for each in tripped if each.rule != ROLLED_BACK]

    def ending_of(self, failure: Result) -> Ending | None:
        return self.ending(self.symptom(failure))

    def symptom(self, failure: Result) -> Symptom:
        """A table that is held for a new reason has a new symptom."""
        if failure.rule is None:
            hold = self.holds[failure.table or ""]
            return Symptom(HOLD, failure.series, f"{hold.failed_table} {hold.failed_check}")
        return Symptom(CHECK if failure.stage is Stage.GATE else LAST_MILE, failure.series, failure.rule)

    def is_news(self, failure: Result, incident: Incident) -> bool:
        """A hold only follows from what failed. A check is news to an incident that was about other checks."""
        return failure.stage is Stage.GATE and bool(failure.rule) and any(s.type == CHECK for s in incident.symptoms)

    def ending(self, symptom: Symptom) -> Ending | None:
        name = symptom.series.entity.partition(":")[2]
        if symptom.type == HOLD:
            return None if name in self.holds else self._retirement(name) or self._end_of_hold(name)
        result = self._last_results.get((symptom.series.entity, symptom.check))
        if result and result.outcome is Outcome.NOT_EVALUATED:  # only the tile gate's are read
            return Ending(
                EndingKind.RETIRED, f"Retired: {symptom.check} on {name} was not evaluated: {result.message}."
            )
        if result is None or not self._is_still_made(result):
            return Ending(EndingKind.RETIRED, f"Retired: the check {symptom.check} on {name} is no longer made.")
        if result.outcome is Outcome.PASSED and symptom.last and symptom.last.fingerprint != result.fingerprint:
            return Ending(EndingKind.RETIRED, f"Retired: {symptom.check} on {name} was changed, and now passes.")
        if result.outcome is Outcome.PASSED:
            return Ending(EndingKind.RECOVERED, f"Recovered: {symptom.check} on {name} passed: {result.message}.")
        if made := next((each for each in self._accepted if is_ended_by(each, symptom, result.date)), None):
            return accepted(made, symptom)
        if result.rule == BUILD:
            return None  # a release closes the hold, and builds nothing
        return self._decision_on(name, result) if result.shuts_gate else None

    def describe(self, incident: Incident, failures: Sequence[Result]) -> Incident:
        return GateTelling(self).describe(incident, failures)

    def _same_load(self, result: Result) -> Iterator[str]:
        # The tile gate fails all the tables that a widget joins, and their holds blame the first.
        if result.rule == TILE_GATE and (hold := self.holds.get(result.table or "")) and hold.failed_check == TILE_GATE:
            yield f"stop {hold.failed_table or hold.table}"
        if result.stage is Stage.GATE and not result.shuts_gate:
            yield f"load {result.table} {result.date}"
            stopped = {hold.failed_table or hold.table for hold in self.holds.values() if hold.night == result.date}
            yield from (f"stop {table}" for table in sorted(stopped) if result.table in self.lineage.behind([table]))

    def _is_told_by_flags(self, warning: Result, incidents: Sequence[Incident]) -> bool:
        """An incident of flags that began with this warning, and that reaches its owner, is the same trouble."""
        return (
            warning.stage is Stage.GATE
            and not warning.is_failure
            and any(
                incident.watcher is Watcher.DETECTION
                and incident.is_open
                and incident.severity.rank >= warning.severity.rank
                and warning.owner in (None, *incident.owners)
                and warning.check_origin in incident.origins
                for incident in incidents
            )
        )

    @cached_property
    def _accepted(self) -> list[Acceptance]:
        return standing_acceptances(self.ledger)

    @cached_property
    def _dashboards(self) -> Dashboards:
        return load_dashboards(self.project, offline=True)

    @cached_property
    def _declared(self) -> dict[tuple[str, str | None], Check]:
        by_table = read_checks(self.project, load_medallion(self.project).values())
        return {(EntityKind.TABLE.id(name), check.name): check for name, checks in by_table.items() for check in checks}

    @cached_property
    def _last_results(self) -> dict[tuple[str, str | None], Result]:
        return last_results(self.ledger, self.night)

    def _is_still_made(self, result: Result) -> bool:
        if result.stage is Stage.LAST_MILE:
            names = {*self._dashboards.problems, *(each.name for each in self._dashboards.readable)}
            return result.dashboard in names and is_configured(self.project, result.dashboard or "", result.rule or "")
        if result.rule == TILE_GATE:
            return result.table in self.project.settings.tables
        table = self.lineage.tables.get(result.table or "")
        if table and result.rule == BUILD:
            return table.is_built or table.layer is Layer.GOLD
        if table and result.rule == LATE_ROWS:
            return table.spec.incremental is not None
        return self.check_of(result) is not None

    @cached_property
    def _hold_events(self) -> list[HoldEvent]:
        return sorted(self.ledger.select(HoldEvent, None, self.night), key=lambda event: event.recorded_at)

    @cached_property
    def _decisions(self) -> dict[str, list[HoldEvent]]:
        """Oldest first, by the table that was released or closed, and by the one whose failure had held it."""
        blamed: dict[str, str] = {}
        decisions = defaultdict(list)
        for event in self._hold_events:
            if event.change is HoldChange.HELD:
                blamed[event.table] = event.failed_table or event.table
            elif event.change in DECIDED:
                for table in {event.table, blamed.get(event.table, event.table)}:
                    decisions[table].append(event)
        return decisions

    def _end_of_hold(self, table: str) -> Ending:
        last = next((each for each in reversed(self._hold_events) if each.table == table), None)
        passed = Ending(EndingKind.RECOVERED, f"Recovered: {table} has rows that passed, and is not held.")
        return _decided(last) if last and last.change in DECIDED else passed

    def _decision_on(self, table: str, failure: Result) -> Ending | None:
        """It lasts through a later hold for something else, and through a replay that finds the same failure."""
        for event in reversed(self._decisions.get(table, [])):
            if event.date == failure.date or event.recorded_at >= failure.found_at:
                holds = (hold for hold in self.holds.values() if hold.night <= failure.date)
                is_still_held = any(
                    (hold.table == table or hold.failed_table == table != event.table)
                    and not failure.found_at <= event.recorded_at < as_stored(hold.since)
                    for hold in holds
                )
                return None if is_still_held else _decided(event)
        return None

    def _retirement(self, table: str) -> Ending | None:
        is_declared = table in self.project.settings.tables
        return None if is_declared else Ending(EndingKind.RETIRED, f"Retired: {table} is no longer declared.")


def last_results(ledger: Ledger, night: date) -> dict[tuple[str, str | None], Result]:
    """The tile gate is not evaluated once no tile reads the table, and then it has nothing left to object to."""
    decided = check_results(ledger, None, night, (Outcome.PASSED, Outcome.FAILED, Outcome.ERROR))
    tile_gates = ledger.latest(Result, ["entity"], None, night, stage=Stage.GATE, rule=TILE_GATE)
    return {(each.series.entity, each.rule): each for each in (*decided, *tile_gates)}


def _decided(event: HoldEvent) -> Ending:
    return Ending(EndingKind(event.change), f"{event.change.deed} by {event.person}: {event.reason}")


def _origin(result: Result) -> str:
    if result.stage is Stage.LAST_MILE:
        return f"{'reference' if result.rule == MATCHES_REFERENCE else 'refresh'} {result.dashboard}"
    return f"stop {result.table}" if result.shuts_gate else result.check_origin
