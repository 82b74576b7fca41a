import json
import re
from datetime import timedelta

import pytest

from dashboard_monitor.model.records import utc_now
from dashboard_monitor.project.folder import load_project
from dashboard_monitor_tests.builders import bars, board, chooser, data, tile
from dashboard_monitor_tests.project.test_dbt import model

BILLED = tile("SUM(amount)", title="Billed: Total")
DEFINITION = board(
    data("SELECT * FROM ${catalog}.gold.claims"),
    chooser("filter-multi-select", field="patient"),
    BILLED,
    tile("COUNT(1)", "once"),
    second=[BILLED],
)


@pytest.fixture
def init(folder, command):
    def run(*options):
        return command("init", folder.root / "new", folder.dashboard(DEFINITION), "--var", "catalog=main", *options)

    return run


def test_a_started_project_runs_clean(folder, command, init):
    assert init("--duckdb", folder.root / "warehouse.duckdb").code == 0
    project = load_project(folder.root / "new")
    assert project.settings.slice_by == ("patient", "state", "status")
    assert {name: metric.titles for name, metric in project.metrics.items()} == {"billed_total": ("Billed: Total",)}
    unique, not_null = project.settings.tables["main.gold.claims"].checks
    assert (unique.settings_by_kind, not_null.settings_by_kind) == ({"unique": ["id"]}, {"not_null": ["id"]})
    done = command("run", "--project", project.root, "--date", "2026-03-14", "--json")
    assert (done.code, done.json) == (0, [])


def test_without_a_warehouse_it_proposes_from_the_dashboards(folder, init):
    assert "Name your warehouse" in init().out
    settings = load_project(folder.root / "new").settings
    assert (settings.slice_by, settings.tables) == (("patient",), {})


def test_a_metric_can_be_pasted_into_a_project_that_began_with_none(folder, command):
    command("init", folder.root / "new", folder.dashboard(board(data(), BILLED)))
    with (folder.root / "new" / "rules" / "metrics.yaml").open("a") as file:
        file.write("  billed: {titles: [Billed]}\n")
    assert list(load_project(folder.root / "new").metrics) == ["billed"]


def test_nothing_is_replaced_or_half_made(folder, command, init):
    (folder.root / "bad.json").write_text("{")
    assert (init(folder.root / "bad.json").code, (folder.root / "new").exists()) == (2, False)
    assert "already a project" in command("init", folder.root).err


def test_a_dataset_that_is_empty_today_still_gets_slice_columns(folder, command):
    empty = folder.dashboard(board(data("SELECT state, amount FROM gold.claims WHERE FALSE"), BILLED))
    command("init", folder.root / "new", empty, "--duckdb", folder.root / "warehouse.duckdb")
    assert load_project(folder.root / "new").settings.slice_by == ("state",)


@pytest.fixture
def started(folder, command):
    """`init` on a dashboard with this dataset, and the warehouse."""

    def run(sql, *options, widget=BILLED):
        file = folder.dashboard(board(data(sql), *filter(None, [widget])))
        return command("init", folder.root / "new", file, "--duckdb", folder.root / "warehouse.duckdb", *options)

    return run


def test_it_names_each_proposal_and_says_that_the_project_holds_nothing(folder, init):
    assert init("--duckdb", folder.root / "warehouse.duckdb").out.splitlines()[:6] == [
        f"Started a project in {folder.root / 'new'}, with 1 dashboard and 3 widgets.",
        "  Slice by: patient, state, status",
        "  Governed metrics: billed_total",
        "  Checks on main.gold.claims: unique (id), not_null (id)",
        "This project only watches, and holds nothing: a bad load can raise an alert, but viewers will still see it.",
        "To put a gold table behind the gate, give it its `sql` under `tables` in monitor.yaml (see docs/checks.md).",
    ]


def test_with_no_dashboard_that_is_the_reason_for_everything(folder, command):
    assert command("init", folder.root / "new").out.count(": none, as no dashboard was given") == 3


def test_with_no_warehouse_it_says_that_no_data_was_read(folder, command):
    said = command("init", folder.root / "new", folder.dashboard(board(data(), BILLED))).out
    assert "Slice by: none, as no filter names a column, and no --duckdb was given" in said
    assert "Governed metrics: none, as no tile's title is on more than one page or dashboard" in said
    assert "Checks: none, as no --duckdb was given" in said


@pytest.mark.parametrize(
    ("rows", "no_slices", "no_checks"),
    [
        ("SELECT amount FROM gold.claims", "have no text column that", "no column is named like a key"),
        ("SELECT id, state, amount FROM gold.claims LIMIT 0", "have no rows today", "it has no rows today"),
        ("SELECT NULLIF(id, 1) AS claim_id, amount FROM gold.claims", "have no text", "each column that is named"),
    ],
)
def test_it_says_what_the_data_lacks(folder, started, rows, no_slices, no_checks):
    folder.sql(f"CREATE TABLE gold.other AS {rows}")
    done = started("SELECT * FROM gold.other")
    assert (done.code, done.err) == (0, "")
    assert f"Slice by: none, as the datasets {no_slices}" in done.out
    assert f"Checks on gold.other: none, as {no_checks}" in done.out


@pytest.mark.parametrize(
    ("sql", "widget", "reason"),
    [
        ("SELECT 1 AS amount", BILLED, "Checks: none, as no dataset names a table"),
        ("SELECT * FROM loose", BILLED, "Checks on loose: none, as its name is not a plain schema.table"),
        ("SELECT * FROM gold.claims", bars("state"), "Governed metrics: none, as there are no tiles"),
        ("SELECT * FROM gold.claims", None, "Slice by: none, as no widget shows data"),
    ],
)
def test_it_says_what_the_dashboard_lacks(folder, started, sql, widget, reason):
    folder.sql("CREATE TABLE loose AS FROM gold.claims")
    assert reason in started(sql, widget=widget).out


@pytest.mark.parametrize(
    ("sql", "cause", "checks"),
    [
        ("SELECT * FROM gold.clams", "clams", "Checks on gold.clams: none, as it could not be read"),
        ("SELECT lost FROM gold.claims", "lost", "Checks on gold.claims: unique (id)"),
        ("SELECT * FROM ${catalog}.gold.claims", "catalog", "Checks: none, as no dataset that could be read names"),
    ],
)
def test_what_cannot_be_read_is_a_failure_and_the_project_is_still_made(folder, started, sql, cause, checks):
    done = started(sql)
    what, _, why = done.err.splitlines()[0].partition(": ")
    assert (done.code, what, cause in why) == (1, "Could not read the dataset d on claims", True)
    assert "Slice by: none, as no dataset could be read" in done.out and checks in done.out
    assert load_project(folder.root / "new").settings.slice_by == ()


@pytest.mark.parametrize(
    ("claims", "expected"),
    [
        (model("claims", schema="gold"), "only watches, and holds nothing"),
        (model("claims", schema="staged", meta={"publish_to": "gold"}), "The gate can hold gold.claims, if you run"),
    ],
)
def test_with_dbt_only_a_model_that_is_published_can_be_held(folder, started, claims, expected):
    manifest = folder.root / "manifest.json"
    manifest.write_text(json.dumps({"metadata": {"adapter_type": "duckdb"}, "nodes": claims}))
    said = started("SELECT * FROM gold.claims", "--dbt", manifest).out
    assert expected in said and "Checks on gold.claims: those in dbt's manifest" in said
    assert ("publish_to" in said) is ("can hold" not in said)


def days_ago(days):
    return utc_now().date() - timedelta(days=days)


@pytest.mark.parametrize(
    ("first", "last", "backfill", "then"),
    [(30, 10, (30, 10), 9), (400, 10, (51, 10), 9), (30, 1, (30, 2), None), (30, -5, (30, 2), None)],
)
def test_it_suggests_a_backfill_over_the_days_that_the_data_has(folder, command, first, last, backfill, then):
    folder.sql(
        f"CREATE TABLE gold.daily AS SELECT DATE '{days_ago(0)}' - n::INT AS day, n AS amount, "
        f"TIMESTAMP '{days_ago(0)}' AS loaded_at, NULL::DATE AS closed FROM range({last}, {first + 1}) t(n)"
    )
    file = folder.dashboard(board(data("SELECT * FROM gold.daily"), BILLED))
    said = command("init", folder.root / "new", file, "--duckdb", folder.root / "warehouse.duckdb").out
    assert re.findall(r": dashboard-monitor (.*) --project", said) == [
        "run --from {} --to {}".format(*map(days_ago, backfill)),
        f"run --date {days_ago(then)}" if then else "run",
    ]


def test_with_no_dates_or_no_data_it_suggests_no_backfill(folder, command, init):
    assert re.findall(r": dashboard-monitor (\w+) --project", init().out) == ["doctor", "run"]
    folder.sql("CREATE TABLE gold.totals AS SELECT 1 AS amount")
    file = folder.dashboard(board(data("SELECT * FROM gold.totals"), BILLED))
    said = command("init", folder.root / "other", file, "--duckdb", folder.root / "warehouse.duckdb").out
    assert said.splitlines()[-1].startswith("Next, run last night: dashboard-monitor run --project")
