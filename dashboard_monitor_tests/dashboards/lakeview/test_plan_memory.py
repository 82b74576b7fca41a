"""A dashboard is read and planned once, until something that decides its plans changes."""

from dashboard_monitor.dashboards.lakeview.files import read_dashboard
from dashboard_monitor.engines.interface import Column
from dashboard_monitor.project.settings import Deployment
from dashboard_monitor.sql.syntax import show
from dashboard_monitor_tests.builders import bars, board, data, param, picked, tile


def plan_of(path, deployment=None, describe=None, variables=None):
    return read_dashboard(path, variables).tiles(deployment or Deployment(), describe)[-1].plan


def test_an_unchanged_file_keeps_its_plans_and_an_edited_one_does_not(folder):
    path = folder.dashboard(board(data(), tile("SUM(id)")))
    assert plan_of(path) is plan_of(path)
    assert show(plan_of(folder.dashboard(board(data(), tile("MAX(id)")))).value) == "MAX(id)"


def test_plans_follow_variables_and_the_deployment(folder):
    path = folder.dashboard(board(data("SELECT * FROM ${table}"), tile("SUM(id)")))
    for table, schema in (("a", "x"), ("b", "x"), ("b", "y")):
        plan = plan_of(path, Deployment(dataset_schema=schema), variables={"table": table})
        assert plan.source.tables == {f"{schema}.{table}"}


def test_plans_follow_a_parameter_that_only_a_formula_uses(folder):
    path = folder.dashboard(
        board(data("SELECT * FROM gold.claims", param("n", picked("1", kind="INTEGER"))), tile("MAX(:n)"))
    )
    seven, eight = (show(plan_of(path, Deployment(parameter_sets={"other": {"n": n}})).value) for n in "78")
    assert ("7" in seven, "8" in eight) == (True, True)


def test_a_new_column_takes_the_place_of_a_calculation(folder):
    path = folder.dashboard(board(data(calculations={"net": "amount - 1"}), tile("SUM(net)")))
    for column, formula in (("amount", "SUM(amount - 1)"), ("net", "SUM(net)"), ("amount", "SUM(amount - 1)")):
        assert show(plan_of(path, describe=lambda source, name=column: [Column(name, "int")]).value) == formula


def test_a_chart_is_planned_again_when_its_columns_change(folder):
    dashboard = read_dashboard(folder.dashboard(board(data(), bars("filed", "SUM(id)"))))

    def planned(filed):
        return dashboard.charts(Deployment(), lambda source: [Column("filed", filed), Column("id", "int")])[0].plan

    assert planned("string") is planned("string")
    assert planned("string") is not planned("date")
