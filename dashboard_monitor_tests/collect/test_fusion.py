"""Sharing statements must change the cost and nothing else."""

import random
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from dashboard_monitor.collect.kpis import collect_kpis
from dashboard_monitor.collect.profiles import collect_profiles
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.slices import collect_slices
from dashboard_monitor.dashboards.lakeview.files import read_dashboard
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.errors import QueryError
from dashboard_monitor.queries.statements import standalone_statement
from dashboard_monitor_tests.builders import board, data, tile


class Counting:
    def __init__(self, warehouse):
        self.warehouse, self.concurrency, self.statements = warehouse, warehouse.concurrency, 0

    def query(self, *arguments):
        self.statements += 1
        return self.warehouse.query(*arguments)

    def describe(self, *arguments):
        self.statements += 1
        return self.warehouse.describe(*arguments)

    def describe_each(self, *arguments):
        self.statements += 1
        return self.warehouse.describe_each(*arguments)


@contextmanager
def compiled(folder, *definitions):
    paths = [folder.dashboard(definition, f"board{index}") for index, definition in enumerate(definitions)]
    with reading(folder.project) as warehouse:
        runner = Runner(Counting(warehouse), datetime(2026, 3, 15, tzinfo=UTC))
        yield [t for path in paths for t in read_dashboard(path).tiles(folder.project.settings)], runner


def test_cost_grows_with_datasets_and_not_with_tiles(folder):
    def tiles(first):
        return [tile(f"SUM(id) + {n}", f"w{n}", where=f"id > {n}") for n in range(first, first + 10)]

    with compiled(folder, board(data(), *tiles(0), second=tiles(10)), board(data(), *tiles(20))) as (found, runner):
        totals = {t: reading.parts for t, reading in collect_kpis(found, runner).items()}
        assert (len(totals), runner.warehouse.statements) == (30, 1)
        assert len(collect_slices(found, runner, ["state", "status"], 200, totals)) == 30
        assert runner.warehouse.statements == 3  # the totals, the dataset's columns, the slices


def test_a_profile_takes_one_statement_and_one_for_its_columns(folder):
    with compiled(folder, board(data(), tile("SUM(id)"))) as (found, runner):
        (profile,) = collect_profiles([found[0].source], runner, folder.project.settings.profile).values()
        assert (profile[0].value, runner.warehouse.statements) == (6, 2)


def test_a_broken_tile_costs_only_itself(folder):
    formulas = {"a": "SUM(id)", "dropped": "SUM(gone)", "b": "MAX(id)", "zero": "1 / COUNT_IF(id < 0)"}
    guarded = tile("SUM(id / (id - 1))", "guarded", where="id = 2")
    found = folder.tiles(board(data(), guarded, *(tile(formula, name) for name, formula in formulas.items())))
    assert {name: (row["status"], row["value"]) for name, row in found.items()} == {
        "guarded": ("ok", 2),
        "a": ("ok", 63),
        "dropped": ("error", None),
        "b": ("ok", 32),
        "zero": ("error", None),
    }
    assert "gone" in found["dropped"]["message"]


def test_a_broken_dataset_is_not_tried_once_for_each_tile(folder):
    definition = board(data("SELECT * FROM gold.gone"), *(tile(f"SUM({n})", f"w{n}") for n in range(20)))
    with compiled(folder, definition) as (found, runner):
        assert all(isinstance(outcome, QueryError) for outcome in collect_kpis(found, runner).values())
        assert runner.warehouse.statements == 2


AGGREGATES = [
    "COUNT(`*`)", "SUM(amount)", "AVG(amount)", "AVG(id)", "MIN(amount)", "MAX(patient)", "COUNT(DISTINCT patient)",
    "COUNT_IF(status = 'paid')", "COUNT(state)", "SUM(id * patient / 3)", "AVG(IF(id > 9, patient, NULL))",
    "SUM(id) FILTER (WHERE patient > 3)", "AVG(amount) FILTER (WHERE state = 'a')",
]  # fmt: skip
NOT_FROM_PARTS = ["MEDIAN(id)", "STDDEV(id)", "PERCENTILE(id, 0.9)", "SUM(amount * id)", "COUNT(DISTINCT status)"]
SHAPES = ["{}", "{} + {}", "try_divide({}, {})", "{} / NULLIF({}, 0)", "COALESCE({}, -1) * 2", "{} / {}"]
CONDITIONS = [None, None, "state = 'a'", "state IS NULL OR id > 90", "amount < 0", "id < 0", "status IN ('paid')"]


def close_to(value):
    """Decimals must match to the last place."""
    return pytest.approx(value, rel=1e-12) if isinstance(value, float) else value


@pytest.mark.parametrize("seed", range(8))
def test_fused_tiles_and_slices_equal_each_tiles_own_sql(folder, seed):
    rng = random.Random(seed)
    rows = [
        f"({n}, DATE '2026-01-01' + {rng.randrange(80)}, NULL, {rng.choice(['NULL', *map(repr, 'abc')])}, "
        f"{rng.choice(['paid', 'open'])!r}, "
        f"{rng.choice(['NULL', rng.randrange(-500, 9000) / 100])}, {rng.randrange(9)})"
        for n in range(120)
    ]
    folder.sql(f"DELETE FROM gold.claims; INSERT INTO gold.claims VALUES {', '.join(rows)}")
    choices = [
        (
            rng.choice(SHAPES).format(*rng.choices(AGGREGATES + NOT_FROM_PARTS * (seed % 2), k=2)),
            rng.choice(CONDITIONS),
            rng.choice([None, None, "month(filed)"]),
        )
        for _ in range(25)
    ]
    widgets = [tile(formula, f"w{n}", where=where, period=period) for n, (formula, where, period) in enumerate(choices)]

    def alone(sql):
        try:
            return next((row[0] for row in runner.warehouse.query(sql)), None)
        except QueryError as error:
            return error

    with compiled(folder, board(data(), *widgets)) as (tiles, runner):
        fused = collect_kpis(tiles, runner)
        totals = {t: found.parts for t, found in fused.items() if not isinstance(found, QueryError)}
        slices = collect_slices(list(totals), runner, ["state"], 200, totals)
        assert len(totals) > 15
        for each, (formula, where, period) in zip(tiles, choices, strict=True):
            expected = alone(standalone_statement(each.plan))
            if isinstance(expected, QueryError):
                assert isinstance(fused[each], QueryError)
                continue
            assert fused[each].value == close_to(expected)
            (by_state,) = slices[each]
            assert by_state.reconciliation in ("reconciles", "expected_divergence")
            rows = f"gold.claims WHERE ({where or 'TRUE'})"
            latest = f"AND {period} = (SELECT MAX({period}) FROM {rows})" if period else ""
            for found in by_state.slices:
                state = "NULL" if found.label is None else repr(found.label)
                own = alone(f"SELECT {formula.replace('`*`', '*')} FROM {rows} {latest} AND state <=> {state}")
                assert found.value == (None if isinstance(own, QueryError) else close_to(own))


def test_a_statement_past_the_time_limit_is_cancelled(folder):
    folder.configure(warehouse={"duckdb": "warehouse.duckdb", "timeout_seconds": 2})
    endless = data("SELECT a.id + b.id AS id FROM range(10000000) a CROSS JOIN range(10000000) b", name="endless")
    found = folder.tiles(board([data(), endless], tile("SUM(id)"), tile("MAX(id)", "slow", on="endless")))
    assert (found["w"]["value"], found["slow"]["status"]) == (63, "error")
    assert "cancelled after 2 s" in found["slow"]["message"]
