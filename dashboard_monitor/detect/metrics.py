"""Which tiles show one metric: those that are governed, and those that look as if they should be."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.series import ROWS, VALUE
from dashboard_monitor.project.metrics import folded


class Suggestion(NamedTuple):
    """Ungoverned tiles that share a title and a source table."""

    name: str
    title: str
    tiles: list[Observation]

    @property
    def yaml(self) -> str:
        """An entry for `metrics:` in rules/metrics.yaml."""
        return f"  {self.name}: {{titles: [{json.dumps(self.title, ensure_ascii=False)}]}}"


def governed_tiles(tiles: Iterable[Observation], rulebook: Rulebook) -> dict[str, list[Observation]]:
    groups: dict[str, list[Observation]] = {name: [] for name in rulebook.metrics}
    for tile in _in_order(tiles):
        if (metric := rulebook.metric_of(tile.definition)) and _is_one_number(tile):
            groups[metric].append(tile)
    return groups


def suggestions(tiles: Iterable[Observation], rulebook: Rulebook) -> list[Suggestion]:
    namesakes: dict[str, list[tuple[set[str], list[Observation]]]] = defaultdict(list)
    for tile in _in_order(tiles):
        if tile.title.strip() and not tile.definition.kind and not rulebook.metric_of(tile.definition):
            groups, tables = namesakes[folded(tile.title)], short_tables(tile)
            kin = [group for group in groups if group[0] & tables]
            groups[:] = [group for group in groups if not group[0] & tables]
            groups.append((tables.union(*(group[0] for group in kin)), [*(t for group in kin for t in group[1]), tile]))
    return [
        Suggestion(re.sub(r"\W+", "_", title).strip("_") or "metric", members[0].title, members)
        for title, groups in namesakes.items()
        for _, members in groups
        if len({member.series.entity for member in members}) > 1
    ]


def families(tiles: Sequence[Observation], rulebook: Rulebook) -> list[list[Observation]]:
    return [*governed_tiles(tiles, rulebook).values(), *(each.tiles for each in suggestions(tiles, rulebook))]


def comparable(family: Iterable[Observation], rulebook: Rulebook) -> list[list[Observation]]:
    """The groups of a metric's tiles that should agree: those of one window, and a governed metric's of one title."""
    by_window, by_title = defaultdict(list), defaultdict(list)
    for tile in family:
        if tile.text is None:
            by_window[tile.series.context, tile.period].append(tile)
            metric = rulebook.metrics.get(rulebook.metric_of(tile.definition) or "")
            if metric and not metric.windows_may_differ and tile.title.strip():
                by_title[tile.series.context, folded(tile.title)].append(tile)
    across = [group for group in by_title.values() if len({tile.period for tile in group}) > 1]
    return [group for group in (*by_window.values(), *across) if group[1:]]


def short_tables(tile: Observation) -> set[str]:
    return {".".join(name.split(".")[-2:]) for name in tile.definition.tables}


def _is_one_number(tile: Observation) -> bool:
    """A tile, or a chart whose first measure adds up. One that failed counts, as it keeps the others undecided."""
    definition = tile.definition
    adds_up = tile.series.measure == VALUE and definition.form.adds_up and definition.measure != ROWS
    return definition.kind is None or tile.status != "ok" or adds_up


def _in_order(tiles: Iterable[Observation]) -> list[Observation]:
    return sorted(tiles, key=lambda tile: (tile.dashboard, tile.page, tile.widget, str(tile.series.context)))
