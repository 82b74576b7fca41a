from datetime import date

import pytest

from dashboard_monitor.engines.interface import Copy
from dashboard_monitor.errors import QueryError

FILTER = {"row_filter": {"function_name": "main.rules.own_region", "input_column_names": ["state"]}}
MASK = {"columns": [{"name": "id"}, {"name": "ssn", "mask": {"function_name": "main.rules.stars"}}]}
INHERITED = {"effective_row_filters": [{"function_name": "main.rules.own_region"}]}
VIEW = {"view_dependencies": {"dependencies": [{"table": {"table_full_name": "main.gold.t"}}]}}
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
