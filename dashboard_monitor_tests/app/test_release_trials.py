"""The trial of held rows tells of all that a release would change."""

from dashboard_monitor.model.results import Result
from dashboard_monitor_tests.app.conftest import words
from dashboard_monitor_tests.app.test_holds import decision
from dashboard_monitor_tests.builders import bars, board, data, line, tile
from dashboard_monitor_tests.gate.conftest import MONDAY, TUESDAY, WEDNESDAY, Lake
from dashboard_monitor_tests.gate.test_earlier_tiles import CAP, YESTERDAY, gated, spend_on, start
from dashboard_monitor_tests.monitor import Monitor

REVIEW = "/holds/release?table=gold.days"


def test_a_tile_gate_hold_can_be_tried_for_the_flags_and_charts_that_it_does_not_list(empty_folder, web):
    lake, rules = Lake(empty_folder), [CAP | {"scope": {"dashboard": "claims"}}]
    rules += [{"name": "jump", "type": "ANOMALY", "threshold": 30, "scope": {"widget": "Revenue"}}]
    rules += [{"name": "note", "type": "ANOMALY", "threshold": 1, "severity": "info"}]
    start(lake, first=None)
    lake.folder.rules("alert_rules", {"rules": rules})
    datasets = [data(f"SELECT * FROM gold.days WHERE {YESTERDAY}"), data("SELECT * FROM gold.days", name="all")]
    widgets = tile("SUM(amount)", title="Revenue"), bars("state", name="States"), line("DAY", name="Daily", on="all")
    lake.folder.dashboard(board(datasets, *widgets), "exec")
    lake.folder.sql(f"INSERT INTO silver.days VALUES ('{MONDAY}', 'CA', 2)")
    for night in (MONDAY, TUESDAY):
        gated(lake, night)
        Monitor(lake.folder, night).again()

    review, recorded = web.get(REVIEW), len(lake.folder.ledger.select(Result))
    assert "so other numbers may change too. Spend on claims would go from 12 to 20" in words(review, "breaks")
    assert "Show what each widget would become" in words(review)
    trial = words(web.post("/holds/try", data=decision(review)), "breaks")
    assert "would raise 2 flags above info" in trial and "exec : Revenue is 20" in trial
    assert "States 12 over 2 marks on 2026-03-09 20 over 1 mark, without CA" in trial
    assert "Daily 62 in all (12 for 2026-03-09) on 2026-03-09 82 in all (20 for 2026-03-10)" in trial
    assert "not on record" not in trial and len(lake.folder.ledger.select(Result)) == recorded
    assert "the night has 2 flags" in words(web.post("/holds/release", data=decision(review)))


def test_the_review_names_the_night_at_fault_and_what_is_not_on_record(empty_folder, web):
    start(lake := Lake(empty_folder))
    spend_on(lake, WEDNESDAY, 14)
    assert gated(lake, WEDNESDAY)
    review = web.get(REVIEW)
    assert "For the night of 2026-03-10: Spend on claims it breaks the rule cap. Spend is 20" in words(review, "breaks")
    lake.folder.dashboard(board(data(f"SELECT * FROM gold.days WHERE {YESTERDAY}"), tile("COUNT(*)", "Rows")), "more")
    trial = words(web.post("/holds/try", data=decision(review)), "breaks")
    assert "Rows on more" in (new := trial.partition("not on record")[2].partition("were tried")[0])
    assert "Spend" not in new
