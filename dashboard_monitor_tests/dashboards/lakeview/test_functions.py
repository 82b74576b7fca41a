"""A function of one's own is called where its dataset looks names up, wherever the dashboard writes it."""

from datetime import UTC, datetime

import pytest

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.dashboards.model import compile_widgets
from dashboard_monitor.lineage.calls import dataset_calls
from dashboard_monitor.queries.sources import compile_source
from dashboard_monitor.sql.names import Namespace
from dashboard_monitor_tests.builders import bars, board, chooser, data, param, picked, tile

NOW = datetime(2026, 3, 15, tzinfo=UTC)
HOME = {"catalog": "prod", "schema": "gold"}
DATASETS = {"query": {"sql": "SELECT * FROM claims"}, "asset": {"sql": None, "asset_name": "claims"}}


def places(call, **dataset):
    calculated = data(**dataset, calculations={"fee": call, "fees": f"SUM({call})"})
    plain, ids = data(**dataset), tile("SUM(id)")
    return {
        "field": board(plain, tile(f"SUM({call})")),
        "chart": board(plain, bars("state", f"SUM({call})")),
        "window": board(plain, tile(f"MAX(SUM({call}) OVER ())")),
        "own_filter": board(plain, tile("SUM(id)", where=f"{call} > 0")),
        "calculation": board(calculated, tile("SUM(fee)")),
        "measure": board(calculated, tile("MEASURE(fees)")),
        "filter_widget": board(calculated, ids, chooser("filter-single-select", picked("1"), field="fee")),
    }


def compiled(folder, definition):
    """The only widget's SQL, and the functions in its dataset's lineage."""
    folder.dashboard(definition)
    project = folder.project
    dashboards = load_dashboards(project).readable
    (widget,) = compile_widgets(dashboards, project.settings)
    return widget.sql(NOW), dataset_calls(dashboards, project.settings)["claims", "d"]


@pytest.mark.parametrize("kind", DATASETS)
@pytest.mark.parametrize("place", places(""))
@pytest.mark.parametrize(
    ("written", "called"),
    [("tax.rate", "prod.tax.rate"), ("rate", "prod.gold.rate"), ("other.tax.rate", "other.tax.rate")],
)
def test_a_formula_calls_a_function_where_its_dataset_would(empty_folder, kind, place, written, called):
    sql, lineage = compiled(empty_folder, places(f"{written}(id)", **DATASETS[kind], **HOME)[place])
    assert f"{called}(id)" in sql.replace("`", "").lower()
    assert lineage == {f"{called}()"}


def test_a_formula_follows_a_use_and_the_deployments_catalog(empty_folder):
    definition = board(data("USE tax; SELECT * FROM claims", **HOME), tile("SUM(rate(id))"))
    assert "`prod`.`tax`.rate(" in compiled(empty_folder, definition)[0].lower()
    fixed = board(data("SELECT * FROM x.y.claims", **HOME), tile("SUM(tax.rate(id))"))
    assert "`prod`.tax.rate(" in compiled(empty_folder, fixed)[0].lower()
    empty_folder.configure(dataset_catalog="dev")
    assert "`dev`.tax.rate(" in compiled(empty_folder, fixed)[0].lower()


def test_a_temporary_function_hides_the_schemas_in_a_formula_too(shown):
    sql = "CREATE TEMPORARY FUNCTION twice(x INT) RETURNS INT RETURN 2 * x; SELECT * FROM claims"
    assert shown(data(sql, schema="gold"), tile("SUM(twice(id))")) == 126


def test_the_dashboards_own_functions_stay_as_they_are(shown):
    since = param("since", picked("now-30d/d", kind="DATE"))
    dataset = data("SELECT * FROM claims WHERE filed >= :since", since, schema="gold")
    assert shown(dataset, tile("SUM(BIN_FLOOR(id, 8))", where="IN_RANGE(id, 1, 16)")) == 24
    assert shown(dataset, tile("SUM(id) AGGREGATE OVER (ORDER BY filed CURRENT)")) == 32


@pytest.mark.parametrize(
    ("sql", "namespace", "sent"),
    [
        (
            "SELECT f(a).b, `g`(a) FROM h(1)",
            Namespace("c", "d"),
            "SELECT `c`.`d`.f(a).b, `c`.`d`.`g`(a) FROM `c`.`d`.h(1)",
        ),
        ("SELECT f(a), s.g(a)", Namespace(None, "d"), "SELECT `d`.f(a), s.g(a)"),
        ("SELECT f(a)", Namespace("c"), "SELECT `c`.`default`.f(a)"),
        ("SELECT f(a)", Namespace(), None),
        ("SELECT /*+ REPARTITION(3) */ st_area(a), builtin.new(a) FROM range(3)", Namespace("c", "d"), None),
    ],
)
def test_a_bare_name_in_a_dataset_is_completed_unless_it_is_built_in(sql, namespace, sent):
    assert compile_source(sql, namespace).sql == (sent or sql)
