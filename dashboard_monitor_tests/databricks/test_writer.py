from datetime import date, datetime
from decimal import Decimal

import pytest

from dashboard_monitor.engines.interface import Copy
from dashboard_monitor.engines.opening import writing
from dashboard_monitor.errors import QueryError


def rows(*values, columns="a, b"):
    return f"SELECT * FROM VALUES {', '.join(values)} AS t({columns})"


def held(warehouse, table):
    return warehouse.query(f"SELECT * FROM {table} ORDER BY ALL")


def test_each_publish_is_one_more_commit_to_the_same_table_even_when_resent(workspace, warehouse):
    warehouse.replace_table("gold.t", rows("(1, 'x')"))
    warehouse.replace_table("staging.t", rows("(2, 'y')"))
    warehouse.copy_tables([Copy("staging.t", "main.gold.t")])
    assert len(workspace.engines.history("gold.t")) == 2
    workspace.server.fault("drop", "INSERT OVERWRITE")
    warehouse.copy_tables([Copy("staging.t", "gold.t")])
    assert held(warehouse, "gold.t") == [(2, "y")]
    warehouse.replace_table("gold.t", rows("(3, 'z', 4)", columns="a, b, c"))
    assert held(warehouse, "gold.t") == [(3, "z", 4)]
    assert len(workspace.engines.history("gold.t")) == 5
    assert not workspace.warehouse.sent("DROP")


def test_a_failed_write_leaves_the_table_as_it_was(warehouse):
    warehouse.replace_table("gold.t", "SELECT 1D AS a")
    with pytest.raises(QueryError, match="DIVIDE_BY_ZERO"):
        warehouse.replace_table("gold.t", "SELECT 1 / id AS a FROM range(1)")
    assert held(warehouse, "gold.t") == [(1,)]


def test_a_window_is_replaced_by_column_name(workspace, warehouse):
    """Under names of its own, as pysail can confuse a table with an earlier one at the same path."""
    workspace.table("gold.days", rows("(1, 10)", "(2, 20)", "(NULL, 30)"))
    workspace.table("staging.days", rows("(11, 1)", "(21, 2)", columns="b, a"))
    warehouse.copy_tables([Copy("staging.days", "gold.days", "a >= 2")])
    assert held(warehouse, "gold.days") == [(None, 30), (1, 10), (2, 21)]


def test_a_fingerprint_follows_the_content_and_not_its_order(workspace, warehouse):
    def version(query):
        workspace.table("gold.t", query)
        return warehouse.fingerprint("gold.t")

    assert warehouse.fingerprint("gold.t") is None
    first = version(rows("('x', NULL)", "('y', 'y')"))
    assert version(rows("('y', 'y')", "('x', NULL)")) == first
    others = [
        version(rows("(NULL, 'x')", "('y', 'y')")),
        version(rows("('x', NULL)", "('y', 'y')", "('y', 'y')", "('y', 'y')")),
        version(rows("('x', NULL)", "('y', 'y')", columns="a, c")),
        version("SELECT map('k', 1) AS m"),
        version("SELECT map('k', 2) AS m"),
    ]
    assert len({first, *others}) == 6


def test_a_version_is_the_last_commit_that_wrote_rows_and_takes_no_scan(workspace, warehouse):
    warehouse.replace_table("gold.versioned", rows("(1, 'x')", "(2, 'y')"))
    (first,) = warehouse.states(["gold.versioned", "gold.missing"]).values()
    workspace.engines.optimize("gold.versioned")
    assert warehouse.states(["gold.versioned"]) == {"gold.versioned": first}
    warehouse.replace_table("gold.versioned", rows("(1, 'x')", "(2, 'y')"))
    second = warehouse.states(["gold.versioned"])["gold.versioned"]
    assert (first.rows, first.earlier_version, second.earlier_version) == (2, None, first.version)
    assert second.version != first.version and not workspace.warehouse.sent("xxhash64")


def test_a_view_has_no_history_and_is_known_by_its_rows(workspace, warehouse):
    workspace.table("gold.under", rows("(1, 'x')"))
    workspace.sql("CREATE VIEW IF NOT EXISTS gold.over AS SELECT * FROM gold.under")
    assert warehouse.states(["gold.over", "gold.under"])["gold.over"].version == warehouse.fingerprint("gold.under")
    assert list(warehouse.recorded_states(["gold.over", "gold.under"])) == ["gold.under"]


def test_only_a_managed_table_is_cloned_without_copying_it(workspace, warehouse):
    for kind in ("MANAGED", "EXTERNAL"):
        workspace.table(f"gold.{kind.lower()}", rows("(1, 'x')"))
        workspace.access.details[f"main.gold.{kind.lower()}"] = {"table_type": kind}
        warehouse.clone_table(f"gold.{kind.lower()}", f"staging.{kind.lower()}")
        assert held(warehouse, f"staging.{kind.lower()}") == [(1, "x")]
    assert {each.sql.rpartition(" ")[2] for each in workspace.warehouse.sent("SHALLOW CLONE")} == {"`gold`.`managed`"}


@pytest.mark.parametrize("kind", ["MATERIALIZED_VIEW", "STREAMING_TABLE"])
def test_gold_that_cannot_be_overwritten_is_refused_before_anything_is_staged(workspace, remote, kind):
    workspace.access.details["main.gold.t"] = {"table_type": kind}
    remote.configure(tables={"gold.t": {"sql": "SELECT 1 AS a"}}, ledger="ledger.duckdb")
    reason = remote.publish(date(2026, 3, 1))["gold.t"]
    assert f"is a {kind.lower().replace('_', ' ')}, which cannot be overwritten. Give it another name" in reason
    assert not workspace.warehouse.sent("CREATE|INSERT")


def test_listing_and_dropping(workspace, warehouse):
    assert warehouse.list_tables("staging") == []
    warehouse.drop_table("staging.t")
    workspace.table("staging.t", "SELECT 1 AS a")
    warehouse.query("CREATE OR REPLACE TEMPORARY VIEW of_the_session AS SELECT 1 AS a")
    assert warehouse.list_tables("main.staging") == ["t"]
    warehouse.drop_table("staging.t")
    assert warehouse.list_tables("staging") == []


def test_files_load_through_a_volume_that_is_left_empty(workspace, remote, warehouse):
    (remote.root / "_a.csv").write_text('code;the note;n;at\n007;"say ""hi"";\nbye";1,50;2026-03-01 09:00\n')
    (remote.root / "b.csv").write_text("code,the note,n,at\n8,,2.25,2026-03-01T09:00+01:00\n")
    remote.configure(tables={"bronze.t": {"files": "*.csv"}})
    workspace.server.fault("drop", "PUT ")
    remote.publish(date(2026, 3, 1))
    assert held(warehouse, "bronze.t") == [
        ("007", 'say "hi";\nbye', Decimal("1.50"), datetime(2026, 3, 1, 9)),
        ("8", None, Decimal("2.25"), datetime(2026, 3, 1, 8)),
    ]
    assert warehouse.describe("SELECT at FROM bronze.t")[0].type == "timestamp"
    assert workspace.warehouse.sent("columnMapping")
    assert not list(workspace.engines.folder.glob("Volumes/*/*/*/*"))


def test_an_error_quotes_no_hidden_value(workspace, remote):
    workspace.table("silver.t", "SELECT 'ann@example.com' AS email")
    remote.configure(profile={"hide_values": ["email"]})
    with writing(remote.project) as warehouse, pytest.raises(QueryError, match="CAST_INVALID_INPUT") as raised:
        warehouse.query("SELECT CAST(email AS INT) FROM silver.t")
    assert "ann@" not in str(raised.value)
