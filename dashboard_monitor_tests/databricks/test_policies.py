from contextlib import nullcontext
from datetime import date

import pytest

from dashboard_monitor.engines.interface import Copy
from dashboard_monitor.engines.opening import writing
from dashboard_monitor.errors import QueryError
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import MONDAY, TUESDAY

from .stand_in.objects import function_entry, view_entry

FILTER = {"row_filter": {"function_name": "main.rules.own_region", "input_column_names": ["state"]}}
MASK = {"columns": [{"name": "id"}, {"name": "ssn", "mask": {"function_name": "main.rules.stars"}}]}
INHERITED = {"effective_row_filters": [{"function_name": "main.rules.own_region"}]}
VIEW = {"view_dependencies": {"dependencies": [{"table": {"table_full_name": "main.gold.t"}}]}}
OWN_ROWS = "SELECT * FROM gold.c WHERE current_user() IS NOT NULL"
METRICS = """
source: gold.c  # it's not SQL
filter: "{}"
measures:
  - {{name: total, expr: SUM(amount), comment: Not by current_user()}}
"""
FUNCTIONS = {
    "main.rules.may_see": function_entry("rules.is_admin()", "main.rules.is_admin()"),
    "main.rules.is_admin": function_entry("is_account_group_member('admins')"),
    "main.rules.rate": function_entry("SELECT max(n) FROM gold.t", "main.gold.t"),
    "main.rules.stars": function_entry("repeat('*', length(text))"),
    "main.rules.python": {"routine_body": "EXTERNAL", "routine_definition": "return current_user  # it's Python"},
}
DAYS = {
    "gold.t": {"sql": "SELECT :date AS day, 1 AS n", "incremental": {"column": "day"}},
}


@pytest.mark.parametrize(
    ("policy", "words"), [(FILTER, "a row filter"), (INHERITED, "a row filter"), (MASK, "a mask on ssn")]
)
def test_nothing_that_is_read_through_a_policy_is_stored(workspace, warehouse, policy, words):
    workspace.access.details = {"main.gold.t": policy, "main.gold.v": VIEW}
    for write in (
        lambda: warehouse.copy_tables([Copy("staging.a", "gold.a"), Copy("gold.t", "staging.t")]),
        lambda: warehouse.replace_table("staging.t", "SELECT 1 UNION ALL SELECT * FROM `gold`.`T` WHERE n > 1"),
        lambda: warehouse.replace_table("staging.t", "SELECT * FROM gold.v"),
    ):
        with pytest.raises(QueryError, match=f"main.gold.t has {words}"):
            write()
    assert not workspace.warehouse.sent("INSERT|CREATE")


def test_doctor_warns_and_an_incremental_table_is_held_until_the_monitor_is_exempt(workspace, remote):
    def policies():
        return next(row for row in remote("doctor", "--json").json if row["check"] == "policies")

    workspace.table("gold.t", "SELECT DATE '2026-03-01' AS day, 1 AS n")
    workspace.access.details["main.gold.t"] = FILTER
    remote.configure(tables=DAYS)
    assert (policies()["outcome"], policies()["message"].split(":")[0]) == ("failed", "main.gold.t has a row filter")
    assert "has a row filter" in remote.publish(date(2026, 3, 2))["gold.t"]
    assert len(workspace.engines.history("gold.t")) == 1
    remote.configure({"exempt_from_policies": ["gold.*"]}, tables=DAYS)
    assert policies()["outcome"] == "passed"
    assert remote.publish(date(2026, 3, 2)) == {}
    assert workspace.sql("SELECT SUM(n) FROM gold.t") == [["2"]]


@pytest.mark.parametrize(
    ("view", "words"),
    [
        (view_entry(OWN_ROWS), "main.gold.v asks who is reading it"),
        (view_entry("SELECT if(is_account_group_member('hr'), n, 0) FROM gold.c"), "main.gold.v asks who"),
        (view_entry(METRICS.format("owner = session_user()"), kind="METRIC_VIEW"), "main.gold.v asks who"),
        (view_entry("SELECT * FROM gold.own", "main.gold.own"), "main.gold.own asks who"),
        (view_entry("SELECT 1 WHERE rules.may_see()", "main.rules.may_see()"), "main.rules.is_admin asks who"),
        (view_entry("SELECT rules.rate()", "main.rules.rate()"), "main.gold.t has a row filter"),
        (view_entry(None), "main.gold.v may ask who is reading it .its definition is hidden"),
        (view_entry("SELECT user, 'current_user()' FROM gold.c"), None),
        (view_entry(METRICS.format("amount > 0"), kind="METRIC_VIEW"), None),
        (view_entry("SELECT rules.stars(rules.python())", "main.rules.stars()", "main.rules.python()"), None),
    ],
)
def test_a_view_that_asks_who_is_reading_is_a_policy(workspace, warehouse, view, words):
    workspace.table("gold.v", "SELECT 1 AS n")
    workspace.access.details = FUNCTIONS | {"main.gold.v": view, "main.gold.own": view_entry(OWN_ROWS)}
    workspace.access.details["main.gold.t"] = FILTER
    assert warehouse.varies_by_reader(["gold.v"]) is bool(words)
    with pytest.raises(QueryError, match=words) if words else nullcontext():
        warehouse.replace_table("gold.copy", "SELECT * FROM gold.v")
    assert bool(workspace.warehouse.sent("INSERT|CREATE")) is not bool(words)


def test_a_function_that_the_monitor_cannot_see_inside_may_be_a_policy(workspace, warehouse):
    workspace.table("gold.c", "SELECT 1 AS n")
    workspace.access.details = FUNCTIONS | {"main.gold.v": view_entry("SELECT rules.stars(n)", "main.rules.stars()")}
    workspace.access.grants = {"main": ["USE_CATALOG", "USE_SCHEMA", "SELECT"]}
    assert warehouse.varies_by_reader(["gold.v"])
    with pytest.raises(QueryError, match=r"main\.rules\.stars may ask who is reading it .the monitor needs EXECUTE"):
        warehouse.replace_table("gold.copy", "SELECT * FROM gold.v")


def own_rows(workspace):
    workspace.table("gold.c", "SELECT 1 AS id, 10 AS amount")
    workspace.table("silver.c", "SELECT 1 AS id, 20 AS amount")
    workspace.sql(f"CREATE VIEW IF NOT EXISTS gold.own AS {OWN_ROWS}")
    workspace.access.details["main.gold.own"] = view_entry(OWN_ROWS, "main.gold.c")


def test_a_dashboard_may_read_such_a_view_but_gold_is_built_from_it_only_if_it_is_exempt(workspace, remote):
    own_rows(workspace)
    tables = {"gold.c": {"sql": "SELECT * FROM silver.c"}, "gold.d": {"sql": "SELECT * FROM gold.own"}}
    remote.configure(tables=tables, ledger="ledger.duckdb")
    remote.dashboard(board(data("SELECT * FROM gold.own"), tile("SUM(amount)")))
    (doctor,) = (row for row in remote("doctor", "--json").json if row["check"] == "policies")
    assert doctor["message"].startswith("main.gold.own asks who is reading it:")
    held = remote.publish(MONDAY)
    assert list(held) == ["gold.d"] and "main.gold.own asks who is reading it" in held["gold.d"]
    assert workspace.sql("SELECT amount FROM gold.c") == [["20"]]
    remote.configure({"exempt_from_policies": ["gold.own"]}, tables=tables, ledger="ledger.duckdb")
    assert remote.publish(TUESDAY) == {}
    assert workspace.sql("SELECT amount FROM gold.d") == [["20"]]


@pytest.mark.parametrize("exempt", [[], ["gold.own"]])
def test_the_gates_copy_of_such_a_view_counts_as_the_view(workspace, remote, exempt):
    own_rows(workspace)
    workspace.access.details["main.staging.own"] = view_entry(OWN_ROWS, "main.silver.c")
    remote.configure({"exempt_from_policies": exempt})
    with writing(remote.project) as warehouse:
        warehouse.views.copy("gold.own", "staging.own", {"gold.c": "silver.c"})
        with nullcontext() if exempt else pytest.raises(QueryError, match=r"main\.gold\.own asks who"):
            warehouse.create_table("staging.d", "SELECT * FROM staging.own")
