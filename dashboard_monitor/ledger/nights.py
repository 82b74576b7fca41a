"""Which nights have been run, and what their latest runs found."""

from collections.abc import Collection
from datetime import date, datetime

from dashboard_monitor.ledger.holds import published_tables
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.questions import Wanted
from dashboard_monitor.model.gate import Publication
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import COLLECTORS, TRIPPED, WIDGET_STAGES, Outcome, Stage, StageRun

NO_DIMENSIONS = "[]"


def latest_runs(ledger: Ledger, since: date | None = None, until: date | None = None) -> list[StageRun]:
    """Of each stage on each night."""
    return ledger.latest(StageRun, ["date", "stage"], since, until)


def last_evaluated(ledger: Ledger, until: date | None = None, *, observed: bool = False) -> date | None:
    """The latest night that detection ran for."""
    runs = ledger.select(StageRun, None, until, stage=Stage.FLAGS)
    return max((run.date for run in runs if run.observed or not observed), default=None)


def last_collected(ledger: Ledger, until: date) -> date | None:
    """The latest night whose tiles were collected."""
    runs = ledger.select(StageRun, None, until, stage=Stage.KPIS, outcome=(Outcome.PASSED, Outcome.FAILED))
    return max((run.date for run in runs), default=None)


def latest_night(ledger: Ledger) -> date | None:
    """The night that speaks for the present: the last one observed or, before any is, the last backfilled."""
    return last_evaluated(ledger, observed=True) or last_evaluated(ledger)


def changed_since_monitored(ledger: Ledger) -> list[Publication]:
    """The tables whose rows were replaced after the latest observed night's values were computed."""
    night = last_evaluated(ledger, observed=True)
    runs = latest_runs(ledger, night, night) if night else []
    computed = min((run.ran_at for run in runs if run.stage in WIDGET_STAGES), default=datetime.max)
    return [each for each in published_tables(ledger).values() if each.changed_at > computed]


def tiles_between(ledger: Ledger, since: date, until: date, **where: Wanted) -> list[Observation]:
    return ledger.current(Observation, since, until, stage=Stage.KPIS, dimensions=NO_DIMENSIONS, **where)


def widgets_between(ledger: Ledger, since: date, until: date, **where: Wanted) -> list[Observation]:
    """Each tile, and the total of each measure of each chart."""
    return ledger.current(Observation, since, until, stage=WIDGET_STAGES, dimensions=NO_DIMENSIONS, **where)


def flags_between(ledger: Ledger, since: date, until: date, **where: Wanted) -> list[Result]:
    return ledger.current(Result, since, until, stage=Stage.FLAGS, outcome=TRIPPED, **where)


def failures_between(ledger: Ledger, since: date, until: date) -> list[Result]:
    """What the collectors could not compute."""
    return ledger.current(Result, since, until, stage=COLLECTORS)


def check_results(
    ledger: Ledger, since: date | None, until: date | None, outcomes: Collection[Outcome] = tuple(Outcome)
) -> list[Result]:
    """The last result of each check on a table or a dashboard that had one of these outcomes, in the order they ran."""
    stages = Stage.GATE, Stage.LAST_MILE
    found = ledger.latest(Result, ["entity", "rule"], since, until, stage=stages, outcome=outcomes)
    return sorted(found, key=lambda result: result.found_at)


def gate_results(ledger: Ledger, night: date) -> list[Result]:
    return [result for result in check_results(ledger, night, night) if result.stage is Stage.GATE]


def last_mile_results(ledger: Ledger, night: date) -> list[Result]:
    return [result for result in check_results(ledger, night, night) if result.stage is Stage.LAST_MILE]
