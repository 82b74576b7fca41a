"""The nights on which a rule held gold. The rows that it held were never observed, so no backtest can replay them."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import NamedTuple

from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.versions import audit_trail
from dashboard_monitor.model.decisions import RuleVersion
from dashboard_monitor.model.definitions import Placement
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import TRIPPED, Stage
from dashboard_monitor.project.rules import Rule


class RuleHold(NamedTuple):
    night: date
    """The one whose rows broke the rule, which may have held later nights too."""
    rule: Rule
    """As it was then."""
    dashboard: str
    tile: str
    """Its name, as the gate told it. It is empty if the hold was about no one tile or dataset."""
    shown: str
    """What it would have shown."""
    why: str
    entity: str = ""
    """It is empty if the rule could not be evaluated, or the hold comes from format 1."""

    def __str__(self) -> str:
        place = " on ".join(filter(None, [self.tile, self.dashboard])) or "The project"
        return f"{place}{self.shown and f' would have shown {self.shown}'}: {self.why}"

    def is_about(self, place: Placement) -> bool:
        if self.entity:
            return place.entity == self.entity
        names = filter(None, [place.title, None if place.widget else dataset_label(place.dataset)])
        is_named = any(self.tile == name or self.tile.startswith(f"{name} (") for name in names)
        return place.dashboard == self.dashboard and is_named

    def would_recur_under(self, rule: Rule) -> bool:
        """Only a rule that judges just as this one did is known to."""
        then = self.rule
        return rule.enabled and (rule.fingerprint, rule.kind, rule.scope) == (then.fingerprint, then.kind, then.scope)


def dataset_label(dataset: str | None) -> str:
    return f"The dataset {dataset}"


def holds_by(ledger: Ledger, names: Collection[str], since: date) -> list[RuleHold]:
    """Oldest first. Those that were mended or released later that night are included."""
    trail = [each for each in audit_trail(ledger, RuleVersion) if each.name in names]
    if not any(each.definition and each.definition.blocking for each in trail):
        return []
    holds = set()
    for result in ledger.select(Result, since, stage=Stage.GATE, outcome=TRIPPED):
        then = {each.name: each.definition for each in trail if each.definition and each.changed_at <= result.found_at}
        for breach in (each for each in result.breaches if each.rule in then and each.night >= since):
            row, entity = result.sample[breach.row], breach.subject.series.entity if breach.was_evaluated else ""
            dashboard, tile, shown, why = (str(row.get(key) or "") for key in ("dashboard", "tile", "after", "why"))
            holds.add(RuleHold(breach.night, then[breach.rule], dashboard, tile, shown, why, entity))
    return sorted(holds, key=lambda hold: (hold.night, str(hold)))


def holds_within(
    holds: Sequence[RuleHold], placements: Sequence[Placement], taken_in: Collection[str]
) -> list[RuleHold]:
    """Less those that are known to be about something else."""
    about = {hold: {each.entity for each in placements if hold.is_about(each)} for hold in holds}
    return [hold for hold, entities in about.items() if not entities or not entities.isdisjoint(taken_in)]
