"""Questions about stored history. They read the ledger alone, and write nothing."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial
from itertools import accumulate, chain, groupby
from typing import NamedTuple

from dashboard_monitor.detect.baseline.arrays import known
from dashboard_monitor.detect.limits import Judgement
from dashboard_monitor.detect.metrics import Suggestion, comparable, families, governed_tiles, suggestions
from dashboard_monitor.detect.rulebook import Rulebook, suppresses, worst
from dashboard_monitor.ledger.earlier_runs import Rewound, superseded_flags
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import flags_between, last_evaluated, latest_night, widgets_between
from dashboard_monitor.ledger.rules import current_rules
from dashboard_monitor.model.definitions import Placement
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import underlying
from dashboard_monitor.model.results import Learning, Result, worst_first
from dashboard_monitor.model.runs import WIDGET_STAGES, Stage
from dashboard_monitor.model.series import Series
from dashboard_monitor.model.wording import listed
from dashboard_monitor.night.backtests import Backtest, tally
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.night.dossiers import Dossier, HistoryReader
from dashboard_monitor.night.history import rulebook_of
from dashboard_monitor.night.reach import Reach
from dashboard_monitor.night.rejudging import Rejudging
from dashboard_monitor.night.rule_holds import holds_by, holds_within
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Rule, Suppression

DEFAULT_NIGHTS = 90
SERIES_PER_BATCH = 2000
"""Dashboards are judged side by side, as an operation on a small array costs nearly as much as on a large one."""

_MOST_THREADS, _SERIES_FOR_THREADS = 2, 500
"""About a third of the work is Python's own, so further threads would only wait for each other."""
_SLICES_OF_A_WIDGET = 10
"""A guess, which only sizes the batches."""


def backtest(project: Project, ledger: Ledger, rule: Rule, nights: int = DEFAULT_NIGHTS) -> Backtest:
    """What `rule` would have flagged, switched on and in place of any rule of its name."""
    return backtest_edit(project, ledger, rule, nights)[1]


def backtest_edit(
    project: Project,
    ledger: Ledger,
    rule: Rule,
    nights: int = DEFAULT_NIGHTS,
    seconds: float = math.inf,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[Backtest, Backtest]:
    """What is flagged now and with `rule` saved and on, by it and by the rules that it overrides, before or after.

    After `seconds` it starts on no further batch of dashboards, and superseded runs then have as long again. `progress`
    is told how many nights it has judged, and how many there are, counting each dashboard's.
    """
    days, in_force, deadline = _last_nights(ledger, nights), _rules(project, ledger), time.monotonic() + seconds
    if not days:
        return Backtest(), Backtest()
    rule = rule.model_copy(update={"enabled": True})
    versions = [rule, *(saved for saved in in_force if saved.name == rule.name)]
    names = {rule.name, *(name for version in versions for name in version.overrides)}
    involved = [rule, *(saved for saved in in_force if saved.name in names)]
    now = rulebook_of(project, ledger, in_force)
    # The question is what the rule will do, and a suppression that has expired will hide nothing.
    lasting = [each for each in now.suppressions if each.expires is None or each.expires > days[-1]]
    now = replace(now, suppressions=lasting, only=names)
    edited = replace(now, rules=[*(other for other in in_force if other.name != rule.name), rule])
    dashboards = defaultdict(set)
    placements = ledger.latest(Placement, ["entity"])
    for placement in placements:
        dashboards[placement.dashboard or ""].add(placement.entity)
    reaches = [Reach(version, edited) for version in versions]
    places = {each.entity: each for each in placements if reaches[0].takes_in(each)}
    before_edit = (each for reach in reaches[1:] for each in placements if reach.takes_in(each))
    homes = [sorted({each.dashboard or "" for each in own}) for own in (places.values(), before_edit)]
    waiting = list(dict.fromkeys(chain(*homes)))  # those in the new scope go first, in case time runs out
    latest = Rejudging(project, ledger, days, (now, edited), involved)
    if rule.type is FlagType.CONSISTENCY:  # a tile that is compared with nothing is not judged
        places = {entity: places[entity] for entity in _compared(latest.tiles[days[-1]], edited) & places.keys()}
    series_of_each = 1 + _SLICES_OF_A_WIDGET * (Stage.SLICES in latest.stages)

    def batches_of(rejudging: Rejudging, wanted: Iterable[str]) -> Iterator[tuple[list[str], Dossier]]:
        batches = _even_batches({name: series_of_each * len(dashboards[name]) for name in wanted})
        return zip(batches, rejudging.read([[dashboards[name] for name in each] for each in batches]), strict=True)

    tested: list[str] = []
    judged: set[date] = set()
    flags: tuple[list[Result], list[Result]] = [], []
    # Most of the work is numpy's, which lets threads overlap if its arrays are large.
    is_large = series_of_each * sum(len(dashboards[name]) for name in waiting) >= _SERIES_FOR_THREADS
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS) if is_large else 1) as pool:
        for batch, dossier in batches_of(latest, waiting):
            for nights_done, found in enumerate(pool.map(partial(latest.flags, dossier), days), start=1):
                for side, own in zip(flags, found, strict=True):
                    side += own
                progress(len(tested) * len(days) + len(batch) * nights_done, len(waiting) * len(days))
            judged |= reaches[0].nights_in(dossier.history, places, [day for day in days if day not in judged])
            tested += batch
            if time.monotonic() >= deadline:
                break
    earlier: tuple[list[Result], list[Result]] = [], []
    runs, deadline = _runs_that_flagged(ledger, days, set(tested)), time.monotonic() + seconds
    while runs:
        (day, ran_at), flagged = runs.popitem()
        rejudging = Rejudging(project, Rewound(ledger, {day: ran_at}), [day], (now, edited), involved)
        for _, dossier in batches_of(rejudging, sorted(flagged)):
            for side, own in zip(earlier, rejudging.flags(dossier, day), strict=True):
                side += (replace(flag, found_at=ran_at) for flag in own)
            judged |= reaches[0].nights_in(dossier.history, places, {day} - judged)
        if time.monotonic() >= deadline:
            break
    both = Backtest(
        judged,
        holds=holds_within(holds_by(ledger, names, days[0]), placements, places),
        untested=waiting[len(tested) :],
        untested_reruns=sorted({day for day, _ in runs}),
    )
    judging_now = [each for each in involved[1:] if each.enabled and each.kind == rule.kind]
    return (
        tally(rule, judging_now, replace(both, flags=flags[0], earlier=earlier[0])),
        tally(rule, [rule], replace(both, flags=flags[1], earlier=earlier[1])),
    )


def _runs_that_flagged(ledger: Ledger, days: Sequence[date], among: Set[str]) -> dict[tuple[date, datetime], set[str]]:
    """The superseded ones, oldest first, each with the dashboards on which any rule found what no later run did."""
    runs = defaultdict(set)
    for flag in superseded_flags(ledger, days[0], days[-1]):
        if flag.dashboard and flag.dashboard in among and flag.type not in (FlagType.FAILURE, FlagType.DRAFT):
            runs[flag.date, flag.found_at].add(flag.dashboard)
    return dict(sorted(runs.items()))


def _compared(tiles: Sequence[Observation], rulebook: Rulebook) -> set[str]:
    groups = (group for family in families(tiles, rulebook) for group in comparable(family, rulebook))
    return {tile.series.entity for group in groups for tile in group}


def _even_batches(sizes: Mapping[str, int]) -> list[list[str]]:
    """In order, with about SERIES_PER_BATCH in each. A small one left over would cost nearly as much as a full one."""
    total, before = sum(sizes.values()), accumulate(sizes.values(), initial=0)
    count = max(round(total / SERIES_PER_BATCH), 1)
    places = {name: earlier * count // total for name, earlier in zip(sizes, before, strict=False)}
    return [list(names) for _, names in groupby(sizes, places.get)]


class BandedValue(NamedTuple):
    date: date
    value: float | None
    expected: float | None
    low: float | None
    high: float | None
    learning: bool


def series_history(
    project: Project, ledger: Ledger, series: Series, nights: int = DEFAULT_NIGHTS, until: date | None = None
) -> list[BandedValue]:
    """The nights that count as evidence, each with the band that today's most severe band rule gives it."""
    days = _last_nights(ledger, nights, until)
    if not days:
        return []
    stages = [*WIDGET_STAGES, Stage.SLICES if series.is_slice else Stage.PROFILES]
    history = HistoryReader(ledger, days[0], days[-1]).read([series.entity], stages).history
    if (row := history.panel.rows.get(series)) is None:
        return []
    rulebook = rulebook_of(project, ledger, _rules(project, ledger))
    # It is judged alone here, so it is given its part of its dashboard's budget.
    homes = {each.entity: (each.dashboard, each.widget is None) for each in ledger.latest(Placement, ["entity"])}
    fellows = list(homes.values()).count(homes[series.entity]) if series.entity in homes else 1
    rulebook = replace(rulebook, false_alerts_a_month=rulebook.false_alerts_a_month / fellows)
    readings = []
    for day in days:
        judgement = Judgement(history, day, rulebook)
        if judgement.panel.seen[row, -1] and (subject := judgement.subject(row)):
            found = judgement.expectation
            rule = worst(rule for rule in rulebook.applying_to(subject) if rule.band)
            band = [known(edge[row]) for edge in found.limits(rule.band)] if rule and rule.band else [None] * 3
            value = None if judgement.panel.blank[row, -1] else known(found.value[row])
            readings.append(BandedValue(day, value, band[0], band[1], band[2], bool(found.learning[row])))
    return readings


def series_of(flag: Result) -> Series:
    """The series to chart beside a flag."""
    return underlying(flag.series) if flag.type in (FlagType.CONSISTENCY, FlagType.RESTATEMENT) else flag.series


def would_suppress(ledger: Ledger, suppression: Suppression, nights: int = DEFAULT_NIGHTS) -> list[Result]:
    days = _last_nights(ledger, nights)
    recorded = [*flags_between(ledger, days[0], days[-1]), *superseded_flags(ledger, days[0], days[-1])] if days else []
    return worst_first([flag for flag in recorded if suppresses(suppression, flag)])


def governed_metrics(project: Project, ledger: Ledger) -> dict[str, list[Observation]]:
    """Each metric's tiles on the latest night. A metric that matches none has an empty list."""
    return governed_tiles(_latest_tiles(ledger), Rulebook((), project.metrics))


def suggested_metrics(project: Project, ledger: Ledger) -> list[Suggestion]:
    return suggestions(_latest_tiles(ledger), Rulebook((), project.metrics))


def learning_remark(ledger: Ledger, night: date) -> str | None:
    learning = sorted(ledger.select(Learning, night, night), key=lambda row: (row.widget is None, row.name))
    named = listed(list(dict.fromkeys(f"{row.name} ({row.nights} of {row.nights_needed} nights)" for row in learning)))
    return f"Still learning, so judged by wide thresholds: {named}." if learning else None


def _rules(project: Project, ledger: Ledger) -> list[Rule]:
    return current_rules(ledger) or list(project.seed_rules)


def _last_nights(ledger: Ledger, nights: int, until: date | None = None) -> list[date]:
    last = until or last_evaluated(ledger)
    return dates(last - timedelta(days=nights - 1), last) if last else []


def _latest_tiles(ledger: Ledger) -> list[Observation]:
    night = latest_night(ledger)
    return widgets_between(ledger, night, night) if night else []
