"""The results that say which days were flagged, and what later nights saw of them."""

from datetime import date, timedelta

from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import latest_runs
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.project.rules import FlagType, Severity

_FOLLOWED_FOR = timedelta(days=366)
_MOVES = (FlagType.ANOMALY, FlagType.SLICE_DEVIATION, FlagType.DRIFT)
_ALERTING = (Severity.HIGH, Severity.CRITICAL)


def results_on_days(ledger: Ledger, until: date) -> list[Result]:
    """Flags and recoveries that have an extent, and second looks. Each is from its night's latest run."""
    stages = Stage.FLAGS, Stage.SECOND_LOOKS
    found = ledger.select(Result, until - _FOLLOWED_FOR, until, stage=stages, type=_MOVES, severity=_ALERTING)
    # Second looks are written by detection's run, and have none of their own.
    ran_at = {run.date: run.ran_at for run in latest_runs(ledger) if run.stage is Stage.FLAGS}
    return [each for each in found if each.extent and each.found_at == ran_at.get(each.date)]
