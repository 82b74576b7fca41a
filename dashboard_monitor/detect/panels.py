"""From what was observed to the panel that bands learn from."""

from collections.abc import Callable
from datetime import date
from operator import attrgetter

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Ints, Mask
from dashboard_monitor.detect.baseline.panel import Panel, Strip, panel_of_strips, spans_of
from dashboard_monitor.detect.profile_series import profile_strips
from dashboard_monitor.detect.sheet import NOTHING, Sheet
from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.series import Series

_FORMS = list(Form)
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_adds_up, _is_judged = attrgetter("definition.form.adds_up"), attrgetter("is_judged")
_is_other, _omits_marks = attrgetter("is_other"), attrgetter("omits_marks")


def panel_between(sheet: Sheet, first: date, last: date, dashboard_of: Callable[[Series], int]) -> Panel:
    """Tiles, then slices, then the statistics of datasets."""
    cells = sheet.between(first, last)
    return panel_of_strips([_widgets(sheet, cells), *profile_strips(sheet, cells)], first, last, dashboard_of)


def _widgets(sheet: Sheet, cells: Ints) -> Strip:
    rows, seen, tile, absent = _judged_cells(sheet, cells)
    # A slice with no rows has no observation, and is of its tile's form.
    own = np.where(absent, tile, seen)
    adds_up = sheet.trait(_adds_up, False)[own]
    has_no_value = np.isnan(sheet.value[seen])
    blank = has_no_value & sheet.trait(_may_be_blank, False)[seen]
    is_null = has_no_value & ~sheet.trait(_has_text, False)[seen]
    values, weights = np.where(is_null & adds_up, 0, sheet.value[seen]), np.where(absent, 0, sheet.weight[seen])
    dated = np.where(tile == NOTHING, seen, tile)
    first_days = sheet.first_day[dated]
    spans = spans_of(first_days, sheet.last_day[dated], sheet.night[dated])
    is_there = own != NOTHING
    latest = own[np.arange(len(own)), -1 - np.argmax(is_there[:, ::-1], axis=1)]
    kinds = sheet.trait(_form_number, 0)[latest]
    series, forms = [sheet.series[row] for row in rows], [_FORMS[each] for each in kinds]
    return Strip(series, forms, is_there, values, weights, first_days, spans, blank=blank, absent=absent)


def _judged_cells(sheet: Sheet, cells: Ints) -> tuple[list[int], Ints, Ints, Mask]:
    """The rows of tiles and named slices, their cells, the cells of their tiles, and where a slice had no rows."""
    is_judged = sheet.trait(_is_judged, False)
    is_other = sheet.trait(_is_other, False)
    shows_all = ~sheet.trait(_omits_marks, True)
    rows = list(sheet.tiles.values())
    totals = cells[rows]
    seen, tiles = [np.where(is_judged[totals], totals, NOTHING)], [totals]
    absent = [np.zeros(totals.shape, dtype=bool)]
    for (total, _), slicing in sheet.slicings.items():
        slices, tile = cells[slicing], cells[sheet.tiles.get(total, NOTHING)]
        is_the_rest = is_other[slices]
        is_named = (slices != NOTHING) & ~is_the_rest
        # Under a cap or in a top-N, a slice that is missing may only have been left out.
        is_complete = is_named.any(axis=0) & ~is_the_rest.any(axis=0) & shows_all[tile]
        rows += slicing
        seen.append(np.where(is_named, slices, NOTHING))
        tiles.append(np.broadcast_to(tile, slices.shape))
        absent.append(np.logical_or.accumulate(is_named, axis=1) & ~is_named & is_complete)
    return rows, np.concatenate(seen), np.concatenate(tiles), np.concatenate(absent)


def _has_text(seen: Observation) -> bool:
    return seen.text is not None


def _may_be_blank(seen: Observation) -> bool:
    return seen.text is None or seen.text in _NOT_FINITE


def _form_number(seen: Observation) -> int:
    return _FORMS.index(seen.definition.form)
