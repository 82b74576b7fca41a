"""What is known of an earlier year's nights: which were one-offs, and which were in incidents."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date

import numpy as np

from dashboard_monitor.detect.baseline.panel import Panel
from dashboard_monitor.detect.baseline.years import Year
from dashboard_monitor.model.decisions import Acceptance
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import Series


def year_of(panel: Panel, flags: Iterable[Result], accepted: Sequence[Acceptance]) -> Year:
    """`flags` are those of observed nights. A backfill flags every yearly event once, and nobody judges those."""

    def nights(first: date, last: date) -> slice:
        return slice(max((first - panel.first).days, 0), max((last - panel.first).days + 1, 0))

    spells: dict[Series, list[slice]] = defaultdict(list)
    for flag in flags:
        spells[flag.series].append(nights(flag.since or flag.date, flag.date))
    in_incident, one_off = np.zeros((2, *panel.seen.shape), dtype=bool)
    for row, series in enumerate(panel.series):
        # A tile's fault is in its slices too, whether or not they were flagged.
        for spell in (*spells[series], *(spells[series.total] if series.is_slice else ())):
            in_incident[row, spell] = True
    last = panel.days[-1]
    for each in (each for each in accepted if each.since <= last and each.until >= panel.first):
        covered = [each.covers(series) for series in panel.series], nights(each.since, each.until)
        in_incident[covered], one_off[covered] = False, each.one_off
    return Year(panel.forgetting(one_off), in_incident)
