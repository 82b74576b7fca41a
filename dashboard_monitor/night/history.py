"""Stored history, read back a dashboard at a time and put before the detectors."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date, timedelta

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.values import as_number
from dashboard_monitor.detect.history import METRICS_READ, NIGHTS_READ, History, Row
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.monitoring import Acceptance, KpiSnapshot, ProfileMetric, SliceSnapshot
from dashboard_monitor.ledger.rules import current_rules, seed_rules
from dashboard_monitor.ledger.suppressions import current_suppressions
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Rule, Watch, read_calendar
from dashboard_monitor.queries.anatomy import Anatomy

Table = type[KpiSnapshot] | type[SliceSnapshot] | type[ProfileMetric]
EVERY_TABLE: tuple[Table, ...] = (KpiSnapshot, SliceSnapshot, ProfileMetric)


def rules_in_force(project: Project, ledger: Ledger) -> list[Rule]:
    seed_rules(ledger, project.seed_rules)
    return current_rules(ledger)


def rulebook_of(project: Project, ledger: Ledger, rules: Sequence[Rule]) -> Rulebook:
    return Rulebook(rules, project.metrics, read_calendar(project.root), current_suppressions(ledger))


def tables_judged_by(rules: Iterable[Rule]) -> set[Table]:
    needed: set[Table] = {KpiSnapshot}
    for rule in rules:
        if rule.type is FlagType.SLICE_DEVIATION:
            needed.add(SliceSnapshot)
        elif rule.watch not in (None, Watch.DEFINITION):
            needed.add(ProfileMetric)
    return needed


def read_history(
    ledger: Ledger,
    dashboard: str,
    first: date,
    last: date,
    tables: Collection[Table] = EVERY_TABLE,
    unrecorded: Sequence[Row] | None = None,
    **narrowed: str,
) -> History:
    """All that is needed to judge `first` to `last`. `unrecorded` rows take the place of the last night's."""
    since, until = first - timedelta(days=NIGHTS_READ), last if unrecorded is None else last - timedelta(days=1)
    rows: list[Row] = [row for row in unrecorded or () if row.dashboard == dashboard]
    for table in tables:
        wanted: dict[str, Collection[str]] = {"metric": METRICS_READ} if table is ProfileMetric else {}
        rows += ledger.select(table, since, until, dashboard=dashboard, **wanted, **narrowed)
    return History(dashboard, since, last, rows, ledger.select(Acceptance, dashboard=dashboard))


def rerun(old: KpiSnapshot, runner: Runner) -> float | None:
    """An earlier night's definition, on the runner's data and clock."""
    assert old.anatomy and old.definition
    rows = runner.query(Anatomy.from_json(old.anatomy).source(old.definition), old.definition)
    return as_number(rows[0][0]) if rows else None
