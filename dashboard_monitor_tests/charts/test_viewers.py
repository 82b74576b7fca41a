import pytest

from dashboard_monitor.model.runs import COLLECTORS
from dashboard_monitor_tests.builders import bars, board, data, line, tile
from dashboard_monitor_tests.charts.conftest import SO_FAR
from dashboard_monitor_tests.conftest import NOW

MINE = "state = __aibi_external_value"
TENANTS = ("TX", "CA", "O'Hi", "nobody", "no one")
ESCAPED = {"O'Hi": "O\\'Hi"}


@pytest.mark.parametrize(
    ("sql", "most_statements"),
    [
        (f"SELECT * FROM gold.claims WHERE id > 0 AND {MINE}", 4),
        (
            f"WITH own AS (SELECT * FROM gold.claims WHERE {MINE}) SELECT status, SUM(id) id FROM own GROUP BY 1",
            4,
        ),
        (f"SELECT status, id FROM gold.claims WHERE {MINE} ORDER BY id DESC LIMIT 2", 4),
        (f"SELECT status, ROW_NUMBER() OVER (ORDER BY id) AS id FROM gold.claims WHERE {MINE}", 4),
        (f"SELECT 'all' AS status, COUNT(*) AS id FROM gold.claims WHERE {MINE}", 7),
        (f"SELECT * FROM (SELECT 'all' AS status, COUNT(*) AS id FROM gold.claims WHERE {MINE}) WHERE id < 2", 10),
        (f"SELECT * FROM gold.claims WHERE {MINE} OR id = 8", 10),
        (
            f"SELECT status, b.id FROM gold.claims LEFT JOIN (SELECT id FROM gold.claims WHERE {MINE}) b USING (id)",
            10,
        ),
    ],
)
def test_each_tenant_gets_what_their_own_query_gives(folder, statements, sql, most_statements):
    def computed(sql):
        file = folder.dashboard(board(data(sql), tile("SUM(id)"), bars("status", "SUM(id)")))
        tiles, charts = (folder(name, file, "--now", NOW, "--json").json for name in ("tiles", "charts"))
        return [(one["value"], other["marks"]) for one, other in zip(tiles, charts, strict=True)]

    folder.configure(viewers={name: {"external_value": name} for name in TENANTS})
    alone = [computed(sql.replace("__aibi_external_value", f"'{ESCAPED.get(name, name)}'"))[0] for name in TENANTS]
    statements.clear()
    together = computed(sql)
    assert sorted(together, key=str) == sorted(alone, key=str)
    assert len(statements) <= most_statements


def test_users_and_groups_are_bound(folder):
    folder.configure(
        viewers={"a": {"user": "TX"}, "b": {"user": "x", "groups": ["all"]}, "c": {"external_value": "TX"}}
    )
    sql = "SELECT * FROM gold.claims WHERE state = current_user() OR is_account_group_member('all')"
    found = folder("tiles", folder.dashboard(board(data(sql), tile("SUM(id)"))), "--json").json
    assert {row["viewer"]: row["value"] for row in found} == {"a": 37, "b": 63}


def test_with_no_viewer_it_says_what_to_add(shown):
    assert shown(data(f"SELECT * FROM gold.claims WHERE {MINE}"), tile("SUM(id)")) == (
        "unsupported: its rows depend on who is viewing: "
        "add a viewer with `external_value` under `viewers` in monitor.yaml"
    )


def test_a_flag_names_its_viewer_and_outlasts_a_list_that_fails(business):
    business.folder.sql("CREATE TABLE gold.tenants AS SELECT DISTINCT state FROM gold.daily")
    business.folder.configure(viewers={"all": {"query": "SELECT state FROM gold.tenants"}})
    business.show(line("MONTH"), sql=f"{SO_FAR} AND {MINE}")
    assert business.next(COLLECTORS) == []
    business.scale("state = 'NV' AND day = '2025-11-03'", 2)
    assert [(flag.type, flag.viewer) for flag in business.next(COLLECTORS)] == [("RESTATEMENT", "NV")]
    business.folder.sql("DELETE FROM gold.tenants")
    assert [(flag.type, flag.cause) for flag in business.next(COLLECTORS)] == [
        ("FAILURE", "the viewers all could not be listed: it gives no viewers")
    ]
    assert business.endings == []
    business.folder.sql("INSERT INTO gold.tenants VALUES ('NV')")
    assert [flag.type for flag in business.next(COLLECTORS)] == ["RESTATEMENT"]
    assert [ending.kind for ending in business.endings] == ["recovered"]


@pytest.mark.parametrize("viewers", [{}, {"tx": {"external_value": "TX"}, "ca": {"external_value": "CA"}}])
def test_diff_fails_when_an_edit_drops_the_tenants_filter(folder, viewers):
    folder.configure(viewers=viewers)
    old = folder.dashboard(board(data(f"SELECT * FROM gold.claims WHERE {MINE}"), tile("SUM(id)")), "old")
    done = folder("diff", old, folder.dashboard(board(data(), tile("SUM(id)")), "new"), "--json")
    assert done.code == 1
    assert [(row["viewer"], row["change"]) for row in done.json] == [
        (name, "moved") for name in sorted(viewers) or [None]
    ]
