"""`diff` on edits that take a widget out from under a row filter."""

import pytest

from dashboard_monitor_tests.builders import board, data, tile

from .conftest import CLAIM_ROWS
from .stand_in.server import VIEWER_ID, VIEWER_SECRET, VIEWER_TOKEN
from .test_policies import FILTER, MASK

FILTERED, OPEN = "SELECT * FROM gold.claims", "SELECT * FROM silver.claims"
TEXAS = {"texas": {"client_id_env": "VIEWER_ID", "client_secret_env": "VIEWER_SECRET"}}
SUM = tile("SUM(id)")


@pytest.fixture
def diff(workspace, remote, claims, monkeypatch):
    workspace.table("silver.claims", CLAIM_ROWS)
    workspace.table("gold.people", "SELECT 1 AS id, 'x' AS ssn")
    workspace.access.details = {"main.gold.claims": FILTER, "main.gold.people": MASK}
    workspace.warehouse.row_filters[VIEWER_TOKEN] = {"gold.claims": "state = 'TX'"}
    monkeypatch.setenv("VIEWER_ID", VIEWER_ID)
    monkeypatch.setenv("VIEWER_SECRET", VIEWER_SECRET)

    def run(old, new):
        return remote("diff", remote.dashboard(old, "old"), remote.dashboard(new, "new"), "--accept", "w", "--json")

    return run


@pytest.mark.parametrize("viewers", [TEXAS, {}], ids=["a principal", "no viewers"])
def test_an_edit_that_leaves_a_row_filter_behind_is_exposed(remote, diff, viewers):
    remote.configure(viewers=viewers)
    for sql, why in [
        (OPEN, "no longer depends on who is viewing"),
        (f"{OPEN} WHERE id IN (SELECT id FROM gold.people)", "no longer reads gold.claims"),
        (f"{FILTERED} UNION {OPEN}", "now reads silver.claims too"),
    ]:
        done = diff(board(data(FILTERED), SUM), board(data(sql), SUM))
        assert done.code == 1 and {(row["exposed"], why in row["cause"]) for row in done.json} == {(True, True)}, sql
        assert {row["viewer"]: row["old_value"] for row in done.json} == {None: 63} | dict.fromkeys(viewers, 37)


def test_an_edit_that_stays_under_a_row_filter_needs_only_accept(remote, diff):
    remote.configure(viewers=TEXAS)
    done = diff(board(data(FILTERED), SUM), board(data(f"{FILTERED} WHERE id > 1"), SUM, tile("MAX(id)", "more")))
    assert done.code == 0 and not any(row["exposed"] for row in done.json)
    assert {row["viewer"]: row["new_value"] for row in done.json if row["widget"] == "w"} == {None: 62, "texas": 36}


def test_a_mask_does_not_stand_in_for_a_condition_on_the_viewer(remote, diff):
    remote.configure(viewers=TEXAS | {"x": {"external_value": "x"}})
    own = data("SELECT * FROM gold.people WHERE ssn = __aibi_external_value")
    everyone = data("SELECT * FROM gold.people", name="all")
    done = diff(board(own, SUM), board([own, everyone], SUM, tile("SUM(id)", "more", on="all")))
    assert done.code == 1 and {(row["widget"], row["exposed"]) for row in done.json} == {("more", True)}
