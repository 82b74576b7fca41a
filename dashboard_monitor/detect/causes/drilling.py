"""A flagged tile by all of its slice columns at once, tonight and on a few sound nights, from the warehouse."""

import math
from collections.abc import Callable, Sequence
from datetime import date
from statistics import median

from sqlglot import exp

from dashboard_monitor.detect.causes.segments import Cell, cell_of, unevenness
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.series import Dimensions
from dashboard_monitor.model.values import as_number, as_text
from dashboard_monitor.queries.arithmetic import arithmetic_of
from dashboard_monitor.queries.slicing import forgiving
from dashboard_monitor.sql.syntax import parse, quote_name, show

Ask = Callable[[Observation, str, date], Sequence[Sequence[object]]]
"""Runs SQL in a tile's session, with the clock of a night."""

_MOST_CELLS = 5000
_Readings = dict[Dimensions, tuple[float, float]]
"""Each cell's value and weight."""


def drill(tile: Observation, columns: Sequence[str], usual: Sequence[Observation], ask: Ask) -> dict[Dimensions, Cell]:
    """One statement for tonight, and one for each of the `usual` nights. It is empty if they cannot be compared."""
    if not (usual and (sql := _by_cell(tile, columns))):
        return {}

    def read(seen: Observation) -> _Readings | None:
        readings = {
            tuple(zip(columns, map(as_text, keys), strict=True)): (number, as_number(weight) or 0)
            for value, weight, *keys in ask(tile, sql, seen.date)
            if (number := as_number(value)) is not None
        }
        # This fails for a distinct count, for too many cells, and for a table that no longer has that night's rows.
        return readings if _is_close(_pooled(tile, list(readings.values())), seen.value) else None

    try:
        tonight = read(tile)
        earlier = [readings for seen in usual if tonight and (readings := read(seen))]
    except MonitorError:  # the flag stands, and is explained by its stored slices
        return {}
    if not (tonight and earlier):
        return {}
    # Each sound night against the others shows what chance does to a cell. The median resists one that was odd.
    trials = (
        [_compared(tile, night, [*earlier[:n], *earlier[n + 1 :]]) for n, night in enumerate(earlier)]
        if earlier[1:]
        else []
    )
    noise = median([unevenness(list(each.values())) for each in trials] or [0])
    return {key: cell._replace(noise=noise * cell.size) for key, cell in _compared(tile, tonight, earlier).items()}


def _compared(tile: Observation, tonight: _Readings, earlier: Sequence[_Readings]) -> dict[Dimensions, Cell]:
    adds_up, cells = tile.definition.form.adds_up, {}
    overall = _pooled(tile, [reading for night in earlier for reading in night.values()])
    for key in {key for night in (tonight, *earlier) for key in night}:
        pooled = _pooled(tile, [night[key] for night in earlier if key in night])
        before = (pooled or 0) / len(earlier) if adds_up else overall if pooled is None else pooled
        cells[key] = cell_of(adds_up, before, *tonight.get(key, (None, 0)))
    return cells


def _by_cell(tile: Observation, columns: Sequence[str]) -> str | None:
    anatomy, statement = tile.definition.anatomy, tile.definition.statement
    if not (anatomy and statement) or anatomy.picks or anatomy.groups:
        return None
    tree = parse(statement)
    assert isinstance(tree, exp.Select)
    formula, keys = tree.expressions[0].unalias(), [anatomy.dimensions.get(name, quote_name(name)) for name in columns]
    outputs = forgiving(formula), parse(arithmetic_of(formula).denominator), *map(parse, keys)
    return show(tree.select(*outputs, append=False).group_by(*map(parse, keys)).limit(_MOST_CELLS))


def _pooled(tile: Observation, readings: Sequence[tuple[float, float]]) -> float | None:
    if tile.definition.form.adds_up:
        return sum(value for value, _ in readings)
    weights = sum(weight for _, weight in readings)
    return sum(value * weight for value, weight in readings) / weights if weights else None


def _is_close(one: float | None, other: float | None) -> bool:
    """Within what a formula's rounding and a few late rows can explain."""
    return one is not None and other is not None and math.isclose(one, other, rel_tol=0.02)
