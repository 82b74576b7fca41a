"""Which tiles show one metric: those that are governed, and those that look as if they should be."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.series import ROWS, VALUE
from dashboard_monitor.project.metrics import folded, unused_name

_LONGEST_NAME = 60
_YAML_WORDS = ("null", "true", "false")


class Suggestion(NamedTuple):
    """Ungoverned tiles that share a title and a source table."""

    name: str
    """No governed metric and no other suggestion has it."""
    title: str
    tiles: list[Observation]
    has_namesakes: bool = False
    """Tiles over other tables have this title too, so the title alone would take them in."""
    passed_over: str | None = None
    """The governed metric that has the name which it would have had."""

    @property
    def yaml(self) -> str:
        """An entry for `metrics:` in rules/metrics.yaml."""
        is_plain = self.name.isidentifier() and self.name not in _YAML_WORDS
        key, entry = self.name if is_plain else _quoted(self.name), f" {{titles: [{_quoted(self.title)}]}}"
        if self.has_namesakes:
            places = dict.fromkeys((tile.dashboard, tile.page, tile.widget) for tile in self.tiles)
            binding = "\n      - {{dashboard: {}, page: {}, widget: {}}}"
            entry = "\n    tiles:" + "".join(binding.format(*map(_quoted, place)) for place in places)
        if self.passed_over is None:
            return f"  {key}:{entry}"
        return f"  # If these show the metric {_quoted(self.passed_over)}, add them to its entry.\n  {key}:{entry}"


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
    governed = {folded(name): name for name in rulebook.metrics}
    taken, found = set(governed), []
    for title, groups in namesakes.items():
        for members in (members for _, members in groups if len({each.series.entity for each in members}) > 1):
            stem = re.sub(r"\W+", "_", title).strip("_")[:_LONGEST_NAME] or "metric"
            taken.add(name := unused_name(stem, taken, "_"))
            found.append(Suggestion(name, members[0].title, members, len(groups) > 1, governed.get(stem)))
    return found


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


def _quoted(text: str) -> str:
    """As YAML reads it back. JSON's quoting is YAML's too, but leaves some characters that YAML does not allow."""
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(text, ensure_ascii=False))
