import pytest

from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor_tests.builders import board, chooser, data, param, picked, tile

IDS = tile("SUM(`id`)")
V = tile("`v`", raw=True)


@pytest.mark.parametrize(("lines", "value"), [(["SELECT 1", "0 AS v"], 10), (["SELECT 5 AS v -- note", " + 1"], 5)])
def test_query_lines_are_joined_with_nothing_between(shown, lines, value):
    assert shown(data(None, queryLines=lines), V) == value


def test_a_dataset_without_sql_is_reported(shown):
    assert shown(data(None), V) == "error: the dataset d has no query, queryLines, asset_name or config"


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("SELECT * FROM gold.claims; -- done", 63),
        ("/* a; b */ SELECT * FROM gold.claims WHERE status <> ';' ;;\r\n", 63),
        ("SET use_cached_result = false; SELECT 1; SELECT * FROM gold.claims WHERE id < 4", 3),
        ("USE CATALOG main; USE SCHEMA gold; SELECT * FROM claims", 63),
        ("USE main.gold; WITH claims AS (SELECT * FROM claims WHERE id > 8) SELECT * FROM claims", 48),
        ("CREATE TEMPORARY VIEW v AS SELECT * FROM gold.claims WHERE id = 2; SELECT * FROM v", 2),
        (
            "CREATE TEMP FUNCTION twice(x INT) RETURNS INT RETURN x * 2;"
            "SELECT twice(twice(id + 1)) AS id FROM gold.claims WHERE id = 1",
            8,
        ),
        ("SET ansi_mode = false; SELECT id / (id - 1) AS id FROM gold.claims WHERE id < 4", 2),
        ("(SELECT 1 AS id) UNION ALL (SELECT 2)", 3),
    ],
)
def test_scripts(shown, sql, value):
    assert shown(data(sql), IDS) == value


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM gold.claims",
        "DROP TABLE gold.claims; SELECT 1 AS id",
        "WITH x AS (SELECT * FROM gold.claims) INSERT INTO gold.claims SELECT * FROM x",
        "CREATE OR REPLACE TABLE gold.claims AS SELECT 1 AS id; SELECT * FROM gold.claims",
    ],
)
def test_a_dashboard_cannot_write(folder, shown, sql):
    assert shown(data(sql), IDS).startswith("error: a dashboard may only read")
    assert folder.sql("SELECT sum(id) FROM gold.claims") == [(63,)]


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("SET legacy_time_parser_policy = LEGACY; SELECT 1 AS id", "legacy_time_parser_policy"),
        ("DECLARE VARIABLE x INT DEFAULT 1; SELECT x AS id", "DECLARE"),
        ("SELECT * FROM ${catalog}.gold.claims", "--var catalog=VALUE"),
        ("SELECT * FROM `{catalog}`.gold.claims", "--var catalog=VALUE"),
        ("SELECT * FROM gold.claims WHERE state = '${var.state}'", "--var state=VALUE"),
        ("SELECT * FROM gold.claims WHERE (", "not understood"),
    ],
)
def test_what_is_not_understood_is_named(shown, sql, named):
    refusal = shown(data(sql), IDS)
    assert refusal.startswith("unsupported")
    assert named in refusal


def test_placeholders_are_filled_from_settings_and_options(folder):
    folder.configure(variables={"catalog": "main", "schema": "wrong"})
    sql = "SELECT * FROM ${var.catalog}.{schema}.claims WHERE status RLIKE '^[a-z]{4}$'"
    assert folder.tiles(board(data(sql), IDS), "--var", "schema=gold")["w"]["value"] == 45


def test_names_resolve_as_the_deployed_dashboard_resolves_them(folder, shown):
    for catalog, rows in {"dev": 1, "prod": 2}.items():
        with connect(folder.root / f"{catalog}.duckdb", write=True) as connection:
            connection.execute(f"CREATE SCHEMA s; CREATE TABLE s.t AS FROM range({rows})")
    warehouse = {"duckdb": "warehouse.duckdb", "attach": {"dev": "dev.duckdb", "prod": "prod.duckdb"}}
    dataset, count = data("SELECT * FROM t", catalog="dev", schema="s"), tile("COUNT(`*`)")
    folder.configure(warehouse=warehouse)
    assert shown(dataset, count) == 1
    folder.configure(warehouse=warehouse, dataset_catalog="prod")
    assert shown(dataset, count) == 2
    assert shown(data("SELECT * FROM IDENTIFIER(:c || '.s.t')", param("c", picked("dev"))), count) == 1


def test_an_inline_metric_view_with_a_filter_a_join_and_dimensions(folder):
    folder.sql("CREATE TABLE gold.states AS FROM (VALUES ('TX', 'south'), ('CA', 'west')) t(state, region)")
    view = {
        "source": "main.gold.claims",
        "filter": "status <> 'open'",
        "joins": [{"name": "s", "source": "gold.states", "on": "source.state = s.state"}],
        "fields": [{"name": "status", "expr": "upper(status)"}, {"name": "region", "expr": "s.region"}],
        "measures": [{"name": "id", "expr": "SUM(source.id)"}, {"name": "twice", "expr": "2 * MEASURE(id)"}],
    }
    widget = tile("MEASURE(`twice`)", where="`status` IN ('PAID')")
    found = folder.tiles(board(data(None, config=view), widget), "--slice-by", "region")["w"]
    assert found["value"] == 26
    assert {s["slice"]: s["value"] for s in found["slices"]["region"]["values"]} == {"south": 10, None: 16}


def test_a_measure_defined_elsewhere_goes_to_databricks_as_it_is(folder):
    definition = board(data(None, asset_name="main.gold.kpis"), tile("MEASURE(`Net Sales`)"))
    sql = folder.tiles(definition, "--sql")["w"]["sql"]
    assert sql == "SELECT MEASURE(`Net Sales`) AS tile_value\nFROM `main`.`gold`.`kpis`"
    assert folder.tiles(definition)["w"]["status"] != "ok"


def test_a_datasets_sql_reaches_the_warehouse_as_written(folder):
    sql = "select date_format(filed, 'QQ') v, collect_set(state) over () s from gold.claims"
    assert sql in folder.tiles(board(data(sql), V), "--sql")["w"]["sql"]


@pytest.mark.parametrize(
    "condition", ["state = current_user()", "is_account_group_member('a')", "session_user = state"]
)
def test_a_tile_that_depends_on_its_viewer_is_marked(folder, condition):
    datasets = [data(f"SELECT * FROM gold.claims WHERE {condition}"), data(name="plain")]
    found = folder.tiles(board(datasets, IDS, tile("SUM(id)", "other", on="plain")), "--sql")
    assert [row["depends_on_viewer"] for row in found.values()] == [True, False]


def test_a_filter_without_all_takes_its_first_option_from_a_whole_table(folder):
    first_option = chooser("filter-single-select", field="status", disallowAll=True)
    dataset = data(None, asset_name="gold.claims")
    found = folder.tiles(
        board(dataset, tile("SUM(id)"), first_option, other=[tile("SUM(id)", "all")]), "--slice-by", "state"
    )
    assert {name: row["value"] for name, row in found.items()} == {"w": 18, "all": 63}
    assert [one["value"] for one in found["w"]["slices"]["state"]["values"]] == [2, 16]
