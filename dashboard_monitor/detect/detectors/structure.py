"""DRIFT that is an event: a column that comes, goes or changes type, and a profile alert that newly appears."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from dashboard_monitor.detect.baseline.panel import WEEK
from dashboard_monitor.detect.episodes import Episode
from dashboard_monitor.detect.history import Snapshot
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.profiles import PROFILE_ALERTS, Profile
from dashboard_monitor.detect.rulebook import raised_by
from dashboard_monitor.model.incidents import Ending, EndingKind
from dashboard_monitor.model.results import Result, Subject
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.rules import FlagType, Severity, Watch
from dashboard_monitor.sql.syntax import quote_name

_WATCHES = (Watch.COLUMNS, Watch.PROFILE_ALERTS)


class _Event(NamedTuple):
    watch: Watch
    column: str
    news: str
    select: str
    before: str | None = None
    is_harmless: bool = False


def structural_drift(examination: Examination) -> Iterator[Result]:
    """A change that matters stays a flag until it is undone or accepted."""
    night, episodes = examination.night, examination.episodes
    for dataset, profile in examination.tonight.profiles.items():
        before = examination.history.before(night.date)
        last = next(_profiles(dataset, before), None)
        calm = {s for s in examination.followed if s.entity == dataset and s.measure in _WATCHES}
        lasting = {series: episode for series in calm if (episode := episodes.open(FlagType.DRIFT, series))}
        events = (
            (*_columns(profile, last, lasting), *_alerts(profile, _profiles(dataset, before), lasting)) if last else ()
        )
        for event in events:
            subject = profile.subject(series := profile.series(event.watch, event.column))
            is_accepted = episodes.restart(series) == night.date or episodes.one_off(series, night.date)
            if (rules := night.rulebook.applying_to(subject)) and not is_accepted:
                calm.discard(series)
                flag = subject.result(
                    date=night.date,
                    **raised_by(rules, only_informs=event.is_harmless),
                    message=f"{subject.name} {event.news}.",
                    version=event.before,
                    sql=profile.statement(event.select),
                )
                since = lasting[series].since if series in lasting else night.date
                yield flag if flag.severity is Severity.INFO else replace(flag, since=since)
        for series in calm if last and (profile.row_count.value or not lasting) else ():
            yield _end(examination, profile.subject(series), lasting.get(series))


def _profiles(dataset: str, nights: Iterable[Snapshot]) -> Iterator[Profile]:
    return (night.profiles[dataset] for night in nights if dataset in night.profiles)


def _end(examination: Examination, subject: Subject, episode: Episode | None) -> Result:
    message, ending = f"{subject.name} is as it was.", None
    if not examination.night.rulebook.applying_to(subject):
        ending = Ending(EndingKind.RETIRED, f"Retired: no rule applies to it now. {subject.name} was not judged.")
    elif episode is None:
        ending = Ending(EndingKind.RETIRED, f"Retired: it only informed. {subject.name} has not changed again.")
    since = episode.since if episode else None
    return subject.result(
        date=examination.night.date, outcome=Outcome.PASSED, message=message, since=since, ending=ending
    )


def _columns(profile: Profile, last: Profile, lasting: Mapping[Series, Episode]) -> Iterator[_Event]:
    now, before = ({column: each.type for column, each in side.columns.items()} for side in (profile, last))
    before |= {
        s.dimension("column") or "": e.flags[-1].version for s, e in lasting.items() if s.measure == Watch.COLUMNS
    }
    for column in before | now:
        was, quoted = before.get(column), quote_name(column)
        if column not in now:
            yield _Event(Watch.COLUMNS, column, "is gone", "*", was)
        elif column not in before:
            yield _Event(Watch.COLUMNS, column, f"is new, of type {now[column]}", quoted, is_harmless=True)
        elif now[column] != was:
            yield _Event(Watch.COLUMNS, column, f"changed type from {was} to {now[column]}", quoted, was)


def _alerts(profile: Profile, earlier: Iterable[Profile], lasting: Mapping[Series, Episode]) -> Iterator[_Event]:
    """New means absent for two weeks, or an alert near its limit would come and go for ever."""
    recent = list(islice((past for past in earlier if past.row_count.value), 2 * WEEK))
    for column, statistics in profile.columns.items():
        pasts, quoted = [past.columns[column] for past in recent if column in past.columns], quote_name(column)
        episode = lasting.get(profile.series(Watch.PROFILE_ALERTS, column))
        for alert, words in PROFILE_ALERTS.items():
            is_new = pasts and not any(alert in past for past in pasts)
            if alert in statistics and (is_new or (episode and episode.flags[-1].version == alert)):
                select = f"COUNT(*), COUNT({quoted}), COUNT(DISTINCT {quoted})"
                yield _Event(Watch.PROFILE_ALERTS, column, f"has become {words}", select, alert)
