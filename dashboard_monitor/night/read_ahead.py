"""What the monitor job will ask the ledger, so that it is read in a statement or two.

Whatever is not listed here is still answered, by a statement of its own.
"""

from datetime import date

from dashboard_monitor.ledger.flagged_days import results_on_days
from dashboard_monitor.ledger.incidents import incidents_to_advance
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import NO_DIMENSIONS, failures_between
from dashboard_monitor.model.decisions import Acceptance, RuleVersion, SuppressionVersion
from dashboard_monitor.model.definitions import Listing, Placement, TableDefinition
from dashboard_monitor.model.feeds import NEWEST_DAY
from dashboard_monitor.model.gate import HoldEvent, Publication
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import PeriodValue
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.results import Learning, Result
from dashboard_monitor.model.runs import COLLECTORS, Stage, StageRun


def for_every_run(ahead: Ledger, night: date) -> None:
    for table in (Acceptance, HoldEvent, RuleVersion, SuppressionVersion):
        ahead.select(table)
    ahead.latest(Listing, ["dashboard_id"])
    ahead.latest(Placement, ["entity"])
    ahead.select(Publication, night, night)
    ahead.select(Result, night, night)


def for_collectors(ahead: Ledger, night: date) -> None:
    for_coverage(ahead, night)
    ahead.past(night - DAY)
    # Their definitions come with them, and need not be stored again.
    ahead.current(Observation, night - DAY, night - DAY, stage=Stage.PROFILES, measure=NEWEST_DAY)


def for_coverage(ahead: Ledger, night: date) -> None:
    for_every_run(ahead, night)
    ahead.select(StageRun)
    ahead.select(Observation, night, night, stage=COLLECTORS, dimensions=NO_DIMENSIONS)
    ahead.current(Observation, night - DAY, night - DAY, stage=COLLECTORS, dimensions=NO_DIMENSIONS)
    failures_between(ahead, night - DAY, night - DAY)


def for_detection(ahead: Ledger, night: date) -> None:
    """It goes with the history, which is too large to keep."""
    ahead.select(Observation, night, night, stage=COLLECTORS)
    ahead.select(PeriodValue, night, night)
    incidents_to_advance(ahead, night)
    results_on_days(ahead, date.min, night)
    ahead.select(TableDefinition)
    ahead.select(Learning, night, night)
