"""How many alerts a month pure noise raises, at each setting of `false_alerts_a_month`.

Usage: python -m benchmarks.calibration
"""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from benchmarks.detection import SEEN_AT, snapshot
from dashboard_monitor.detect.detectors import detect
from dashboard_monitor.detect.history import NIGHTS_READ, History
from dashboard_monitor.detect.night import Examination, Night
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.project.rules import AlertRules

NIGHTS = dates(date(2025, 1, 1), date(2025, 1, 1) + timedelta(days=NIGHTS_READ + 359))
WEEK = (1, 1.1, 1.1, 1, 0.9, 0.5, 0.4)
RULES = [rule for rule in AlertRules.model_validate({}).rules if rule.severity != "info"]


def noise(tiles, slices, rows_a_day):
    """Independent totals. Rows arrive in bursts, slices shrink with their rank, and amounts are lognormal."""
    chance, shares = np.random.default_rng(1), 1 / np.arange(1, slices + 1)
    for night in NIGHTS:
        for number in range(tiles):
            due = rows_a_day * WEEK[night.weekday()] * shares / shares.sum()
            counts = chance.poisson(due * chance.gamma(25, 1 / 25, slices))
            amounts = [float(chance.lognormal(3, 1, count).sum()) for count in counts]
            total = replace(snapshot(night, sum(amounts), widget=f"w{number}"), weight=int(counts.sum()))
            yield total
            for rank in np.flatnonzero(counts):
                series = total.series.at("rank", str(rank))
                yield replace(total, stage=Stage.SLICES, series=series, value=amounts[rank], weight=int(counts[rank]))


def alerts_a_month(observations, budget):
    history, begun = History(NIGHTS[0] - timedelta(days=NIGHTS_READ), NIGHTS[-1], observations), set()
    rulebook = Rulebook(RULES, false_alerts_a_month=budget)
    for night in NIGHTS[NIGHTS_READ:]:
        results = detect(
            Examination(
                Night(night, SEEN_AT, rulebook, Lineage({}), [], lambda groups: [history] * len(groups)), history
            )
        )
        history.record(night, results)
        begun |= {each.since for each in results if each.tripped}
    return len(begun) / 12


if __name__ == "__main__":
    for shape in ((2, 5, 40), (10, 40, 1000)):
        observations = list(noise(*shape))
        found = {budget: round(alerts_a_month(observations, budget), 2) for budget in (0.25, 1, 4)}
        print("{} tiles of {} slices and {} rows a day:".format(*shape), found, flush=True)
