"""What watches over a widget: the rules that judge it, and the gate's work on the tables behind it."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from dashboard_monitor.app.context import Visit
from dashboard_monitor.detect.rulebook import Rulebook, covers
from dashboard_monitor.ledger.holds import night_of_rows, open_holds, published_tables
from dashboard_monitor.ledger.nights import gate_results
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.lineage.paths import paths
from dashboard_monitor.lineage.tables import declared_name
from dashboard_monitor.model.definitions import Place
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.night.history import rulebook_of, rules_in_force
from dashboard_monitor.night.unjudged import subject_of
from dashboard_monitor.project.metrics import folded
from dashboard_monitor.project.rules import FlagType, Rule, Suppression, Watch


class Protection(NamedTuple):
    metric: str | None
    rules: list[Rule]
    dataset_rules: list[Rule]
    suppressions: list[Suppression]


class Source(NamedTuple):
    name: str
    kind: str
    """Its layer, `view` or `undeclared`."""
    inputs: Collection[str]
    files: str | None
    is_held: bool
    published_for: date | None
    checks: list[Result]


def protection_of(visit: Visit, tile: Observation, slice_columns: Collection[str]) -> Protection:
    """As it stands today, whatever night the widget is from."""
    rulebook = rulebook_of(visit.project, visit.ledger, rules_in_force(visit.project, visit.ledger))
    metric, columns = rulebook.metric_of(tile.definition), set(map(folded, slice_columns))
    has_closed_periods = tile.grain is not None or (tile.period.last_day or tile.date) < tile.date
    can_be_raised = {FlagType.SLICE_DEVIATION: bool(columns), FlagType.RESTATEMENT: has_closed_periods}

    def is_its_column(name: str | None) -> bool:
        return name is None or folded(name) in columns

    own = (
        rule
        for rule in rulebook.raising
        if (rule.watch is None or (rule.watch is Watch.DEFINITION and metric))
        and can_be_raised.get(rule.type, True)
        and is_its_column(rule.scope.column)
    )
    dataset = Place(dashboard=tile.dashboard, dataset=tile.definition.dataset)
    of_datasets = (rule for rule in rulebook.raising if rule.watch not in (None, Watch.DEFINITION))
    subject = rulebook.subject(FlagType.ANOMALY, tile)
    suppressions = [
        each
        for each in rulebook.suppressions
        if (each.expires or date.max) >= visit.night_asked(None)
        and is_its_column(each.scope.column)
        and (each.scope.slice is None or columns)
        and covers(each.scope.model_copy(update={"column": None, "slice": None}), subject)
    ]
    return Protection(
        metric,
        _applying(own, rulebook, tile.definition, tile),
        _applying(of_datasets, rulebook, dataset, tile),
        suppressions,
    )


def _applying(rules: Iterable[Rule], rulebook: Rulebook, place: Place, tile: Observation) -> list[Rule]:
    subjects = {rule: replace(subject_of(rule, rulebook, place), series=tile.series) for rule in rules}
    return [rule for rule, subject in subjects.items() if rule in rulebook.applying_to(subject)]


def sources_of(visit: Visit, lineage: Lineage, tables: Iterable[str], night: date) -> list[Source]:
    """Every table and view behind these, nearest first, as they stood on that night."""
    ledger, declared = visit.ledger, lineage.tables
    inputs: dict[str, Collection[str]] = {name: table.upstream for name, table in declared.items()}
    inputs |= {name: view.reads for name, view in lineage.views.items()}
    inputs[""] = [declared_name(declared, name) for name in tables]
    held, checks = open_holds(declared, ledger, night), gate_results(ledger, night) if declared else []
    published = {name: night_of_rows(ledger, each) for name, each in published_tables(ledger, night).items()}
    return [
        Source(
            name,
            "view" if name in lineage.views else declared[name].layer if name in declared else "undeclared",
            inputs.get(name, ()),
            declared[name].spec.files if name in declared else None,
            name in held,
            published.get(name),
            [each for each in checks if each.table == name],
        )
        for *_, name in paths(inputs, "")
        if name
    ]
