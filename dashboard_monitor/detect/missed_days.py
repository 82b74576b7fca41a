"""A daily chart shows the days of nights that were skipped or held. The first night that sees them judges them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

from dashboard_monitor.detect.detectors import detect
from dashboard_monitor.detect.detectors.moves import moves
from dashboard_monitor.detect.extents import with_extents
from dashboard_monitor.detect.history import NIGHTS_READ, History
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.model.observations import Standing
from dashboard_monitor.model.past import underlying
from dashboard_monitor.model.results import Result

_CAUSE = "No night has judged that day before, as its own night did not run or its table was held."


def with_missed_days(missed: Sequence[Result], results: Sequence[Result]) -> list[Result]:
    """Tonight's results, and flags on those days. A series that has one is wrong since then, and does not recover."""
    since = {flag.series: flag.since for flag in reversed(missed)}
    kept = [each for each in (*missed, *results) if each.tripped or each.series not in since]
    return [replace(each, since=since.get(each.series, each.since)) if each.since else each for each in kept]


def judge_missed_days(examination: Examination) -> Iterator[Result]:
    """Oldest first. Each day is judged as if it were the newest, against the days before it. So will its mend be.

    What is found joins the examination's history, so that tonight is not compared with a day that was wrong.
    """
    tonight, accepted = examination.night.date, examination.history.accepted
    unwatched = {series: past.unwatched_before(tonight) for series, past in examination.past.items()}
    if not (nights := sorted(set[date]().union(*unwatched.values()))):
        return
    charts = {examination.past[series]: own for series, own in unwatched.items() if own}
    seen = [each for chart in charts for each in chart.observations(examination.history.first)]
    for chart, own in charts.items():  # a day's extent is read from the whole chart
        seen += (replace(chart.totals[-1], date=night, standing=Standing.RECONSTRUCTED) for night in own)
    earlier = examination.history.results_before(tonight)
    history = History(nights[0] - timedelta(days=NIGHTS_READ), tonight, seen, earlier, accepted)
    for night in nights:
        then = Examination(replace(examination.night, date=night), history, past=examination.past)
        found = [each for each in detect(then, [moves]) if night in unwatched[underlying(each.series)]]
        history.record(night, found)
        examination.history.add(found)
        for flag in with_extents(then, [_named(then, each) for each in found if each.tripped and each.since]):
            if not any(each.covers(flag.series) and each.since <= tonight <= each.until for each in accepted):
                # Later nights would take its baseline for that of tonight's day.
                yield replace(flag, date=tonight, baseline=None)


def _named(then: Examination, flag: Result) -> Result:
    """With its day and its cause."""
    day, name = then.tonight.tiles[flag.series.total], flag.name or ""
    message = f"{name} for {day.period.in_words}{flag.message.removeprefix(name)}"
    return replace(flag, message=message, cause=_CAUSE, origins=then.night.origins(day.definition))
