"""The series that are watched in a dataset's profile for drift. Each array has a number for each night."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date
from math import nan

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Ints, Mask, divide, known_or
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK, Strip, spans_of
from dashboard_monitor.detect.profiles import statistic_series
from dashboard_monitor.detect.sheet import NOTHING, Sheet
from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.project.rules import Watch

_LEAST_CATEGORY_PERCENT = 5
_LEAST_MEAN_MOVE_IN_DEVIATIONS = 0.5
_FIRST_OF_A_MONTH = re.compile(r"\d{4}-\d\d-01([ T]00:00:00.*)?")
_NO_QUANTITY = re.compile(r"(^|_)(id|key|date|year|quarter|month|week|weekday|day)$", re.IGNORECASE)


class _Metrics:
    """Of one column, or of a whole dataset."""

    def __init__(self, sheet: Sheet, cells: Ints, rows: Mapping[str, int]) -> None:
        self.sheet, self._cells, self.rows = sheet, cells, rows

    def cells(self, metric: str) -> Ints:
        return np.asarray(self._cells[self.rows.get(metric, NOTHING)])

    def number(self, metric: str) -> Floats:
        return np.asarray(self.sheet.value[self.cells(metric)])

    def has(self, *metrics: str) -> Mask:
        """Any of them."""
        return np.asarray((self._cells[[self.rows.get(each, NOTHING) for each in metrics]] != NOTHING).any(axis=0))


def profile_strips(sheet: Sheet, cells: Ints) -> Iterator[Strip]:
    months = sheet.trait(_month_shown, nan) if sheet.profiles else np.empty(0)
    for dataset, rows in sheet.profiles.items():
        columns = {column: _Metrics(sheet, cells, own) for column, own in rows.items() if column is not None}
        yield from _dataset_strips(dataset, _Metrics(sheet, cells, rows.get(None, {})), columns, months)


def _dataset_strips(dataset: str, whole: _Metrics, columns: Mapping[str, _Metrics], months: Floats) -> Iterator[Strip]:
    rows, (first_days, spans) = whole.number("row_count"), _windows(whole, columns, months)
    base = Strip(
        [statistic_series(dataset, Watch.ROW_COUNT)],
        [Form.COUNT],
        whole.has("row_count"),
        rows,
        rows,
        first_days,
        spans,
    )
    yield base

    def strip(watch: Watch, column: str | None, form: Form, seen: Mask, values: Floats) -> Strip:
        series = statistic_series(dataset, watch, column)
        return replace(base, series=[series], forms=[form], seen=seen & (rows > 0), values=values, in_points=True)

    # Rows repeat by chance too, but no more than half of them an even number of times. A second load makes it all.
    paired, distinct = whole.number("paired_rows"), rows - known_or(whole.number("duplicate_rows"), 0)
    pairs = strip(Watch.DUPLICATES, None, Form.PERCENT, ~np.isnan(paired), divide(100 * paired, distinct))
    yield replace(pairs, weights=distinct)
    for column, metrics in columns.items():
        yield strip(Watch.NULL_RATE, column, Form.PERCENT, metrics.has(*metrics.rows), metrics.number("null_pct"))
        if not _NO_QUANTITY.search(column):
            mean, skewness = metrics.number("mean"), metrics.number("skewness")
            least = _LEAST_MEAN_MOVE_IN_DEVIATIONS * known_or(metrics.number("stddev"), 0)
            yield replace(
                strip(Watch.MEAN, column, Form.OTHER, ~np.isnan(mean), mean), least_moves=least, in_points=False
            )
            yield strip(Watch.SKEWNESS, column, Form.OTHER, ~np.isnan(skewness), skewness)
    for column, metrics in columns.items():
        if (mix := strip(Watch.CATEGORY_MIX, column, Form.PERCENT, metrics.has("top_1"), rows)).seen.any():
            yield _categories(mix, metrics)


def _windows(whole: _Metrics, columns: Mapping[str, _Metrics], months: Floats) -> tuple[Floats, Floats]:
    """A dataset with a row for each month changes shape when a month begins, so it is known by its latest."""
    sheet, counted = whole.sheet, whole.cells("row_count")
    first_days, last_days = sheet.first_day[counted], sheet.last_day[counted]
    for metrics in (each for each in reversed(list(columns.values())) if "latest" in each.rows):
        earliest, latest = (months[metrics.cells(end)] for end in ("earliest", "latest"))
        distinct = metrics.number("distinct_count")
        is_monthly = (distinct > 1) & (distinct <= (latest - earliest) / 28 + 1)
        first_days, last_days = (np.where(is_monthly, latest, days) for days in (first_days, last_days))
    return first_days, spans_of(first_days, last_days, sheet.night[counted])


def _month_shown(statistic: Observation) -> float:
    """The ordinal of a column's earliest or latest day, if that is the first of a month."""
    text = statistic.text
    is_a_month = text and statistic.series.measure in ("earliest", "latest") and _FIRST_OF_A_MONTH.fullmatch(text)
    return date.fromisoformat(text[:10]).toordinal() if text and is_a_month else nan


def _categories(mix: Strip, metrics: _Metrics) -> Strip:
    """Each common value's share of the rows that have a value. Only nights that list values are counted as nights."""
    nights = np.flatnonzero(mix.seen)
    present = np.round(mix.weights * (1 - known_or(metrics.number("null_pct"), 0) / 100))
    names, counts = _listings(metrics, nights)
    is_listed, listed = ~np.isnan(counts), divide(100 * counts, present[nights])
    shares = known_or(listed, 0)
    at_most = np.where(is_listed.sum(axis=0) == metrics.number("distinct_count")[nights], 0, np.fmin.reduce(listed))

    # A column of ids or dates has new values every night, and no mix to speak of.
    kept, is_a_mix = (shares[:, 1:-1] * is_listed[:, :-2]).sum(axis=0), np.zeros_like(mix.seen)
    is_a_mix[nights[2:]] = (kept > 0) & (kept >= shares[:, 1:-1].sum(axis=0) / 2)
    # Where rows come in groups, the whole mix churns. One value must move by twice a usual week's churn.
    order = np.arange(len(nights))
    churn = np.abs(shares - shares[:, order - np.where(order >= WEEK, WEEK, 1)]).sum(axis=0)
    # A value that comes and goes is news neither way.
    arrives = is_listed[:, 1:] & ~is_listed[:, :-1] & (at_most[1:] == 0)
    earlier = np.pad(arrives.cumsum(axis=1), ((0, 0), (2, 0)))
    comes_and_goes = earlier[:, order] - earlier[:, np.maximum(order + 1 - LOOKBACK_NIGHTS, 0)] > 1

    common = np.flatnonzero((shares >= _LEAST_CATEGORY_PERCENT).any(axis=1))
    values, least = np.full((2, len(common), len(present)), np.nan)
    values[:, nights] = np.where(is_listed, shares, at_most)[common]
    least[:, nights] = np.where(comes_and_goes, np.inf, churn)[common]
    series = [mix.series[0].at("category", names[row]) for row in common]
    forms = [Form.PERCENT] * len(series)
    return replace(mix, series=series, forms=forms, seen=is_a_mix, values=values, weights=present, least_moves=least)


def _listings(metrics: _Metrics, nights: Ints) -> tuple[list[str | None], Floats]:
    """The values that were ever among the commonest, and how many rows had each on the nights when it was."""
    cells = np.array([metrics.cells(metric)[nights] for metric in metrics.rows if metric.startswith("top_")])
    places, columns = np.nonzero(cells != NOTHING)
    listed = cells[places, columns]
    texts = [each.text for each in metrics.sheet.samples(listed)]
    rows = {name: row for row, name in enumerate(sorted(set(texts), key=str))}
    counts = np.full((len(rows), len(nights)), np.nan)
    counts[[rows[text] for text in texts], columns] = known_or(metrics.sheet.value[listed], 0)
    return list(rows), counts
