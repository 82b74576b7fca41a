"""FAILURE: what could not be computed. Silence must never look like a quiet night."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

from dashboard_monitor.detect.causes import Finding
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.ledger.records.monitoring import COLLECTORS, Failure, Flag, KpiSnapshot, Stage, StageRun, TileKey
from dashboard_monitor.project.rules import FlagType, Severity


@dataclass
class Attempt:
    """What the collectors made of one night, across dashboards, whether or not it counts as evidence."""

    date: date
    runs: list[StageRun] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    kpis: dict[TileKey, KpiSnapshot] = field(default_factory=dict)
    datasets_set_aside: set[tuple[str, str]] = field(default_factory=set)
    """By dashboard and name: those whose profiles are no evidence."""


def failures(night: Attempt, rulebook: Rulebook) -> Iterator[Finding]:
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
        tile = night.kpis.get(
            TileKey(failure.dashboard or "", failure.page or "", failure.widget or "", failure.parameter_set)
        )
        flag = Flag(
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
            metric=rulebook.metric_of(tile) if tile else None,
            cause=failure.message,
            sql=tile.sql if tile else None,
        )
        # A dropped column breaks many tiles of a dataset, each in its own words.
        places = [f"{failure.dashboard}/{failure.dataset}"] if failure.dataset else []
        kind = "unsupported" if failure.unsupported else "broken"
        yield Finding(flag, frozenset(f"{kind} {origin}" for origin in (failure.message, *places)))


def _subject(failure: Failure) -> str:
    if failure.widget is not None:
        tile = f"{failure.title} ({failure.parameter_set})" if failure.parameter_set else failure.title
        return f"The breakdown of {tile}" if failure.stage is Stage.SLICES else f"The tile {tile}"
    if failure.dataset is not None:
        return f"The profile of {failure.dataset}"
    return f"The dashboard {failure.dashboard}" if failure.dashboard else f"The table {failure.stage}"
