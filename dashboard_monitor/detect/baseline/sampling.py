"""How far a value strays for no better reason than having few rows behind it."""

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Mask, divide, known_or, median
from dashboard_monitor.detect.baseline.forecasts import Forecast
from dashboard_monitor.detect.baseline.panel import WEEK, Panel
from dashboard_monitor.model.definitions import Form

_FEW_ROWS = 20
_CLUSTERING = 1.5
_SLIVER_OF_ROWS, _SLIVER_OF_A_TOTAL = 0.2, 0.05


def chance(panel: Panel, taught: Floats, expected: Floats, found: Forecast, sigma: Floats) -> Floats:
    """A standard deviation for each series, or 0 where its rows say nothing of one."""
    weight, is_count = panel.weights[:, -1], panel.is_form(Form.COUNT)
    usual_weight = median(panel.weights[:, -1 - 2 * WEEK : -1])
    # Where a table has one row for each slice, a slice's row count says nothing of how thin it is.
    is_sample = panel.is_slice & (is_count | _varies(panel.weights[:, :-1]) | is_sliver(panel, usual_weight))

    # A rolling window's step is one day in and one day out.
    size = np.select([found.accumulates, found.rolls], [found.scale, 2 * found.scale], np.abs(expected))
    per_row = np.where(is_count, 1, median(np.abs(divide(panel.values[:, :-1], panel.weights[:, :-1]))))
    # Half of Poisson's: rows that are scheduled or contracted are steadier than rows that arrive at random.
    of_a_total = np.fmax(np.sqrt(size * per_row) / 2, per_row)

    row_to_row = np.full_like(sigma, np.nan)
    for rows in panel.slicings:
        row_to_row[rows] = median(sigma[rows] * np.sqrt(usual_weight[rows]))
    of_a_mean = divide(np.fmax(np.abs(expected) / 2, np.where(weight < _FEW_ROWS, row_to_row, 0)), np.sqrt(weight))

    sampling = np.where(panel.is_form(Form.COUNT, Form.SUM), of_a_total, of_a_mean)
    # The rows of a slice tend to fail together.
    binomial = _binomial(panel, shares(panel, taught, expected)) * np.where(panel.is_slice, _CLUSTERING, 1)
    otherwise = np.where(is_sample, sampling, np.where(is_count & _varies(taught), 0.5, 0))
    return known_or(known_or(binomial, otherwise), 0)


def is_sliver(panel: Panel, weights: Floats) -> Mask:
    """Slices with far fewer rows than the average of their fellows, or a far smaller part of a total."""
    sizes = np.where(panel.is_form(Form.COUNT, Form.SUM), np.abs(median(panel.values[:, :-1])), np.nan)
    average_weight, average_size = np.zeros_like(weights), np.zeros_like(weights)
    for rows in panel.slicings:
        average_weight[rows], average_size[rows] = known_or(weights[rows], 0).mean(), known_or(sizes[rows], 0).mean()
    return (weights < _SLIVER_OF_ROWS * average_weight) | (sizes < _SLIVER_OF_A_TOTAL * average_size)


def shares(panel: Panel, taught: Floats, expected: Floats) -> Floats:
    """What is expected, from 0 to 1, of each series that counts cases out of a whole. NaN for the others."""
    earlier, weights = taught / _unit(panel)[:, None], panel.weights[:, :-1]
    cases = earlier * weights
    is_odd = (np.abs(cases - np.round(cases)) > 0.001 * weights) | (earlier < 0) | (earlier > 1)
    counts_cases = panel.is_form(Form.RATIO, Form.PERCENT) & ~is_odd.any(axis=1)
    return np.where(counts_cases, np.clip(expected / _unit(panel), 0, 1), np.nan)


def _binomial(panel: Panel, share: Floats) -> Floats:
    """With room for one case where there are usually none."""
    weight = panel.weights[:, -1]
    return _unit(panel) * np.sqrt(divide(share * (1 - share) + divide(np.ones_like(weight), weight), weight))


def _unit(panel: Panel) -> Floats:
    return np.where(panel.is_form(Form.PERCENT), 100.0, 1.0)


def _varies(values: Floats) -> Mask:
    return np.asarray(np.nansum(np.abs(np.diff(values, axis=1)), axis=1) > 0)
