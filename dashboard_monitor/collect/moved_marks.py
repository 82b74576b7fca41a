"""Which of a chart's marks differ between two versions of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dashboard_monitor.collect.marks import Marks, masked
from dashboard_monitor.model.formats import display
from dashboard_monitor.model.past import is_unchanged
from dashboard_monitor.model.series import ROWS
from dashboard_monitor.model.values import Plain, as_number
from dashboard_monitor.model.wording import counted, listed
from dashboard_monitor.project.hiding import MASK, Hidden
from dashboard_monitor.queries.chart_plans import ChartPlan
from dashboard_monitor.sql.syntax import show

_Cells = dict[tuple[tuple[Plain, ...], str], Plain]
"""By a mark's keys, and a measure's name."""


@dataclass(frozen=True)
class MovedMark:
    mark: dict[str, Plain]
    """Its keys. Empty for the total of a truncated chart."""
    measure: str
    old_value: Plain
    new_value: Plain


def moved_marks(before: ChartPlan, old: Marks, after: ChartPlan, new: Marks, hidden: Hidden) -> list[MovedMark]:
    """Largest move first. A row of a table moves by being there more often, or less."""
    if before.counts_rows or after.counts_rows:
        shared = [name for mark in new.marks[:1] for name in mark if not old.marks or name in old.marks[0]]
        names = [shared or [name for mark in old.marks[:1] for name in mark if not new.marks]] * 2
        sides = [_counts(marks, keys) for marks, keys in zip((old, new), names, strict=True)]
    else:
        names = [[name for name in plan.keys if name not in _measures(plan)] for plan in (before, after)]
        sides = [_cells(before, old, names[0], after), _cells(after, new, names[1], before)]
    then, now = sides
    # The rows that a truncated table happens to give say nothing, and a mark that one lacks may still be there.
    is_whole = not (old.is_truncated or new.is_truncated)
    keys = [key for key in then | now if is_whole or (key in then and key in now and not after.counts_rows)]
    moved = []
    for key in (key for key in keys if not _is_same(then.get(key), now.get(key))):
        plan, labels = (after, names[1]) if key in now else (before, names[0])
        (mark,) = masked(plan, [dict(zip(labels, key[0], strict=True))], hidden)
        moved.append(MovedMark(mark, key[1], then.get(key), now.get(key)))
    totals = zip(after.measures, old.totals, new.totals, strict=False)
    moved += (MovedMark({}, each.name, one, other) for each, one, other in totals if not _is_same(one, other))
    if old.is_truncated != new.is_truncated:
        moved.append(MovedMark({}, "marks", len(old.marks), len(new.marks)))
    if any(_picks_hidden(plan, hidden) for plan in (before, after)):
        return [replace(each, old_value=MASK, new_value=MASK) for each in moved]
    return sorted(moved, key=lambda each: -abs((as_number(each.new_value) or 0) - (as_number(each.old_value) or 0)))


def describe_moves(moved: Sequence[MovedMark]) -> str | None:
    moves = [f"{_name(each)} from {display(each.old_value)} to {display(each.new_value)}" for each in moved]
    return f"{counted(len(moved), 'mark')} moved: {listed(moves)}" if moved else None


def _picks_hidden(plan: ChartPlan, hidden: Hidden) -> bool:
    return any(map(hidden.through(plan.source.sql).is_picked_by, (show(each.value) for each in plan.measures)))


def _name(moved: MovedMark) -> str:
    return " / ".join(map(display, moved.mark.values())) or "all"


def _measures(plan: ChartPlan) -> list[str]:
    return [measure.name for measure in plan.measures]


def _cells(plan: ChartPlan, found: Marks, keys: Sequence[str], other: ChartPlan) -> _Cells:
    """A measure that only one version has is left out, unless it took another's place."""
    own, theirs = _measures(plan), _measures(other)
    is_replaced = len(own) == len(theirs) and set(own) != set(theirs)
    names = (
        {name: " or ".join(sorted({name, rival})) for name, rival in zip(own, theirs, strict=True)}
        if is_replaced
        else {name: name for name in own if name in theirs or set(own).isdisjoint(theirs)}
    )
    cells: _Cells = {}
    for mark in found.marks:
        for name, label in names.items():
            key = tuple(mark[each] for each in keys), label
            stacked, value = as_number(cells.get(key)), as_number(mark[name])
            cells[key] = mark[name] if stacked is None else stacked + (value or 0)
    return cells


def _counts(found: Marks, names: Sequence[str]) -> _Cells:
    rows = Counter(tuple(mark[name] for name in names) for mark in found.marks)
    return {(row, ROWS): count for row, count in rows.items()}


def _is_same(one: Plain, other: Plain) -> bool:
    numbers = as_number(one), as_number(other)
    return one == other if None in numbers else is_unchanged(*numbers)
