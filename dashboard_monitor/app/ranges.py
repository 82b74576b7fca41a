"""A range's limits as each series would show them. A rate may be 0.25 or 25, and only its tile says which."""

from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from dashboard_monitor.app.context import Visit
from dashboard_monitor.app.scopes import last_seen
from dashboard_monitor.detect.baseline.arrays import known
from dashboard_monitor.detect.history import History
from dashboard_monitor.detect.profiles import show_statistic
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.model.definitions import Place
from dashboard_monitor.model.formats import BLANK
from dashboard_monitor.night.dossiers import HistoryReader
from dashboard_monitor.night.history import stages_judged_by
from dashboard_monitor.night.reach import Reach
from dashboard_monitor.project.rules import FlagType, Rule

_MOST_SHOWN = 8
_MOST_WITH_PARTS = 3
"""A dataset or a sliced widget has many series, and reading their history is most of the page's time."""


class Reading(NamedTuple):
    """A series' latest value that counts as evidence, beside the limits."""

    name: str
    night: date
    raw: str
    """As a limit has to be typed."""
    shown: str
    allowed: str
    is_outside: bool


class Readings(NamedTuple):
    rows: list[Reading]
    has_more: bool


def readings_for(visit: Visit, rule: Rule) -> Readings:
    """Of the first few widgets or datasets in its scope, with any that breaks the rule first."""
    switched_on = rule.model_copy(update={"enabled": True})
    reach, places = Reach(switched_on, Rulebook([switched_on], visit.project.metrics)), dict[str, Place]()
    most = _MOST_SHOWN if rule.type is FlagType.ANOMALY else _MOST_WITH_PARTS
    in_order = sorted(last_seen(visit), key=lambda each: each.series.entity)
    for each in (each for each in in_order if reach.takes_in(each.definition, each.series)):
        places[each.series.entity] = each.definition
        if len(places) > most:
            break
    if not (places and visit.night):
        return Readings([], has_more=False)
    reader = HistoryReader(visit.site.ledger, visit.night, visit.night)
    history = reader.read(list(islice(places, most)), stages_judged_by([rule])).history
    rows = sorted(_readings(reach, history, places), key=lambda row: (not row.is_outside, row.name))
    return Readings(rows[:_MOST_SHOWN], has_more=len(rows) > _MOST_SHOWN or len(places) > most)


def _readings(reach: Reach, history: History, places: dict[str, Place]) -> Iterator[Reading]:
    panel, rule = history.panel, reach.rule
    is_judged = panel.seen & ~panel.absent & (panel.blank | ~np.isnan(panel.values))  # a tile of text breaks no range
    for row, series in enumerate(panel.series):
        place, columns = places[series.entity], np.flatnonzero(is_judged[row])
        if not (columns.size and reach.judges(place, series)):
            continue
        night = history.nights[panel.days[columns[-1]]]
        show: Callable[[float | None], str]
        if tile := night.tiles.get(series.total):
            name, show = tile.name_of(series), tile.show_exactly
        elif profile := night.profiles.get(series.entity):
            name, show = profile.subject(series).name or "", partial(show_statistic, watch=rule.watch)
        else:
            continue
        value = None if panel.blank[row, columns[-1]] else known(panel.values[row, columns[-1]])
        if value is None:
            raw, is_outside = BLANK, not series.is_slice
        else:
            raw = np.format_float_positional(value, precision=4, fractional=abs(value) >= 1, trim="-")
            is_outside = (rule.min is not None and value < rule.min) or (rule.max is not None and value > rule.max)
        ends = (("at least", rule.min), ("at most", rule.max))
        allowed = " and ".join(f"{words} {show(end)}" for words, end in ends if end is not None)
        yield Reading(f"{place.dashboard}: {name}", night.date, raw, show(value), allowed, is_outside)
