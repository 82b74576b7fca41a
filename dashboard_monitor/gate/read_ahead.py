"""What the gate will ask the ledger on a night, so that it is read in one statement.

Whatever is not listed here is still answered, by a statement of its own.
"""

from collections.abc import Collection
from datetime import date

from dashboard_monitor.gate.baselines import LONGEST_FAULT
from dashboard_monitor.gate.versions import commit_aliases
from dashboard_monitor.ledger.holds import recent_publications
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.gate import Alias, Build, Publication, Waiver
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.results import BUILD, Result
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import EntityKind
from dashboard_monitor.night.read_ahead import for_every_run


def read_for_the_gate(ledger: Ledger, night: date, tables: Collection[str]) -> None:
    with ledger.reading_ahead() as ahead:
        _for_decisions(ahead, night)
        ahead.select(Observation, night - LONGEST_FAULT, entity=[EntityKind.TABLE.id(name) for name in tables])


def read_afresh(ledger: Ledger, night: date) -> None:
    """Before gold is touched, as someone may have rolled it back or edited a rule since the run began."""
    with ledger.reading_ahead(afresh=True) as ahead:
        _for_decisions(ahead, night)


def _for_decisions(ahead: Ledger, night: date) -> None:
    for_every_run(ahead, night)
    recent_publications(ahead, night)
    ahead.select(Publication, night - DAY)
    commit_aliases(ahead)
    ahead.select(Alias, is_fingerprint=True)
    ahead.select(Build, night)
    ahead.select(Result, stage=Stage.GATE, rule=BUILD)
    ahead.select(Waiver)
