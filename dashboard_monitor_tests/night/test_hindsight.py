"""Backtests, a series' band, and the preview of promoted rules."""

from datetime import date, timedelta

from dashboard_monitor.engines.opening import reading
from dashboard_monitor.ledger.suppressions import save_suppression
from dashboard_monitor.night.hindsight import backtest, backtest_edit, series_history, series_of
from dashboard_monitor.night.preview import under_blocking_rules
from dashboard_monitor.project.rules import Rule, Suppression
from dashboard_monitor_tests.builders import tile
from dashboard_monitor_tests.monitor import BILLED


def test_history_is_replayed_without_the_warehouse(monitor):
    monitor.spoil("UPDATE gold.daily SET amount = amount * 2 WHERE day = '2026-03-07' AND state = 'TX'")
    monitor.backfill(15)
    project, ledger, spike = monitor.folder.project, monitor.folder.ledger, date(2026, 3, 7)
    (project.root / "warehouse.duckdb").unlink()
    recorded, rules = monitor.folder.flags(), {rule.name: rule for rule in project.seed_rules}

    assert backtest(project, ledger, rules["night-over-night"]).alert_nights == [spike]
    assert backtest(project, ledger, Rule(name="wide", type="ANOMALY", threshold=30)).alert_nights == []
    replayed = backtest(project, ledger, rules["slice-band"])
    (flag,) = (flag for flag in recorded if flag.rule == "slice-band")
    assert ([f.message for f in replayed.flags], len(replayed.nights)) == ([flag.message], 15)
    assert monitor.folder.flags() == recorded

    readings = {reading.date: reading for reading in series_history(project, ledger, series_of(flag))}
    assert readings[spike][1:] == (6000, 3000, flag.low, flag.high, False)
    assert [reading.learning for reading in readings.values()] == [True] * 10 + [False] * 5


def test_a_backtest_with_no_history_has_tested_nothing(monitor):
    assert backtest(monitor.folder.project, monitor.folder.ledger, monitor.folder.project.seed_rules[0]).nights == []


def test_the_preview_gives_what_promoted_rules_would_flag(monitor):
    rules = [
        {"name": "jump", "type": "ANOMALY", "threshold": 40},
        {"name": "louder", "type": "ANOMALY", "threshold": 10, "severity": "critical", "blocking": False},
        {"name": "slices", "type": "SLICE_DEVIATION", "band": {}},
        {"name": "nulls", "type": "DRIFT", "threshold": 30},
        {"name": "range", "type": "DRIFT", "watch": "row_count", "max": 999},
    ]
    monitor.folder.rules("alert_rules", {"rules": [{"blocking": True} | rule for rule in rules]})
    monitor.next()
    monitor.night += timedelta(days=1)
    monitor.spoil("UPDATE gold.daily SET amount = amount * IF(state = 'TX', 5, 1), memo = NULL WHERE TONIGHT")
    project, ledger = monitor.folder.project, monitor.folder.ledger

    def preview():
        with reading(project) as warehouse:
            night = monitor.night + timedelta(days=1)
            found = under_blocking_rules(project, ledger, warehouse, night, ["claims"]).blocking_flags
        return {flag.rule: (flag.title, flag.previous, flag.value) for flag in found if not flag.suppressed}

    assert preview() == {
        "jump": ("Billed", 12_000, 24_000),
        "slices": ("Billed", 3000, 15_000),
        "nulls": (None, 0, 100),
        "range": (None, 1000, 1000),
    }
    lifting = Suppression(name="s", type="DRIFT", reason="r", owner="o", unblocks=["nulls", "jump"])
    save_suppression(ledger, lifting, author="test", based_on=0)
    assert set(preview()) == {"jump", "slices", "range"}


def test_a_backtest_counts_only_the_nights_and_flags_within_its_scope(monitor):
    monitor.spoil("UPDATE gold.daily SET amount = amount * 2 WHERE day = '2026-03-09'")
    monitor.backfill(3)
    monitor.show(BILLED, tile("COUNT(1)", "count"))
    monitor.next()
    project, ledger = monitor.folder.project, monitor.folder.ledger
    for kind, limit, scope, nights in [
        ("ANOMALY", {"band": {}, "overrides": ["tile-band"]}, {"widget": "count"}, 1),
        ("ANOMALY", {"max": 1e9}, {"viewer": "acme"}, 0),
        ("SLICE_DEVIATION", {"max": 1e9}, {"slice": "TX"}, 4),
        ("SLICE_DEVIATION", {"max": 1e9}, {"slice": "Texas"}, 0),
        ("DRIFT", {"watch": "mean", "max": 1e9}, {"column": "amount"}, 4),
        ("DRIFT", {"watch": "mean", "max": 1e9}, {"column": "memo"}, 0),
        ("DRIFT", {"watch": "columns"}, {"column": "memo"}, 4),
        ("DRIFT", {"watch": "definition"}, {}, 0),
        ("CONSISTENCY", {"threshold": 1}, {}, 0),
    ]:
        found = backtest(project, ledger, Rule(name="tested", type=kind, scope=scope, **limit))
        assert (len(found.nights), found.alert_nights) == (nights, []), (kind, limit, scope)

    now, edited = backtest_edit(
        project, ledger, Rule(name="tile-band", type="ANOMALY", band={}, scope={"widget": "count"})
    )
    assert (now.alert_nights, now.nights_elsewhere, edited.nights_elsewhere) == ([], [date(2026, 3, 9)], [])
