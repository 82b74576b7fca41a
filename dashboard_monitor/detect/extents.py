"""Noting, on an observed night's flags and recoveries, which rows each was about."""

import re
from collections.abc import Sequence
from dataclasses import replace

from dashboard_monitor.detect.detectors.move_words import MoveWords
from dashboard_monitor.detect.episodes import flag_type
from dashboard_monitor.detect.growth import usual_growth
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.second_looks import can_be_set_back
from dashboard_monitor.detect.usual_slices import usual_limits
from dashboard_monitor.model.extents import Extent
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import Aspect, underlying
from dashboard_monitor.model.periods import Period
from dashboard_monitor.model.results import Result
from dashboard_monitor.project.rules import Severity, Watch


def with_extents(examination: Examination, results: Sequence[Result]) -> list[Result]:
    noted = [replace(each, extent=_extent(examination, each)) if _is_about_rows(each) else each for each in results]
    flagged = {each.series for each in noted if _will_be_looked_at(each)}
    usual = usual_limits(examination, {each.total for each in flagged}) if flagged else {}

    def with_slices(result: Result) -> Result:
        if not (result.extent and _will_be_looked_at(result)):
            return result
        # Flagged slices are mended or accepted one by one, but their total waits for them all.
        apart = {result.series.total, *(flagged - {result.series} if result.series.is_slice else ())}
        slices = tuple(each for series, each in usual.get(result.series.total, {}).items() if series not in apart)
        past = examination.past.get(underlying(result.series))
        growth = usual_growth(past, {result.series.dimensions, *(each.dimensions for each in slices)}) if past else ()
        return replace(result, extent=replace(result.extent, slices=slices, growth=growth))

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
