"""DRIFT that is an event: a column that comes, goes or changes type, and a profile alert that newly appears."""

from collections.abc import Iterator
from datetime import date

from dashboard_monitor.detect.history import PROFILE_ALERTS, History, Profile, label, number
from dashboard_monitor.detect.moves import over_dataset
from dashboard_monitor.detect.rulebook import Rulebook, Target, raised_by
from dashboard_monitor.detect.series import LOOKBACK_NIGHTS, WEEK, SeriesKey
from dashboard_monitor.ledger.records.monitoring import Flag
from dashboard_monitor.project.rules import FlagType, Watch
from dashboard_monitor.sql.syntax import quote_name

_ALERTS = dict(
    zip(
        PROFILE_ALERTS,
        ("mostly missing", "constant", "high in cardinality", "unique", "dominated by one value", "skewed"),
        strict=True,
    )
)


def structural_drift(history: History, night: date, rulebook: Rulebook) -> Iterator[Flag]:
    for dataset, profile in history.nights[night].profiles.items():
        since = history.restart(SeriesKey(history.dashboard, dataset=dataset), night)
        earlier = [
            past.profiles[dataset]
            for past in history.before(night, LOOKBACK_NIGHTS)
            if past.date >= since and dataset in past.profiles
        ]
        if not earlier:
            continue
        for watch, column, news, select, is_harmless in (*_columns(profile, earlier[0]), *_alerts(profile, earlier)):
            target = Target(FlagType.DRIFT, history.dashboard, dataset=dataset, column=column, watch=watch)
            if rules := rulebook.applying_to(target):
                yield Flag(
                    date=night,
                    **target._asdict(),
                    **raised_by(rules, only_informs=is_harmless),
                    message=f"The column {dataset}.{column} {news}.",
                    cause="",
                    sql=over_dataset(select, profile),
                )


_Event = tuple[Watch, str, str, str, bool]


def _columns(profile: Profile, last: Profile) -> Iterator[_Event]:
    now, before = ({c: label(facts, "type") for c, facts in side.items() if c is not None} for side in (profile, last))
    for column in before | now:
        if column not in now:
            yield Watch.COLUMNS, column, "is gone", "*", False
        elif column not in before:
            yield Watch.COLUMNS, column, f"is new, of type {now[column]}", quote_name(column), True
        elif now[column] != before[column]:
            news = f"changed type from {before[column]} to {now[column]}"
            yield Watch.COLUMNS, column, news, quote_name(column), False


def _alerts(profile: Profile, earlier: list[Profile]) -> Iterator[_Event]:
    """New means absent for two weeks, or an alert near its limit would come and go for ever."""
    recent = [past for past in earlier if number(past[None], "row_count")][: 2 * WEEK]
    for column, facts in profile.items():
        pasts = [past[column] for past in recent if column in past]
        for name, words in _ALERTS.items():
            metric = f"alert_{name}"
            if column is not None and metric in facts and pasts and not any(metric in past for past in pasts):
                quoted = quote_name(column)
                select = f"COUNT(*), COUNT({quoted}), COUNT(DISTINCT {quoted})"
                yield Watch.PROFILE_ALERTS, column, f"has become {words}", select, False
