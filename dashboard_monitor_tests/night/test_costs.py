"""What a night costs, and the work that it spares."""

import re
from datetime import timedelta

from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Stage


def test_run_and_status_say_what_the_night_cost(monitor):
    said = monitor.folder("run", "--date", "2026-03-10", "--verbose").err
    cost = re.search(r"2026-03-10 have sent (\d+) statements \(ledger (\d+), monitor (\d+)\), of .*", said)
    assert int(cost[1]) == int(cost[2]) + int(cost[3])
    assert re.search(r"The costliest datasets: \w+ on claims", cost[0])
    assert cost[0] in monitor.folder("status", "--verbose").err
    assert "have sent" not in monitor.folder("run", "--date", "2026-03-11").err + monitor.folder("status").err


def test_a_large_dataset_has_percentiles_once_a_week_and_says_so_on_other_nights(monitor):
    monitor.folder.configure(profile={"large_rows": 999})
    first = monitor.night - timedelta(days=6)
    monitor.backfill(7)
    monitor.next()

    def nights_with(metric):
        found = monitor.folder.ledger.current(Observation, stage=Stage.PROFILES, measure=metric)
        return {each.date for each in found} - {first}  # on the first, its size is not yet known

    full, light = nights_with("p50"), nights_with("percentiles_skipped")
    assert (len(full), len(light), full & light) == (1, 6, set())
    assert (nights_with("histogram_1"), nights_with("histograms_skipped")) == (full, light)
    assert nights_with("mean") == nights_with("duplicate_rows") == full | light
