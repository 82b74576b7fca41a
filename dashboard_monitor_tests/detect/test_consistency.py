"""Which tiles are compared, and what is said when they disagree."""

import pytest

from dashboard_monitor.night.hindsight import governed_metrics, suggested_metrics
from dashboard_monitor_tests.builders import between, board, data, param, tile
from dashboard_monitor_tests.monitor import BILLED, YESTERDAY

PERCENT = {"format": {"type": "number-percent"}}
RATE = "COUNT_IF(status = 'denied') / (COUNT(1) - 6)"


@pytest.fixture
def monitor(monitor):
    monitor.folder.rules("metrics", {"metrics": {"billed": {"titles": ["Billed", "Revenue"]}}})
    return monitor


def test_tiles_whose_windows_may_differ_are_compared_only_over_the_same_days(monitor):
    metric = {"titles": ["Billed", "Revenue"], "windows_may_differ": True}
    monitor.folder.rules("metrics", {"metrics": {"billed": metric}})
    days = param("days", between("now-1d/d", "now-1d/d"))
    everything = "SELECT * FROM gold.daily"
    wheres = {
        "range": "day BETWEEN :days.min AND :days.max",
        "half_open": "day >= date_sub(current_date, 1) AND day < current_date",
        "datediff": "datediff(current_date(), day) = 1",
        "unit": "day = dateadd(DAY, -1, current_date())",
        "week": "day BETWEEN current_date() - 7 AND current_date() - 1",
        "day_before": "day = current_date() - 2",
        "hours": "day >= now() - INTERVAL 30 HOURS",
        "latest": "day = (SELECT MAX(day) FROM gold.daily)",
        "so_far": "day < current_date()",
    }
    datasets = [data(f"{everything} WHERE {where}", days, name=name) for name, where in wheres.items()]
    wrong = "SUM(amount) / 2"
    tiles = [tile(wrong, name, on=name, title="revenue") for name in wheres]
    tiles += [
        tile(wrong, "period", on="so_far", title="Revenue", period="day"),
        tile(wrong, "month", on="so_far", title="Revenue", period="DATE_TRUNC('MONTH', day)"),
        tile("SUM(IF(day = current_date() - 1, amount, 0)) / 2", "inline", on="so_far", title="Revenue"),
    ]
    monitor.folder.dashboard(board(datasets, *tiles), "finance")
    monitor.show(*(tile("SUM(amount)", f"right{n}", title="Billed") for n in range(7)))
    found = {flag.widget: (flag.severity, flag.value, flag.expected) for flag in monitor.next()}
    matched = ("range", "half_open", "datediff", "unit", "period", "inline")
    assert found == dict.fromkeys(matched, ("critical", 6000, 12000))


def test_what_differs_is_named(monitor):
    monitor.show(BILLED, tile("SUM(amount)", "twin", title="Billed"))
    other = data(f"{YESTERDAY} AND state <> 'NV'")
    monitor.folder.dashboard(board(other, tile("SUM(amount)", title="Revenue", where="status = 'paid'")), "finance")
    (flag,) = monitor.next()
    assert flag.message == "Revenue is 7,200 on finance/main, but Billed is 12,000 on claims/main."
    assert flag.cause == (
        "They differ: only this one has the filter status = 'paid'; "
        "only this one has the dataset's SQL AND state <> 'NV'."
    )


def test_percent_formats_and_rounding_are_allowed_for(monitor):
    monitor.show(
        tile(RATE, "fraction", title="Billed", show=PERCENT),
        tile(f"100 * {RATE}", "points", title="Billed", show={"format": {"suffix": "%"}}),
        tile(f"ROUND(100 * {RATE}, 1)", "rounded", title="Billed"),
        tile(f"100 * {RATE}", "twice", title="Billed", show=PERCENT),
    )
    assert [flag.display for flag in monitor.next()] == ["2,012.07%"]


def test_a_hundredfold_difference_between_plain_numbers_is_a_flag(monitor):
    monitor.show(BILLED, tile("SUM(amount) / 100", "cents", title="Billed"))
    assert [flag.type for flag in monitor.next()] == ["CONSISTENCY"]


def test_a_binding_governs_a_tile_whatever_its_title(monitor):
    metric = {"titles": ["Billed"], "tiles": [{"dashboard": "claims", "widget": "bound"}]}
    monitor.folder.rules("metrics", {"metrics": {"billed": metric}})
    monitor.show(BILLED, tile("MAX(amount)", "bound", title="Top line"))
    assert [(flag.metric, flag.severity) for flag in monitor.next()] == [("billed", "critical")]
    found = governed_metrics(monitor.folder.project, monitor.folder.ledger)
    assert [kpi.widget for kpi in found["billed"]] == ["billed", "bound"]


def test_namesakes_over_one_table_inform_and_are_offered(monitor):
    monitor.folder.rules("metrics", {"metrics": {}})
    monitor.spoil("CREATE TABLE gold.other AS SELECT * FROM gold.daily")
    datasets = [data(YESTERDAY), data(YESTERDAY.replace("gold.daily", "gold.other"), name="other")]
    tiles = tile("COUNT(1)", "a", title="Claims"), tile("COUNT(1) + 9", "b", title="claims")
    monitor.folder.dashboard(board(datasets, *tiles, tile("MAX(n)", "c", title="Claims", on="other")))
    assert [(flag.widget, flag.severity) for flag in monitor.next()] == [("b", "info")]
    (offer,) = suggested_metrics(monitor.folder.project, monitor.folder.ledger)
    assert paste(monitor, "metrics:") == {"claims": ["a", "b"]} and offer.title == "Claims"


def paste(monitor, file):
    """Adds every suggestion to the file, and gives each metric's tiles."""
    folder = monitor.folder
    entries = [offer.yaml for offer in suggested_metrics(folder.project, folder.ledger)]
    (folder.root / "rules" / "metrics.yaml").write_text("\n".join([file, *entries]), "utf-8")
    found = governed_metrics(folder.project, folder.ledger)
    return {name: [each.widget for each in tiles] for name, tiles in found.items()}


def test_every_suggestion_can_be_pasted_whatever_names_are_taken(monitor):
    titles = "Denial Rate", "Denial rate %", "null", "2024", 'Odd: "\x7f\x85" #1'
    twins = (tile("COUNT(1)", f"{side}{n}", title=title) for n, title in enumerate(titles) for side in "ab")
    monitor.show(BILLED, *twins)
    monitor.next()
    file = "metrics:\n  Denial_Rate: {titles: [Billed]}"
    (monitor.folder.root / "rules" / "metrics.yaml").write_text(file)
    assert suggested_metrics(monitor.folder.project, monitor.folder.ledger)[0].yaml == (
        '  # If these show the metric "Denial_Rate", add them to its entry.\n  denial_rate_2: {titles: ["Denial Rate"]}'
    )
    names = "denial_rate_2", "denial_rate_3", "null", "2024", "odd_1"
    assert paste(monitor, file) == {"Denial_Rate": ["billed"]} | {
        name: [f"a{n}", f"b{n}"] for n, name in enumerate(names)
    }


def test_one_title_over_two_windows_is_a_disagreement_that_names_both(monitor):
    week = data("SELECT * FROM gold.daily WHERE day BETWEEN current_date() - 7 AND current_date() - 1")
    monitor.folder.dashboard(board(week, BILLED, tile("SUM(amount)", "weekly", title="Revenue")), "finance")
    (flag,) = (flag for flag in monitor.next() if flag.title == "Billed")
    assert flag.type == "CONSISTENCY" and "2026-03-04 to 2026-03-10" in flag.cause and "covers" in flag.cause


@pytest.mark.parametrize(
    ("formula", "agrees"),
    [
        ("ROUND(SUM(amount) / 29999, 1)", True),
        ("ROUND(SUM(amount) / 29999)", True),
        ("COALESCE(ROUND(SUM(amount) * 0, 4), 0)", False),
        ("ROUND(SUM(amount) / 290000, 2) * 10", True),
        ("ROUND(SUM(amount) / 240000, 2) * 10", False),
        ("SUM(ROUND(amount) * 0)", False),
        ("SUM(amount) * 0 + LENGTH('ROUND(') * 0", False),
    ],
)
def test_only_a_formulas_own_rounding_is_allowed_for(monitor, formula, agrees):
    monitor.show(tile("SUM(amount) / 29999", "exact", title="Billed"), tile(formula, "rounded", title="Revenue"))
    assert (monitor.next() == []) == agrees


def test_a_disagreement_cannot_be_accepted_and_is_retired_with_its_other_tile(monitor):
    monitor.show(BILLED, tile("SUM(amount) + 500", "more", title="Revenue"))
    (flag,) = monitor.next()
    for name in (flag.incident, flag.widget):
        refused = monitor.folder("accept", name, "--reason", "Fine")
        assert refused.code == 2 and "It ends when they agree" in " ".join(refused.err.split())
    monitor.show(BILLED if flag.widget == "billed" else tile("SUM(amount) + 500", "more", title="Revenue"))
    monitor.next()
    assert [incident.ending.kind for incident in monitor.incidents] == ["retired"]
