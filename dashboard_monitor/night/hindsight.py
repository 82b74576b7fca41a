"""Questions about stored history. They read the ledger alone, and write nothing."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import NamedTuple

from dashboard_monitor.detect.consistency import Suggestion, governed_tiles, suggestions
from dashboard_monitor.detect.flags import Detection, worst_first
from dashboard_monitor.detect.history import History
from dashboard_monitor.detect.judging import Judgement
from dashboard_monitor.detect.moves import known, moves
from dashboard_monitor.detect.rulebook import Rulebook, folded, suppresses, worst
from dashboard_monitor.detect.series import SeriesKey
from dashboard_monitor.detect.wording import listed
from dashboard_monitor.ledger.incidents import last_evaluated, latest_night
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.monitoring import Flag, KpiSnapshot, Learning, ProfileMetric, SliceSnapshot
from dashboard_monitor.ledger.rules import current_rules
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.night.history import Table, read_history, rulebook_of, tables_judged_by
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Rule, Suppression

DEFAULT_NIGHTS = 90


@dataclass(frozen=True)
class Backtest:
    nights: list[date]
    """Those that had anything to judge. With none, the rule is untested rather than quiet."""
    flags: list[Flag]
    untested: Sequence[str] = ()
    """The dashboards that there was no time for."""

    @property
    def alert_nights(self) -> list[date]:
        return sorted({flag.date for flag in self.flags if not flag.suppressed})


def backtest(project: Project, ledger: Ledger, rule: Rule, nights: int = DEFAULT_NIGHTS) -> Backtest:
    """What `rule` would have flagged, switched on and in place of any rule of its name."""
    return backtest_edit(project, ledger, rule.model_copy(update={"enabled": True}), nights)[1]


def backtest_edit(
    project: Project, ledger: Ledger, rule: Rule, nights: int = DEFAULT_NIGHTS, seconds: float = math.inf
) -> tuple[Backtest, Backtest]:
    """What is flagged now and with `rule` saved, by it and by the rules that it overrides, before or after.

    After `seconds` it starts on no further dashboard.
    """
    days, in_force, deadline = _last_nights(ledger, nights), _rules(project, ledger), time.monotonic() + seconds
    if not days:
        return Backtest([], []), Backtest([], [])
    versions = [rule, *(saved for saved in in_force if saved.name == rule.name)]
    names = {rule.name, *(name for version in versions for name in version.overrides)}
    involved = [rule, *(saved for saved in in_force if saved.name in names)]
    now = replace(rulebook_of(project, ledger, in_force), only=names)
    edited = replace(now, rules=[*(other for other in in_force if other.name != rule.name), rule])
    waiting = [name for name in _dashboards(ledger, days) if any(_needs(each, name) for each in involved)]
    judged: set[date] = set()

    def histories() -> Iterator[History]:
        while waiting and (not judged or time.monotonic() < deadline):
            history = read_history(ledger, waiting.pop(0), days[0], days[-1], tables_judged_by(involved))
            judged.update(day for day in days if history.nights[day].tiles or history.nights[day].profiles)
            yield history

    replay = _moves if all(map(_judges_series, involved)) else _findings
    before, after = replay(histories(), {day: project.settings.viewed_at(day) for day in days}, (now, edited))
    return Backtest(sorted(judged), worst_first(before), waiting), Backtest(sorted(judged), worst_first(after), waiting)


def _findings(
    histories: Iterable[History], nights: dict[date, datetime], books: Sequence[Rulebook]
) -> list[list[Flag]]:
    sides = [(book, [Detection(*night, book) for night in nights.items() if book.raising]) for book in books]
    for history in histories:
        for detection in (detection for _, side in sides for detection in side):
            detection.examine(history)
    return [
        [flag for detection in side for flag, _ in detection.findings() if flag.rule in (book.only or ())]
        for book, side in sides
    ]


def _moves(histories: Iterable[History], nights: dict[date, datetime], books: Sequence[Rulebook]) -> list[list[Flag]]:
    """Quicker than `_findings`: the rulebooks share each forecast, and no cause is looked for."""
    sides: list[list[Flag]] = [[] for _ in books]
    for history in histories:
        for day in (day for day in nights if history.nights[day].tiles or history.nights[day].profiles):
            judgements = [Judgement(history, day, book) for book in books]
            for side, judgement in zip(sides, judgements, strict=True):
                judgement.expectation = judgements[0].expectation
                side += [judgement.rulebook.suppressed(flag) for flag, _ in moves(judgement, nights[day])]
    return sides


def _judges_series(rule: Rule) -> bool:
    return rule.type is not FlagType.CONSISTENCY and not (rule.watch and rule.watch.is_event)


def _needs(rule: Rule, dashboard: str) -> bool:
    """A tile may disagree with one on any dashboard."""
    only = rule.scope.dashboard
    return only is None or rule.type is FlagType.CONSISTENCY or folded(only) == folded(dashboard)


class Reading(NamedTuple):
    date: date
    value: float | None
    expected: float | None
    low: float | None
    high: float | None
    learning: bool


def series_history(
    project: Project, ledger: Ledger, key: SeriesKey, nights: int = DEFAULT_NIGHTS, until: date | None = None
) -> list[Reading]:
    """The nights that count as evidence, each with the band that today's most severe band rule gives it."""
    days = _last_nights(ledger, nights, until)
    if not days:
        return []
    tables: list[Table] = [ProfileMetric] if key.watch else [KpiSnapshot, SliceSnapshot][: 2 if key.slice_column else 1]
    narrowed = {"dataset": key.dataset or ""} if key.watch else {"widget": key.widget or ""}
    history = read_history(ledger, key.dashboard, days[0], days[-1], tables, None, **narrowed)
    if key not in history.panel.keys:
        return []
    rulebook, row = rulebook_of(project, ledger, _rules(project, ledger)), history.panel.keys.index(key)
    readings = []
    for day in days:
        judgement = Judgement(history, day, rulebook)
        if judgement.panel.seen[row, -1]:
            found = judgement.expectation
            rule = worst(rule for rule in rulebook.applying_to(judgement.target(key)) if rule.band)
            band = [known(edge[row]) for edge in found.limits(rule.band)] if rule and rule.band else [None] * 3
            value = None if judgement.panel.blank[row, -1] else known(found.value[row])
            readings.append(Reading(day, value, band[0], band[1], band[2], bool(found.learning[row])))
    return readings


def series_of(flag: Flag) -> SeriesKey:
    """The series to chart beside a flag."""
    if flag.widget is None:
        return SeriesKey(
            flag.dashboard or "", dataset=flag.dataset, column=flag.column, slice=flag.slice, watch=flag.watch
        )
    sliced = (flag.slice_column, flag.slice) if flag.type is FlagType.SLICE_DEVIATION else (None, None)
    return SeriesKey(flag.dashboard or "", flag.page, flag.widget, flag.parameter_set, *sliced)


def would_suppress(ledger: Ledger, suppression: Suppression, nights: int = DEFAULT_NIGHTS) -> list[Flag]:
    days = _last_nights(ledger, nights)
    recorded = ledger.select(Flag, days[0], days[-1]) if days else []
    return worst_first([flag for flag in recorded if suppresses(suppression, flag)])


def governed_metrics(project: Project, ledger: Ledger) -> dict[str, list[KpiSnapshot]]:
    """Each metric's tiles on the latest night. A metric that matches none has an empty list."""
    return governed_tiles(_latest_tiles(ledger), Rulebook((), project.metrics))


def suggested_metrics(project: Project, ledger: Ledger) -> list[Suggestion]:
    return suggestions(_latest_tiles(ledger), Rulebook((), project.metrics))


def learning_remark(ledger: Ledger, night: date) -> str | None:
    learning = sorted(ledger.select(Learning, night, night), key=lambda row: (row.widget is None, row.name))
    named = listed([f"{row.name} ({row.nights} of {row.nights_needed} nights)" for row in learning])
    return f"Still learning, so judged by wide thresholds: {named}." if learning else None


def _rules(project: Project, ledger: Ledger) -> list[Rule]:
    return current_rules(ledger) or list(project.seed_rules)


def _last_nights(ledger: Ledger, nights: int, until: date | None = None) -> list[date]:
    last = until or last_evaluated(ledger)
    return dates(last - timedelta(days=nights - 1), last) if last else []


def _dashboards(ledger: Ledger, days: list[date]) -> list[str]:
    counts = ledger.select(ProfileMetric, days[0], days[-1], metric="row_count")
    tiles = ledger.select(KpiSnapshot, days[-1], days[-1])
    return sorted({count.dashboard for count in counts} | {tile.dashboard for tile in tiles})


def _latest_tiles(ledger: Ledger) -> list[KpiSnapshot]:
    night = latest_night(ledger)
    return ledger.select(KpiSnapshot, night, night) if night else []
