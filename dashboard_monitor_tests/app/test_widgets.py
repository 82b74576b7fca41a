"""The pages of dashboards and widgets, and the overview's cards that lead to them."""

import re
import shutil
from datetime import date, timedelta
from unittest.mock import patch

import pytest
from playwright.sync_api import expect

from dashboard_monitor.app.charts import chart as history_chart
from dashboard_monitor.app.drawing import Drawing
from dashboard_monitor.app.rendering import evidence_link
from dashboard_monitor.ledger.incidents import acknowledge, open_incidents
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.suppressions import current_suppressions
from dashboard_monitor.model.decisions import Acknowledgement
from dashboard_monitor.model.definitions import Definition, Form
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import Series
from dashboard_monitor.night.hindsight import BandedValue
from dashboard_monitor.night.last_mile import check_last_mile
from dashboard_monitor.operations.attention import Concern, DashboardState
from dashboard_monitor.operations.health import DashboardHealth
from dashboard_monitor_tests.app.conftest import LAST, TRIPLE_TEXAS, words
from dashboard_monitor_tests.app.test_pages import incident_page
from dashboard_monitor_tests.builders import bars, board, chart, data, line, tile
from dashboard_monitor_tests.conftest import Folder
from dashboard_monitor_tests.monitor import BILLED, DAILY, YESTERDAY, Monitor

CAP = {"name": "cap", "type": "ANOMALY", "severity": "critical", "max": 15_000, "scope": {"widget": "billed"}}
DATASETS = [
    data(YESTERDAY),
    data("SELECT * FROM gold.daily WHERE day < current_date()", name="all"),
    data(f"{YESTERDAY} AND state = __aibi_external_value", name="own"),
]
WIDGETS = [
    BILLED,
    tile("AVG(amount)", "mean", title="Mean"),
    tile("AVG(IF(n = 0, 0, 1))", "rate", title="Paid", show={"format": {"type": "number-percent"}}),
    bars("status", name="own", on="own", title="Yours"),
    line("DAY", name="daily", on="all", color="state", title="Daily"),
    chart("pie", {"state": "state", "shown": "SUM(amount)"}, "pie", color="state", angle=("shown", "quantitative")),
]
PHONE = {"width": 360, "height": 640}


@pytest.fixture(scope="module")
def _three_nights(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("widgets"), None)
    folder.sql(DAILY)
    viewers = {"texas": {"external_value": "TX"}, "nevada": {"external_value": "NV"}}
    folder.configure(slice_by=["state"], viewers=viewers, end_date=LAST)
    folder.rules("alert_rules", {"built_in": True, "rules": [CAP]})
    folder.dashboard(board(DATASETS, *WIDGETS, tile("MAX(n)", "last", title="Last")))
    folder.dashboard(board(data(YESTERDAY), tile("MIN(n)", title="First")), "volumes")
    monitor = Monitor(folder, LAST - timedelta(days=2))
    monitor.backfill(4)
    monitor.next()
    folder.dashboard(board(DATASETS, *WIDGETS, tile("MAX(dropped)", "last", title="Last")))
    monitor.spoil(f"{TRIPLE_TEXAS}; UPDATE gold.daily SET amount = amount / 2 WHERE day = '2026-02-22'")
    monitor.next()
    return folder.root


@pytest.fixture
def charts(_three_nights, empty_folder):
    """On the last night Texas triples, an old day is halved, and an edit breaks the tile Last."""
    shutil.copytree(_three_nights, empty_folder.root, dirs_exist_ok=True)
    return empty_folder


def test_a_card_leads_to_its_widget_where_any_night_can_be_read(monitor, page):
    page.goto("/")
    page.locator(".tile", has_text="Billed").click(position={"x": 100, "y": 50})
    expect(page.locator("#night .figure")).to_have_text("18,000 High", use_inner_text=True)
    expect(page.locator("#history tbody tr").nth(0)).to_contain_text("2026-03-10 18,000 High 12,000")
    expect(page.locator("#history tbody tr")).to_have_count(16)
    expect(page.locator("#slices tbody tr").first).to_contain_text(re.compile(r"TX\s+High\s+9,000\s*3,000\s*up 6,000"))
    expect(page.locator("#rules")).to_contain_text("tile-band")
    expect(page.locator("#rules")).to_contain_text("Null rate: moves out of a band")
    page.get_by_role("link", name="TX", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Billed for state TX")
    expect(page.locator("#history circle")).to_have_text("2026-03-10: 9,000")
    page.get_by_label("Night", exact=True).fill("2026-03-01")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#night .figure")).to_have_text("3,000")
    page.get_by_role("link", name="claims", exact=True).click()
    expect(page.locator(".tile", has_text="Billed")).to_contain_text("main · 2026-03-01 12,000")


def test_an_incident_is_acknowledged_or_accepted_once_by_a_double_click(monitor, page, double_click):
    page.goto(incident_page(monitor))
    for button, said in (("Acknowledge", "Acknowledged"), ("Accept as a one-off", "Accepted as a one-off")):
        page.get_by_label("Reason").fill("A sale")
        double_click(page.get_by_role("button", name=button))
        expect(page.get_by_role("status")).to_contain_text(said)
    assert len(monitor.folder.ledger.select(Acknowledgement)) == 1


def test_each_badge_is_its_widgets_own_and_leads_to_its_own_evidence(charts, page):
    page.goto("/?q=claims")
    expect(page.locator(".tile", has_text="Billed")).to_contain_text("18,000 Critical", use_inner_text=True)
    expect(page.locator(".tile", has_text="Mean")).to_contain_text("18 High", use_inner_text=True)
    page.get_by_role("link", name="High: the evidence on Mean").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Billed is 18,000")
    expect(page.locator("#evidence h2")).to_have_text("Mean")
    page.goto("/?q=claims")
    page.get_by_role("link", name="High: the evidence on Yours (texas)").click()
    expect(page.locator("#evidence h2")).to_contain_text("Yours (texas)")


def test_what_is_broken_comes_before_what_was_acknowledged(charts, browse):
    for incident in open_incidents(charts.ledger):
        if incident.type != "FAILURE":
            acknowledge(charts.ledger, incident.id, author="ops", reason="Known")
    page = browse("/")
    assert words(page, "attention").startswith("Needs attention High claims: The tile Last could not be computed.")
    assert re.findall(r'class="cover".*?>(.*?)<', page.text)[:2] == ["Last", "Billed"]
    assert "Last main · 2026-03-10 No value Error" in words(page) and "Last judged 999 on 2026-03-09" in words(page)


def test_a_dashboard_whose_incident_is_acknowledged_stays_flagged_and_comes_after_a_broken_one():
    def having(state, is_acknowledged=False):
        return DashboardHealth("", concerns=[Concern("open", "", "", state=state, is_acknowledged=is_acknowledged)])

    known, broken = having(DashboardState.FLAGGED, True), having(DashboardState.NOT_EVALUATED)
    assert having(DashboardState.FLAGGED).rank < broken.rank < known.rank < DashboardHealth("").rank
    assert known.state == "flagged"


def test_a_chart_is_drawn_as_each_viewer_saw_it_with_its_restated_periods(charts, browse):
    daily = browse("/widget?id=claims/main/daily")
    assert len(re.findall(r'class="line c\d"', daily.text)) == 4
    assert "2026-02-22 1,500 1,500 1,500 1,500" in words(daily, "drawing")
    assert "2026-03-10 3,000 3,000 3,000 9,000" in words(daily, "drawing")
    assert "2026-02-22 High 12,000 6,000 2026-03-10" in words(daily, "restated")
    before = words(browse("/widget?id=claims/main/daily&night=2026-03-09"), "drawing")
    assert "2026-02-22 3,000 3,000 3,000 3,000" in before and "2026-03-10" not in before
    assert (
        'stroke-dasharray="50.0 100" stroke-dashoffset="-0.0"><title>TX: 9,000'
        in browse("/widget?id=claims/main/pie").text
    )

    texas, nevada = (browse(f"/widget?id=claims/main/own&viewer={name}") for name in ("texas", "nevada"))
    assert "As texas saw it denied denied: 1,800 1,800 paid paid: 7,200" in words(texas, "drawing")
    assert "paid: 2,400" in words(nevada, "drawing") and "High" not in words(nevada, "night")
    assert "Yours (nevada) 3,000 Yours (texas) 9,000" in words(texas, "views")
    seen = words(browse("/dashboard?name=claims&viewer=nevada"))
    assert "Yours (nevada) main" in seen and "Yours (texas) main" not in seen


def test_a_widget_shows_its_edits_its_rules_and_the_nights_that_have_no_value(charts, browse):
    charts.dashboard(board(data(YESTERDAY), tile("MIN(n + 1)", title="Least")), "volumes")
    (charts.root / "claims.lvdash.json").unlink()
    Monitor(charts, LAST).next(stages=[Stage.KPIS])
    edited = browse("/widget?id=volumes/main/w")
    assert "By the night of 2026-03-11" in words(edited, "edits") and "<ins> + 1</ins>" in edited.text
    assert "Before that it was First on volumes / main" in words(edited, "edits")
    assert "cap Critical" in words(browse("/widget?id=claims/main/billed"), "rules")
    assert "cap" not in words(edited, "rules") and "gold.daily Undeclared" in words(edited, "lineage")
    broken = browse("/widget?id=claims/main/last")
    assert "2026-03-10 No value Error" in words(broken, "night") and "2026-03-10 Error" in words(broken, "history")
    assert "It was not computed on this night" in words(browse("/widget?id=claims/main/billed&night=2026-03-11"))


def test_an_address_that_names_nothing_is_refused_and_any_date_is_answered(charts, web):
    billed = "/widget?id=claims/main/billed"
    asked = ["/widget?id=none", f"{billed}&viewer=none", "/dashboard?name=none", f"{billed}&slice=TX", "/widget"]
    assert [web.get(each).status_code for each in asked] == [404, 404, 404, 400, 400]
    for path in (billed, "/dashboard?name=claims", "/widget?id=claims/main/own"):
        assert {web.get(f"{path}&night={night}").status_code for night in ("0001-01-01", "9999-12-31")} == {200}


def test_a_metric_that_fails_its_reference_does_not_agree(monitor, browse):
    def state(reference, *, is_run=True):
        monitor.folder.rules("metrics", {"metrics": {"claims": {"titles": "Claim Count", "reference": reference}}})
        if is_run:
            check_last_mile(monitor.folder.project, monitor.folder.ledger, LAST)
        return re.search("claims (.*?) No owner", words(browse("/metrics")))[1]

    assert state("SELECT 1000", is_run=False) == "Not evaluated"
    assert state("SELECT 1000") == "Agree"
    assert state("SELECT dropped") == "Not evaluated"
    assert state("SELECT 1200") == "Fails its reference"
    assert "1,000 Its reference gives 1,200." in words(browse("/metrics"))
    assert "Claim Count main · 2026-03-10 1,000 Fails its reference" in words(browse("/?q=volumes"))
    assert state("SELECT SUM(n) FROM gold.daily WHERE FALSE") == "Fails its reference"
    assert "Its reference gives no value." in words(browse("/metrics"))
    assert "Its reference query gives no value." in words(browse("/widget?id=volumes/main/count"))


def test_a_metric_does_not_agree_if_one_of_its_tiles_was_not_compared(monitor, browse):
    week = data("SELECT * FROM gold.daily WHERE day BETWEEN current_date() - 7 AND current_date() - 1")
    monitor.folder.dashboard(board(week, tile("COUNT(*)", title="Weekly")), "weeks")
    monitor.folder.rules("metrics", {"metrics": {"claims": {"titles": ["Claim Count", "Weekly"]}}})
    monitor.again()
    text = words(browse("/metrics"))
    assert "claims Partly compared" in text and text.count("It was not compared") == 1
    assert "7,000 It was not compared with the other tiles, as none of them covers the same days." in text


def test_a_tile_takes_no_verdict_from_another_of_its_title(monitor, web):
    monitor.folder.rules("metrics", {"metrics": {"billed": {"titles": "Billed", "reference": "SELECT 18000"}}})
    monitor.show(BILLED, second=[tile("SUM(amount) / 2", "half", title="Billed"), tile("SUM(gone)", title="Billed")])
    monitor.again()
    check_last_mile(monitor.folder.project, monitor.folder.ledger, LAST)
    nights = [words(web.get(f"/widget?id=claims/{id}"), "night") for id in ("main/billed", "second/half", "second/w")]
    assert [re.findall("It matches its reference|gives [0-9,]+", each) for each in nights] == [
        ["It matches its reference"],
        ["gives 18,000"],
        [],
    ]
    assert "Billed on second is 9000.0, but its reference gives 18000" in words(web.get("/"))


def test_suppressing_one_viewers_flag_leaves_the_other_viewers_watched(charts, page):
    flag = next(each for each in charts.flags(LAST, LAST) if each.viewer == "texas" and each.severity == "high")
    page.goto(evidence_link(flag.incident, flag.series, LAST))
    page.get_by_role("link", name="Suppress…").click()
    page.get_by_label("Reason").fill("Texas rebills")
    page.get_by_role("button", name="Save", exact=True).click()
    (saved,) = current_suppressions(charts.ledger)
    assert (saved.scope.widget, saved.scope.viewer) == ("own", "texas")


def test_the_new_pages_fit_a_phone_a_search_shows_its_result_and_a_rate_stops_at_100(charts, page):
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.set_viewport_size(PHONE)
    page.goto("/")
    page.get_by_role("searchbox").fill("paid")
    page.keyboard.press("Enter")
    expect(page.locator(".tile strong")).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Paid", exact=True).click()
    expect(page.locator("#history text[dx]").last).to_have_text("100%")
    for path in ("/dashboard?name=claims", *(f"/widget?id=claims/main/{name}" for name in ("daily", "pie", "own"))):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
    assert complaints == []


def test_a_page_sends_as_many_statements_whatever_the_widgets_and_the_history(charts, web):
    def statements(path):
        web.get(path)  # the first reads the definitions too
        with patch.object(Ledger, "rows", autospec=True, side_effect=Ledger.rows) as read:
            web.get(path).raise_for_status()
        return read.call_count

    assert statements("/dashboard?name=claims") == statements("/dashboard?name=volumes") <= 20
    assert statements("/widget?id=claims/main/daily") <= 20
    assert statements("/widget?id=claims/main/billed") == statements(incident_page(Monitor(charts, LAST))) == 4


@pytest.mark.parametrize(
    ("values", "top"), [((0.97, 0.99), "100%"), ((1, 1), "100%"), ((0.97, 1.527), "160%"), ((0.1, 0.2), "30%")]
)
def test_a_rates_scale_passes_100_only_for_a_value_that_did(values, top):
    readings = [BandedValue(date(2026, 3, 1 + n), v, v, v, v + 0.07, False) for n, v in enumerate(values)]
    assert history_chart(readings, [], "{:.0%}".format, 1).levels[-1].label == top


def drawn(kind, cells, form=Form.SUM):
    seen = {"date": LAST, "stage": Stage.CHARTS, "seen_at": None, "standing": Standing.OBSERVED}
    return Drawing(Observation(**seen, series=Series("w"), definition=Definition(kind=kind, form=form)), cells, None)


def test_marks_stack_from_zero_both_ways_and_small_groups_are_pooled_only_if_they_add_up():
    bars = drawn("bar", {"TX": {"paid": 6, "open": 2, "refund": -2}})
    assert [(each.label, each.start, each.size) for each in bars.pieces("TX")] == [
        ("TX / paid: 6", 33.3, 40),
        ("TX / open: 2", 73.3, 13.4),
        ("TX / refund: -2", 20, 13.3),
    ]
    many = {"TX": {str(n): n for n in range(1, 11)}}
    assert drawn("bar", many).drawn["TX"]["(others)"] == 6 and not drawn("bar", many).leaves_some_out
    assert drawn("line", many, Form.RATIO).leaves_some_out
    assert drawn("pie", {"a": {"": 1}, "b": {"": -1}}).shape == "bars"
