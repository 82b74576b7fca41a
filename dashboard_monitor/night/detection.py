"""Running the detectors over what the collectors left in the ledger."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cache, partial

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.detect.causes.explaining import explained
from dashboard_monitor.detect.causes.windows import traced_to_days
from dashboard_monitor.detect.dataset_looks import DatasetLooks
from dashboard_monitor.detect.day_watch import DayWatch
from dashboard_monitor.detect.days_left import DayLeft, days_left, with_its_day
from dashboard_monitor.detect.detectors import DETECTORS, Detector, detect
from dashboard_monitor.detect.detectors.moves import still_learning
from dashboard_monitor.detect.edits import Rerun
from dashboard_monitor.detect.extents import with_extents
from dashboard_monitor.detect.failures import Coverage, dashboards_in, failure_flags
from dashboard_monitor.detect.lapses import Lapses
from dashboard_monitor.detect.mends import Mends
from dashboard_monitor.detect.missed_days import judge_missed_days, with_missed_days
from dashboard_monitor.detect.night import Examination, Night
from dashboard_monitor.detect.recall import Recall
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.detect.second_looks import SecondLooks
from dashboard_monitor.detect.widgets_showing import WidgetsShowing
from dashboard_monitor.detect.witness import DetectionWitness
from dashboard_monitor.engines.interface import Row
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.errors import InputError, MonitorError
from dashboard_monitor.ledger.incidents import incidents_on, incidents_to_advance
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import last_collected, last_evaluated, widgets_between
from dashboard_monitor.lineage.graph import Lineage, recorded_lineage
from dashboard_monitor.model.incidents import Incident, Symptom
from dashboard_monitor.model.lifecycle import Lifecycle
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.results import Learning, Result, worst_first
from dashboard_monitor.model.runs import Outcome, Stage, StageRun
from dashboard_monitor.model.series import EntityKind, Series
from dashboard_monitor.night.calendar import Nights, batches
from dashboard_monitor.night.collection import Listener, Reporter, StageReport, unheard, unwatched
from dashboard_monitor.night.dossiers import Dossier, HistoryReader, TonightsReader
from dashboard_monitor.night.history import (
    read_coverage,
    read_flagged_days,
    refuse_principals,
    reprofile,
    rerun,
    rulebook_of,
    rules_in_force,
)
from dashboard_monitor.night.read_ahead import for_coverage
from dashboard_monitor.night.retention import forget_old_nights
from dashboard_monitor.night.table_edits import track_table_edits
from dashboard_monitor.night.workspace_flags import workspace_flags
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType
from dashboard_monitor.queries.anatomy import source_of

_log = logging.getLogger(__name__)
_MOST_LOOKS = 100
"""In a night, at days that were flagged before it."""
_MOST_LOOKS_AT_OTHERS = 400
"""In a night, at the other widgets of days that look mended. It is enough for about a hundred widgets."""
_MOST_LOOKS_AT_MENDS = 400
"""In a night, at the days that were lately found mended."""
_MOST_LOOKS_AT_DATASETS = 100
"""In a night, at the datasets of those days."""


def run_detection(
    project: Project, ledger: Ledger, nights: Nights, progress: Reporter = unwatched, listener: Listener = unheard
) -> StageReport:
    if nights.observed:
        with ledger.reading_ahead() as ahead:
            for_coverage(ahead, nights.last)
    rulebook = rulebook_of(project, ledger, rules_in_force(project, ledger))
    wanted, report = nights.to_write(ledger, Stage.FLAGS), StageReport(listener)
    for batch in batches(wanted):
        progress(Stage.FLAGS, len(report.nights), len(wanted))
        report.add(batch, worst_first(_Detection(project, ledger, rulebook, batch, nights.observed).run()))
    if nights.observed:
        forget_old_nights(ledger, nights.last, project.settings.keep_nights)
    progress(Stage.FLAGS, len(wanted), len(wanted))
    return report


class _Detection:
    """Of some nights, which are examined a dashboard at a time and then recorded together."""

    def __init__(self, project: Project, ledger: Ledger, rulebook: Rulebook, days: Sequence[date], observed: bool):
        self._project, self._ledger, self._rulebook, self._days, self._observed = (
            project,
            ledger,
            rulebook,
            days,
            observed,
        )
        self._coverage, self._now = read_coverage(ledger, days[0], days[-1]), utc_now()
        self._results: dict[date, list[Result]] = {day: [] for day in days}
        self._learning: list[Learning] = []
        self._days_left: dict[Symptom, DayLeft] = {}

    def run(self) -> list[Result]:
        """Returns the flags."""
        first, last = self._days[0], self._days[-1]
        reader = TonightsReader(self._ledger, last) if self._observed else HistoryReader(self._ledger, first, last)
        dossiers = reader.read_each(dashboards_in(self._coverage.values()).values())
        incidents, nights = self._inherited(), self._nights(reader)
        self._examine(dossiers, nights, [each for each in incidents if each.is_open])
        mends = self._mends(nights[-1])
        flags: list[Result] = []
        passes: list[Result] = []
        rows: list[Incident] = []
        for day in self._days:
            others = self._other_results(day, [each for incident in incidents for each in incident.open_symptoms])
            results = self._results[day] + [
                self._rulebook.suppressed(each) if each.tripped else each for each in others
            ]
            witness = DetectionWitness(self._project, self._rulebook, self._coverage[day], results, reader.accepted)
            failures = [each for each in results if each.tripped and not each.suppressed]
            step = Lifecycle(witness, day, self._now, self._observed).advance(incidents, failures)
            flags += [*step.failures, *(each for each in results if each.suppressed)]
            passes += (each for each in results if each.since and not each.tripped)
            rows += (with_its_day(each, self._days_left, mends) for each in step.incidents)
            incidents = [each for each in step.incidents if each.is_open]
        flags = [replace(flag, found_at=self._now) for flag in flags]
        if self._learning or self._ledger.select(Learning, self._days[0], self._days[-1]):
            self._ledger.replace(Learning, self._days, self._learning)
        looks = self._second_looks(mends, [*flags, *passes], incidents) if self._observed else ()
        untold = [replace(each, found_at=self._now) for each in (*passes, *looks)]
        self._ledger.append([*flags, *untold, *rows, *map(self._run_of, self._days)])
        return flags

    def _mends(self, night: Night) -> Mends:
        dashboards = dashboards_in(self._coverage.values())

        @cache
        def dossier(entities: frozenset[str], first: date, last: date, unrecorded: tuple[Observation, ...]) -> Dossier:
            return HistoryReader(self._ledger, first, last, unrecorded).read(entities)

        def read(widget: Observation, first: date, last: date, unrecorded: tuple[Observation, ...]) -> Examination:
            entities = frozenset({widget.series.entity, *dashboards.get(widget.dashboard, ())})
            return dossier(entities, first, last, unrecorded).on(replace(night, date=last))

        looks, at_others = (SecondLooks(night.ask, most) for most in (_MOST_LOOKS, _MOST_LOOKS_AT_OTHERS))
        datasets = DatasetLooks(partial(_reprofile, self._project), read, _MOST_LOOKS_AT_DATASETS)
        return Mends(Recall(night, read), looks, at_others, datasets)

    def _second_looks(self, mends: Mends, found: Sequence[Result], still_open: Sequence[Incident]) -> Iterator[Result]:
        night = mends.recall.night
        widgets = WidgetsShowing(night.date, night.tiles, night.lineage, still_open)
        days = read_flagged_days(self._ledger, night.date, found, oldest=widgets.oldest_day)

        @cache
        def widgets_on(day: date) -> dict[Series, Observation]:
            seen = night.tiles if day == night.date else widgets_between(self._ledger, day, day)
            return {each.series: each for each in seen}

        watched = replace(mends, looks=SecondLooks(night.ask, _MOST_LOOKS_AT_MENDS))
        return DayWatch(days, widgets, widgets_on, mends, watched).looks()

    def _inherited(self) -> list[Incident]:
        """Observed nights and backfills keep their incidents apart, as nobody is told of a backfill's."""
        if self._observed:
            return incidents_to_advance(self._ledger, self._days[0])
        last = last_evaluated(self._ledger, self._days[0] - timedelta(days=1))
        return [each for each in incidents_on(self._ledger, last) if not each.observed] if last else []

    def _examine(self, dossiers: Iterable[Dossier], nights: Sequence[Night], still_open: Sequence[Incident]) -> None:
        watched = {symptom.series for incident in still_open for symptom in incident.symptoms}
        # A backfill has just read every night from today's rows, so a second look would find nothing new.
        symptoms = [each for incident in still_open for each in incident.main_symptoms] if self._observed else []
        detectors = (*DETECTORS, *self._own_detectors())
        for dossier in dossiers:
            history = dossier.history
            for examination in (dossier.on(night, watched) for night in nights if history.nights[night.date]):
                missed = list(judge_missed_days(examination)) if self._observed else []
                results = traced_to_days(examination, explained(examination, detect(examination, detectors)))
                if self._observed:
                    results = with_missed_days(missed, with_extents(examination, results))
                self._days_left |= days_left(examination, symptoms)
                history.record(examination.night.date, results)
                watched.update(each.series for each in results)
                self._results[examination.night.date] += results
                self._learning += still_learning(examination)

    def _nights(self, reader: HistoryReader) -> list[Night]:
        try:
            lineage = recorded_lineage(self._project, ())
        except InputError:  # the collectors have reported it, and that report must become a flag
            lineage = Lineage({})
        checks = self._ledger.latest(
            Result, ["date", "entity", "rule"], self._days[0], self._days[-1], stage=Stage.GATE
        )
        again = _rerun_on(self._project)
        edits = track_table_edits(self._ledger, lineage.tables, self._days[0]) if self._observed else []
        return [
            Night(
                date=day,
                viewed_at=self._project.settings.viewed_at(day),
                rulebook=self._rulebook,
                lineage=lineage,
                tiles=self._coverage[day].tiles,
                history_of=reader.of_tiles,
                failed_checks=[each for each in checks if each.date == day and each.tripped],
                rerun=again,
                ask=partial(_ask, self._project),
                table_edits=edits,
            )
            for day in self._days
        ]

    def _own_detectors(self) -> list[Detector]:
        try:
            return list(map(self._guarded, self._project.extensions.registered("DETECTORS")))
        except InputError as error:
            for day in self._days:
                self._results[day].append(_broken_extension(day, "The project's own detectors", error))
            return []

    def _guarded(self, detector: Detector) -> Detector:
        """A bug in a project's own detector is a flag, and stops no other."""

        def guarded(examination: Examination) -> list[Result]:
            try:
                return explained(examination, list(detector(examination)))
            except Exception as error:
                _log.info("%r crashed", detector, exc_info=True)
                name = f"The detector {getattr(detector, '__name__', detector)}"
                flag, found = (
                    _broken_extension(examination.night.date, name, error),
                    self._results[examination.night.date],
                )
                return [] if any(each.message == flag.message for each in found) else [flag]

        return guarded

    def _other_results(self, day: date, still_open: Sequence[Symptom]) -> Iterator[Result]:
        yield from failure_flags(self._coverage[day], self._rulebook)
        if self._observed:
            yield from workspace_flags(self._project, day)
            last = last_collected(self._ledger, day - timedelta(days=1))
            before = read_coverage(self._ledger, last, last)[last] if last else Coverage(day)
            yield from Lapses(self._rulebook, self._coverage[day], before, still_open).results()

    def _run_of(self, day: date) -> StageRun:
        """A night on which every collector crashed does not count as observed, so that it can be backfilled."""
        observed = self._observed and any(run.observed for run in self._coverage[day].runs)
        return StageRun(date=day, stage=Stage.FLAGS, outcome=Outcome.PASSED, observed=observed, ran_at=self._now)


def _broken_extension(night: date, name: str, error: Exception) -> Result:
    return Result(
        date=night,
        series=Series(EntityKind.MONITOR.id("extensions")),
        type=FlagType.FAILURE,
        outcome=Outcome.ERROR,
        message=f"{name} could not run.",
        cause=str(error) if isinstance(error, MonitorError) else f"{type(error).__name__}: {error}",
        origins=("extensions",),
    )


def _ask(project: Project, tile: Observation, sql: str, night: date) -> list[Row]:
    assert tile.definition.anatomy
    refuse_principals(project, tile)
    with reading(project) as warehouse:
        return Runner(warehouse, project.settings.viewed_at(night)).query(source_of(tile.definition.anatomy, sql), sql)


def _reprofile(project: Project, count: Observation) -> list[Observation]:
    with reading(project) as warehouse:
        return reprofile(project, count, Runner(warehouse, project.settings.viewed_at(count.date)))


def _rerun_on(project: Project) -> Rerun:
    @cache
    def in_warehouse(old: Observation, night: date) -> float | None:
        with reading(project) as warehouse:
            return rerun(project, old, Runner(warehouse, project.settings.viewed_at(night)))

    return in_warehouse
