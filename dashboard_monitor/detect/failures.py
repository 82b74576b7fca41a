"""FAILURE: what could not be computed. Silence must never look like a quiet night."""

from collections.abc import Iterator

from dashboard_monitor.detect.history import Night
from dashboard_monitor.ledger.records.monitoring import COLLECTORS, Failure, Flag, Stage
from dashboard_monitor.project.rules import FlagType, Severity


def failures(night: Night) -> Iterator[Flag]:
    ran = {run.stage for run in night.runs}
    missing = [
        Failure(date=night.date, stage=stage, message="It did not run.") for stage in COLLECTORS if stage not in ran
    ]
    # An unreadable dashboard fails every collector in the same way.
    distinct = {
        (_subject(failure), failure.dashboard, failure.page, failure.widget): failure
        for failure in (*night.failures, *missing)
    }
    for (subject, *_), failure in distinct.items():
        yield Flag(
            date=night.date,
            type=FlagType.FAILURE,
            severity=Severity.INFO if failure.unsupported else Severity.HIGH,
            dashboard=failure.dashboard,
            page=failure.page,
            widget=failure.widget,
            parameter_set=failure.parameter_set,
            title=failure.title,
            dataset=failure.dataset,
            message=f"{subject} {'is not supported' if failure.unsupported else 'could not be computed'}.",
            cause=failure.message,
        )


def _subject(failure: Failure) -> str:
    if failure.widget is not None:
        tile = f"{failure.title} ({failure.parameter_set})" if failure.parameter_set else failure.title
        return f"The breakdown of {tile}" if failure.stage is Stage.SLICES else f"The tile {tile}"
    if failure.dataset is not None:
        return f"The profile of {failure.dataset}"
    return f"The dashboard {failure.dashboard}" if failure.dashboard else f"The table {failure.stage}"
