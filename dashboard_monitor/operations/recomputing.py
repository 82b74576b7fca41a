"""Monitoring a night again without Dagster, for the app, which has just published other rows."""

from collections.abc import Callable
from datetime import date

from dashboard_monitor.ledger.nights import last_evaluated
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.runs import COLLECTORS, Stage
from dashboard_monitor.night.calendar import Nights
from dashboard_monitor.night.collection import StageReport, run_collector
from dashboard_monitor.night.detection import run_detection
from dashboard_monitor.night.last_mile import check_last_mile
from dashboard_monitor.project.folder import Project


def monitor_again(project: Project, published_for: date, begin: Callable[[Stage], None]) -> StageReport | None:
    """Supersede the latest observed night, and return its flags. None if the published night is yet to be monitored."""
    project = project.for_one_run()
    ledger = project_ledger(project)
    night = last_evaluated(ledger, observed=True)
    if night is None or night < published_for:
        return None
    nights = Nights(night, night, observed=True)
    for stage in COLLECTORS:
        begin(stage)
        run_collector(stage, project, ledger, nights)
    try:
        begin(Stage.LAST_MILE)
        check_last_mile(project, ledger, night)
    finally:  # the new values are judged whatever became of the last mile
        begin(Stage.FLAGS)
        flags = run_detection(project, ledger, nights)
    return flags
