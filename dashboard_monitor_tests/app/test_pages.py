"""What the pages say of real nights."""

import json
import re
from datetime import date, datetime, timedelta
from unittest.mock import patch

from playwright.sync_api import expect

from dashboard_monitor.alerts.notices import Alert
from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.alerts.outbox.tables import notices
from dashboard_monitor.app.charts import chart, sparkline
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.rules import save_rule
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.night.hindsight import BandedValue
from dashboard_monitor.project.rules import Rule
from dashboard_monitor_tests.app.conftest import CLAIM_COUNT, LAST, ME, NOISE, TRIPLE_TEXAS, answer, words
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.monitor import BILLED, YESTERDAY

PAGES = (
    "/",
    "/incidents",
    "/holds",
    "/rules",
    "/rules/new",
    "/suppressions",
    "/suppressions/new",
    "/metrics",
    "/history",
)
CLAIMS_PAGES = ("/dashboard?name=claims", "/dashboard?name=claims&night=2026-03-01", "/widget?id=claims/main/billed")


def states(web):
    headers = re.findall(
        r'<section class="board">.*?<h2><a .*?>(.*?)</a>.*?>([\w ]+)</span>', web.get("/").text, re.DOTALL
    )
    return dict(headers)


def incident_page(monitor, kind="ANOMALY"):
    return next(f"/incidents/{each.id}" for each in monitor.incidents if each.type == kind)


def test_before_any_night_nothing_looks_right(web):
    assert {web.get(path).status_code for path in PAGES} == {200}
    assert all("No night has been evaluated yet" in words(web.get(path)) for path in ("/", "/incidents"))


def test_the_overview_tells_right_from_flagged_stale_and_not_evaluated(monitor, web):
    assert states(web) == {"claims": "Flagged", "volumes": "Right"}
    page = web.get("/?q=bill")
    assert "Billed main · 2026-03-10 18,000 High" in words(page) and "Claim Count" not in words(page)
    assert 'aria-label="16 nights, between 12,000 and 18,000"' in page.text
    assert "Billed main" not in words(web.get("/?state=right"))

    monitor.folder.configure(slice_by=["state"], end_date=LAST + timedelta(days=1))
    assert states(web)["volumes"] == "Stale"
    monitor.show(BILLED, tile("SUM(dropped)", "broken"))
    monitor.next()
    assert states(web) == {"claims": "Not evaluated", "volumes": "Right"}
    assert "broken main · 2026-03-11 No value Error" in words(web.get("/"))
    monitor.next(stages=[Stage.PROFILES])
    assert states(web) == {"claims": "Not evaluated", "volumes": "Not evaluated"}


def test_an_incident_shows_its_evidence(monitor, web):
    page = web.get(incident_page(monitor))
    text = words(page)
    assert "Value 18,000 Expected 12,000 Rule tile-band" in text
    assert "state TX 3,000 9,000 up 6,000" in text and "state CA" not in text
    assert "SELECT SUM(amount)" in text and "No edit is on record" in text
    assert re.search(r'class="band" d="M[^"]+Z"', page.text) and "<title>2026-03-10: 18,000</title>" in page.text
    assert "type=ANOMALY&amp;dashboard=claims&amp;page=main&amp;widget=billed" in page.text
    assert {web.get(f"{incident_page(monitor)}?flag={n}").status_code for n in (1, 2, -1, 99)} == {200}
    assert web.get("/incidents/none").status_code == 404


def test_an_edit_is_shown_and_accepting_it_ends_the_incident(monitor, web):
    monitor.next()
    monitor.show(tile("SUM(amount * 2)", "billed", title="Billed"), CLAIM_COUNT)
    monitor.next()
    path = incident_page(monitor)
    assert "<ins> * 2</ins>" in web.get(path).text
    assert "required" in words(web.post(path, data={"action": "accept"}), "reason-error")
    assert f"Accepted by {ME} Gross now" in words(web.post(path, data={"action": "accept", "reason": "Gross now"}))
    assert monitor.next() == []
    assert path in web.get("/incidents?resolved=true").text
    assert "was resolved" in words(web.post(path, data={"action": "acknowledge", "reason": "Late"}))


def test_what_was_delivered_is_shown_where_the_outbox_is_reachable(monitor, web):
    path = incident_page(monitor)
    assert "there is no outbox" in words(web.get(path))
    alert = Alert(id="billed", night=LAST, severity="high", title="Billed")
    notice = {"incident": path.split("/")[2], "channel": "data-team", "kind": "opened", "state": "refused"}
    notice |= {"severity": "high", "urgency": 0, "body": alert.model_dump_json(), "reason": "HTTP 410"}
    with open_outbox(monitor.folder.project) as outbox, outbox.transaction() as connection:
        connection.execute(notices.insert().values(**notice, created_at=datetime(2026, 3, 11, 2)))
    assert "data-team Refused Opened · 2026-03-11 02:00 UTC HTTP 410" in words(web.get(path))
    (monitor.folder.root / ".monitor" / "outbox.sqlite").write_text("not a database")
    assert "Unknown, as the outbox cannot be read" in words(web.get(path))


def test_an_acknowledgement_is_recorded(monitor, web):
    web.post(incident_page(monitor), data={"action": "acknowledge", "reason": "Asked billing"})
    assert incident_page(monitor) in web.get("/history").text
    assert "acknowledged" in {each.state for each in monitor.incidents}
    assert re.search(rf"{ME} .{{20}} Acknowledged incident \S+ Asked billing", words(web.get("/history")))


def test_metrics_are_suggested_and_then_compared(monitor, web):
    assert 'claim_count: {titles: ["Claim Count"]}' in words(web.get("/metrics"))
    monitor.folder.rules("metrics", {"metrics": {"claims": {"titles": "Claim Count"}, "lost": {"titles": "Gone"}}})
    text = words(web.get("/metrics"))
    assert "claims Agree" in text and "lost Not evaluated" in text and "claim_count:" not in text
    monitor.show(tile("COUNT(*) + 7", "count", title="Claim Count"))
    monitor.next()
    assert re.search("claims Disagree .* 1,007 Differs .* 1,000", words(web.get("/metrics")))


def test_text_stays_text(monitor, web):
    text = "<b id='x'>\"&{{ 1 }}"
    monitor.folder.sql("UPDATE gold.daily SET state = '<b id=''x''>' WHERE state = 'CA' AND day = '2026-03-11'")
    monitor.show(tile("SUM(amount)", "billed", title=text), tile("SUM(`<b id='x'>`)", text, title=text))
    monitor.spoil(TRIPLE_TEXAS)
    monitor.next()
    pages = [web.post("/suppressions/edit", data=NOISE | {"name": text, "reason": text, "owner": text})]
    pages += [web.get(path, params={"q": text, "name": text, "slice": text}) for path in (*PAGES, "/rules/edit")]
    pages += [web.get(f"/incidents/{each.id}") for each in monitor.incidents]
    pages += [web.get("/widget", params={"id": f"claims/main/{name}"}).raise_for_status() for name in ("billed", text)]
    pages += [web.get("/dashboard", params={"name": name, "viewer": text}) for name in ("claims", text)]
    pages += [web.get("/widget", params={"id": "claims/main/billed", "slice": json.dumps([["state", text]])})]
    assert not [page.url for page in pages if "<b id" in page.text or page.status_code >= 500]
    assert text in words(pages[0]) and text in words(web.get("/"))


def test_a_store_or_file_that_cannot_be_read_is_said_so(monitor, web):
    monitor.folder.rules("metrics", {"metrcs": {}})
    assert "did you mean 'metrics'" in words(web.get("/"))
    monitor.folder.rules("metrics", {})
    monitor.folder.ledger.store.path.write_text("not a database")
    assert {web.get(path).status_code for path in PAGES} == {503}


def test_a_page_asks_the_ledger_few_questions_and_bounds_them_by_date(monitor, web):
    for path in (*PAGES, *CLAIMS_PAGES, incident_page(monitor)):
        with patch.object(Ledger, "rows", autospec=True, side_effect=Ledger.rows) as read:
            web.get(path).raise_for_status()
        asked = [call.args[1] for call in read.call_args_list]
        assert len(asked) <= 24, path
        assert all(each.where.since for questions in asked for each in questions if each.table is Observation), path


def test_charts_leave_gaps_and_take_flat_or_empty_series():
    days = [date(2026, 3, day) for day in range(1, 6)]
    assert sparkline({days[0]: 1, days[1]: 3, days[4]: 2}, days[0], days[4]).line == "M0,100 25,0h0M100,50h0"
    assert sparkline({}, days[0], days[4]) is chart([BandedValue(days[0], None, 1, 0, 2, False)], [], str) is None
    flat = chart([BandedValue(days[0], 0, None, None, None, True)], days, str)
    assert [level.label for level in flat.levels] == ["0.0", "0.5", "1.0"]
    assert flat.flagged == [(100, 100, "2026-03-01: 0")]


def test_a_one_off_is_accepted_and_taken_back_and_each_night_keeps_its_evidence(monitor, page, browse):
    path = incident_page(monitor)
    monitor.spoil("UPDATE gold.daily SET amount = amount * 1.4 WHERE TONIGHT")
    monitor.next()
    assert "Opened 2026-03-10 . On 2026-03-11 : claims: Billed is 16,800" in words(browse("/"), "attention")
    story = words(opened := browse(path), "story")
    assert re.search("2026-03-10 High claims: Billed is 18,000.* 2026-03-11 High claims: Billed is 16,800", story)
    assert "Night 2026-03-10 Value 18,000" in words(opened, "evidence")
    page.locator("#story").get_by_role("link", name="Billed is 16,800").click()
    expect(page.locator("#evidence")).to_contain_text("Night 2026-03-11 Value 16,800", use_inner_text=True)
    answer(page, "Accept as a one-off", "A sale")
    expect(page.locator("#cause")).to_contain_text("Accepted as a one-off by")
    answer(page, "Undo the acceptance", "A bug")
    expect(page.get_by_role("status")).to_contain_text("is open again")
    assert "is not accepted as a one-off" in words(browse("/history"))
    assert "claims Flagged" in words(browse("/")) and "Accepted as" not in words(browse(path), "cause")


def test_an_acceptance_undone_nights_later_reopens_its_incident_until_it_is_seen_to_recover(monitor, web):
    path = incident_page(monitor)
    web.post(path, data={"action": "accept", "reason": "A new contract"})
    monitor.spoil(TRIPLE_TEXAS)
    monitor.next()
    assert "claims Right" in words(web.get("/"))
    page = web.post(path, data={"action": "undo", "reason": "A bug"})
    assert "It could not be judged on 2026-03-11" in words(page, "cause") and "claims Flagged" in words(web.get("/"))
    monitor.next()
    assert "Recovered: Billed is 12,000" in words(web.get(path), "cause")


def test_a_flag_that_only_informs_leaves_its_dashboard_right_though_its_incident_is_high(monitor, web):
    monitor.folder.dashboard(board(data(YESTERDAY), tile("SUM(amount)", title="Total")), "copy")
    gentle = {"name": "gentle", "type": "ANOMALY", "severity": "info", "max": 15_000, "scope": {"dashboard": "copy"}}
    save_rule(monitor.folder.ledger, Rule.model_validate(gentle), author=ME, based_on=0)
    flags = monitor.again()
    assert {(flag.dashboard, flag.severity) for flag in flags if flag.widget} >= {("copy", "info"), ("claims", "high")}
    assert len({flag.incident for flag in flags if flag.widget}) == 1
    assert "copy Right" in words(web.get("/")) and "claims Flagged" in words(web.get("/"))


def test_pages_and_datasets_go_by_their_titles_and_a_scope_by_their_names(monitor, web):
    given = board(data(YESTERDAY, name="a1b2", displayName="Daily claims"), tile("SUM(n)", on="a1b2", title="Sum"))
    given["pages"][0] |= {"name": "c3d4", "displayName": "Front page"}
    monitor.folder.dashboard(given, "real")
    monitor.again()
    for path in ("/?q=real", "/dashboard?name=real", "/widget?id=real/c3d4/w"):
        assert "Front page" in (said := words(web.get(path))) and not re.search("a1b2|c3d4", said)
    form = web.get("/suppressions/new").text
    assert '"c3d4">Front page (c3d4)<' in form and '"a1b2">Daily claims (a1b2)<' in form
