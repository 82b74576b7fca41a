"""A value to date that is wrong when its period ends has not recovered, whatever the next period shows."""

from datetime import date, timedelta

import pytest

from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.night.test_levelling_off import VISITS, so_far

FORMULAS = {"customers": "COUNT(DISTINCT customer)", "highest": "MAX(visitor)", "lowest": "MIN(5000 + visitor)"}


@pytest.mark.parametrize("monday", ["sound", "skipped", "empty"])
def test_it_is_retired_on_the_first_sound_night_of_the_next(monitor, monday):
    monitor.folder.sql(VISITS.format(weekend=1))
    tiles = [tile(formula, name, where=so_far("WEEK")) for name, formula in FORMULAS.items()]
    monitor.folder.dashboard(board(data("SELECT * FROM gold.daily"), *tiles))
    monitor.night = date(2026, 3, 21)
    monitor.backfill(19)
    monitor.spoil("DELETE FROM gold.daily WHERE day BETWEEN '2026-03-16' AND '2026-03-22' AND visitor // 500 <> 5")
    assert {flag.name for flag in monitor.next()} >= set(FORMULAS)
    if monday == "skipped":
        monitor.night += timedelta(days=1)
    if monday == "empty":
        monitor.spoil("CREATE TABLE kept AS FROM gold.daily WHERE TONIGHT; DELETE FROM gold.daily WHERE TONIGHT")
        assert {flag.name for flag in monitor.next()} >= set(FORMULAS)
        monitor.spoil("INSERT INTO gold.daily FROM kept")
    monitor.next()
    symptoms = [each for incident in monitor.incidents for each in incident.main_symptoms]
    of_last_week = [each for each in symptoms if each.series.is_of_a_widget and each.first.night == date(2026, 3, 22)]
    assert len(of_last_week) > len(FORMULAS)
    for each in of_last_week:
        assert each.ending.kind == "retired"
        assert f"period ended at {each.first.display}, and was not seen to be mended" in each.ending.sentence
