"""The flags that a night would raise, before anything is published or recorded."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial
from typing import NamedTuple

from dashboard_monitor.collect.observations import Collectors
from dashboard_monitor.collect.observer import Collected
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.identities import Identities
from dashboard_monitor.dashboards.loading import Dashboards, load_dashboards
from dashboard_monitor.dashboards.model import Dashboard
from dashboard_monitor.detect.detectors import detect
from dashboard_monitor.detect.failures import Coverage, dashboards_in
from dashboard_monitor.detect.night import Night
from dashboard_monitor.detect.rulebook import Rulebook, covers
from dashboard_monitor.engines.interface import Warehouse
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.lineage.graph import Lineage, project_lineage
from dashboard_monitor.model.definitions import Place
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result, worst_first
from dashboard_monitor.model.runs import WIDGET_STAGES, Outcome, Stage
from dashboard_monitor.night.collection import identify, past_before
from dashboard_monitor.night.comparisons import Comparison, comparisons, needs_a_baseline
from dashboard_monitor.night.dossiers import HistoryReader
from dashboard_monitor.night.history import rerun, rulebook_of, rules_in_force, stages_judged_by
from dashboard_monitor.night.stand_ins import StandIns
from dashboard_monitor.night.unjudged import Evidence, subject_of
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Rule


class Published(NamedTuple):
    """The rows that viewers see now."""

    warehouse: Warehouse
    night: Callable[[], date | None]
    """The one that they are of, or None before a first publish."""


class Judged(NamedTuple):
    flags: list[Result]
    """Wherever a rule cannot be evaluated, there is a result whose outcome is an error."""
    comparisons: list[Comparison]


@dataclass
class Preview:
    """Some dashboards on the rows in a warehouse, under some rules. Held nights are no evidence to it."""

    project: Project
    ledger: Ledger
    runner: Runner
    night: date
    rulebook: Rulebook
    shown: list[Dashboard]
    held: Collection[str] = ()
    """The tables that would stay held."""
    published: Published | None = None

    @cached_property
    def collected(self) -> list[Collected]:
        return self.collect(self.night)

    @cached_property
    def judged(self) -> Judged:
        return self.judge(self.night, self.collected)

    @property
    def flags(self) -> list[Result]:
        return self.judged.flags

    @cached_property
    def blocking_flags(self) -> list[Result]:
        return [flag for flag in self.flags if flag.blocking]

    def collect(self, night: date, *, observed: bool = True) -> list[Collected]:
        """With the clock at that night. Unless it is `observed`, each value has the standing that a backfill gives."""
        settings, past = self.project.settings, partial(past_before, self.ledger, night)
        collectors = Collectors(
            settings, self.shown, self._identities, self._lineage, self._on(night), observed, self.held, past
        )
        collected = list(collectors.kpis(night))
        tiles = [row for row in collected if isinstance(row, Observation)]
        stages = stages_judged_by(self.rulebook.raising) - {Stage.KPIS}
        return collected + [row for stage in stages for row in collectors.collect(stage, night, tiles)]

    def judge(self, night: date, collected: Sequence[Collected]) -> Judged:
        """Against the nights before that one. A flag that a suppression lets through is marked as suppressed."""
        rulebook, lineage, runner = self.rulebook, self._lineage, self._on(night)
        observations = [row for row in collected if isinstance(row, Observation)]
        reader = HistoryReader(self.ledger, night, night, collected)
        totals = [each for each in observations if each.stage in WIDGET_STAGES and not each.series.dimensions]
        tonight = Night(
            night,
            runner.now,
            rulebook,
            lineage,
            totals,
            reader.of_tiles,
            rerun=lambda old, _: rerun(self.project, old, runner),
        )
        problems, slice_by = self._dashboards.problems, self.project.settings.slice_by
        evidence = Evidence(night, rulebook, collected, problems, slice_by, lineage, self.ledger)
        flags = list(map(rulebook.suppressed, evidence.unjudged()))
        dashboards = dashboards_in([Coverage(night, tiles=observations)]).values()
        stages, compared = stages_judged_by(rulebook.raising), list[Comparison]()
        for entities, dossier in zip(dashboards, reader.read_each(dashboards, stages), strict=True):
            if self._stand_ins and (rows := self._stand_ins.added_to(collected, night, dossier.history)):
                dossier = HistoryReader(self.ledger, night, night, rows).read(entities, stages)
            examination = dossier.on(tonight)
            flags += detect(examination)
            compared += comparisons(examination)
        return Judged(worst_first(flags), compared)

    @cached_property
    def _stand_ins(self) -> StandIns | None:
        if not (self.published and any(map(needs_a_baseline, self.rulebook.raising))):
            return None
        published = replace(self, runner=Runner(self.published.warehouse, self.runner.now))
        return StandIns(
            self.ledger,
            self._lineage,
            self.published.night,
            lambda night, seen: published.collect(night, observed=seen),
        )

    def _on(self, night: date) -> Runner:
        return self.runner.at(self.project.settings.viewed_at(night))

    @cached_property
    def _dashboards(self) -> Dashboards:
        return load_dashboards(self.project)

    @cached_property
    def _lineage(self) -> Lineage:
        return project_lineage(self.project, self._dashboards.readable)

    @cached_property
    def _identities(self) -> Identities:
        return identify(self.ledger, self._dashboards)


def under_every_rule(
    project: Project, ledger: Ledger, warehouse: Warehouse, night: date, changed: Collection[str], held: Collection[str]
) -> Preview:
    """Of the dashboards named in `changed`."""
    rulebook = rulebook_of(project, ledger, rules_in_force(project, ledger))
    concerned = _with_partners(rulebook, load_dashboards(project).readable, changed)
    return Preview(
        project, ledger, Runner(warehouse, project.settings.viewed_at(night)), night, rulebook, concerned, held
    )


def under_blocking_rules(
    project: Project,
    ledger: Ledger,
    warehouse: Warehouse,
    night: date,
    changed: Collection[str],
    published: Published | None = None,
) -> Preview | None:
    """Of the dashboards named in `changed`. If no rule blocks there, it is None, and no data is read."""
    rules = rules_in_force(project, ledger)
    rulebook = replace(rulebook_of(project, ledger, rules), only={rule.name for rule in rules if rule.blocking})
    if not rulebook.raising:
        return None
    every = load_dashboards(project).readable
    concerned = _with_partners(rulebook, every, changed)
    others = [each for each in every if each not in concerned]
    elsewhere = {each.name for each in rulebook.raising if _names(each, rulebook, others)}
    elsewhere -= {each.name for each in rulebook.raising if _names(each, rulebook, concerned)}
    rulebook = replace(rulebook, only={each.name for each in rulebook.raising} - elsewhere)
    if not rulebook.raising:
        return None
    runner = Runner(warehouse, project.settings.viewed_at(night))
    preview = Preview(project, ledger, runner, night, rulebook, concerned, published=published)
    # A rule that matches nothing here, as it is about a column, may yet match something on another dashboard.
    if others and any(each.outcome is Outcome.ERROR and each.dashboard is None for each in preview.blocking_flags):
        return replace(preview, shown=every)
    return preview


def _with_partners(rulebook: Rulebook, dashboards: Sequence[Dashboard], names: Collection[str]) -> list[Dashboard]:
    """And, for a CONSISTENCY rule, those that show any of the same metrics."""
    compares = any(rule.type is FlagType.CONSISTENCY for rule in rulebook.raising)
    metrics = {each.name: {rulebook.metric_of(w.place) for w in each.widgets} - {None} for each in dashboards}
    shared = {metric for name in names for metric in metrics.get(name, ()) if compares}
    return [each for each in dashboards if each.name in names or metrics[each.name] & shared]


def _names(rule: Rule, rulebook: Rulebook, dashboards: Sequence[Dashboard]) -> bool:
    """Whether its scope takes in a widget or a dataset of these, whatever columns they turn out to have."""
    places = [widget.place for each in dashboards for widget in each.widgets]
    places += [Place(dashboard=each.name, dataset=dataset) for each in dashboards for dataset in each.datasets]
    return any(covers(rule.scope, subject_of(rule, rulebook, place)) for place in places)
