"""The flags that a night would raise, before anything is published or recorded."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

from dashboard_monitor.collect.observations import Collectors
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.dashboards.model import Dashboard
from dashboard_monitor.detect.detectors import detect
from dashboard_monitor.detect.failures import Coverage, dashboards_in
from dashboard_monitor.detect.night import Night
from dashboard_monitor.detect.rulebook import Rulebook, covers
from dashboard_monitor.engines.interface import Warehouse
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.lineage.graph import project_lineage
from dashboard_monitor.model.definitions import Place
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result, worst_first
from dashboard_monitor.model.runs import WIDGET_STAGES, Outcome, Stage
from dashboard_monitor.night.collection import identify, past_before
from dashboard_monitor.night.dossiers import HistoryReader
from dashboard_monitor.night.history import rerun, rulebook_of, rules_in_force, stages_judged_by
from dashboard_monitor.night.unjudged import Evidence, subject_of
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Rule


def blocking_flags(
    project: Project, ledger: Ledger, warehouse: Warehouse, night: date, changed: Collection[str]
) -> list[Result]:
    """The blocking rules that the data in `warehouse` breaks, on the dashboards named in `changed`.

    If no rule blocks, it reads no data. A flag's `previous` is its value on the last published night, as held nights
    are no evidence. Wherever such a rule cannot be evaluated, there is a result whose outcome is an error. A flag
    that a suppression lets through is marked as suppressed.
    """
    rules = rules_in_force(project, ledger)
    rulebook = replace(rulebook_of(project, ledger, rules), only={rule.name for rule in rules if rule.blocking})
    if not rulebook.raising:
        return []
    every = load_dashboards(project).readable
    concerned = _with_partners(rulebook, every, changed)
    others = [each for each in every if each not in concerned]
    elsewhere = {each.name for each in rulebook.raising if _names(each, rulebook, others)}
    elsewhere -= {each.name for each in rulebook.raising if _names(each, rulebook, concerned)}
    rulebook = replace(rulebook, only={each.name for each in rulebook.raising} - elsewhere)
    flags = _flags(project, ledger, warehouse, night, rulebook, concerned) if rulebook.raising else []
    # A rule that matches nothing here, as it is about a column, may yet match something on another dashboard.
    if others and any(each.outcome is Outcome.ERROR and each.dashboard is None for each in flags):
        return _flags(project, ledger, warehouse, night, rulebook, every)
    return flags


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


def _flags(
    project: Project, ledger: Ledger, warehouse: Warehouse, night: date, rulebook: Rulebook, shown: list[Dashboard]
) -> list[Result]:
    stages, runner = stages_judged_by(rulebook.raising), Runner(warehouse, project.settings.viewed_at(night))
    dashboards = load_dashboards(project)
    lineage = project_lineage(project, dashboards.readable)
    identities, past = identify(ledger, dashboards), partial(past_before, ledger, night)
    collectors = Collectors(project.settings, shown, identities, lineage, runner, recorded_past=past)
    collected = list(collectors.kpis(night))
    tiles = [row for row in collected if isinstance(row, Observation)]
    collected += [row for stage in stages - {Stage.KPIS} for row in collectors.collect(stage, night, tiles)]
    observations = [row for row in collected if isinstance(row, Observation)]

    reader = HistoryReader(ledger, night, night, collected)
    totals = [each for each in observations if each.stage in WIDGET_STAGES and not each.series.dimensions]
    tonight = Night(
        night, runner.now, rulebook, lineage, totals, reader.of_tiles, rerun=lambda old, _: rerun(old, runner)
    )
    evidence = Evidence(night, rulebook, collected, dashboards.problems, project.settings.slice_by, lineage, ledger)
    flags = list(map(rulebook.suppressed, evidence.unjudged()))
    for dossier in reader.read_each(dashboards_in([Coverage(night, tiles=observations)]).values(), stages):
        flags += detect(dossier.on(tonight))
    return worst_first(flag for flag in flags if flag.blocking)
