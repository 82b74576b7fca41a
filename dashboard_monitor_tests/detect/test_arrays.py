"""The fast order statistics, against their plain definitions."""

import numpy as np
import pytest

from dashboard_monitor.detect.baseline.arrays import cautious_median, cautious_medians_of_others, trailing_medians
from dashboard_monitor.detect.baseline.budget import _within_budget


@pytest.fixture(params=[0, 0.3, 0.9, 1])
def values(request):
    """With ties, and with this share of them unknown."""
    random = np.random.default_rng(0)
    return np.where(random.random((20, 40)) < request.param, np.nan, random.normal(size=(20, 40)).round(1))


def test_trailing_medians(values):
    def before(row, night, size):
        known = row[:night][~np.isnan(row[:night])][-size:]
        return np.median(known) if known.size else np.nan

    sizes = [1, 7, 21]
    expected = [[[before(row, night, size) for night in range(len(row))] for row in values] for size in sizes]
    np.testing.assert_array_equal(trailing_medians(values, sizes), expected)


def test_cautious_medians_of_others(values):
    weeks = values.reshape(20, -1, 5)
    expected = np.stack([cautious_median(np.delete(weeks, own, axis=2)) for own in range(5)], axis=2)
    np.testing.assert_array_equal(cautious_medians_of_others(weeks), expected)


def test_which_empty_series_are_news_does_not_depend_on_their_order():
    """The first two are tiles of the same rows. The budget covers their chance or the third's, and not both."""
    chances, shares = np.array([0.02, 0.02, 0.021]), np.array([0.2, 0.9, 0.5])
    for order in ([0, 1, 2], [1, 0, 2]):
        assert _within_budget(chances[order], shares[order], 1 / 30).tolist() == [True, True, False]
