"""The recent days of each table that widgets read. A dataset may show no date, or hide a stop behind a join."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from functools import partial

from dashboard_monitor.collect.observer import Collected, Observer, failure
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.model import dataset_place
from dashboard_monitor.engines.interface import Kind
from dashboard_monitor.errors import QueryError
from dashboard_monitor.model.definitions import Definition, Place
from dashboard_monitor.model.feeds import NEWEST_DAY, usual_gap
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import EntityKind, Series
from dashboard_monitor.queries.feeds import Table, days_statement, tables_of
from dashboard_monitor.queries.sources import Source

_DAYS_BACK = 130 * DAY
"""Enough for four days of a monthly feed."""
_DAYS_AHEAD = 8 * DAY
"""Enough to tell due dates, and too few to reach most rows whose year or month was mistyped."""
_COLUMNS_TOGETHER = 40
_NO_TABLE = Source("SELECT 1")

_Column = tuple[Table, str]


def collect_feeds(observer: Observer, night: date, broken: Collection[Series]) -> Iterator[Collected]:
    """`broken` datasets have been reported already. Any other fails if the days of one of its tables cannot be read."""
    readers, runner = _readers(observer, broken), observer.on(night)
    runner.describe_ahead(table.whole for table in readers)
    columns: list[_Column] = []
    errors: dict[Table, QueryError] = {}
    for table in readers:
        try:
            columns += ((table, name) for name in _date_columns(observer, table))
        except QueryError as error:
            errors[table] = error
    for start in range(0, len(columns), _COLUMNS_TOGETHER):
        some = columns[start : start + _COLUMNS_TOGETHER]
        answers = runner.together_or_apart(_NO_TABLE, some, partial(_days, runner, night))
        for (table, column), days in zip(some, answers, strict=True):
            if isinstance(days, QueryError):
                errors[table] = days
            else:
                yield _observation(observer, night, table, column, days)
    for table, cause in errors.items():
        unread = QueryError(f"the days on which {table.name} has rows could not be read: {cause}")
        for place in readers[table]:
            yield failure(night, Stage.PROFILES, observer.seen_at, unread, place, Series(observer.identities.of(place)))


def _readers(observer: Observer, broken: Collection[Series]) -> dict[Table, list[Place]]:
    readers = defaultdict(list)
    for dashboard in observer.dashboards:
        shown = {widget.dataset for widget in dashboard.widgets}
        for name in (name for name in dashboard.datasets if name in shown):
            place, source = dataset_place(dashboard, name), dashboard.source(name, observer.settings)
            if isinstance(source, Source) and Series(observer.identities.of(place)) not in broken:
                for table in dict.fromkeys(tables_of(source)):
                    readers[table].append(place)
    return readers


def _date_columns(observer: Observer, table: Table) -> list[str]:
    columns = observer.runner.describe(table.whole)
    if any(each.is_measure for each in columns):
        return []
    dates = (each.name for each in columns if each.kind in (Kind.DATE, Kind.TIMESTAMP))
    return [name for name in dates if not observer.settings.hidden.covers(name)]


def _days(runner: Runner, night: date, columns: Sequence[_Column]) -> list[set[date]]:
    found: list[set[date]] = [set() for _ in columns]
    for place, day in runner.query(_NO_TABLE, days_statement(columns, night - _DAYS_BACK, night + _DAYS_AHEAD)):
        found[place].add(day)
    return found


def _observation(observer: Observer, night: date, table: Table, column: str, days: Collection[date]) -> Observation:
    return Observation(
        date=night,
        stage=Stage.PROFILES,
        seen_at=observer.seen_at,
        series=Series(EntityKind.FEED.id(table.name), measure=NEWEST_DAY).at("column", column),
        definition=Definition(tables=(table.name,)),
        standing=observer.standing([table.name], ends_at_clock=False),
        value=usual_gap(days),
        text=str(max(days)) if days else None,
    )
