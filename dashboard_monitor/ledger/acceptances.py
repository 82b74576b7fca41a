"""The acceptances that stand."""

from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.questions import Wanted
from dashboard_monitor.model.decisions import Acceptance


def standing_acceptances(ledger: Ledger, **where: Wanted) -> list[Acceptance]:
    """Oldest first, without those that were undone."""
    standing: list[Acceptance] = []
    for made in sorted(ledger.select(Acceptance, **where), key=lambda each: each.made_at):
        if made.undone:
            standing = [each for each in standing if (each.series, each.since) != (made.series, made.since)]
        else:
            standing.append(made)
    return standing
