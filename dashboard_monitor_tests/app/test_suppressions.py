from dashboard_monitor.ledger.suppressions import current_suppressions
from dashboard_monitor_tests.app.conftest import LAST, NOISE, words


def test_one_without_a_scope_a_reason_or_an_owner_is_refused(monitor, web):
    for wrong, field, message in [
        ({"scope.slice": " "}, "scope", "silence everything"),
        ({"reason": " "}, "reason", "required"),
        ({"owner": ""}, "owner", "required"),
        ({"expires": "86400"}, "expires", "YYYY-MM-DD"),
        ({"expires": "2026-02-30"}, "expires", "YYYY-MM-DD"),
        ({"expires": "2026-03-01"}, "expires", "has passed"),
        ({"expires": "20260401"}, "expires", "YYYY-MM-DD"),
        ({"unblocks": "nothing"}, "unblocks", "which is no rule"),
        (
            {"scope.widget": '["claims", "count"]', "scope.dashboard": "volumes"},
            "scope.widget",
            "This one is on claims",
        ),
        ({"scope.widget": "nothing"}, "scope.widget", "Pick one from the list"),
    ]:
        page = web.post("/suppressions/edit", data=NOISE | wrong)
        assert page.status_code == 422 and message in words(page, f"{field}-error"), wrong
    assert current_suppressions(monitor.folder.ledger) == []


def test_scopes_are_offered_from_real_values(monitor, web):
    page = web.get("/suppressions/new")
    assert words(page, "scope.dashboard") == "Any claims volumes"
    assert words(page, "scope.widget") == (
        "Any claims: Billed claims: Claim Count volumes: Claim Count Any dashboard: Claim Count (count)"
    )
    assert "amount" in words(page, "scope.column") and '<option value="NV">' in page.text


def test_the_preview_lists_the_matches_and_saves_nothing(monitor, web):
    matches = words(web.post("/suppressions/edit", data=NOISE | {"action": "preview", "reason": ""}), "matches")
    assert "It matches 1 flag, on 1 of the last 90 nights" in matches and "TX" in matches
    assert current_suppressions(monitor.folder.ledger) == []


def test_the_expired_and_the_idle_are_listed_apart(monitor, web):
    web.post("/suppressions/edit", data=NOISE | {"name": "texas"})
    web.post("/suppressions/edit", data=NOISE | {"name": "nevada", "scope.slice": "NV"})
    page = web.post("/suppressions/edit", data=NOISE | {"name": "over", "expires": LAST})
    for group, name in {"active": "texas", "idle": "nevada", "expired": "over"}.items():
        assert [each for each in ("texas", "nevada", "over") if each in words(page, group).split()] == [name]


def test_one_can_be_edited_deleted_and_brought_back(web, empty_folder):
    web.post("/suppressions/edit", data=NOISE)
    assert 'value="Texas rebills"' in web.get("/suppressions/edit?name=tx").text
    edit = NOISE | {"name": "tx", "based_on": 1, "owner": "billing"}
    edits = edit, edit, edit | {"owner": "another"}
    assert [web.post("/suppressions/edit", data=each).status_code for each in edits] == [200, 200, 409]
    web.post("/suppressions/edit", data=edit | {"based_on": 2, "action": "delete"})
    assert current_suppressions(empty_folder.ledger) == []
    web.post("/history/revert", data={"kind": "suppression", "name": "tx", "version": 3, "based_on": 3})
    assert [each.owner for each in current_suppressions(empty_folder.ledger)] == ["billing"]


def test_the_slice_of_empty_text_is_not_taken_for_every_slice(web, empty_folder):
    web.post("/suppressions/edit", data=NOISE | {"name": "blank", "scope.slice": "(empty)"})
    assert [each.scope.slice for each in current_suppressions(empty_folder.ledger)] == [""]
    assert 'value="(empty)"' in web.get("/suppressions/edit?name=blank").text
