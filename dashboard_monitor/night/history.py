"""What a night is judged by, apart from its history: the rules, and what the collectors covered."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, timedelta

from dashboard_monitor.collect.profiles import collect_profiles
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.detect.failures import Coverage
from dashboard_monitor.detect.flagged_days import FlaggedDays
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.ledger.acceptances import standing_acceptances
from dashboard_monitor.ledger.flagged_days import results_on_days
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import NO_DIMENSIONS, failures_between, latest_runs
from dashboard_monitor.ledger.rules import current_rules, seed_rules
from dashboard_monitor.ledger.suppressions import current_suppressions
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import COLLECTORS, WIDGET_STAGES, Stage
from dashboard_monitor.model.values import as_number
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.project.calendars import WorkingDays
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Rule, Watch, read_calendar
from dashboard_monitor.queries.anatomy import narrowed, source_of
from dashboard_monitor.queries.sources import compile_source
from dashboard_monitor.sql.names import Namespace

_ONE_OF_EACH = ("row_count", "profile_skipped")
"""The measures that every dataset has exactly one of."""
_LEAD_IN = timedelta(weeks=1)


def rules_in_force(project: Project, ledger: Ledger) -> list[Rule]:
    seed_rules(ledger, project.seed_rules)
    return current_rules(ledger)


def rulebook_of(project: Project, ledger: Ledger, rules: Sequence[Rule]) -> Rulebook:
    return Rulebook(
        rules,
        project.metrics,
        read_calendar(project.root),
        current_suppressions(ledger),
        working=WorkingDays(project.settings.holidays),
        false_alerts_a_month=project.settings.false_alerts_a_month,
    )


def stages_judged_by(rules: Iterable[Rule]) -> set[Stage]:
    needed = set(WIDGET_STAGES)
    for rule in rules:
        if rule.type is FlagType.SLICE_DEVIATION:
            needed.add(Stage.SLICES)
        elif rule.watch not in (None, Watch.DEFINITION):
            needed.add(Stage.PROFILES)
    return needed


def read_coverage(ledger: Ledger, first: date, last: date) -> dict[date, Coverage]:
    nights = {day: Coverage(day) for day in dates(first, last)}
    for each in ledger.current(Observation, first, last, stage=COLLECTORS, dimensions=NO_DIMENSIONS):
        if each.stage in WIDGET_STAGES:
            nights[each.date].tiles.append(each)
        elif each.series.measure in _ONE_OF_EACH:
            nights[each.date].datasets.append(each)
    for run in latest_runs(ledger, first, last):
        nights[run.date].runs.append(run)
    for failure in failures_between(ledger, first, last):
        nights[failure.date].failures.append(failure)
    return nights


def read_flagged_days(
    ledger: Ledger, until: date, unrecorded: Iterable[Result] | None = None, *, oldest: date | None = None
) -> FlaggedDays:
    """`unrecorded` results are of a new run of the last night. Days before `oldest` may be left out."""
    # A window that stays flagged stands for the day on which that began, so some earlier flags are read too.
    current, superseded = results_on_days(ledger, oldest - _LEAD_IN if oldest else date.min, until)
    if unrecorded is not None:
        superseded += (each for each in current if each.date == until)
        current = [*(each for each in current if each.date < until), *unrecorded]
    if not (current or superseded):
        return FlaggedDays((), (), (), ())
    return FlaggedDays(current, superseded, standing_acceptances(ledger), current_suppressions(ledger))


def refuse_principals(project: Project, tile: Observation) -> None:
    """The monitor's own rows are not those that such a viewer's row filters leave."""
    viewer = project.settings.viewers.get(tile.series.context.viewer or "")
    if viewer and viewer.client_id_env:
        raise UnsupportedError("it is seen through a viewer's service principal")


def reprofile(project: Project, count: Observation, runner: Runner) -> list[Observation]:
    """An earlier night's dataset, given by its row count, on the runner's data and clock."""
    assert count.definition.statement
    source = compile_source(count.definition.statement, Namespace())
    profile = collect_profiles([source], runner, project.settings.profile, lightly=[source])[source]
    if isinstance(profile, QueryError):
        raise profile
    entity, seen = count.series.entity, replace(count, standing=Standing.OBSERVED)
    return [replace(seen, series=each.series_of(entity), value=each.value, text=each.label) for each in profile]


def rerun(project: Project, old: Observation, runner: Runner) -> float | None:
    """An earlier night's definition, on the runner's data and clock."""
    refuse_principals(project, old)
    anatomy, statement = old.definition.anatomy, old.definition.statement
    assert anatomy and statement
    sql = narrowed(anatomy, statement, old.place_on_axis)
    rows = runner.query(source_of(anatomy, sql), sql)
    return as_number(rows[0][0]) if rows else None
