"""The limits that a flagged widget's slices would have had on an ordinary night, by which a mend is judged."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from dashboard_monitor.detect.baseline.arrays import known
from dashboard_monitor.detect.baseline.bands import Expectation
from dashboard_monitor.detect.limits import Judgement
from dashboard_monitor.model.extents import UsualSlice
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.rules import Severity


def usual_slices(judgement: Judgement, totals: Collection[Series]) -> dict[Series, dict[Series, UsualSlice]]:
    """By their total. It leaves out those that no rule would have alerted on."""
    panel, rulebook = judgement.history.panel, judgement.rulebook
    rows = [row for row, series in enumerate(panel.series) if series.is_slice and series.total in totals]
    if not rows:
        return {}
    ordinary, found = _had_it_been_ordinary(judgement.expectation), defaultdict[Series, dict[Series, UsualSlice]](dict)
    for row in rows:
        subject = judgement.subject(row)
        if subject is None or not ordinary.panel.seen[row, -1]:
            continue
        if rulebook.suppressed(subject.result(date=judgement.tonight.date, message="")).suppressed:
            continue
        # Where nothing at all would be no surprise, nor is a little.
        may_be_little = ordinary.may_be_empty[row] and ordinary.days.adds_up[row]
        lows, highs = [], []
        for rule in rulebook.applying_to(subject):
            if rule.severity is Severity.INFO or (rule.band and judgement.is_declared(row, subject)):
                continue
            fixed = judgement.limits(rule)
            low, high = ordinary.limits(rule.band)[1:] if rule.band else (fixed.low, fixed.high)
            lows += [known(low[row])] if rule.direction != "up" and not (rule.band and may_be_little) else []
            highs += [known(high[row])] if rule.direction != "down" else []
        if lows or highs:
            found[subject.series.total][subject.series] = UsualSlice(
                subject.series.dimensions,
                max((each for each in lows if each is not None), default=None),
                min((each for each in highs if each is not None), default=None),
                may_be_empty=bool(ordinary.may_be_empty[row]) or not lows,
            )
    return found


def _had_it_been_ordinary(tonight: Expectation) -> Expectation:
    """Tonight's own limits will not do, as they let a slice fall, or be empty, along with its tile."""
    panel = tonight.panel
    values, seen, blank, absent = panel.values.copy(), panel.seen.copy(), panel.blank.copy(), panel.absent.copy()
    values[:, -1], blank[:, -1], absent[:, -1] = tonight.own, False, False
    seen[:, -1] |= seen[:, -2]  # tonight's slices may not have been collected
    return replace(tonight, panel=replace(panel, values=values, seen=seen, blank=blank, absent=absent))
