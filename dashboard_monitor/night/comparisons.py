"""Whether each blocking threshold or band had something to compare a widget or a dataset with."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dashboard_monitor.detect.detectors.whole_periods import whole_periods
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import Aspect, underlying
from dashboard_monitor.model.periods import Grain
from dashboard_monitor.model.results import Subject
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.rules import FlagType, Rule, Watch

_MOVES = (FlagType.ANOMALY, FlagType.SLICE_DEVIATION, FlagType.DRIFT)


class Comparison(NamedTuple):
    rule: str
    total: Observation
    """Of the widget or the dataset, on the night that was judged."""
    has_baseline: bool
    """Of any of its series, so that a new slice or column alone raises no doubt."""


def needs_a_baseline(rule: Rule) -> bool:
    return rule.type in _MOVES and (rule.band is not None or rule.threshold is not None)


def comparisons(examination: Examination) -> Iterator[Comparison]:
    rulebook = examination.night.rulebook
    for rule in (each for each in rulebook.raising if each.blocking and needs_a_baseline(each)):
        found: dict[Series, Comparison] = {}
        for subject, has_baseline in (*_series(examination, rule), *_with_no_series(examination, rule)):
            total = examination.tonight.whole_of(underlying(subject.series))
            if total and rule in rulebook.applying_to(subject) and (has_baseline or total.series not in found):
                found[total.series] = Comparison(rule.name, total, has_baseline)
        for each in found.values():
            yield each._replace(has_baseline=each.has_baseline or _has_whole_periods(examination, rule, each.total))


def _series(examination: Examination, rule: Rule) -> Iterator[tuple[Subject, bool]]:
    """It asks the limits themselves, so it does not matter why a baseline is missing."""
    if not (examination.tonight and examination.history.panel.series):
        return
    judgement = examination.judgement
    panel, limits = judgement.panel, judgement.limits(rule)
    has_limits = ~np.isnan(limits.low) | ~np.isnan(limits.high) | limits.broken
    is_text = np.isnan(panel.values[:, -1]) & ~panel.blank[:, -1] & ~has_limits
    for row in map(int, np.flatnonzero(panel.seen[:, -1] & ~is_text)):
        if subject := judgement.subject(row):
            yield subject, bool(has_limits[row])


def _with_no_series(examination: Examination, rule: Rule) -> Iterator[tuple[Subject, bool]]:
    """A chart by week or longer may have only whole periods, and a category mix is followed from its third night."""
    tonight = examination.tonight
    if rule.type is FlagType.ANOMALY:
        charts = (each for each in tonight.tiles.values() if each.grain not in (None, Grain.DAY))
        yield from ((examination.night.rulebook.subject(rule.type, each), False) for each in charts)
    if rule.watch is Watch.CATEGORY_MIX:
        for dataset, profile in tonight.profiles.items():
            if sum(dataset in each.profiles for each in examination.history.before(tonight.date)) < 2:
                mixes = (profile.series(rule.watch, name) for name, own in profile.columns.items() if "top_1" in own)
                yield from ((replace(profile.subject(each), slice=rule.scope.slice), False) for each in mixes)


def _has_whole_periods(examination: Examination, rule: Rule, total: Observation) -> bool:
    """Whether the rule judged a chart's latest whole period. A series that is watched has a result if it did."""
    past = examination.past.get(total.series)
    if past is None or past.grain is Grain.DAY:
        return False
    whole = Aspect.WHOLE_PERIOD.of(total.series, past.grain)
    watched = {whole._replace(dimensions=row.series.dimensions) for row in past.rows}
    night = replace(examination.night, rulebook=replace(examination.night.rulebook, only={rule.name}))
    results = whole_periods(Examination(night, examination.history, watched, {total.series: past}))
    return any(each.type is rule.type for each in results)
