"""FAILURE: what could not be computed. Silence must never look like a quiet night."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import COLLECTORS, Outcome, Stage, StageRun
from dashboard_monitor.model.series import WHOLE_NIGHT, EntityKind, Series
from dashboard_monitor.project.rules import FlagType, Severity


@dataclass
class Coverage:
    """What the collectors made of one night, across dashboards, whether or not it counts as evidence."""

    date: date
    runs: list[StageRun] = field(default_factory=list)
    failures: list[Result] = field(default_factory=list)
    tiles: list[Observation] = field(default_factory=list)
    """With the total of each measure of each chart."""
    datasets: list[Observation] = field(default_factory=list)
    """One observation of each."""

    @property
    def parts(self) -> list[Observation]:
        return [*self.tiles, *self.datasets]

    @property
    def dashboards(self) -> set[str]:
        """Those that were read, and have a tile or a dataset."""
        failed = (each.dashboard or "" for each in self.failures if each.dataset)
        return {*(each.dashboard for each in self.parts), *failed}

    @property
    def unread(self) -> set[str]:
        """A pattern that matches no file is reported under the pattern, and may stand for any dashboard."""
        return {each.dashboard or "" for each in self.failures if EntityKind.DASHBOARD.has(each.series.entity)}

    def finished(self, stages: Sequence[Stage]) -> bool:
        return {run.stage for run in self.runs if run.outcome is not Outcome.ERROR}.issuperset(stages)


def dashboards_in(nights: Iterable[Coverage]) -> dict[str, set[str]]:
    """The ids of each dashboard's widgets and datasets, by the last name that it had."""
    names = {each.series.entity: each.dashboard for night in nights for each in night.parts}
    found = defaultdict(set)
    for entity, dashboard in names.items():
        found[dashboard].add(entity)
    return dict(sorted(found.items()))


def failure_flags(coverage: Coverage, rulebook: Rulebook) -> Iterator[Result]:
    ran, sql = {run.stage for run in coverage.runs}, {tile.series: tile.sql for tile in coverage.tiles if tile.message}
    missing = [
        Result(date=coverage.date, stage=stage, series=Series(WHOLE_NIGHT), message="It did not run.")
        for stage in COLLECTORS
        if stage not in ran
    ]
    # An unreadable dashboard fails every collector in the same way.
    distinct = {(_name(failure), failure.series): failure for failure in (*coverage.failures, *missing)}
    for (name, _), failure in distinct.items():
        is_unsupported = failure.outcome is Outcome.NOT_EVALUATED
        # A dropped column breaks many tiles of a dataset, each in its own words.
        places = [f"{failure.dashboard}/{failure.dataset}"] if failure.dataset else []
        kind = "unsupported" if is_unsupported else "broken"
        yield replace(
            failure,
            stage=Stage.FLAGS,
            type=FlagType.FAILURE,
            outcome=Outcome.ERROR,
            severity=Severity.INFO if is_unsupported else Severity.HIGH,
            metric=rulebook.metric_of(failure) if failure.widget else None,
            message=f"{name} {'is not supported' if is_unsupported else 'could not be computed'}.",
            cause=failure.message,
            origins=tuple(f"{kind} {origin}" for origin in (failure.message, *places)),
            sql=sql.get(failure.series),
        )


def _name(failure: Result) -> str:
    if failure.widget is not None:
        tile = failure.series.context.label(failure.title or "")
        return (
            f"The slicing of {tile}"
            if failure.stage is Stage.SLICES
            else f"The {'chart' if failure.stage is Stage.CHARTS else 'tile'} {tile}"
        )
    if failure.dataset is not None:
        return f"The profile of {failure.dataset_label}"
    return f"The dashboard {failure.dashboard}" if failure.dashboard else f"The table {failure.stage}"
