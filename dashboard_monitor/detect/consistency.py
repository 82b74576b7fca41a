"""CONSISTENCY: numbers that should agree tonight, and do not."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from dashboard_monitor.detect.causes import Finding, Upstream, edit_origin
from dashboard_monitor.detect.edits import Edit, compare
from dashboard_monitor.detect.history import Night
from dashboard_monitor.detect.rulebook import Rulebook, folded, raised_by
from dashboard_monitor.detect.wording import percent_from, tile_name
from dashboard_monitor.ledger.records.monitoring import Flag, KpiSnapshot, TileKey
from dashboard_monitor.project.rules import FlagType, Rule, Severity
from dashboard_monitor.queries.arithmetic import Form

_SAYS_PERCENT = re.compile(r"%|\b(pct|percent|percentage)\b", re.IGNORECASE)


class Suggestion(NamedTuple):
    """Ungoverned tiles that share a title and a source table."""

    name: str
    title: str
    tiles: list[KpiSnapshot]

    @property
    def yaml(self) -> str:
        """An entry for `metrics:` in rules/metrics.yaml."""
        return f"  {self.name}: {{titles: [{json.dumps(self.title, ensure_ascii=False)}]}}"


def governed_tiles(tiles: Iterable[KpiSnapshot], rulebook: Rulebook) -> dict[str, list[KpiSnapshot]]:
    groups: dict[str, list[KpiSnapshot]] = {name: [] for name in rulebook.metrics}
    for tile in _in_order(tiles):
        if metric := rulebook.metric_of(tile):
            groups[metric].append(tile)
    return groups


def suggestions(tiles: Iterable[KpiSnapshot], rulebook: Rulebook) -> list[Suggestion]:
    namesakes: dict[str, list[tuple[set[str], list[KpiSnapshot]]]] = defaultdict(list)
    for tile in _in_order(tiles):
        if tile.title.strip() and not rulebook.metric_of(tile):
            groups, tables = namesakes[folded(tile.title)], _tables(tile)
            kin = [group for group in groups if group[0] & tables]
            groups[:] = [group for group in groups if not group[0] & tables]
            groups.append((tables.union(*(group[0] for group in kin)), [*(t for group in kin for t in group[1]), tile]))
    return [
        Suggestion(re.sub(r"\W+", "_", title).strip("_") or "metric", members[0].title, members)
        for title, groups in namesakes.items()
        for _, members in groups
        if len({member.tile[:3] for member in members}) > 1
    ]


@dataclass(frozen=True)
class Comparison:
    """All of a night's tiles, across dashboards."""

    rulebook: Rulebook
    previous: Mapping[TileKey, KpiSnapshot]
    edits: Mapping[TileKey, Edit]
    upstream: Upstream

    def disagreements(self, tiles: Sequence[KpiSnapshot]) -> Iterator[Finding]:
        suggested = [suggestion.tiles for suggestion in suggestions(tiles, self.rulebook)]
        for family in (*governed_tiles(tiles, self.rulebook).values(), *suggested):
            by_period: dict[Hashable, list[KpiSnapshot]] = defaultdict(list)
            for tile in family:
                if tile.text is None:
                    by_period[tile.parameter_set, tile.first_day, tile.last_day, tile.other_terms].append(tile)
            for alike in by_period.values():
                yield from self._odd_ones_out(alike)

    def _odd_ones_out(self, tiles: list[KpiSnapshot]) -> Iterator[Finding]:
        targets = {tile.tile: self.rulebook.target(FlagType.CONSISTENCY, tile) for tile in tiles}
        rules = {key: self.rulebook.applying_to(target) for key, target in targets.items()}

        def broken(reference: KpiSnapshot, tile: KpiSnapshot) -> list[Rule]:
            gap = _gap(reference, tile)
            return [r for r in rules[tile.tile] if gap > (r.threshold or 0) and not math.isclose(gap, r.threshold or 0)]

        def doubt(candidate: KpiSnapshot) -> tuple[object, ...]:
            """The reference is the tile that most agree with; then one outside the rules; then the steadiest."""
            before = self.previous.get(candidate.tile)
            moved = percent_from(before.value, candidate.value) if before else math.inf
            dissent = sum(_gap(candidate, tile) > 1e-6 for tile in tiles)
            return bool(rules[candidate.tile]), dissent, candidate.tile in self.edits, candidate.value is None, moved

        reference = min(tiles, key=doubt)
        for tile in tiles:
            if breaches := broken(reference, tile):
                before, target = self.previous.get(tile.tile), targets[tile.tile]
                flag = Flag(
                    date=tile.date,
                    **target._asdict(),
                    **raised_by(breaches, only_informs=target.metric is None),
                    value=tile.value,
                    expected=_in_units_of(tile, reference),
                    previous=before.value if before else None,
                    display=tile.display,
                    expected_display=reference.display,
                    message=f"{tile_name(tile)} is {tile.display} on {tile.dashboard}/{tile.page}, "
                    f"but {'' if reference.title == tile.title else f'{reference.title} is '}{reference.display} "
                    f"on {reference.dashboard}/{reference.page}.",
                    cause=self._cause(tile, reference),
                    sql=tile.sql,
                )
                yield Finding(flag, self._origins(flag, tile, reference))

    def _cause(self, tile: KpiSnapshot, reference: KpiSnapshot) -> str:
        if edit := self.edits.get(tile.tile):
            return edit.account(_in_units_of(tile, reference))
        contrasts = "; ".join(found.as_contrast() for found in compare(tile, reference))
        sentences = [
            f"They differ: {contrasts}." if contrasts else "Their definitions match, so the query is not repeatable.",
            self.upstream.account([*json.loads(tile.tables), *json.loads(reference.tables)]),
            None if self.rulebook.metric_of(tile) else "If they are one metric, govern it in rules/metrics.yaml.",
        ]
        return " ".join(filter(None, sentences))

    def _origins(self, flag: Flag, tile: KpiSnapshot, reference: KpiSnapshot) -> frozenset[str]:
        if edited := next((one for one in (tile, reference) if one.tile in self.edits), None):
            return edit_origin(edited)
        mine, theirs = self.previous.get(tile.tile), self.previous.get(reference.tile)
        if mine and theirs and _gap(theirs, mine) < 1e-6:  # they agreed until the data moved
            return self.upstream.origins(json.loads(tile.tables), flag)
        return frozenset([f"metric {flag.metric or folded(tile.title)}"])


def slices_that_do_not_add_up(night: Night, rulebook: Rulebook) -> Iterator[Finding]:
    for (key, column), rows in night.slicings.items():
        if rows[0].reconciliation == "mismatch" and (tile := night.tiles.get(key)):
            flag = Flag(
                date=night.date,
                **rulebook.target(FlagType.CONSISTENCY, tile)._replace(slice_column=column)._asdict(),
                severity=Severity.HIGH,
                message=f"{tile_name(tile)} by {column} does not add up: {rows[0].reason}.",
                cause="Two queries saw different rows: "
                "the dataset is not deterministic, or a table changed between them.",
                sql=tile.sql,
            )
            yield Finding(flag, frozenset(f"unsteady {table}" for table in _tables(tile) or [tile.dataset]))


def _gap(reference: KpiSnapshot, tile: KpiSnapshot) -> float:
    """In percent, after allowing for percent formats and for a formula's own rounding."""
    for rounded, other in ((tile, reference), (reference, tile)):
        exact = _in_units_of(rounded, other)
        if rounded.value is not None and exact is not None and "ROUND(" in (rounded.definition or "").upper():
            places = re.findall(r",\s*(\d+)\s*\)", rounded.definition or "")
            written = -int(Decimal(repr(rounded.value)).normalize().as_tuple().exponent)
            if abs(rounded.value - exact) <= 0.5 * 10.0 ** -max(written, int(places[-1]) if places else 0):
                return 0.0
    return percent_from(_in_units_of(tile, reference), tile.value)


def _in_units_of(tile: KpiSnapshot, other: KpiSnapshot) -> float | None:
    """`other`'s value, where one of the two may show 0.04 as a percentage and the other 4 as percentage points."""
    if other.value is None or tile.value is None:
        return other.value
    percentages = [side for side in (tile, other) if "%" in (side.display or "") or side.form == Form.PERCENT]
    scales = set(map(_is_percent_format, percentages))
    readings = [] if len(scales) == 2 else [other.value]
    if _may_be_points(tile, other):
        readings.append(other.value * 100)
    if _may_be_points(other, tile):
        readings.append(other.value / 100)
    return min(readings, key=lambda reading: abs(reading - (tile.value or 0)))


def _may_be_points(tile: KpiSnapshot, fraction: KpiSnapshot) -> bool:
    says_so = tile.form == Form.PERCENT or _SAYS_PERCENT.search(f"{tile.title} {tile.display}")
    has_sign = "%" in (fraction.display or "") and not _is_percent_format(fraction)
    return not _is_percent_format(tile) and not has_sign and bool(says_so or _is_percent_format(fraction))


def _is_percent_format(tile: KpiSnapshot) -> bool:
    return bool((json.loads(tile.encoding or "{}").get("format") or {}).get("type") == "number-percent")


def _tables(tile: KpiSnapshot) -> set[str]:
    return {".".join(name.split(".")[-2:]) for name in json.loads(tile.tables)}


def _in_order(tiles: Iterable[KpiSnapshot]) -> list[KpiSnapshot]:
    return sorted(tiles, key=lambda tile: (tile.dashboard, tile.page, tile.widget, tile.parameter_set or ""))
