import dagster as dg
import pytest

from dashboard_monitor import build_definitions
from dashboard_monitor.engines.opening import writing
from dashboard_monitor.queries.sources import compile_source
from dashboard_monitor.sql.names import Namespace
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import BETTER, CLAIMS, GOOD, GOOD_TOTALS, MONDAY, REPEATED, TUESDAY

CAP = {"name": "cap", "type": "ANOMALY", "max": 100, "blocking": True}
HUGE = "(1, 'TX', 1000)"


def views(lake, **definitions):
    made = (f"CREATE OR REPLACE VIEW r.{name} AS {sql}" for name, sql in definitions.items())
    lake.folder.sql(f"CREATE SCHEMA IF NOT EXISTS r; {'; '.join(made)}")


def concerns(lake, kind):
    return [each for each in lake.folder("status", "--json").json if each["kind"] == kind]


@pytest.mark.parametrize(
    ("view", "reads", "rows"),
    [
        ("v(x, y) AS FROM gold.t", ["gold.t"], [(7, 8)]),
        ('v("AS é") AS SELECT gold.t.a // 2 FROM "GOLD".T', ["gold.t"], [(3,)]),
        ("v AS SELECT warehouse.gold.t.a FROM warehouse.gold.t", ["gold.t"], [(7,)]),
        ("v AS SELECT a, near, far FROM gold.t, beside, home", ["gold.t", "main.home", "r.beside"], [(7, 3, 4)]),
        ("v AS WITH t AS (FROM gold.t), beside AS (FROM beside) FROM t, beside", ["gold.t", "r.beside"], [(7, 8, 3)]),
        ("v AS SELECT (SELECT max(x.a) FROM gold.t x), 'gold.t'", ["gold.t"], [(7, "gold.t")]),
        ("v AS PIVOT gold.t ON a IN (7) USING max(b)", ["gold.t"], [(8,)]),
        ("v AS SELECT twice(a) FROM gold.t, range(1)", ["gold.t"], [(14,)]),
        (
            "v AS WITH RECURSIVE n AS (SELECT a FROM gold.t UNION SELECT a + 1 FROM n WHERE a < 8) FROM n",
            ["gold.t"],
            [(7,), (8,)],
        ),
    ],
)
def test_a_duckdb_view_is_read_and_copied_onto_staged_rows(lake, view, reads, rows):
    lake.load("gold.t", "(1, 2)", "a, b")
    lake.load("s.t", "(7, 8)", "a, b")
    lake.load("r.beside", "(3)", "near")
    lake.folder.sql("CREATE TABLE home AS SELECT 4 AS far; CREATE MACRO twice(x) AS 2 * x")
    lake.folder.sql(f"CREATE VIEW r.{view.replace('warehouse.', '__home.')}")
    with writing(lake.folder.project) as warehouse:
        found = warehouse.views.find("main.r.v")
        assert (list(found.reads), found.unknown, warehouse.views.find("gold.t")) == (reads, None, None)
        warehouse.views.copy("r.v", "aside.v", {"gold.t": "s.t"})
        assert sorted(warehouse.query("SELECT * FROM aside.v")) == rows
        assert warehouse.describe("SELECT * FROM aside.v")[0].name.endswith(
            warehouse.describe("SELECT * FROM r.v")[0].name[-3:]
        )


def test_silver_holds_gold_through_views_made_after_the_location_was_loaded(lake):
    lake.declare(CLAIMS | {"gold.totals": {"sql": "SELECT * FROM r.outer"}})
    lake.load("silver.claims", GOOD)
    job = build_definitions(lake.folder.root).resolve_job_def("publish")
    views(lake, a="FROM silver.claims", **{'"outer"': "SELECT state, SUM(amount) FROM a GROUP BY ALL"})
    assert lake.night(MONDAY) == {}
    lake.load("silver.claims", REPEATED)
    assert not job.execute_in_process(tags={"dagster/partition": str(TUESDAY)}, raise_on_error=False).success
    assert (list(lake.held(TUESDAY)), lake.rows("gold.totals")) == (["gold.totals"], GOOD_TOTALS)
    staged = build_definitions(lake.folder.root).resolve_asset_graph().get(dg.AssetKey(["staged", "gold", "totals"]))
    assert dg.AssetKey(["silver", "claims"]) in staged.parent_keys


def test_a_check_through_a_view_judges_the_staged_rows_and_leaves_one_copy(lake):
    lake.night(MONDAY, GOOD)
    views(lake, big="FROM gold.totals WHERE amount > 100")
    check = {"sql": "SELECT * FROM r.big", "name": "big"}
    lake.declare(CLAIMS | {"gold.totals": CLAIMS["gold.totals"] | {"checks": [check]}})
    assert lake.night(MONDAY) == {}
    assert "big on gold.totals failed" in lake.night(TUESDAY, HUGE)["gold.totals"]
    with writing(lake.folder.project) as warehouse:
        assert warehouse.query(lake.verdict(TUESDAY, "big").sql) == [("TX", 1000)]
        assert sum("__view_" in name for name in warehouse.list_tables("dashboard_monitor_staging")) == 1


def test_tiles_over_views_are_gated_and_named_in_the_hold(lake):
    lake.night(MONDAY, GOOD)
    views(lake, a="FROM gold.totals", b="FROM r.a")
    lake.folder.dashboard(board(data("SELECT * FROM r.b"), tile("SUM(amount)", title="Paid")))
    lake.folder.rules("alert_rules", {"rules": [CAP]})
    assert lake.night(MONDAY, BETTER) == {}
    assert "Paid on claims would go from 36 to 1,000" in lake.night(TUESDAY, HUGE)["gold.totals"]
    assert [each["dashboards"] for each in concerns(lake, "held")] == [["claims"]]
    assert concerns(lake, "unprotected") == []


def test_a_view_that_would_break_holds_the_table_and_one_that_joins_makes_a_group(lake):
    tables = {f"gold.{name}": {"sql": "SELECT * FROM silver.claims"} for name in "ab"}
    lake.declare(tables)
    lake.night(MONDAY, GOOD)
    views(lake, both_="SELECT a.amount FROM gold.a JOIN gold.b USING (id)")
    lake.folder.dashboard(board(data("SELECT * FROM r.both_"), tile("SUM(amount)")))
    lake.declare(tables | {"gold.a": {"sql": "SELECT id FROM silver.claims"}})
    held = lake.night(TUESDAY, BETTER)
    assert "the view r.both_ fails on the staged rows" in held["gold.a"] and len(lake.rows("gold.b")) == 3


def test_unknown_lineage_is_said_on_every_run_and_in_status(lake):
    lake.night(MONDAY, GOOD)
    lake.folder.sql("CREATE MACRO recent() AS TABLE FROM gold.totals")
    views(lake, v="FROM recent()")
    lake.folder.dashboard(board(data("SELECT * FROM r.v"), tile("SUM(amount)")))
    finished = lake.folder("run", "--date", TUESDAY)
    assert finished.code == 0 and "The lineage of r.v is not known" in finished.err
    assert [each["subject"] for each in concerns(lake, "lineage")] == ["r.v"]
    assert (
        lake.verdict(TUESDAY, "tile_gate").message == "no widget is known to read it; the lineage of r.v is not known"
    )
    lake.folder.rules("alert_rules", {"rules": [CAP]})
    assert "rule cap cannot be evaluated: the lineage of r.v" in lake.night(TUESDAY, HUGE)["gold.totals"]


def test_a_way_round_the_gate_is_named_even_when_a_check_fails_too(lake):
    lake.declare({"gold.c": {"checks": [{"unique": "id"}]}})
    lake.load("dbt.c", REPEATED)
    views(lake, a="FROM dbt.c", b="FROM r.a")
    lake.folder.dashboard(board(data("SELECT * FROM r.b"), tile("SUM(amount)")))
    assert lake.folder("publish", "gold.c", "--from", "dbt.c", "--date", MONDAY).code == 1
    reason = lake.held(MONDAY)["gold.c"]
    assert "claims -> r.b -> r.a -> dbt.c" in reason and "1 repeated key" in reason


def test_a_publish_from_a_view_answers_to_the_tables_far_behind_it(lake):
    lake.declare({"silver.claims": CLAIMS["silver.claims"], "silver.b": {"upstream": "silver.claims"}, "gold.c": {}})
    lake.load("silver.claims", REPEATED)
    lake.load("silver.b", REPEATED)
    views(lake, staged="FROM silver.b")
    finished = lake.folder("publish", "gold.c", "--from", "r.staged", "--date", MONDAY)
    assert finished.code == 1 and "unique_id on silver.claims failed" in finished.err


@pytest.mark.parametrize("sql", ["SELECT total() AS amount", "SELECT * FROM recent()"])
def test_a_macro_that_a_dataset_calls_cannot_slip_past_a_blocking_rule(lake, sql):
    lake.night(MONDAY, GOOD)
    lake.folder.sql("CREATE MACRO recent() AS TABLE FROM gold.totals")
    lake.folder.sql("CREATE MACRO total() AS (SELECT sum(amount) FROM gold.totals)")
    datasets = [data(sql), data("SELECT * FROM gold.totals", name="plain")]
    lake.folder.dashboard(board(datasets, tile("SUM(amount)"), tile("COUNT(1)", "n", on="plain")))
    lake.folder.rules("alert_rules", {"rules": [CAP]})
    assert "rule cap cannot be evaluated" in lake.night(TUESDAY, HUGE)["gold.totals"]


def check_through_a_macro(lake, check):
    """Returns what is held on a night whose rows would fail the check, although the published ones pass."""
    lake.night(MONDAY, GOOD)
    lake.folder.sql("CREATE MACRO recent() AS TABLE FROM gold.totals")
    views(lake, v="FROM recent()")
    lake.declare(CLAIMS | {"gold.totals": CLAIMS["gold.totals"] | {"checks": [check | {"name": "small"}]}})
    return lake.night(TUESDAY, HUGE)


@pytest.mark.parametrize(
    "check",
    [
        {"sql": "SELECT * FROM r.v WHERE amount > 100"},
        {"volume": {"max": 0}, "where": "(SELECT SUM(amount) FROM r.v) > 100"},
        {"references": {"columns": ["state"], "table": "r.v"}},
        {"row_count": {"against": "silver.claims", "against_where": "(SELECT SUM(amount) FROM r.v) < 100"}},
    ],
    ids=str,
)
def test_a_blocking_check_that_may_have_read_the_published_rows_holds_the_table(lake, check):
    held = check_through_a_macro(lake, check)
    assert lake.rows("gold.totals") == GOOD_TOTALS and concerns(lake, "lineage")
    assert "it may have read the published rows, as the lineage of" in held["gold.totals"]


def test_a_warning_that_may_have_read_the_published_rows_is_not_evaluated(lake):
    assert check_through_a_macro(lake, {"sql": "SELECT * FROM r.v WHERE amount > 100", "blocking": False}) == {}
    assert lake.verdict(TUESDAY, "small").outcome == "not_evaluated"


def test_a_check_can_use_a_table_that_is_built_from_a_view_of_unknown_lineage(lake):
    lake.folder.sql("CREATE MACRO states() AS TABLE FROM (VALUES ('TX'), ('CA')) t(state)")
    views(lake, states="FROM states()")
    known = {"references": {"columns": ["state"], "table": "silver.states"}}
    totals = CLAIMS["gold.totals"] | {"checks": [known]}
    lake.declare(CLAIMS | {"silver.states": {"sql": "SELECT * FROM r.states"}, "gold.totals": totals})
    assert lake.night(MONDAY, GOOD) == {}
    assert "state = NY" in lake.night(TUESDAY, "(1, 'NY', 10)")["gold.totals"]


def test_a_function_is_called_in_the_datasets_own_catalog():
    sql = "SELECT gold.f(a), x.y.g(a), builtin.abs(a), h3_toparent(a, 1) FROM gold.h(1)"
    assert compile_source(sql, Namespace("c", "d")).sql == (
        "SELECT `c`.gold.f(a), x.y.g(a), builtin.abs(a), h3_toparent(a, 1) FROM `c`.gold.h(1)"
    )


def test_a_macro_that_reads_no_table_leaves_lineage_known(lake):
    lake.night(MONDAY, GOOD)
    lake.folder.sql("CREATE MACRO twice(x) AS 2 * x")
    lake.folder.dashboard(board(data("SELECT twice(1) AS amount"), tile("SUM(amount)")))
    lake.folder.rules("alert_rules", {"rules": [CAP]})
    assert lake.night(TUESDAY, HUGE) == {} and concerns(lake, "lineage") == []


@pytest.mark.parametrize(
    ("sql", "namespace", "calls"),
    [
        ("SELECT abs(a), hash(a), MEASURE(b), struct(a) FROM t, explode(c) GROUP BY cube(a)", Namespace(), set()),
        ("SELECT `Gold`.Sum(a).b, convert(a)", Namespace(), {"gold.sum()", "default.convert()"}),
        (
            "SELECT f(), s.g() FROM x.y.h(), LATERAL s.i(a)",
            Namespace("c", "d"),
            {"c.d.f()", "c.s.g()", "x.y.h()", "c.s.i()"},
        ),
        ("USE CATALOG c; USE d; SELECT * FROM f(); -- the end", Namespace("x", "y"), {"c.d.f()"}),
        ("CREATE TEMPORARY FUNCTION f() RETURNS INT RETURN s.g(); SELECT f()", Namespace(), {"s.g()"}),
    ],
)
def test_a_dataset_knows_the_functions_that_it_calls(sql, namespace, calls):
    assert compile_source(sql, namespace).calls == calls
