"""Which slices a tile's move came from and, for a ratio, whether their rates moved or only their mix."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.wording import listed

_MOST_NAMED = 3
_ENOUGH = 0.75
_STANDS_OUT = 0.25


class SliceMove(NamedTuple):
    name: str
    before: float | None
    after: float | None
    weight_before: float
    weight_after: float


class _Account(NamedTuple):
    sharpness: float
    """How much more of the move the named slices hold than their size accounts for."""
    text: str


def explain_by_slices(tile: Observation, columns: Mapping[str, Sequence[SliceMove]]) -> str | None:
    """The column that confines the move best tells the story."""
    if tile.definition.form is Form.OTHER:
        return None
    explain = _of_a_total if tile.definition.form.adds_up else _of_a_ratio
    accounts = [found for column, moves in columns.items() if (found := explain(tile, column, moves))]
    if not accounts:
        return None
    best = max(accounts)
    if best.sharpness >= _STANDS_OUT:
        return best.text
    kind = "" if explain is _of_a_total else " a change of rate, not of mix,"
    return f"It is{kind} spread across {listed(list(columns))}, with no slice standing out."


def _of_a_total(tile: Observation, column: str, moves: Sequence[SliceMove]) -> _Account | None:
    changes = {move: (move.after or 0) - (move.before or 0) for move in moves}
    leaders, share = _leaders(changes)
    if not leaders:
        return None
    size = sum(abs(move.before or 0) for move in leaders) / (sum(abs(move.before or 0) for move in moves) or 1)
    named = listed([_from_to(move, tile) for move in leaders])
    return _Account(_sharpness(share, size, leaders), f"By {column}, {portion(share)} of the move is in {named}.")


def _of_a_ratio(tile: Observation, column: str, moves: Sequence[SliceMove]) -> _Account | None:
    rated = [move for move in moves if move.before is not None or move.after is not None]
    before, after = sum(move.weight_before for move in rated), sum(move.weight_after for move in rated)
    if not (before and after):
        return None
    usual = {move: move.before if move.before is not None else move.after or 0 for move in rated}
    overall = sum(usual[move] * move.weight_before for move in rated) / before
    rate = {m: 0 if m.after is None else m.weight_after / after * (m.after - usual[m]) for m in rated}
    mix = {m: (m.weight_after / after - m.weight_before / before) * (usual[m] - overall) for m in rated}
    by_rate, by_mix = sum(rate.values()), sum(mix.values())
    if abs(by_mix) > abs(by_rate):
        share = by_mix / (by_mix + by_rate)
        named = listed(
            [
                f"{m.name}, at {tile.show(usual[m])}, went from {m.weight_before / before:.0%} "
                f"to {m.weight_after / after:.0%} of the whole"
                for m in _leaders(mix)[0]
            ]
        )
        return _Account(
            min(share, 1), f"By {column}, {portion(share)} of the move is a change of mix, not of rate: {named}."
        )
    leaders, share = _leaders(rate)
    if not leaders:
        return None
    size = sum(move.weight_after for move in leaders) / after
    named = listed([_from_to(move, tile) for move in leaders])
    text = f"It is a change of rate, not of mix: by {column}, {portion(share)} of it is in {named}."
    return _Account(_sharpness(share, size, leaders), text)


def _leaders(changes: Mapping[SliceMove, float]) -> tuple[list[SliceMove], float]:
    """The few slices that hold most of the net change, and their share of it."""
    total, share = sum(changes.values()), 0.0
    leaders: list[SliceMove] = []
    for move in sorted(changes, key=lambda move: (-changes[move] / total, move.name)) if total else []:
        if share >= _ENOUGH or len(leaders) == _MOST_NAMED:
            break
        leaders.append(move)
        share += changes[move] / total
    return leaders, share


def _sharpness(share: float, size: float, leaders: Sequence[SliceMove]) -> float:
    # One slice that holds all of a move is worth naming, however large it is.
    return max(min(share, 1) - size, _STANDS_OUT if len(leaders) == 1 and share > max(0.97, size + 0.01) else 0)


def portion(share: float) -> str:
    return "all" if share > 0.995 else f"{share:.0%}"


def _from_to(move: SliceMove, tile: Observation) -> str:
    before = "new" if move.before is None else f"against {tile.show(move.before)}"
    return f"{move.name} ({tile.show(move.after)}, {before})"
