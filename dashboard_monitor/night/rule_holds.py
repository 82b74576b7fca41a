"""The nights on which a rule held gold. The rows that it held were never observed, so no backtest can replay them."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import TRIPPED, Stage


class RuleHold(NamedTuple):
    night: date
    rule: str
    dashboard: str | None
    tile: str | None
    """Its name, as the gate told it."""
    shown: str | None
    """What it would have shown."""
    why: str


def breaks(rule: str) -> str:
    """The tile gate's reasons start with these words or the next, and holds on record are found by them."""
    return f"it breaks the rule {rule}."


def cannot_be_evaluated(rule: str) -> str:
    return f"the blocking rule {rule} cannot be evaluated:"


def holds_by(ledger: Ledger, rules: Collection[str], since: date) -> list[RuleHold]:
    """Those that were mended or released later that night included."""
    holds = []
    for result in ledger.select(Result, since, stage=Stage.GATE, outcome=TRIPPED):
        for row in result.sample:
            dashboard, tile, shown, why = (str(row.get(key) or "") for key in ("dashboard", "tile", "after", "why"))
            holds += [
                RuleHold(result.date, rule, dashboard or None, tile or None, shown or None, why)
                for rule in rules
                if why.startswith((breaks(rule), cannot_be_evaluated(rule)))
            ]
    return sorted(set(holds), key=lambda hold: (hold.night, hold.why))
