"""The ledger is read in as many statements for many dashboards as for two."""

from contextlib import contextmanager
from datetime import date
from unittest.mock import patch

import pytest

from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.remembering import RememberingLedger
from dashboard_monitor.model.definitions import Definition
from dashboard_monitor.model.past import PeriodValue
from dashboard_monitor.model.runs import COLLECTORS
from dashboard_monitor.night import dossiers, hindsight
from dashboard_monitor.night.calendar import Nights
from dashboard_monitor.night.collection import run_collector
from dashboard_monitor.night.detection import run_detection
from dashboard_monitor.night.hindsight import backtest, backtest_edit
from dashboard_monitor.night.read_ahead import for_collectors
from dashboard_monitor.project.rules import Rule
from dashboard_monitor_tests.builders import board, data, line, tile
from dashboard_monitor_tests.monitor import DAILY, YESTERDAY, Monitor

NIGHT = date(2026, 3, 10)
TONIGHT = Nights(NIGHT, NIGHT, observed=True)


def with_dashboards(folder, count):
    """Their tiles have one title and different values, so each is compared with those on other dashboards."""
    folder.sql(DAILY)
    folder.configure(slice_by=["state"])
    for number in range(count):
        datasets = [data(YESTERDAY), data("SELECT * FROM gold.daily WHERE day < current_date()", name="all")]
        widgets = (
            tile(f"SUM(amount) + {number}", title="Billed"),
            line("DAY", on="all"),
            line("WEEK", name="x", on="all"),
        )
        folder.dashboard(board(datasets, *widgets), f"board_{number}")
    monitor = Monitor(folder)
    monitor.backfill(2)
    monitor.spoil("UPDATE gold.daily SET amount = amount * 5 WHERE TONIGHT")
    return folder.project, RememberingLedger(Ledger(folder.ledger.store))


@contextmanager
def statements():
    """The tables of each, leaving out those that read only definitions."""
    sent = []
    with patch.object(Ledger, "rows", autospec=True, side_effect=Ledger.rows) as rows:
        yield sent
    tables = ({question.table for question in call.args[1]} for call in rows.call_args_list)
    sent += (each for each in tables if each != {Definition})


def collect(project, ledger):
    with ledger.reading_ahead() as ahead:
        for_collectors(ahead, NIGHT)
    for stage in COLLECTORS:
        run_collector(stage, project, ledger, TONIGHT)


@pytest.mark.parametrize("dashboards", [2, 12])
def test_statements_do_not_grow_with_dashboards(empty_folder, dashboards):
    project, ledger = with_dashboards(empty_folder, dashboards)
    with statements() as collecting:
        collect(project, ledger)
    assert not any(PeriodValue in tables for tables in collecting[1:])
    with statements() as flagging:
        flags = run_detection(project, ledger, TONIGHT).latest
    assert len({flag.dashboard for flag in flags if flag.type == "ANOMALY"}) == dashboards
    assert len(flagging) == 1
    with statements() as backtesting:
        assert backtest(project, ledger, Rule(name="any", type="ANOMALY", threshold=10)).flags
    assert len(backtesting) == 1


def test_a_large_project_is_read_in_parts_with_the_same_flags(empty_folder, monkeypatch):
    project, ledger = with_dashboards(empty_folder, 3)
    collect(project, ledger)
    at_once = [flag.message for flag in run_detection(project, ledger, TONIGHT).latest]
    monkeypatch.setattr(dossiers, "WIDGET_NIGHTS_PER_STATEMENT", 1)
    assert [flag.message for flag in run_detection(project, ledger, TONIGHT).latest] == at_once


def test_a_backtest_judges_each_dashboard_as_it_would_alone(empty_folder, monkeypatch):
    """They differ in size, and so in their budgets. The last one's week is the days of a tile on another."""
    empty_folder.sql(DAILY + "; UPDATE gold.daily SET amount = amount * (1 + hash(day) % 100 / 1000)")
    empty_folder.sql("UPDATE gold.daily SET amount = amount * 3 WHERE day IN ('2026-03-20', '2026-03-21')")
    week = "SELECT * FROM gold.daily WHERE day BETWEEN current_date() - 7 AND current_date() - 1"
    for name, sql, count in (("few", YESTERDAY, 1), ("many", YESTERDAY, 8), ("rolling", week, 1)):
        tiles = (tile(f"SUM(amount) + {number}", f"w{number}") for number in range(count))
        empty_folder.dashboard(board(data(sql), *tiles), name)
    Monitor(empty_folder, date(2026, 3, 25)).backfill(26)
    rule, told = Rule(name="any", type="ANOMALY", band={}), []

    def flags():
        sides = backtest_edit(
            empty_folder.project, empty_folder.ledger, rule, 10, progress=lambda *now: told.append(now)
        )
        return [(flag.date, flag.dashboard, flag.message, flag.low, flag.high) for flag in sides[1].flags]

    together = flags()
    assert {dashboard for _, dashboard, *_ in together} == {"few", "many", "rolling"}
    assert told == [(done, 30) for done in range(3, 31, 3)]
    monkeypatch.setattr(hindsight, "SERIES_PER_BATCH", 1)
    assert flags() == together
