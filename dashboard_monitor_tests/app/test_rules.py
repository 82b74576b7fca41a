"""Editing rules, and the history of those edits."""

from concurrent.futures import ThreadPoolExecutor

from dashboard_monitor.ledger.changes import differences_from_file
from dashboard_monitor.ledger.rules import seed_rules
from dashboard_monitor.ledger.suppressions import save_suppression
from dashboard_monitor.ledger.versions import audit_trail
from dashboard_monitor.model.decisions import RuleVersion
from dashboard_monitor.night.hindsight import backtest_edit
from dashboard_monitor.project.rules import Rule, Suppression
from dashboard_monitor_tests.app.conftest import LAST, ME, TILE_BAND, rules_of, words
from dashboard_monitor_tests.builders import tile

JUMP = TILE_BAND | {"name": "jump", "based_on": 0, "test": "threshold", "threshold": "20"}


def test_a_bad_value_is_told_beside_its_field_and_nothing_typed_is_lost(monitor, web):
    before = rules_of(monitor.folder)
    for wrong, field, message in [
        ({"threshold": "ten"}, "threshold", "Enter a number"),
        ({"threshold": "-1"}, "threshold", "greater than or equal to 0"),
        ({"threshold": "nan"}, "threshold", "finite"),
        ({"threshold": ""}, "threshold", "required"),
        ({"test": "band", "band.width": "0"}, "band.width", "greater than 0"),
        ({"test": "range", "min": "5", "max": "1"}, "max", "below min"),
        ({"test": "range"}, "min", "lowest value"),
        ({"test": "band", "type": "CONSISTENCY"}, "test", "takes a threshold"),
        ({"test": "none"}, "test", "exactly one of"),
        ({"type": "DRIFT", "watch": "columns"}, "test", "takes no threshold"),
        ({"type": "FAILURE"}, "type", "take no rules"),
        ({"type": "DRAFT"}, "type", "take no rules"),
        ({"overrides": "jump"}, "overrides", "override itself"),
        ({"severity": "loud"}, "severity", "'info', 'high' or 'critical'"),
        ({"scope.dashboard": "clams"}, "scope.dashboard", "No dashboard is named 'clams'"),
        ({"scope.slice": "TX"}, "scope.slice", "would match nothing"),
        ({"overrides": "nothing"}, "overrides", "which is no rule"),
        ({"overrides": "slice-band"}, "overrides", "jump cannot override slice-band"),
        ({"name": "tile-band"}, "name", "is taken"),
        ({"name": " "}, "name", "required"),
    ]:
        page = web.post("/rules/edit", data=JUMP | wrong)
        assert page.status_code in (409, 422) and message in words(page, f"{field}-error"), wrong
        assert all(f'value="{typed.strip()}"' in page.text for typed in wrong.values()), wrong
    assert rules_of(monitor.folder) == before


def test_a_threshold_of_zero_is_kept(web, empty_folder):
    web.post("/rules/edit", data=JUMP | {"threshold": "0", "name": "a/b & c"})
    assert rules_of(empty_folder)["a/b & c"].threshold == 0
    assert 'name="threshold" aria-describedby="threshold-hint" value="0"' in web.get("/rules/edit?name=a/b+%26+c").text


def test_the_backtest_compares_nights_and_saves_nothing(monitor, web):
    before = rules_of(monitor.folder)

    def tried(form):
        return words(web.post("/rules/edit", data=form | {"action": "backtest"}), "backtest")

    wider = tried(TILE_BAND | {"band.min_percent": "60"})
    assert "Now: 1 of 16 nights would have alerted With this edit: 0 of 16 nights" in wider
    assert "2026-03-10 1 flag quiet Billed is 18,000" in wider
    assert "Now: not judged by this rule With this edit: 1 of 16" in tried(JUMP)
    in_its_place = JUMP | {"threshold": "60", "overrides": "tile-band"}
    assert "Now: 1 of 16 nights would have alerted With this edit: 0 of 16" in tried(in_its_place)
    assert rules_of(monitor.folder) == before


def test_the_backtest_of_an_unchanged_rule_agrees_with_what_the_nights_raised(monitor):
    monitor.show(tile("COUNT(*) + 7", "count", title="Claim Count"))
    monitor.next()
    project, ledger = monitor.folder.project, monitor.folder.ledger
    for name in ("tiles-agree", "tile-band", "slice-band", "mean-band"):
        raised = sorted((flag.date, flag.message) for flag in monitor.folder.flags(rule=name))
        assert raised, name
        for side in backtest_edit(project, ledger, rules_of(monitor.folder)[name], nights=3):
            assert sorted((flag.date, flag.message) for flag in side.flags) == raised


def test_a_backtest_that_runs_out_of_time_says_what_it_left_out(monitor, web, monkeypatch):
    monkeypatch.setattr("dashboard_monitor.app.pages.rule_editor.BACKTEST_SECONDS", 0)
    monkeypatch.setattr("dashboard_monitor.night.hindsight.SERIES_PER_BATCH", 1)
    assert "no time for 1 dashboard, from volumes on" in words(
        web.post("/rules/edit", data=JUMP | {"action": "backtest"})
    )
    assert "no time" not in words(web.post("/rules/edit", data=JUMP | {"action": "backtest-all"}), "backtest")


def test_a_rule_becomes_blocking_only_after_its_backtest(web, empty_folder):
    stopped = web.post("/rules/edit", data=TILE_BAND | {"blocking": "on"})
    assert "untested rather than quiet" in words(stopped) and not rules_of(empty_folder)["tile-band"].blocking
    tried = stopped.text.partition('name="tried" value="')[2].partition('"')[0]
    web.post("/rules/edit", data=TILE_BAND | {"blocking": "on", "tried": tried, "band.width": "1"})
    assert not rules_of(empty_folder)["tile-band"].blocking
    web.post("/rules/edit", data=TILE_BAND | {"blocking": "on", "tried": tried})
    assert rules_of(empty_folder)["tile-band"].blocking


def test_the_second_editor_is_told_what_the_first_changed(web, empty_folder):
    web.post("/rules/edit", data=TILE_BAND | {"band.width": "5"})
    second = web.post("/rules/edit", data=TILE_BAND | {"band.width": "9"})
    assert second.status_code == 409 and f"{ME} changed this while you were editing (band.width: 3.5 → 5)" in words(
        second
    )
    assert 'value="9"' in second.text and 'name="based_on" value="1"' in second.text
    assert web.post("/rules/edit", data=TILE_BAND | {"action": "delete"}).status_code == 409
    assert web.post("/rules/switch", data={"name": "tile-band", "based_on": 1, "to": "off"}).status_code == 409
    assert rules_of(empty_folder)["tile-band"] == Rule(name="tile-band", type="ANOMALY", band={"width": 5})


def test_of_simultaneous_edits_none_is_lost_silently(web, empty_folder):
    web.get("/rules")

    def save(width):
        return web.post("/rules/edit", data=TILE_BAND | {"band.width": width}, follow_redirects=False).status_code

    with ThreadPoolExecutor(4) as pool:
        statuses = dict(zip(range(5, 9), pool.map(save, range(5, 9)), strict=True))
    assert sorted(statuses.values()) == [303, 409, 409, 409]
    assert statuses[rules_of(empty_folder)["tile-band"].band.width] == 303


def test_a_type_switched_off_raises_nothing_and_comes_back_as_it_was(monitor, web):
    before = rules_of(monitor.folder)
    web.post("/rules/switch-type", data={"type": "ANOMALY", "to": "off"})
    types = {flag.type for flag in monitor.again()}
    assert "ANOMALY" not in types and "SLICE_DEVIATION" in types
    web.post("/rules/switch-type", data={"type": "ANOMALY", "to": "on"})
    assert rules_of(monitor.folder) == before and not before["night-over-night"].enabled
    assert web.post("/rules/switch-type", data={"type": "FAILURE", "to": "off"}).status_code == 400


def test_the_file_never_undoes_an_edit_and_the_difference_is_shown(web, empty_folder):
    web.post("/rules/edit", data=TILE_BAND | {"severity": "critical"})
    web.post("/rules/edit", data={"name": "mean-band", "based_on": 1, "action": "delete"})
    web.post("/rules/edit", data=JUMP)
    assert differences_from_file(empty_folder.ledger, empty_folder.project.seed_rules) == {
        "jump": "is in force, but is not in the file.",
        "mean-band": f"is in the file, but {ME} deleted it.",
        "tile-band": "differs (file → in force): severity: high → critical.",
    }
    assert "3 rules differ from rules/alert_rules.yaml" in words(web.get("/rules"))
    assert "2 rules differ" in words(web.post("/rules/use-file", data={"name": "mean-band", "based_on": 2}))


def test_history_reverts_an_edit_an_addition_and_a_deletion(web, empty_folder):
    web.get("/rules")
    before = rules_of(empty_folder)
    web.post("/rules/edit", data=TILE_BAND | {"band.width": "5"})
    web.post("/rules/edit", data=JUMP)
    web.post("/rules/edit", data={"name": "mean-band", "based_on": 1, "action": "delete"})
    assert "Edited rule tile-band band.width: 3.5 → 5 If reverted: band.width: 5 → 3.5 Revert" in words(
        web.get("/history")
    )
    for name, version in [("tile-band", 2), ("jump", 1), ("mean-band", 2)]:
        form = {"kind": "rule", "name": name, "version": version, "based_on": version}
        assert [web.post("/history/revert", data=form).status_code for _ in range(2)] == [200, 200]
    assert rules_of(empty_folder) == before
    assert len(audit_trail(empty_folder.ledger, RuleVersion, "tile-band")) == 3
    assert web.post("/history/revert", data=form | {"version": 9}).status_code == 404


def test_an_edit_that_a_later_one_rests_on_cannot_be_reverted(web, empty_folder):
    for based_on, width in enumerate((6, 20), start=1):
        web.post("/rules/edit", data=TILE_BAND | {"band.width": width, "based_on": based_on})
    assert words(web.get("/history")).count("If reverted") == 1
    form = {"kind": "rule", "name": "tile-band", "version": 2, "based_on": 3}
    assert web.post("/history/revert", data=form).status_code == 409
    assert web.post("/history/revert", data=form | {"based_on": 2}).status_code == 409
    assert rules_of(empty_folder)["tile-band"].band.width == 20


def test_the_list_gives_all_that_decides_whether_a_rule_is_broken(browse, empty_folder):
    rules = [
        {"name": "a", "type": "ANOMALY", "band": {"width": 6, "min_absolute": 500}, "direction": "down"},
        {"name": "b", "type": "DRIFT", "max": 0.5},
        {"name": "c", "type": "RESTATEMENT", "settles_after": 3},
    ]
    empty_folder.rules("alert_rules", {"rules": rules, "built_in": True})
    listed = words(browse("/rules"))
    for line in (
        "a Falls out of a band of 6 deviations, by over 4% and 500 (40% while learning)",
        "b Null rate: goes above 0.5%",
        "c Changes at all, 3 days after its period ends",
        "Duplicates: rises out of a band of 3.5 deviations, by over 4% and 10 points (30 points while learning)",
    ):
        assert line in listed


def test_a_stored_override_that_does_nothing_is_pointed_out_and_not_exported(web, empty_folder):
    seed_rules(empty_folder.ledger, [Rule(name="old", type="ANOMALY", max=1, overrides=["slice-band"])])
    assert "In place of slice-band, which has no effect" in words(web.get("/rules"))
    assert "overrides" not in web.get("/history/alert_rules.yaml").text


def test_the_export_is_a_rules_file_that_matches_the_ledger(web, empty_folder):
    calendar = [{"name": "Christmas", "every_year": ["12-25"]}]
    empty_folder.rules("alert_rules", {"calendar": calendar})
    web.post("/rules/edit", data=JUMP | {"name": "no: #1", "overrides": "three-sigma", "scope.slice": ""})
    web.post("/rules/edit", data={"name": "three-sigma", "based_on": 1, "action": "delete"})
    exported = web.get("/history/alert_rules.yaml").text
    (empty_folder.root / "rules" / "alert_rules.yaml").write_text(exported)
    assert differences_from_file(empty_folder.ledger, empty_folder.project.seed_rules) == {
        "no: #1": "differs (file → in force): overrides: none → three-sigma."
    }
    assert "Christmas" in exported


def test_a_backtest_names_the_suppressions_that_hide_flags_and_ignores_those_that_have_expired(monitor, web):
    def backtest(expires, based_on):
        given = {"name": "promo", "scope": {"widget": "billed"}, "reason": "A sale", "owner": ME, "expires": expires}
        save_suppression(monitor.folder.ledger, Suppression.model_validate(given), author=ME, based_on=based_on)
        # The same form twice would be taken for a double click.
        form = TILE_BAND | {"action": "backtest", "band.width": 4 + based_on}
        return words(web.post("/rules/edit", data=form), "backtest")

    lasting, expired = backtest(None, 0), backtest(LAST, 1)
    assert "Now: 0 of 16" in lasting and "suppressed by promo" in lasting
    assert "Now: 1 of 16" in expired and "promo" not in expired
