"""What people are told of a hold or a failed check: why, what viewers see meanwhile, and what to do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from dashboard_monitor.detect.telling import run_again
from dashboard_monitor.gate.hold_status import Hold, Urgency
from dashboard_monitor.ledger.holds import published_tables
from dashboard_monitor.ledger.nights import tiles_between
from dashboard_monitor.model.gate import Publication
from dashboard_monitor.model.incidents import (
    HOLD,
    MOST_DETAILS,
    Incident,
    Party,
)
from dashboard_monitor.model.observations import Standing
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.series import DEFAULT_CONTEXT
from dashboard_monitor.model.wording import moment, spelled

if TYPE_CHECKING:
    from dashboard_monitor.alerts.gate_witness import GateWitness

_DEADLINES = {Urgency.WAITING: "It is due", Urgency.AT_RISK: "AT RISK: it is due", Urgency.BREACHED: "OVERDUE since"}


def deadline(hold: Hold) -> str:
    return f"{_DEADLINES[hold.urgency]} {moment(hold.due)}."


@dataclass
class GateTelling:
    gate: "GateWitness"

    def describe(self, incident: Incident, failures: Sequence[Result]) -> Incident:
        holds = [self.gate.holds[each.table or ""] for each in failures if each.rule is None]
        checks = sorted((each for each in failures if each.rule), key=lambda each: -each.severity.rank)
        first = min(holds, key=lambda hold: hold.due, default=None)
        title, *others = dict.fromkeys(each.headline for each in checks or failures)
        details = [*others, *self._held_tiles(holds)]
        parties = (party for each in checks or failures for party in self._parties(each, first))
        return replace(
            incident,
            type=HOLD if holds else self.gate.symptom(checks[0]).type,
            urgency=list(Urgency).index(first.urgency) if first else 0,
            message=title,
            cause=self._cause(checks[0]) if checks else "",
            customers_see=self._held_at(holds, first) if first else self._not_held(checks[0]),
            next_step=self._after_a_hold(holds, checks) if first else self._after_a_warning(incident, checks[0]),
            details=tuple(details[:MOST_DETAILS]),
            findings=1 + len(details),
            parties=tuple(dict.fromkeys(parties)),
        )

    def _after_a_hold(self, holds: Sequence[Hold], checks: Sequence[Result]) -> str:
        """It names a table that has the failing rows, before one that only goes with it."""
        behind = self.gate.lineage.behind
        hold = min(holds, key=lambda each: (each.failed_table not in behind([each.table]), each.due))
        causes = [each for each in checks if each.shuts_gate]
        what = "the check or what it reads" if causes and all(map(self._is_broken_check, causes)) else "the input"
        return (
            f"Mend {what}, then `dashboard-monitor replay`. "
            f"If the rows are right, `dashboard-monitor release {hold.table} --reason TEXT`."
        )

    def _is_broken_check(self, result: Result) -> bool:
        """A build that fails, and a check that finds no rows to judge, are errors that the input can cause."""
        return result.outcome is Outcome.ERROR and self.gate.check_of(result) is not None and result.checked_rows != 0

    def _after_a_warning(self, incident: Incident, result: Result) -> str:
        check, again = self.gate.check_of(result), run_again(result.date)
        if check and check.is_daily:
            again = f"then check it again with `dashboard-monitor gate {result.table} --daily --date {result.date}`"
        if check and check.is_learned and check.key != "schema":
            accept = f"`dashboard-monitor accept {incident.id} --reason TEXT`"
            return f"If it is wrong, mend the data, {again}. If it is real, {accept}."
        return f"Mend the rows or the check, {again}." if result.stage is Stage.GATE else ""

    @cached_property
    def _published(self) -> dict[str, Publication]:
        return published_tables(self.gate.ledger)

    def _parties(self, failure: Result, hold: Hold | None) -> list[Party]:
        check, owner = self.gate.check_of(failure), failure.owner or (hold.owner if hold else None)
        names = self.gate.lineage.dashboards_downstream(failure.table) if failure.table else [failure.dashboard]
        tags = check.options.tags if check else ()
        return [Party(owner or self.gate.project.settings.owner_of(name), name, tags) for name in names or [None]]

    def _cause(self, result: Result) -> str:
        check = self.gate.check_of(result)
        says = f"The check says: {check.description}" if check and result.outcome is Outcome.FAILED else ""
        return says + (f" The rows are in {result.quarantined_in}." if result.quarantined_in else "")

    def _held_at(self, holds: Sequence[Hold], first: Hold) -> str:
        nights = {
            name: "at its previous publish" if each.is_rollback else f"at {each.date}"
            for name, each in self._published.items()
        }
        tables = ", ".join(f"{hold.table} held {nights.get(hold.table, 'as it was')}" for hold in holds)
        return f"{tables}. {deadline(first)}"

    def _not_held(self, result: Result) -> str:
        if result.quarantined_in:
            published = self._published.get(result.table or "")
            slices = "; ".join(map(spelled, published.quarantined)) if published else ""
            return f"{result.table} with the last good rows of {slices or 'the slices that failed'}"
        if self.gate.ending_of(result):
            return ""
        if hold := self.gate.holds.get(result.table or ""):
            return self._held_at([hold], hold)
        if result.shuts_gate:
            return f"whatever reads {result.table}, as the gate holds nothing for it"
        return f"whatever reads {result.table}, as a warning holds nothing" if result.stage is Stage.GATE else ""

    def _held_tiles(self, holds: Sequence[Hold]) -> list[str]:
        """The viewer's clock has not stopped, so a tile of yesterday's rows may have gone blank."""
        held = {hold.table for hold in holds}
        tiles = (
            tiles_between(self.gate.ledger, self.gate.night, self.gate.night, standing=Standing.HELD) if held else []
        )
        return [
            f"{tile.dashboard}: {tile.title} {'is' if tile.value is None and not tile.text else 'shows'} {tile.display}"
            for tile in sorted(tiles, key=lambda tile: (bool(tile.value), tile.dashboard, tile.title))
            if tile.series.context == DEFAULT_CONTEXT and held & self.gate.lineage.read_by(tile.definition.tables)
        ]
