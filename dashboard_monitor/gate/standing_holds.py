"""The nights that blocking rules have held, and that no publish has settled since."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime
from typing import NamedTuple

from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.model.gate import HoldChange, HoldEvent, Progress, Publication
from dashboard_monitor.model.results import Breach, Result
from dashboard_monitor.model.runs import TRIPPED, Stage
from dashboard_monitor.night.history import rules_in_force
from dashboard_monitor.project.rules import Rule, Watch


class Hold(NamedTuple):
    breach: Breach
    rule: Rule
    """As it is now."""
    found_at: datetime
    last_published: date | None
    """The night that viewers see in its place."""


def standing_holds(gate: Gate, table: str) -> list[Hold]:
    """What the rules that still block found since the publish that viewers see, which settled all before it."""
    events = (each for each in gate.ledger.select(HoldEvent) if each.table == table)
    last = max(events, key=lambda each: each.recorded_at, default=None)
    # Closing a hold publishes nothing, and a rollback begins with a hold.
    if last is None or last.change not in (HoldChange.HELD, HoldChange.CLOSED):
        return []
    blocking = {rule.name: rule for rule in rules_in_force(gate.project, gate.ledger) if rule.enabled and rule.blocking}
    return list(_since_the_last_publish(gate, table, blocking)) if blocking else []


def _since_the_last_publish(gate: Gate, table: str, rules: Mapping[str, Rule]) -> Iterator[Hold]:
    done = gate.ledger.select(Publication, None, gate.night, table=table, progress=Progress.DONE)
    in_order = sorted(done, key=lambda each: each.published_at, reverse=True)
    shown = next((each for each in in_order if each.version == in_order[0].version and not each.is_rollback), None)
    night, where = shown.date if shown else None, {"table": table, "rule": TILE_GATE, "outcome": TRIPPED}
    for result in gate.ledger.select(Result, night, gate.night, stage=Stage.GATE, **where):
        if shown is None or result.found_at > shown.published_at:
            own = (each for each in result.breaches if each.rule in rules and _is_about_rows(each))
            yield from (Hold(each, rules[each.rule], result.found_at, night) for each in own)


def _is_about_rows(breach: Breach) -> bool:
    """An edit is the mend for a widget that fails, and for a changed definition or column."""
    return breach.was_evaluated and breach.subject.watch not in (Watch.COLUMNS, Watch.DEFINITION)
