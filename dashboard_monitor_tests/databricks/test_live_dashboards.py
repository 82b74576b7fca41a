import shutil

import pytest

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.errors import EngineError
from dashboard_monitor_tests.builders import board, data, tile


def version(name):
    return board(data(), tile("COUNT(*)", name))


def monitored(folder, **options):
    """Each dashboard's name, and which version of it is monitored."""
    return {one.name: one.widgets[0].name for one in load_dashboards(folder.project, **options).readable}


@pytest.fixture
def live(remote):
    """With the ledger in a file, which is quicker."""

    def watch(*entries):
        remote.configure(dashboards=list(entries), ledger="ledger.duckdb")
        return remote

    return watch


def test_dashboards_are_found_by_id_name_and_folder(workspace, live):
    places = ["/Other", "/Other", "/Other", "/Team", "/Team/Deep/Deeper", "/Other"]
    for number, folder in enumerate(places):
        workspace.lakeview.publish(f"id{number}", version(f"v{number}"), name=f"Board {number}", folder=folder)
    folder = live({"id": "id0"}, {"name": "Board 5"}, {"folder": "/Team"}, {"id": "id3", "as": "claims"}, "*.json")
    folder.dashboard(version("file"), "local")
    assert monitored(folder) == {"Board 0": "v0", "Board 5": "v5", "claims": "v3", "Board 4": "v4", "local": "file"}


def test_two_of_one_name_are_told_apart_in_a_folder_and_refused_by_name(workspace, live):
    workspace.lakeview.publish("b", version("first"), name="Sales", folder="/Team/x")
    folder = live({"folder": "/Team"})
    assert monitored(folder) == {"Sales": "first"}
    workspace.lakeview.publish("a", version("second"), name="Sales", folder="/Team/y")
    assert monitored(folder) == {"Sales": "first", "Sales (a)": "second"}
    assert "give an id (b, a)" in load_dashboards(live({"name": "Sales"}).project).problems["Sales"]


def test_the_published_version_is_monitored_until_an_edit_is_published(workspace, live):
    folder = live({"id": "d"})
    workspace.lakeview.publish("d", version("one"), name="Claims")
    assert monitored(folder) == {"Claims": "one"}
    workspace.lakeview.save("d", version("one"), name="Renamed")
    assert load_dashboards(folder.project).drafts == []
    workspace.lakeview.save("d", version("two"))
    found = load_dashboards(folder.project)
    assert (monitored(folder), found.problems) == ({"Claims": "one"}, {})
    assert [(draft.name, draft.caveat) for draft in found.drafts] == [("Claims", None)]
    workspace.lakeview.publish("d")
    assert (monitored(folder), load_dashboards(folder.project).drafts) == ({"Claims": "two"}, [])
    workspace.lakeview.publish("d", version("unseen"))
    workspace.lakeview.save("d", version("four"))
    assert monitored(folder) == {"Claims": "two"}
    assert "older version" in load_dashboards(folder.project).drafts[0].caveat


def test_a_machine_without_the_cache_gets_the_published_version_from_delta(workspace, remote):
    remote.configure(dashboards=[{"id": "d"}])
    workspace.lakeview.publish("d", version("${one}"))
    load_dashboards(remote.project)
    workspace.lakeview.save("d", version("two"))
    shutil.rmtree(remote.root / ".monitor")
    assert monitored(remote) == {"d": "${one}"}


def test_a_draft_is_never_monitored(workspace, live):
    workspace.lakeview.save("new", version("draft"))
    workspace.lakeview.publish("edited", version("unseen"))
    workspace.lakeview.save("edited", version("draft"))
    found = load_dashboards(live({"folder": "/Shared"}).project)
    assert (found.readable, found.problems) == ([], {})
    assert ["not monitored" in draft.caveat for draft in found.drafts] == [True, True]


def test_one_that_is_deleted_forbidden_or_broken_is_a_problem_for_itself_alone(workspace, live):
    for name in ("sound", "trashed", "forbidden"):
        workspace.lakeview.publish(name, version(name), name=name.title(), folder="/Other")
    for name in ("stays", "goes"):
        workspace.lakeview.publish(name, version(name), folder="/Team")
    workspace.lakeview.publish("broken", {"not": "a dashboard"}, folder="/Team")
    ids = [{"id": name} for name in ("sound", "trashed", "forbidden", "absent")]
    folder = live(*ids, {"folder": "/Team"}, {"folder": "/Nowhere"}, {"name": "Nameless"})
    load_dashboards(folder.project)
    workspace.lakeview.trash("trashed")
    workspace.lakeview.trash("goes")
    workspace.lakeview.forbidden.add("forbidden")
    assert monitored(folder) == {"Sound": "sound", "stays": "stays"}
    problems = load_dashboards(folder.project).problems
    expected = {
        "Trashed": "in the trash",
        "Forbidden": "do not have permission",
        "absent": "Unable to find",
        "goes": "deleted, hidden or moved from /Team",
        "broken": "not an AI/BI dashboard",
        "/Nowhere": "doesn't exist",
        "Nameless": "is named Nameless",
    }
    assert {name: expected.get(name, "?") in problem for name, problem in problems.items()} == dict.fromkeys(
        expected, True
    )


def test_the_cache_needs_no_workspace_and_never_hides_an_outage(workspace, live, monkeypatch):
    folder = live({"id": "d"})
    assert monitored(folder, offline=True) == {}
    workspace.lakeview.publish("d", version("one"))
    load_dashboards(folder.project)
    workspace.server.requests.clear()
    assert monitored(folder, offline=True) == {"d": "one"}
    assert not workspace.server.requests
    monkeypatch.setenv("DATABRICKS_TOKEN", "dummy-revoked")
    with pytest.raises(EngineError, match="Credential"):
        load_dashboards(folder.project)


def test_one_that_was_renamed_before_it_was_seen_is_monitored_with_a_caveat(workspace, live):
    folder = live({"id": "d"})
    workspace.lakeview.publish("d", version("one"), name="Untitled")
    workspace.lakeview.rename("d", "Claims")
    assert monitored(folder) == {"Claims": "one"}
    workspace.lakeview.save("d", version("two"))
    shutil.rmtree(folder.root / ".monitor")
    assert monitored(folder) == {"Claims": "one"}
    assert "renamed before" in load_dashboards(folder.project).drafts[0].caveat
    workspace.lakeview.publish("d")
    assert (monitored(folder), load_dashboards(folder.project).drafts) == ({"Claims": "two"}, [])
