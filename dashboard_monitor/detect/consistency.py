"""CONSISTENCY: numbers that should agree tonight, and do not."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from dashboard_monitor.detect.history import Night
from dashboard_monitor.detect.judging import about, label, percent_from, raised_by, worst_broken
from dashboard_monitor.ledger.records.monitoring import Flag, KpiSnapshot
from dashboard_monitor.project.metrics import Metric
from dashboard_monitor.project.rules import FlagType, Rule, Severity


def tiles_that_disagree(night: Night, rules: Sequence[Rule], metrics: Mapping[str, Metric]) -> Iterator[Flag]:
    """A governed metric's tiles, and at info severity any others with one title over the same tables."""
    governed = {_folded(title): name for name, metric in metrics.items() for title in metric.titles}
    groups: dict[tuple[str | None, Hashable], list[KpiSnapshot]] = defaultdict(list)
    for tile in sorted(night.tiles.values(), key=lambda tile: (tile.dashboard, tile.page, tile.widget)):
        metric = governed.get(_folded(tile.title))
        tables = frozenset(".".join(name.split(".")[-2:]) for name in json.loads(tile.tables))
        if tile.text is None:
            likeness = None if metric else (_folded(tile.title), tables)
            groups[metric, (likeness, tile.parameter_set, (tile.period or "").removesuffix("T00:00:00"))].append(tile)
    for (metric, _), tiles in groups.items():
        for flag in _odd_ones_out(tiles, rules):
            yield flag if metric else replace(flag, severity=Severity.INFO)


def _odd_ones_out(tiles: list[KpiSnapshot], rules: Sequence[Rule]) -> Iterator[Flag]:
    def broken(reference: KpiSnapshot, tile: KpiSnapshot) -> Rule | None:
        return worst_broken(rules, FlagType.CONSISTENCY, percent_from(reference.value, tile.value))

    reference = min(tiles, key=lambda candidate: sum(broken(candidate, tile) is not None for tile in tiles))
    for tile in tiles:
        if rule := broken(reference, tile):
            yield Flag(
                **raised_by(rule),
                **about(tile),
                value=tile.value,
                expected=reference.value,
                message=f"{label(tile)} is {tile.display} on {tile.dashboard}/{tile.page}, "
                f"but {reference.display} on {reference.dashboard}/{reference.page}.",
                cause=_difference(tile, reference),
                sql=tile.sql,
            )


def _difference(tile: KpiSnapshot, reference: KpiSnapshot) -> str:
    own, theirs = json.loads(tile.parts).keys(), json.loads(reference.parts).keys()
    if own - theirs and theirs - own:
        return f"One uses {', '.join(sorted(own - theirs))} where the other uses {', '.join(sorted(theirs - own))}."
    return "Their datasets, filters or formulas differ."


def slices_that_do_not_add_up(night: Night) -> Iterator[Flag]:
    mismatches = {(s.tile, s.slice_column): s for s in night.slices if s.reconciliation == "mismatch"}
    for row in mismatches.values():
        yield Flag(
            type=FlagType.CONSISTENCY,
            severity=Severity.HIGH,
            **about(row),
            slice_column=row.slice_column,
            message=f"{label(row)} by {row.slice_column} does not add up: {row.reason}.",
            cause="Two queries saw different rows: the dataset is not deterministic, or a table changed between them.",
        )


def _folded(title: str) -> str:
    return " ".join(title.casefold().split())
