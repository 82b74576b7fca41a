"""What a night's detection shows of the incidents that flags raise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import ClassVar

from dashboard_monitor.detect.failures import Coverage
from dashboard_monitor.detect.lapses import COVERAGE
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.detect.telling import described
from dashboard_monitor.model.decisions import Acceptance
from dashboard_monitor.model.incidents import CHECK, Ending, EndingKind, Incident, Sighting, Symptom, Watcher
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import Aspect, underlying
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import COLLECTORS, Outcome
from dashboard_monitor.model.series import EntityKind, Series
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Severity

MOVES = (FlagType.ANOMALY, FlagType.SLICE_DEVIATION, FlagType.DRIFT)
ACCEPTABLE = (*MOVES, FlagType.RESTATEMENT)
_SOON = timedelta(days=2)


@dataclass
class DetectionWitness:
    WATCHER: ClassVar[Watcher] = Watcher.DETECTION

    project: Project
    rulebook: Rulebook
    coverage: Coverage
    results: Sequence[Result]
    """All of the night's, passes and suppressed flags included."""
    accepted: Sequence[Acceptance] = ()

    def symptom(self, failure: Result) -> Symptom:
        """A series is one symptom whichever rule it breaks. A project's own detector stands apart."""
        is_own = failure.rule is not None and self.rulebook.named(failure.rule) is None
        only_informs = failure.severity is Severity.INFO
        return Symptom(str(failure.type), failure.series, failure.rule if is_own else None, only_informs)

    def is_news(self, failure: Result, incident: Incident) -> bool:
        """Unless it only informs, or is what the incident's fault would be expected to do next."""
        known = (each for each in incident.open_symptoms if not each.only_informs)
        return failure.severity is not Severity.INFO and not any(_follows_from(failure, each) for each in known)

    def ending(self, symptom: Symptom) -> Ending | None:
        if made := next((each for each in self.accepted if is_ended_by(each, symptom)), None):
            return accepted(made, symptom)
        if found := self._by_symptom.get(replace(symptom, only_informs=False)):
            return _shown_by(found, symptom)
        if (found := self._by_symptom.get(symptom)) and found.suppressed:
            return _shown_by(found, symptom)
        rule = self.rulebook.named(symptom.rule)
        is_demoted = symptom.type not in MOVES or (rule is not None and rule.severity is Severity.INFO)
        if is_demoted and replace(symptom, only_informs=True) in self._by_symptom:
            return _retired("it is still flagged, but now only informs", symptom)
        if symptom.rule and not symptom.check and not (rule and rule.enabled):
            return _retired(f"its rule, {symptom.rule}, is not in force", symptom)
        if symptom.series.measure == COVERAGE or not self._was_looked_for(symptom):
            return None
        if self._is_gone(symptom):
            return _retired("what it was about is not being monitored any more", symptom)
        # These are raised whenever they are found, so it is enough that they were looked for.
        sentence = {"FAILURE": "Recovered: it ran without error.", "DRAFT": "Recovered: it has no unpublished edit."}
        return Ending(EndingKind.RECOVERED, sentence[symptom.type]) if symptom.type in sentence else None

    def describe(self, incident: Incident, failures: Sequence[Result]) -> Incident:
        rules = [self.rulebook.named(flag.rule) for flag in failures if flag.severity is not Severity.INFO]
        by_range = bool(rules) and all(rule and rule.is_range for rule in rules)
        return described(self.project, incident, failures, by_range=by_range)

    @cached_property
    def _by_symptom(self) -> dict[Symptom, Result]:
        return {self.symptom(result): result for result in sorted(self.results, key=lambda each: each.tripped)}

    @cached_property
    def _present(self) -> set[Series]:
        dashboards = (Series(EntityKind.DASHBOARD.id(name)) for name in self.coverage.dashboards)
        tiles, failures = self.coverage.parts, self.coverage.failures
        return {*dashboards, *(Series(*each.series[:2]) for rows in (tiles, failures) for each in rows)}

    def _was_looked_for(self, symptom: Symptom) -> bool:
        if not self.coverage.finished(COLLECTORS):
            return False
        unread = self.coverage.unread
        is_read = symptom.dashboard in self.coverage.dashboards and symptom.dashboard not in unread
        return is_read or not unread or symptom.dashboard is None

    @cached_property
    def _charts(self) -> dict[Series, Observation]:
        """The total of each measure that was seen."""
        return {each.series: each for each in self.coverage.tiles if each.definition.kind and each.is_evidence}

    @cached_property
    def _in_doubt(self) -> set[Series]:
        return {each.series for each in self.coverage.failures if each.outcome is Outcome.ERROR}

    def _is_gone(self, symptom: Symptom) -> bool:
        series, whole = symptom.series, Series(*symptom.series[:2])
        if whole in self._charts:
            return not _is_part_of(series, self._charts.get(underlying(series)))
        is_a_slice_of_a_tile = series.is_slice and whole in self._tiles and not Aspect.SETTLED_PERIODS.has(series)
        if is_a_slice_of_a_tile and series.column not in self.project.settings.slice_by:
            return True
        # A viewer is not gone on a night when the viewers could not be listed.
        if series.context.viewer and _for_anyone(series) in self._in_doubt:
            return False
        if symptom.type == FlagType.FAILURE and whole in self._seen_by_viewers:
            return False
        return not EntityKind.MONITOR.has(series.entity) and whole not in self._present

    @cached_property
    def _seen_by_viewers(self) -> set[Series]:
        return {_for_anyone(each.series) for each in self.coverage.tiles if each.series.context.viewer}

    @cached_property
    def _tiles(self) -> set[Series]:
        return {each.series for each in self.coverage.tiles if each.definition.kind is None}


def _for_anyone(series: Series) -> Series:
    return Series(series.entity, series.context._replace(viewer=None))


def _is_part_of(series: Series, total: Observation | None) -> bool:
    """Whether a chart, as it now is, still has this series. A member that has left a top-N is no longer watched."""
    if total is None or total.definition.anatomy is None:
        return False
    if series == total.series or Aspect.SETTLED_PERIODS.has(series):
        return True
    aspects = (Aspect.NEWEST_PERIOD, Aspect.WHOLE_PERIOD)
    measures = [aspect.of(total.series, total.grain) for aspect in aspects] if total.grain else [total.series]
    columns = " / ".join(total.definition.anatomy.groups[bool(total.grain) :])
    return series.total in measures and (not series.dimensions or (series.column == columns and not total.omits_marks))


def is_ended_by(acceptance: Acceptance, symptom: Symptom, last_failed: date | None = None) -> bool:
    has_a_baseline = symptom.type in (*ACCEPTABLE, CHECK) or symptom.series.measure == COVERAGE
    is_in_time = (last_failed or symptom.last_failed) <= acceptance.until
    return has_a_baseline and is_in_time and acceptance.covers(symptom.measured)


def accepted(acceptance: Acceptance, symptom: Symptom) -> Ending:
    kind, words = (EndingKind.ONE_OFF, "a one-off") if acceptance.one_off else (EndingKind.ACCEPTED, "the new normal")
    sentence = f"Accepted as {words} by {acceptance.author}: {acceptance.reason.rstrip('.')}."
    return Ending(kind, " ".join(filter(None, [sentence, _last_seen(symptom)])))


def after_an_undo(undone: Sequence[Acceptance], still_open: Sequence[Incident]) -> str:
    """An incident that had ended before it was accepted stays ended."""
    symptoms = (symptom for incident in still_open for symptom in incident.open_symptoms)
    if any(is_ended_by(each, symptom) for symptom in symptoms for each in undone):
        return "What it had ended is open again, and the next run judges it against its earlier baseline."
    return "No incident reopens, but its flagged days count again until they are mended."


def what_it_was(symptom: Symptom) -> str:
    """The sentence that closes its ending, with a space before it."""
    first = symptom.first
    return f" It was {first.display} on {first.night}." if first and first.display else ""


def _shown_by(tonight: Result, symptom: Symptom) -> Ending | None:
    first, was = symptom.first, what_it_was(symptom)
    if tonight.suppressed:
        state = f"{tonight.name} is {tonight.display}" if tonight.display else "It is not mended"
        return Ending(EndingKind.SUPPRESSED, f"Suppressed by {tonight.suppression}. {state}, and still flagged.{was}")
    if tonight.tripped:
        return Ending(EndingKind.RETIRED, "Retired: it has grown into an incident of its own.")
    if tonight.ending:
        return Ending(tonight.ending.kind, tonight.ending.sentence + was)
    # Only an episode knows which nights are evidence, and a flag that informs has none.
    if symptom.only_informs and first and first.expected and tonight.expected == 0:
        return None
    # Only a flag that someone is told of freezes its baseline, so one that informs may pass by being learned.
    if symptom.only_informs and first and not _is_near_to_normal(tonight.value, first):
        return Ending(EndingKind.RETIRED, f"Retired: it only informed, and is now as usual. {tonight.message}{was}")
    return Ending(EndingKind.RECOVERED, f"Recovered: {tonight.message}{was}")


def _is_near_to_normal(value: float | None, bad: Sighting) -> bool:
    """Within half of the way to its bad value, on either side."""
    if value is None or bad.value is None or bad.expected is None:
        return True
    return abs(value - bad.expected) < abs(bad.value - bad.expected) / 2


def _retired(reason: str, symptom: Symptom) -> Ending:
    return Ending(EndingKind.RETIRED, " ".join(filter(None, [f"Retired: {reason}.", _last_seen(symptom)])))


def _last_seen(symptom: Symptom) -> str | None:
    last = symptom.last
    if not (last and last.name and last.display):
        return None
    usual = f", where {last.expected_display} was expected" if last.expected is not None else ""
    return f"{last.name} was {last.display} on {last.night}{usual}."


def _follows_from(flag: Result, known: Symptom) -> bool:
    """A tile and its slices go wrong together, and slower tiles of the same columns follow them."""
    series, other = flag.series, known.series
    if flag.type not in MOVES or known.type not in MOVES:
        return series == other
    if not (known.first and known.last):
        return series.total == other.total
    if ((flag.value or 0) - (flag.expected or 0)) * known.last.move < 0:
        return False
    if series.is_slice and series.total == other:
        return bool(flag.value) or not known.last.value  # a slice that vanishes is a fault of its own
    mine, theirs = set(flag.reads), set(known.reads)
    has_same_columns = bool(mine and theirs) and (theirs <= mine or (mine <= theirs and "*" not in mine))
    if series.is_slice:
        return has_same_columns and series.dimensions == other.dimensions
    # What leaps long after the fault began has another cause, unless it has just begun a new period.
    is_soon = (flag.since or flag.date) - known.first.night <= _SOON or flag.learning
    return is_soon and (has_same_columns or series == other.total) and (bool(known.last.move) or series == other)
