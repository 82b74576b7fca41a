import pytest

from dashboard_monitor.project.folder import load_project
from dashboard_monitor_tests.builders import board, chooser, data, tile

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
