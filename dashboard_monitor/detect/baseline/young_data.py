"""Data that begins inside a window or a backfill. Until a window is full, each night only adds a day."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Mask, median, ranked
from dashboard_monitor.detect.baseline.panel import WEEK, Panel
from dashboard_monitor.model.definitions import Form

_WEEKEND = 2
"""Old data may also lack this many days at the start of a window."""


class Starts(NamedTuple):
    """Of the data behind each series."""

    first_days: Floats
    """As ordinals, or NaN where that is unknown."""
    has_stood: Mask
    """That day stayed the first from night to night, as it does not in a table that drops its oldest rows."""
    takes_all: Mask
    """If its window has no start, it covers every day since then."""
    before_rows: Mask
    """The nights on which its dataset had yet to have a row."""


@dataclass(frozen=True)
class YoungData:
    spans: Floats
    """How many days of data each value covers."""
    is_filling: Mask
    """Its window rolls or has no start, and no day has left it yet."""
    climb: Mask
    """The nights that say nothing of how it moves now: before its data, and while a window that is now full filled."""

    @classmethod
    def none(cls, panel: Panel) -> Self:
        return cls(panel.spans, np.zeros(len(panel.series), dtype=bool), np.zeros_like(panel.seen))

    @classmethod
    def of(cls, panel: Panel, starts: Starts) -> Self:
        nights, opens = panel.first.toordinal() + np.arange(panel.seen.shape[1]), panel.first_days[panel.totals]
        first_seen = np.argmax(panel.seen, axis=1)[panel.totals]
        # Values from before the data's first day show that it is not the first.
        has_values_before = (panel.weights[panel.totals] > 0) & (nights < starts.first_days[:, None])
        is_known = panel.is_form(Form.COUNT, Form.SUM) & ~has_values_before.any(axis=1)
        begins = np.where(is_known, starts.first_days, np.nan)
        lacking = begins[:, None] - opens
        # Further back than the panel goes, a few days without rows may only have been a holiday.
        is_young = ranked(lacking, first_seen) > np.where(first_seen > 0, _WEEKEND, WEEK - 1)
        rolls = is_young & starts.has_stood & (median(np.diff(opens, axis=1)) == 1)
        # After two weeks, the values of a total of all time show what it is.
        is_of_all_time = starts.takes_all & np.isnan(opens).all(axis=1) & (nights[-1] - begins < 2 * WEEK)
        spans = np.where(is_of_all_time[:, None], nights - begins[:, None] + 1, panel.spans - np.fmax(lacking, 0))
        is_full = (lacking < 0).any(axis=1)
        is_filling = is_of_all_time | (rolls & ~is_full)
        climb = (rolls & is_full)[:, None] & (lacking > 0)
        return cls(np.where(spans > 0, spans, np.nan), is_filling, climb | (starts.before_rows & ~_has_begun(panel)))


def _has_begun(panel: Panel) -> Mask:
    """The nights since its tile first showed anything. Under other parameters it may have rows that a profile lacks."""
    shows_something = (panel.weights > 0) | (np.abs(panel.values) > 0)
    return np.asarray(np.logical_or.accumulate(shows_something, axis=1)[panel.totals])
