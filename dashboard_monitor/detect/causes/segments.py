"""The smallest segments that hold a move, such as one state on one payer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from dashboard_monitor.model.results import Segment
from dashboard_monitor.model.series import Dimensions

_MOST_COLUMNS, _MOST_SEGMENTS = 3, 4
_PER_COLUMN, _PER_SEGMENT = 0.85, 0.9
"""Each further column or segment discounts what an answer explains, or noise would always pick the narrowest."""
_LEAST_HELD = 0.5
_BEYOND_CHANCE = 3**2
"""A segment must differ from the rest by three standard deviations."""


class Cell(NamedTuple):
    """The rows that have one value in each column."""

    move: float
    """What it adds to the tile's move."""
    size: float
    noise: float = 0
    """The variance of that on a sound night, where it is known."""


class Finding(NamedTuple):
    segments: tuple[Segment, ...]
    """Largest first."""
    share: float
    """Of the move."""
    score: float


def holding(cells: Mapping[Dimensions, Cell], move: float, within: Dimensions = ()) -> Finding | None:
    """None if the move is spread over all the cells `within` these values, or they do not show it.

    A segment explains the square of its move over its size, as in a chi-square test. So the rows that a wider segment
    adds count against it, unless they moved too.
    """
    cells = {key: cell for key, cell in cells.items() if set(within) <= set(key)}
    whole = _merged(list(cells.values()))
    if not move or whole.move / move < _LEAST_HELD:
        return None
    free = [name for name, _ in next(iter(cells)) if name not in dict(within)]
    best, chance = Finding((), 1, _explained(whole)), _BEYOND_CHANCE * whole.noise / (whole.size or 1)
    for columns in (each for width in range(_MOST_COLUMNS) for each in combinations(free, width + 1)):
        groups = defaultdict(list)
        for key, cell in cells.items():
            groups[tuple(pair for pair in key if pair[0] in columns or pair in within)].append(cell)
        along = [(key, cell) for key, group in groups.items() if (cell := _merged(group)).move * whole.move > 0]
        leaders = sorted(along, key=lambda each: (-_explained(each[1]), str(each[0])))[:_MOST_SEGMENTS]
        for named in (leaders[: number + 1] for number in range(len(leaders))):
            score = (
                sum(_explained(cell) for _, cell in named)
                * _PER_COLUMN ** len(columns)
                * _PER_SEGMENT ** (len(named) - 1)
            )
            part = _merged([cell for _, cell in named])
            share, rest = part.move / whole.move, Cell(whole.move - part.move, whole.size - part.size)
            stands_out = not chance or _explained(part) + _explained(rest) - _explained(whole) > chance
            if score > best.score and share >= _LEAST_HELD and stands_out:
                largest_first = sorted(named, key=lambda each: -abs(each[1].move))
                best = Finding(tuple(dict(key) for key, _ in largest_first), share, score)
    return best if best.segments else None


def cell_of(adds_up: bool, before: float | None, after: float | None, weight: float) -> Cell:
    """A ratio's cell moves by its change of rate, on tonight's `weight`."""
    if adds_up:
        return Cell((after or 0) - (before or 0), (abs(after or 0) + abs(before or 0)) / 2)
    return Cell(0 if before is None or after is None else weight * (after - before), weight)


def unevenness(cells: Sequence[Cell]) -> float:
    """For a unit of size, how much the cells differ from an even move. Of a sound night, that is their noise."""
    return (sum(map(_explained, cells)) - _explained(_merged(cells))) / max(len(cells) - 1, 1)


def _merged(cells: Sequence[Cell]) -> Cell:
    return Cell(*(sum(cell[field] for cell in cells) for field in range(len(Cell._fields))))


def _explained(cell: Cell) -> float:
    return cell.move**2 / cell.size if cell.size else 0
