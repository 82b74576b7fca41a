"""Where a rule had nothing to judge by. For a blocking rule, that keeps the gate shut."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from dashboard_monitor.collect.observer import Collected
from dashboard_monitor.detect.rulebook import Rulebook, covers
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.definitions import Definition, Place
from dashboard_monitor.model.observations import ARBITRARY, Observation
from dashboard_monitor.model.results import Result, Subject
from dashboard_monitor.model.runs import WIDGET_STAGES, Outcome, Stage
from dashboard_monitor.model.series import WHOLE_NIGHT, Context, Series
from dashboard_monitor.night.history import stages_judged_by
from dashboard_monitor.project.rules import FlagType, Rule, Scope, Watch


@dataclass(frozen=True)
class Evidence:
    """What the collectors found on a night, and what they could not."""

    night: date
    rulebook: Rulebook
    collected: Sequence[Collected]
    unreadable: Mapping[str, str]
    """Why, by dashboard."""
    slice_by: Sequence[str]
    lineage: Lineage
    ledger: Ledger

    def unjudged(self) -> Iterator[Result]:
        """An error for each rule and each place where it applies. One with no place is about the whole project."""
        for rule in self.rulebook.raising:
            gaps = list(self._gaps(rule))
            if not gaps and not self._matches_anything(rule):
                scope = rule.scope.in_words
                gaps = [(Place(), f"its scope{scope and f' ({scope})'} matches no tile or dataset")]
            for place, why in dict.fromkeys(gaps):
                yield replace(self._subject(rule, place), type=FlagType.FAILURE, watch=None).result(
                    date=self.night,
                    outcome=Outcome.ERROR,
                    rule=rule.name,
                    severity=rule.severity,
                    blocking=rule.blocking,
                    message=why,
                )

    def _gaps(self, rule: Rule) -> Iterator[tuple[Place, str]]:
        stages = stages_judged_by([rule])
        stages -= set(WIDGET_STAGES if Stage.PROFILES in stages else ())
        for failure in (each for each in self.collected if isinstance(each, Result)):
            if failure.stage in stages and failure.dashboard and self._applies(rule, failure):
                yield Place(**failure.names()), failure.message
        for each in (each for each in self.collected if isinstance(each, Observation) and each.is_arbitrary):
            if each.stage in stages and self._applies(rule, each.definition):
                yield Place(**each.definition.names()), ARBITRARY
        for definition in self._seen(rule):
            calls = self.lineage.calls.get((definition.dashboard or "", definition.dataset or ""), ())
            if (unknown := self.lineage.unknown([*definition.tables, *calls])) and self._applies(rule, definition):
                yield Place(**definition.names()), f"the lineage of {min(unknown)} is not known"
        for name, problem in self.unreadable.items():
            # One that was never seen could hold anything.
            before = self.ledger.select(Definition, dashboard=name)
            anywhere = covers(Scope(dashboard=rule.scope.dashboard), self._subject(rule, Place(dashboard=name)))
            if any(self._applies(rule, each) for each in before) if before else anywhere:
                yield Place(dashboard=name), f"it cannot be read: {problem}"

    def _seen(self, rule: Rule) -> dict[Definition, set[str | None]]:
        """The tiles or the datasets, whichever the rule is about, each with the columns that it could judge."""
        is_of_datasets = Stage.PROFILES in stages_judged_by([rule])
        seen: dict[Definition, set[str | None]] = {}
        for each in (each for each in self.collected if isinstance(each, Observation)):
            if (each.stage is Stage.PROFILES) == is_of_datasets and each.series.measure != "profile_skipped":
                columns = seen.setdefault(each.definition, {None, *(() if is_of_datasets else self.slice_by)})
                anatomy = each.definition.anatomy
                columns.update([each.series.dimension("column"), *(anatomy.groups if anatomy else ())])
        return seen

    def _matches_anything(self, rule: Rule) -> bool:
        """A slice that sent no rows is judged as absent, so a slice's value need not be there."""
        return any(
            covers(rule.scope, replace(self._subject(rule, definition), column=column))
            for definition, columns in self._seen(rule).items()
            for column in columns
        )

    def _applies(self, rule: Rule, place: Place) -> bool:
        subject = self._subject(rule, place)
        needs_metric = rule.type is FlagType.CONSISTENCY or rule.watch is Watch.DEFINITION
        return rule in self.rulebook.applying_to(subject) and (subject.metric is not None or not needs_metric)

    def _subject(self, rule: Rule, place: Place) -> Subject:
        return subject_of(rule, self.rulebook, place)


def subject_of(rule: Rule, rulebook: Rulebook, place: Place) -> Subject:
    """The place, at the column and the slice that the rule is about."""
    return Subject(
        **place.names(),
        series=Series(WHOLE_NIGHT, Context(viewer=rule.scope.viewer)),
        type=rule.type,
        watch=rule.watch,
        metric=rulebook.metric_of(place) if place.widget else None,
        column=rule.scope.column,
        slice=rule.scope.slice,
    )
