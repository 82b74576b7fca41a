"""Partial aggregates must give the plain form's values, and be used only where they pay."""

from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from dashboard_monitor.collect import cardinality
from dashboard_monitor.collect.kpis import collect_kpis
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.slices import collect_slices
from dashboard_monitor.dashboards.lakeview.files import read_dashboard
from dashboard_monitor.engines.opening import reading
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.collect.test_fusion import AGGREGATES, CONDITIONS, close_to


class Recording:
    """Like a SQL warehouse, it gives no estimates."""

    def __init__(self, warehouse):
        self.warehouse, self.concurrency, self.describe, self.sent = warehouse, 1, warehouse.describe, []

    def query(self, sql, session):
        self.sent.append(sql)
        return self.warehouse.query(sql, session)

    @property
    def rolled_up(self):
        return ["__partials" in sql for sql in self.sent]


class Estimating(Recording):
    def estimated_rows(self, sql, session):
        return self.warehouse.estimated_rows(sql, session)


@contextmanager
def compiled(folder, definition, engine):
    tiles = read_dashboard(folder.dashboard(definition)).tiles(folder.project.settings)
    with reading(folder.project) as warehouse:
        yield tiles, Runner(engine(warehouse), datetime(2026, 3, 15, tzinfo=UTC))


def exactly(value):
    """With its type and, for a decimal, its places."""
    return (float, "nan" if value != value else close_to(value)) if isinstance(value, float) else repr(value)


def totals_of(folder, definition, engine):
    with compiled(folder, definition, engine) as (tiles, runner):
        readings = collect_kpis(tiles, runner).values()
    values = [value for each in readings for value in (each.value, each.target, *each.parts.values())]
    return list(map(exactly, values)), runner.warehouse.rolled_up


@pytest.mark.parametrize("rows", ["TRUE", "id < 0"])
def test_rolled_up_totals_are_the_plain_ones(folder, rows):
    floats = "CASE id WHEN 1 THEN DOUBLE('Infinity') WHEN 2 THEN DOUBLE('NaN') ELSE id / 7 END AS share"
    formulas = [*AGGREGATES, "AVG(share)", "SUM(share)", "MAX(share)", "MIN(filed)", "SUM(amount) / NULLIF(SUM(id), 0)"]
    widgets = [
        tile(formula, f"{formula} {where}", where=where, target=("AVG(amount) * 2", {}))
        for formula in formulas
        for where in dict.fromkeys([*CONDITIONS, "state = 'TX'"])
    ]
    definition = board(data(f"SELECT *, {floats} FROM gold.claims WHERE {rows}"), *widgets)
    (plain, without), (rolled_up, with_partials) = (totals_of(folder, definition, e) for e in (Recording, Estimating))
    assert (without, with_partials) == ([False], [True])
    assert rolled_up == plain


def test_a_target_that_cannot_be_rolled_up_keeps_the_plain_form(folder):
    definition = board(data(), tile("SUM(id)", target=("MEDIAN(id)", {})), tile("SUM(id)", "some", where="id > 2"))
    assert totals_of(folder, definition, Estimating) == totals_of(folder, definition, Recording)


def test_a_warehouse_is_not_asked_for_columns_to_compute_totals(folder):
    definition = board(data(), tile("COUNT(DISTINCT patient)"), tile("SUM(id)", "some", where="id > 2"))
    with compiled(folder, definition, Recording) as (tiles, runner):
        runner.warehouse.describe = None
        assert [each.value for each in collect_kpis(tiles, runner).values()] == [4, 60]


@pytest.mark.parametrize(
    "dataset",
    ["SELECT * FROM gold.visits", "WITH v AS (SELECT * FROM gold.visits) SELECT * FROM v UNION ALL SELECT * FROM v"],
)
@pytest.mark.parametrize(("counted", "rolls_up"), [("clinic", True), ("clinic % 3", True), ("visit", False)])
def test_only_a_column_of_few_values_joins_the_grouping(folder, monkeypatch, dataset, counted, rolls_up):
    folder.sql("CREATE TABLE gold.visits AS SELECT n AS visit, n % 7 AS clinic, n % 2 AS sex FROM range(50000) t(n)")
    definition = board(data(dataset), tile(f"COUNT(DISTINCT {counted})"), tile("AVG(visit)", "late", where="visit > 9"))

    def computed():
        with compiled(folder, definition, Estimating) as (tiles, runner):
            totals = {each: found.parts for each, found in collect_kpis(tiles, runner).items()}
            slices = collect_slices(tiles, runner, ["sex"], 200, totals)
        return (list(totals.values()), list(slices.values())), runner.warehouse.rolled_up

    values, plans = computed()
    assert plans == [rolls_up] * 2
    monkeypatch.setattr(cardinality, "MOST_VALUES_GROUPED", 0 if rolls_up else 10**9)
    assert computed() == (values, [not rolls_up] * 2)


def test_slices_of_other_rows_than_the_rolled_up_total_do_not_reconcile(folder):
    definition = board(data(), tile("SUM(id)"), tile("SUM(id)", "paid", where="status = 'paid'"))
    with compiled(folder, definition, Estimating) as (tiles, runner):
        totals = [each.parts for each in collect_kpis(tiles, runner).values()]
        assert runner.warehouse.rolled_up == [True]
    folder.sql("DELETE FROM gold.claims WHERE id = 2")
    with compiled(folder, definition, Estimating) as (tiles, runner):
        slices = collect_slices(tiles, runner, ["state"], 200, dict(zip(tiles, totals, strict=True)))
    assert [by_state.reconciliation for (by_state,) in slices.values()] == ["mismatch", "reconciles"]
