"""Holds, tripped checks and the last mile, as alerts."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

from dashboard_monitor.alerts.links import Linker
from dashboard_monitor.alerts.notices import MOST_DETAILS, Alert, Party
from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.gate.checks import TILE_GATE, Check, read_checks
from dashboard_monitor.gate.hold_status import Hold, Urgency, current_holds
from dashboard_monitor.gate.holds import told
from dashboard_monitor.gate.medallion import Medallion, load_medallion
from dashboard_monitor.gate.opening import dataset_tables
from dashboard_monitor.gate.state import in_force
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.base import Outcome
from dashboard_monitor.ledger.records.gating import DashboardVerdict, HoldChange, HoldEvent, Publication, Verdict
from dashboard_monitor.ledger.records.monitoring import KpiSnapshot, Standing
from dashboard_monitor.model.wording import spelled
from dashboard_monitor.night.last_mile import MATCHES_REFERENCE
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import Severity

_DEADLINES = {Urgency.WAITING: "It is due", Urgency.AT_RISK: "AT RISK: it is due", Urgency.BREACHED: "OVERDUE since"}


@dataclass(frozen=True)
class Checks:
    """The gate's recent verdicts. A check stays tripped until it passes: not running resolves nothing."""

    project: Project
    ledger: Ledger
    since: date
    night: date
    now: datetime
    links: Linker

    @cached_property
    def medallion(self) -> Medallion:
        return load_medallion(self.project)

    @cached_property
    def declared(self) -> dict[tuple[str, str], Check]:
        by_table = read_checks(self.project, self.medallion.values())
        return {(name, check.name): check for name, checks in by_table.items() for check in checks}

    @cached_property
    def verdicts(self) -> list[Verdict]:
        found = self.ledger.select(Verdict, self.since, self.night) if self.medallion else []
        return sorted((each for each in found if each.table in self.medallion), key=lambda each: each.checked_at)

    @cached_property
    def last_mile(self) -> list[DashboardVerdict]:
        return sorted(self.ledger.select(DashboardVerdict, self.since, self.night), key=lambda each: each.checked_at)

    @cached_property
    def holds(self) -> list[Hold]:
        return current_holds(self.project, self.ledger, self.now)

    def alerts(self) -> Iterator[Alert]:
        """All that shuts the gate on a table is one alert. Each warning is its own, so that none hides another."""
        failures, holds = defaultdict(list), defaultdict(list)
        for hold in self.holds:
            holds[hold.failed_table or hold.table].append(hold)
        for verdict in self._tripped():
            if not verdict.shuts_gate:
                yield self._warning(verdict)
            elif verdict.table in holds or not self._was_released(verdict):
                failures[verdict.table].append(verdict)
        for table in failures | holds:
            yield self._stop(table, sorted(failures[table], key=lambda each: -each.severity.rank), holds[table])
        yield from self._last_mile()

    def endings(self) -> dict[str, str]:
        return {
            f"stop {table}": f"It was released by {event.person}: {event.reason}"
            for table, event in self._releases.items()
            if all(each.checked_at < event.recorded_at for each in self.verdicts if each.table == table)
        }

    def tags(self, verdict: Verdict) -> tuple[str, ...]:
        check = self.declared.get((verdict.table, verdict.check))
        return check.options.tags if check else ()

    def _tripped(self) -> list[Verdict]:
        latest = {(each.table, each.check): each for each in self.verdicts if self._says_something(each)}
        return [
            each for key, each in latest.items() if each.tripped and (key in self.declared or each.check == TILE_GATE)
        ]

    def _says_something(self, verdict: Verdict) -> bool:
        """The tile gate is not evaluated once no tile reads the table, and then it has nothing left to object to."""
        return verdict.outcome is not Outcome.NOT_EVALUATED or verdict.check == TILE_GATE

    @cached_property
    def _releases(self) -> dict[str, HoldEvent]:
        """By the table whose failure an owner has dealt with."""
        events = self.ledger.select(HoldEvent, self.since, self.night) if self.medallion else []
        blamed, releases = {}, {}
        for event in sorted(events, key=lambda event: event.recorded_at):
            if event.change is HoldChange.HELD:
                blamed[event.table] = event.failed_table or event.table
            elif event.change is HoldChange.RELEASED:
                releases[blamed.get(event.table, event.table)] = event
        return releases

    def _was_released(self, verdict: Verdict) -> bool:
        return verdict.table in self._releases and verdict.checked_at <= self._releases[verdict.table].recorded_at

    @cached_property
    def _published(self) -> dict[str, Publication]:
        return in_force(self.ledger.select(Publication))

    @cached_property
    def _reads(self) -> dict[tuple[str, str], set[str]]:
        return dataset_tables(self.project, load_dashboards(self.project, offline=True).readable)

    def _readers(self, table: str) -> list[str]:
        """The dashboards that read it, or anything that is built from it."""
        reached = {table}
        for name, entry in self.medallion.items():
            if reached.intersection(entry.upstream):
                reached.add(name)
        return sorted({dashboard for (dashboard, _), tables in self._reads.items() if tables & reached})

    def _parties(self, verdict: Verdict, owner: str | None = None) -> list[Party]:
        tags, names = self.tags(verdict), self._readers(verdict.table) or [""]
        owners = {name: verdict.owner or owner or self._owner_of(name) for name in names}
        return [Party(owner=owners[name], dashboard=name or None, tags=tags) for name in names]

    def _owner_of(self, dashboard: str) -> str | None:
        level = self.project.settings.service_levels.get(dashboard)
        return level.owner if level else None

    def _rule(self, verdict: Verdict) -> str:
        check = self.declared.get((verdict.table, verdict.check))
        return f"The rule is: {check.description}" if check and verdict.outcome is Outcome.FAILED else ""

    def _warning(self, verdict: Verdict) -> Alert:
        seen = "this data, as a warning holds nothing"
        if verdict.quarantined_in:
            published = self._published.get(verdict.table)
            slices = "; ".join(map(spelled, json.loads(published.quarantined))) if published else ""
            seen = f"{verdict.table} with the last good rows of {slices or 'the slices that failed'}"
        return Alert(
            subject=f"check {verdict.table} {verdict.check}",
            night=self.night,
            severity=verdict.severity,
            title=told(verdict),
            cause=self._rule(verdict)
            + (f" The rows are in {verdict.quarantined_in}." if verdict.quarantined_in else ""),
            customers_see=seen,
            parties=tuple(self._parties(verdict)),
            links=self.links(self._readers(verdict.table)),
        )

    def _stop(self, table: str, failures: Sequence[Verdict], holds: Sequence[Hold]) -> Alert:
        findings = [*map(told, failures)] or list(dict.fromkeys(hold.reason for hold in holds))
        severities = [*(each.severity for each in failures), *(each.severity for each in holds)]
        first = min(holds, key=lambda hold: hold.due, default=None)
        parties = [party for each in failures for party in self._parties(each, first.owner if first else None)] or [
            Party(owner=hold.owner, dashboard=name or None) for hold in holds for name in hold.dashboards or [""]
        ]
        seen = [self._held_at(hold.table) for hold in holds]
        deadline = f". {_DEADLINES[first.urgency]} {_day(first.due)} {first.due:%H:%M %Z}." if first else ""
        details = [*findings[1:], *self._held_tiles(holds)]
        return Alert(
            subject=f"stop {table}",
            night=self.night,
            severity=max(severities, key=lambda severity: severity.rank),
            urgency=list(Urgency).index(first.urgency) if first else 0,
            title=findings[0],
            cause=self._rule(failures[0]) if failures else "",
            customers_see=", ".join(seen) + deadline or f"whatever reads {table}, as the gate holds nothing for it",
            details=tuple(details[:MOST_DETAILS]),
            findings=1 + len(details),
            parties=tuple(dict.fromkeys(parties)),
            links=self.links(party.dashboard for party in parties),
        )

    def _held_at(self, table: str) -> str:
        published = self._published.get(table)
        return f"{table} held at {_day(published.date)}" if published else f"{table} held as it was"

    def _held_tiles(self, holds: Sequence[Hold]) -> list[str]:
        """The viewer's clock has not stopped, so a tile of yesterday's rows may have gone blank."""
        held = {hold.table for hold in holds}
        tiles = self.ledger.select(KpiSnapshot, self.night, self.night, standing=Standing.HELD) if held else []
        return [
            f"{tile.dashboard}: {tile.title} shows {tile.display if tile.value is not None or tile.text else 'nothing'}"
            for tile in sorted(tiles, key=lambda tile: (bool(tile.value), tile.dashboard, tile.title))
            if tile.parameter_set is None and held & self._reads.get((tile.dashboard, tile.dataset or ""), set())
        ]

    def _last_mile(self) -> Iterator[Alert]:
        latest = {(v.dashboard, v.check): v for v in self.last_mile if v.outcome is not Outcome.NOT_EVALUATED}
        groups = defaultdict(list)
        for verdict in (verdict for verdict in latest.values() if verdict.tripped):
            groups[verdict.dashboard, "reference" if verdict.check == MATCHES_REFERENCE else "refresh"].append(verdict)
        for (dashboard, kind), verdicts in groups.items():
            title, *details = (f"{each.check} on {dashboard}: {each.message}" for each in verdicts)
            yield Alert(
                subject=f"{kind} {dashboard}",
                night=self.night,
                severity=Severity.HIGH,
                title=title,
                details=tuple(details),
                findings=len(verdicts),
                parties=(Party(owner=verdicts[0].owner, dashboard=dashboard),),
                links=self.links([dashboard]),
            )


def _day(day: date) -> str:
    return f"{day.day} {day:%B}"
