from decimal import Decimal

import pytest

from dashboard_monitor.collect.reconciliation import SlicedPart, reconcile
from dashboard_monitor.queries.aggregates import Rollup
from dashboard_monitor_tests.builders import board, data, tile


def by_state(folder, widget, dataset=None):
    slicing = folder.tiles(board(dataset or data(), widget), "--slice-by", "State", "--slice-by", "absent")["w"][
        "slices"
    ]
    assert list(slicing) == ["State"]
    return {row["slice"]: row["value"] for row in slicing["State"]["values"]}, slicing["State"]["reconciliation"]


@pytest.mark.parametrize(
    ("widget", "values", "reconciliation"),
    [
        (tile("SUM(amount)"), {"TX": 190, "CA": 200, None: 10, "O'Hi": None}, "reconciles"),
        (tile("AVG(amount)", where="id < 32"), {"TX": 75.25, "CA": 200, None: 10, "O'Hi": None}, "reconciles"),
        (tile("SUM(id) / COUNT_IF(status = 'denied')", where="id < 4"), {"TX": None, "CA": 2}, "reconciles"),
        (tile("MAX(filed)", where="id < 8"), {"TX": "2026-02-28", "CA": "2026-02-10"}, "reconciles"),
        (tile("COUNT(DISTINCT patient)", where="id < 8"), {"TX": 2, "CA": 1}, "expected_divergence"),
        (tile("COUNT(DISTINCT id)", where="id < 8"), {"TX": 2, "CA": 1}, "reconciles"),
        (tile("MEDIAN(id)", where="id < 8"), {"TX": 2.5, "CA": 2}, "expected_divergence"),
        (tile("SUM(id)", period="month(filed)", where="id < 8"), {"TX": 4, "CA": 2}, "reconciles"),
        (tile("SUM(id)", where="FALSE"), {}, "reconciles"),
    ],
)
def test_slices(folder, widget, values, reconciliation):
    assert by_state(folder, widget) == (values, reconciliation)


@pytest.mark.parametrize(("cap", "values"), [(2, {"TX": 3, None: 1, "other": 2}), (1, {"TX": 3, "other": 2})])
def test_values_beyond_the_cap_are_computed_as_one(folder, cap, values):
    folder.configure(max_slices=cap)
    assert by_state(folder, tile("COUNT(DISTINCT patient)")) == (values, "expected_divergence")
    assert by_state(folder, tile("AVG(id)"))[1] == "reconciles"


@pytest.mark.parametrize(
    ("part", "total", "outcome"),
    [
        (SlicedPart(Rollup.SUM, [10**15, 1], []), 10**15, "mismatch"),
        (SlicedPart(Rollup.SUM, [0.1, 0.2, -0.3], []), 0.0, "reconciles"),
        (SlicedPart(Rollup.SUM, [], []), 5, "mismatch"),
        (SlicedPart(Rollup.SUM, [5], []), None, "mismatch"),
        (SlicedPart(Rollup.WEIGHTED_MEAN, [Decimal("0.333333"), Decimal("1.000000")], [3, 1]), 0.5, "reconciles"),
        (SlicedPart(Rollup.WEIGHTED_MEAN, [1.0, 3.0], [3, 1]), 2.0, "mismatch"),
        (SlicedPart(Rollup.DISTINCT_COUNT, [2, 2], []), 5, "mismatch"),
        (SlicedPart(Rollup.DISTINCT_COUNT, [6, 2], []), 5, "mismatch"),
        (SlicedPart(Rollup.MIN, [2, 3], []), 3, "mismatch"),
    ],
)
def test_reconciliation(part, total, outcome):
    assert reconcile({"x": part}, {"x": total})[0] == outcome


def test_slices_without_a_total_do_not_pass():
    assert reconcile({"x": SlicedPart(Rollup.SUM, [1], [])}, None)[0] == "not_evaluated"
