"""The results that say which days were flagged, and what later nights saw of them."""

from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.questions import Filter, Question
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Stage, StageRun
from dashboard_monitor.project.rules import FlagType, Severity

_FOLLOWED_FOR = timedelta(days=366)
_MOVES = (FlagType.ANOMALY, FlagType.SLICE_DEVIATION, FlagType.DRIFT)
_ALERTING = (Severity.HIGH, Severity.CRITICAL)


class DayResults(NamedTuple):
    """Flags and recoveries that have an extent, and second looks."""

    current: list[Result]
    superseded: list[Result]
    """From a night's earlier runs."""


def results_on_days(ledger: Ledger, since: date, until: date) -> DayResults:
    wanted = {"stage": (Stage.FLAGS, Stage.SECOND_LOOKS), "type": _MOVES, "severity": _ALERTING}
    with_extents = replace(Filter.of(max(since, until - _FOLLOWED_FOR), until, wanted), filled=frozenset({"extent"}))
    found: list[Result] = ledger.answer(Question(Result, with_extents))
    # Second looks are written by detection's run, and have none of their own.
    ran_at = {run.date: run.ran_at for run in ledger.latest(StageRun, ["date"], stage=Stage.FLAGS)}
    results = DayResults([], [])
    for each in found:
        (results.current if each.found_at == ran_at.get(each.date) else results.superseded).append(each)
    return results
