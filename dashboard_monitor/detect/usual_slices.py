"""The limits that a flagged widget's slices would have had on an ordinary night, by which a mend is judged."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Ints, Mask, known, median
from dashboard_monitor.detect.baseline.bands import Expectation
from dashboard_monitor.detect.detectors.whole_periods import whole_period_marks
from dashboard_monitor.detect.history import History
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.past.charts import ChartPast
from dashboard_monitor.model.extents import UsualSlice
from dashboard_monitor.model.past import Aspect, underlying
from dashboard_monitor.model.results import Subject
from dashboard_monitor.model.series import Dimensions, Series
from dashboard_monitor.project.rules import Severity


def usual_limits(examination: Examination, totals: Collection[Series]) -> dict[Series, dict[Series, UsualSlice]]:
    """Of each total and its slices, by the total. It leaves out those that no rule would have alerted on."""
    night, found = examination.night, defaultdict[Series, dict[Series, UsualSlice]](dict)
    periods = set(filter(Aspect.WHOLE_PERIOD.has, totals))
    for view in filter(None, [examination, _with_undrawn_slices(examination, totals)]):
        marks = whole_period_marks(view, periods) if periods else ()
        for subject, usual in (*_of_the_night(view, totals), *marks):
            if not night.rulebook.suppressed(subject.result(date=night.date, message="")).suppressed:
                found[subject.series.total].setdefault(subject.series, usual)
    return found


class _DrawnBySlice(ChartPast):
    """A chart as if it drew the slices that it keeps to explain restatements, in place of its marks."""

    def is_drawn(self, dimensions: Dimensions) -> bool:
        return not dimensions or not super().is_drawn(dimensions)


def _with_undrawn_slices(examination: Examination, totals: Collection[Series]) -> Examination | None:
    """They raise no flags, but may be all that is known of a day's slices, as when no tile saw that day."""
    night, history = examination.night, examination.history
    charts = {chart: examination.past[chart] for chart in map(underlying, totals) if chart in examination.past}
    past = {
        chart: _DrawnBySlice(own.totals, own.rows)
        for chart, own in charts.items()
        if not all(own.is_drawn(row.series.dimensions) for row in own.rows)
    }
    if not past:
        return None
    seen = [each for chart in past.values() for each in chart.observations(history.first)]
    seen += (each for chart in past.values() for each in chart.totals)
    history = History(history.first, history.last, seen, history.results_before(night.date), history.accepted)
    # A range was written for what is drawn, and a sound slice of another column may never be within it.
    rulebook = replace(night.rulebook, only={rule.name for rule in night.rulebook.raising if not rule.is_range})
    return Examination(replace(night, rulebook=rulebook), history, past=past)


def _of_the_night(examination: Examination, totals: Collection[Series]) -> Iterator[tuple[Subject, UsualSlice]]:
    """Tiles and the newest periods of charts, with their slices."""
    rows = [row for row, each in enumerate(examination.history.panel.series) if each.total in totals]
    if not rows:
        return
    judgement = examination.judgement
    ordinary = _had_it_been_ordinary(judgement.expectation)
    for row in rows:
        subject = judgement.subject(row)
        if subject is None or not ordinary.panel.seen[row, -1]:
            continue
        # Where nothing at all would be no surprise, nor is a little.
        may_be_little = ordinary.may_be_empty[row] and ordinary.days.adds_up[row]
        limits, may_be_empty = [], True
        for rule in judgement.rulebook.applying_to(subject):
            if rule.severity is Severity.INFO or (rule.band and judgement.is_declared(row, subject)):
                continue
            fixed = judgement.limits(rule)
            low, high = ordinary.limits(rule.band)[1:] if rule.band else (fixed.low, fixed.high)
            falls, rises = rule.direction != "up" and not (rule.band and may_be_little), rule.direction != "down"
            limits += [(known(low[row]) if falls else None, known(high[row]) if rises else None)]
            may_be_empty &= bool(ordinary.may_be_empty[row]) or not falls
        if limits:
            yield subject, UsualSlice.within(subject.series.dimensions, limits, may_be_empty=may_be_empty)


def _had_it_been_ordinary(tonight: Expectation) -> Expectation:
    """Tonight's own limits will not do, as they let a slice fall, or be empty, along with its tile."""
    is_due = _seen_lately(tonight)
    if (spoilt := _spoilt_by_their_totals(tonight)).any():
        tonight = replace(tonight, panel=tonight.panel.forgetting(spoilt))
    panel = tonight.panel
    values, weights = panel.values.copy(), panel.weights.copy()
    seen, blank, absent = panel.seen.copy(), panel.blank.copy(), panel.absent.copy()
    values[:, -1], seen[:, -1], blank[:, -1], absent[:, -1] = tonight.own, is_due, False, False
    # A band is widest around the fewest rows.
    has_none = ~(weights[:, -1] > 0) & ~tonight.days.accumulates
    weights[has_none, -1] = median(weights[:, :-1])[has_none]
    return replace(tonight, panel=replace(panel, values=values, weights=weights, seen=seen, blank=blank, absent=absent))


def _seen_lately(tonight: Expectation) -> Mask:
    """Since its total last had sound rows. A night with no rows has no slices, and tonight's may not be collected."""
    panel = tonight.panel
    was_sound = (panel.seen & ~tonight.presence.empty & ~tonight.faults.spoilt)[panel.totals]
    was_sound[:, -1] = False
    sound_nights_after: Ints = np.cumsum(was_sound[:, ::-1], axis=1)[:, ::-1] - was_sound
    return np.asarray((panel.seen & (sound_nights_after == 0)).any(axis=1))


def _spoilt_by_their_totals(tonight: Expectation) -> Mask:
    """A slice that fell along with its total was not flagged, and would learn the fault."""
    panel, flagged = tonight.panel, tonight.faults.spoilt
    spoilt = flagged[panel.totals] & ~flagged & panel.is_slice[:, None]
    # One that has no other nights keeps these.
    return np.asarray(spoilt & (panel.seen & ~spoilt)[:, :-1].any(axis=1, keepdims=True))
