"""Noting, on an observed night's flags and recoveries, which rows each was about."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from dashboard_monitor.detect.baseline.arrays import known
from dashboard_monitor.detect.baseline.bands import Expectation
from dashboard_monitor.detect.detectors.move_words import MoveWords
from dashboard_monitor.detect.episodes import flag_type
from dashboard_monitor.detect.limits import Judgement
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.second_looks import can_be_set_back
from dashboard_monitor.model.extents import Extent, UsualSlice
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import Aspect, underlying
from dashboard_monitor.model.periods import Period
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.rules import Severity, Watch


def with_extents(examination: Examination, results: Sequence[Result]) -> list[Result]:
    noted = [replace(each, extent=_extent(examination, each)) if _is_about_rows(each) else each for each in results]
    flagged = {each.series for each in noted if _will_be_looked_at(each)}
    usual = _usual_slices(examination.judgement, {each.total for each in flagged}) if flagged else {}

    def with_slices(result: Result) -> Result:
        whole = examination.tonight.whole_of(result.series)
        # Tonight's limits say nothing of a chart's earlier periods.
        is_tonights = whole is not None and result.period in (None, whole.period.first_day)
        if not (result.extent and _will_be_looked_at(result) and is_tonights):
            return result
        # Flagged slices are mended or accepted one by one, but their total waits for them all.
        apart = flagged if result.series.is_slice else ()
        slices = tuple(each for series, each in usual.get(result.series.total, {}).items() if series not in apart)
        return replace(result, extent=replace(result.extent, slices=slices))

    return list(map(with_slices, noted))


def _will_be_looked_at(result: Result) -> bool:
    return bool(result.tripped and result.extent and result.extent.fingerprint and result.series.is_of_a_widget)


def _is_about_rows(result: Result) -> bool:
    """A move that an edit to the dashboard caused has left nothing wrong in the data."""
    if not result.since or result.type is not flag_type(result.series) or (result.watch and result.watch.is_event):
        return False
    is_in_the_data = any(origin.startswith("table ") for origin in result.origins)
    return not result.tripped or (is_in_the_data and result.severity is not Severity.INFO)


def _extent(examination: Examination, result: Result) -> Extent | None:
    """None for a recovery that has made nothing up, as that says nothing of the flagged rows."""
    whole, seen = examination.tonight.whole_of(underlying(result.series)), _seen(examination, result)
    if not (whole and seen) or _is_still_off(examination, result):
        return None
    # A period that has ended gains no later rows, even in a chart whose window has no end.
    has_ended = seen.grain and result.period and seen.grain.period_of(result.period)[1] <= result.date
    window = seen.period if has_ended else whole.period
    is_sound = can_be_set_back(replace(whole, period=window._replace(first_day=seen.period.first_day), grain=None))
    fingerprint = whole.definition.fingerprint if is_sound else None
    return Extent(seen.period, whole.definition.tables, _columns(result, whole), fingerprint, seen.place_on_axis)


def _is_still_off(examination: Examination, result: Result) -> bool:
    if result.tripped or (row := examination.history.panel.rows.get(result.series)) is None:
        return False
    return MoveWords(examination, row, result).shortfall(examination.night.rulebook.applying_to(result)) is not None


def _usual_slices(judgement: Judgement, totals: Collection[Series]) -> dict[Series, dict[Series, UsualSlice]]:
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


def _seen(examination: Examination, result: Result) -> Observation | None:
    """The total that it is a part of."""
    if not (Aspect.WHOLE_PERIOD.has(result.series) and result.period):
        return examination.tonight.whole_of(result.series)
    chart = underlying(result.series)
    own = examination.past[chart].period(result.period, result.date)[()]
    return replace(examination.tonight.tiles[chart], period=Period(own.first_day, own.last_day), period_shown=own.label)


def _columns(result: Result, whole: Observation) -> tuple[str, ...] | None:
    """A column that its dataset names for itself may go by any name in another."""
    is_renamed = any(re.search(rf"\bAS `?{re.escape(name)}\b", whole.sql or "", re.I) for name in result.reads)
    is_of_rows = "*" in result.reads or result.watch in (Watch.CATEGORY_MIX, Watch.DUPLICATES)
    return None if is_renamed or is_of_rows else result.reads or None
