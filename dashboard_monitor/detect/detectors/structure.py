"""DRIFT that is an event: a column that comes, goes or changes type, and a profile alert that newly appears."""

from collections.abc import Iterator
from typing import NamedTuple

from dashboard_monitor.detect.baseline.panel import WEEK
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.profiles import PROFILE_ALERTS, Profile
from dashboard_monitor.detect.rulebook import raised_by
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.project.rules import Watch
from dashboard_monitor.sql.syntax import quote_name


class _Event(NamedTuple):
    watch: Watch
    column: str
    news: str
    select: str
    is_harmless: bool = False


def structural_drift(examination: Examination) -> Iterator[Result]:
    night = examination.night
    for dataset, profile in examination.tonight.profiles.items():
        pasts = examination.history.before(night.date, dataset)
        earlier = [past.profiles[dataset] for past in pasts if dataset in past.profiles]
        name, calm = profile.row_count.definition.dataset, set(examination.watched)
        for event in (*_columns(profile, earlier[0]), *_alerts(profile, earlier)) if earlier else ():
            subject = profile.subject(profile.series(event.watch, event.column))
            calm.discard(subject.series)
            if rules := night.rulebook.applying_to(subject):
                yield subject.result(
                    date=night.date,
                    **raised_by(rules, only_informs=event.is_harmless),
                    message=f"The column {name}.{event.column} {event.news}.",
                    sql=profile.statement(event.select),
                )
        for series in calm:
            if series.entity == dataset and series.measure in (Watch.COLUMNS, Watch.PROFILE_ALERTS):
                message = f"The column {name}.{series.dimension('column')} has not changed again."
                yield profile.subject(series).result(date=night.date, outcome=Outcome.PASSED, message=message)


def _columns(profile: Profile, last: Profile) -> Iterator[_Event]:
    now, before = ({column: each.type for column, each in side.columns.items()} for side in (profile, last))
    for column in before | now:
        if column not in now:
            yield _Event(Watch.COLUMNS, column, "is gone", "*")
        elif column not in before:
            yield _Event(Watch.COLUMNS, column, f"is new, of type {now[column]}", quote_name(column), is_harmless=True)
        elif now[column] != before[column]:
            yield _Event(
                Watch.COLUMNS, column, f"changed type from {before[column]} to {now[column]}", quote_name(column)
            )


def _alerts(profile: Profile, earlier: list[Profile]) -> Iterator[_Event]:
    """New means absent for two weeks, or an alert near its limit would come and go for ever."""
    recent = [past for past in earlier if past.row_count.value][: 2 * WEEK]
    for column, statistics in profile.columns.items():
        pasts, quoted = [past.columns[column] for past in recent if column in past.columns], quote_name(column)
        for alert, words in PROFILE_ALERTS.items():
            if alert in statistics and pasts and not any(alert in past for past in pasts):
                select = f"COUNT(*), COUNT({quoted}), COUNT(DISTINCT {quoted})"
                yield _Event(Watch.PROFILE_ALERTS, column, f"has become {words}", select)
