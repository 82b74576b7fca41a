"""A chart as its viewers saw it on one night, from the marks in the ledger. Places are in percent of the picture."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from dashboard_monitor.app.charts import Mark, Scale, round_levels
from dashboard_monitor.app.widget_history import WidgetHistory
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.series import VALUE, slice_name

COLOURS = 8
OTHERS = "(others)"
_MOST_PLACES = 400
_MOST_CELLS = 3000
_SHADES = 5
_SHAPES = dict.fromkeys(("bar", "combo", "funnel", "histogram", "waterfall"), "bars") | {
    "line": "lines",
    "forecast-line": "lines",
    "area": "areas",
    "pie": "pie",
    "heatmap": "shades",
}
"""Any other kind is shown as a table."""

Cells = Mapping[str, Mapping[str, float]]
"""Each value, by its place on the axis and then by its group. A chart of one dimension has one group, with no name."""


class Piece(NamedTuple):
    """A bar, a part of a stacked one, or a slice of a pie."""

    start: float
    size: float
    colour: int
    label: str


@dataclass
class Drawing:
    """Of one measure."""

    total: Observation
    cells: Cells
    """In the order of the axis."""
    positions: Mapping[str, float] | None
    """Of each place, on an axis of time or of numbers."""

    @property
    def shape(self) -> str:
        kind = self.total.definition.kind or ""
        shape = "lines" if kind == "combo" and self.total.series.measure != VALUE else _SHAPES.get(kind, "table")
        return "bars" if shape == "pie" and min(self._values) < 0 else shape

    @cached_property
    def groups(self) -> list[str]:
        """Largest first."""
        return _largest_first(self.cells)

    @cached_property
    def listed(self) -> list[str]:
        """The places that the table has room for."""
        return list(self.cells)[-max(_MOST_CELLS // len(self.groups), 1) :]

    @cached_property
    def drawn(self) -> Cells:
        """There are only so many colours."""
        places = list(self.cells)[-_MOST_PLACES:]
        if self.shape == "pie":
            return {"": self._fewer({place: sum(self.cells[place].values()) for place in places})}
        return {place: self._fewer(self.cells[place], self.groups) for place in places}

    @cached_property
    def colours(self) -> dict[str, int]:
        named = sorted(_largest_first(self.drawn), key=lambda group: group == OTHERS)
        return {group: number for number, group in enumerate(named)}

    @property
    def leaves_some_out(self) -> bool:
        is_short_of_colours = len(self.cells if self.shape == "pie" else self.groups) > COLOURS
        return len(self.cells) > _MOST_PLACES or (is_short_of_colours and OTHERS not in self.colours)

    @property
    def levels(self) -> list[Mark]:
        return [Mark(0, self._scale.y(level), self.total.show_exactly(level)) for level in self._levels]

    @property
    def labels(self) -> list[Mark]:
        """The two ends, and one between them."""
        places = list(self.drawn)
        ends = dict.fromkeys([places[0], places[-1]])
        middle = [place for place in places if 40 <= self.x(place) <= 60 and place not in ends]
        chosen = [*ends, *sorted(middle, key=lambda place: abs(self.x(place) - 50))[:1]]
        return sorted(Mark(self.x(place), 100, place) for place in chosen)

    @cached_property
    def width(self) -> float:
        """Of the room that one place has."""
        spots = list(self._spots.values())
        step = min((b - a for a, b in pairwise(spots) if b > a), default=1)
        return 100 * step / (spots[-1] - spots[0] + step)

    def x(self, place: str) -> float:
        first, last = self._ends
        share = (self._spots[place] - first) / (last - first) if last > first else 0.5
        return round(self.width / 2 + share * (100 - self.width), 2)

    def pieces(self, place: str) -> list[Piece]:
        """Measured from the low end of the scale."""
        scale = Scale(0, sum(self.drawn[place].values())) if self.shape == "pie" else self._scale
        return [
            Piece(
                round(100 - scale.y(low), 1),
                round(scale.y(low) - scale.y(high), 1),
                self.colours[group],
                self._label(place, group),
            )
            for group, (low, high) in self._stacks[place].items()
        ]

    def outlines(self) -> Iterator[tuple[int, str]]:
        """The colour and the path of each line or area."""
        for group, colour in self.colours.items():
            spans = [(self.x(place), stack[group]) for place, stack in self._stacks.items() if group in stack]
            tops = [(x, low if low < 0 else high) for x, (low, high) in spans]
            bases = [(x, high if low < 0 else low) for x, (low, high) in reversed(spans)]
            points = " ".join(f"{x:g},{self._scale.y(y):g}" for x, y in tops + bases * (self.shape == "areas"))
            yield colour, f"M{points}{'Z' if self.shape == 'areas' else 'h0'}"

    def shade(self, value: float) -> int:
        return min(int((100 - self._shades.y(value)) * _SHADES / 100), _SHADES - 1)

    def _fewer(self, values: Mapping[str, float], largest_first: list[str] | None = None) -> dict[str, float]:
        order = largest_first or _largest_first({"": values})
        if len(order) <= COLOURS:
            return dict(values)
        adds_up = self.total.definition.form.adds_up
        kept = order[: COLOURS - adds_up]
        rest = [value for group, value in values.items() if group not in kept]
        return {g: values[g] for g in kept if g in values} | ({OTHERS: sum(rest)} if adds_up and rest else {})

    def _label(self, place: str, group: str) -> str:
        return f"{' / '.join(filter(None, [place, group]))}: {self.total.show_exactly(self.drawn[place][group])}"

    @cached_property
    def _stacks(self) -> dict[str, dict[str, tuple[float, float]]]:
        """Where each value begins and ends. Negative ones stack downwards, and lines do not stack."""
        stacks: dict[str, dict[str, tuple[float, float]]] = {}
        for place, values in self.drawn.items():
            reached, stacks[place] = {True: 0.0, False: 0.0}, {}
            for group in (each for each in self.colours if each in values):
                value = values[group]
                start = value if self.shape == "lines" else reached[value < 0]
                reached[value < 0] = end = value if self.shape == "lines" else start + value
                stacks[place][group] = min(start, end), max(start, end)
        return stacks

    @cached_property
    def _levels(self) -> list[float]:
        edges = [edge for stack in self._stacks.values() for span in stack.values() for edge in span]
        return round_levels(min(edges), max(edges))

    @cached_property
    def _scale(self) -> Scale:
        return Scale(self._levels[0], self._levels[-1])

    @cached_property
    def _shades(self) -> Scale:
        return Scale(min(self._values), max(self._values))

    @cached_property
    def _values(self) -> list[float]:
        return [value for values in self.cells.values() for value in values.values()]

    @cached_property
    def _spots(self) -> dict[str, float]:
        return {place: self.positions[place] if self.positions else n for n, place in enumerate(self.drawn)}

    @cached_property
    def _ends(self) -> tuple[float, float]:
        return min(self._spots.values()), max(self._spots.values())


def drawings(history: WidgetHistory) -> list[Drawing]:
    """One for each measure of a chart, in the context that is being looked at."""
    found = []
    for total in (each for each in history.views if each.series.context == history.series.context):
        anatomy = total.definition.anatomy
        if total.status == "ok" and total.definition.kind and anatomy and anatomy.groups:
            found.append(_over_time(history, total, anatomy.groups[1:]) if total.grain else _by_mark(history, total))
    return [each for each in found if each.cells]


def _over_time(history: WidgetHistory, total: Observation, others: list[str]) -> Drawing:
    cells: dict[str, dict[str, float]] = defaultdict(dict)
    positions = {}
    for row in sorted(history.periods, key=lambda row: row.first_day):
        is_drawn = row.series.total == total.series and [name for name, _ in row.series.dimensions] == others
        if is_drawn and row.value is not None:
            place = row.grain.in_words(row.first_day).removeprefix("the week of ")
            cells[place][slice_name(row.series.member) if others else ""] = row.value
            positions[place] = float(row.first_day.toordinal())
    return Drawing(total, dict(cells), positions)


def _by_mark(history: WidgetHistory, total: Observation) -> Drawing:
    cells: dict[str, dict[str, float]] = defaultdict(dict)
    for row in history.marks:
        if row.series.total == total.series and row.value is not None:
            place, *others = (slice_name(value) for _, value in row.series.dimensions)
            cells[place][" / ".join(others)] = row.value
    numbers = {place: number for place in cells if (number := _number(place)) is not None}
    positions = numbers if len(numbers) == len(cells) else None
    return Drawing(
        total, {place: cells[place] for place in sorted(cells, key=lambda p: (numbers.get(p, math.inf), p))}, positions
    )


def _number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None


def _largest_first(cells: Cells) -> list[str]:
    sizes: dict[str, float] = defaultdict(float)
    for values in cells.values():
        for group, value in values.items():
            sizes[group] += abs(value)
    return sorted(sizes, key=lambda group: (-sizes[group], group))
