"""Each tile's value for each value of the configured columns."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from dashboard_monitor.collect.cardinality import counts_many_values
from dashboard_monitor.collect.reconciliation import Reconciliation, SlicedPart, reconcile
from dashboard_monitor.collect.running import Runner, grouped
from dashboard_monitor.dashboards.model import Compiled, Tile
from dashboard_monitor.engines.interface import Column, Kind, Row
from dashboard_monitor.errors import QueryError
from dashboard_monitor.model.values import Plain, plain
from dashboard_monitor.project.hiding import NOTHING_HIDDEN, Hidden
from dashboard_monitor.queries.measure_slicing import measure_slice_statement
from dashboard_monitor.queries.plans import Plan
from dashboard_monitor.queries.slicing import SlicePositions, SliceStatement, outside, rows_shown, slice_statement
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.syntax import quote_name, show

OTHER = "other"


@dataclass(frozen=True)
class Slice:
    label: object
    value: object
    parts: dict[str, Plain]
    is_other: bool = False
    """All the values beyond the cap, together."""


@dataclass(frozen=True)
class Slicing:
    """One tile by one column."""

    column: str
    slices: list[Slice]
    reconciliation: Reconciliation
    reason: str | None


class _Job(NamedTuple):
    tile: Tile
    plan: Plan
    keys: tuple[tuple[str, str], ...]
    """Each column as configured, and its SQL."""


class _Group(NamedTuple):
    label: object
    row: Row
    is_other: bool


_Fetched = tuple[list[list[_Group]], list[SlicePositions]]


def collect_slices(
    tiles: Sequence[Tile],
    runner: Runner,
    slice_by: Sequence[str],
    cap: int,
    totals: Mapping[Tile, Mapping[str, Plain]],
    hidden: Hidden = NOTHING_HIDDEN,
) -> dict[Tile, list[Slicing] | QueryError]:
    """Tiles with nothing to slice are left out. `totals` holds the parts of those whose totals are known."""
    outcomes: dict[Tile, list[Slicing] | QueryError] = {}
    jobs = []
    for tile in tiles:
        if slice_by and isinstance(tile.plan, Plan) and tile.plan.parts and not _is_masked(tile, totals):
            try:
                jobs.append(_Job(tile, tile.plan, slice_keys(tile, tile.plan.source, runner, slice_by, hidden)))
            except QueryError as error:
                outcomes[tile] = error

    def slice_together(batch: Sequence[_Job]) -> list[list[Slicing]]:
        groups, positions = _fetch(batch, runner, cap)
        return [
            [
                _slicing(column, found, at, totals.get(job.tile))
                for (column, _), found in zip(job.keys, groups, strict=True)
            ]
            for job, at in zip(batch, positions, strict=True)
        ]

    def likeness(job: _Job) -> Hashable:
        own_rows = _is_metric_view(runner.describe(job.plan.source))
        return job.tile.rows, job.keys, rows_shown(job.plan) if own_rows else None

    batches = grouped((job for job in jobs if job.keys), likeness)
    results = runner.each(lambda batch: runner.together_or_apart(batch[0].plan.source, batch, slice_together), batches)
    for batch, found in zip(batches, results, strict=True):
        outcomes |= {job.tile: outcome for job, outcome in zip(batch, found, strict=True)}
    return outcomes


def slice_keys(
    tile: Compiled, source: Source, runner: Runner, slice_by: Sequence[str], hidden: Hidden = NOTHING_HIDDEN
) -> tuple[tuple[str, str], ...]:
    """Each of the columns that its dataset has, as configured and as SQL."""
    live = {column.name.lower(): column.name for column in runner.describe(source) if column.kind is not Kind.OTHER}
    keys: dict[str, tuple[str, str]] = {}
    for name in slice_by:
        if (calculated := tile.dimension(name)) is not None:
            keys.setdefault(name.lower(), (name, show(calculated)))
        elif name.lower() in live:
            keys.setdefault(name.lower(), (name, quote_name(live[name.lower()])))
    hidden = hidden.through(source.sql)
    if secret := next((name for name, sql in keys.values() if hidden.is_in(sql)), None):
        raise QueryError(f"{secret} is made from a column in profile.hide_values, so it cannot be in slice_by")
    return tuple(keys.values())


def _is_masked(tile: Tile, totals: Mapping[Tile, Mapping[str, Plain]]) -> bool:
    """A masked value comes without its parts, and its slices would give it away."""
    assert isinstance(tile.plan, Plan)
    return bool(tile.hidden.patterns) and (totals.get(tile) == {} or tile.hidden.is_picked_by(show(tile.plan.value)))


def _is_metric_view(schema: Sequence[Column]) -> bool:
    return any(column.is_measure for column in schema)


def _fetch(batch: Sequence[_Job], runner: Runner, cap: int) -> _Fetched:
    """Each key's groups, and where each tile is in their rows."""
    plans, keys = tuple(job.plan for job in batch), tuple(sql for _, sql in batch[0].keys)
    source = batch[0].tile.rows
    schema, capped = tuple(runner.describe(source)), partial(_capped, runner, source, cap)
    if not _is_metric_view(schema):
        too_many = counts_many_values((part for plan in plans for part in plan.parts.values()), source, runner)
        return capped(partial(slice_statement, plans, schema, may_roll_up=not too_many), keys)
    each = [capped(partial(measure_slice_statement, plans), (key,)) for key in keys]
    return [groups for (groups,), _ in each], each[0][1]


def _capped(
    runner: Runner,
    source: Source,
    cap: int,
    compile_for: Callable[[tuple[str, ...], int], SliceStatement],
    keys: tuple[str, ...],
) -> _Fetched:
    """Keys with more than `cap` values cost one more statement, for the rest as one."""
    statement = compile_for(keys, cap + 1)
    rows = runner.query(source, statement.sql)
    by_key = [[row for row in rows if row[statement.key_index] == index] for index in range(len(keys))]
    groups = [
        [_Group(row[at], row, False) for row in found[:cap]] for at, found in zip(statement.keys, by_key, strict=True)
    ]
    if any(len(found) > cap for found in by_key):
        # The same number of keys, so that the tiles keep their positions.
        tails = [
            outside(key, [row[statement.key_text] for row in found[:cap]])
            for key, found in zip(keys, by_key, strict=True)
        ]
        rest = compile_for(tuple(tails), 2)
        for row in runner.query_alone(source, rest.sql):
            if row[rest.keys[row[rest.key_index]]]:
                groups[row[rest.key_index]].append(_Group(OTHER, row, True))
    return groups, statement.tiles


def _slicing(column: str, groups: list[_Group], at: SlicePositions, totals: Mapping[str, Plain] | None) -> Slicing:
    own = [group for group in groups if group.row[at.rows]]
    slices = [
        Slice(label, row[at.value], {name: plain(row[part.value]) for name, part in at.parts.items()}, is_other)
        for label, row, is_other in own
    ]
    parts = {
        name: SlicedPart(
            part.rollup,
            [group.row[part.value] for group in own],
            [] if part.weight is None else [group.row[part.weight] for group in own],
        )
        for name, part in at.parts.items()
    }
    return Slicing(column, slices, *reconcile(parts, totals))
