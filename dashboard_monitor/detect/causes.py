"""Why each of a dashboard's series moved: an edit, some slices, drift in its dataset, or a failed check upstream."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from dashboard_monitor.detect.contributions import SliceMove, explain_by_slices
from dashboard_monitor.detect.edits import Edit
from dashboard_monitor.detect.history import tables_of
from dashboard_monitor.detect.judging import Judgement
from dashboard_monitor.detect.moves import known
from dashboard_monitor.detect.robust import known_or, last_known, median
from dashboard_monitor.detect.rulebook import slice_name
from dashboard_monitor.detect.series import WEEK
from dashboard_monitor.detect.wording import listed, movement, shown
from dashboard_monitor.ledger.records.gating import Verdict
from dashboard_monitor.ledger.records.monitoring import Flag, KpiSnapshot, TileKey
from dashboard_monitor.project.rules import Rule, Watch
from dashboard_monitor.queries.anatomy import Anatomy
from dashboard_monitor.sql.names import same_table

_HINTS = {
    Watch.NULL_RATE: "A source stopped or started filling the column, or a join's matches changed.",
    Watch.MEAN: "Look for a change of units, a default value or a few extreme rows.",
    Watch.SKEWNESS: "Look for a few extreme rows.",
    Watch.CATEGORY_MIX: "Look for a value that was renamed or remapped, or whose rows are missing or repeated.",
    Watch.COLUMNS: "The table's schema changed.",
    Watch.PROFILE_ALERTS: "The column's values changed in kind.",
}


class Finding(NamedTuple):
    flag: Flag
    origins: frozenset[str]
    """Findings that share an origin share an incident."""


@dataclass(frozen=True)
class Upstream:
    """What the gate knows of the tables on one night."""

    built_from: Mapping[str, Sequence[str]] = field(default_factory=dict)
    failed: Sequence[Verdict] = ()

    def lineage(self, tables: Iterable[str]) -> list[str]:
        reached = list(tables)
        for table in reached:
            inputs = [up for name, ups in self.built_from.items() if same_table(name, table) for up in ups]
            reached += [name for name in inputs if name not in reached]
        return reached

    def origins(self, tables: Iterable[str], flag: Flag) -> frozenset[str]:
        names = {"table " + ".".join(name.lower().split(".")[-2:]) for name in self.lineage(tables)}
        return frozenset(names or [f"dataset {flag.dashboard}/{flag.dataset}"])

    def account(self, tables: Iterable[str]) -> str | None:
        lineage = self.lineage(tables)
        failed = [v for v in self.failed if any(same_table(v.table, table) for table in lineage)]
        named = listed([f"{v.check} on {v.table} ({v.message.rstrip('.')})" for v in failed])
        return f"Upstream, {named} did not pass." if failed else None


def edit_origin(tile: KpiSnapshot | Flag) -> frozenset[str]:
    return frozenset([f"edit {tile.dashboard}/{tile.dataset}"])


@dataclass
class Inquiry:
    judgement: Judgement
    edits: Mapping[TileKey, Edit]
    drift: Sequence[Flag]
    upstream: Upstream

    def explain(self, flag: Flag, rule: Rule | None) -> Finding:
        return self._of_a_dataset(flag) if flag.watch else self._of_a_tile(flag, bool(rule and rule.band))

    def _of_a_tile(self, flag: Flag, by_band: bool) -> Finding:
        key = TileKey(flag.dashboard or "", flag.page or "", flag.widget or "", flag.parameter_set)
        tile, edit = self.judgement.night.tiles[key], self.edits.get(key)
        expected = None if flag.slice_column else flag.expected
        if edit and edit.is_to_blame(expected):
            return Finding(replace(flag, cause=edit.account(expected)), edit_origin(tile))
        anatomy = Anatomy.from_json(tile.anatomy) if tile.anatomy else None
        tables, columns = (anatomy.tables, anatomy.columns) if anatomy else ([], [])
        if flag.previous is None and flag.expected is None:
            opening = "It has no earlier night to compare with."
        else:
            opening = edit.account(expected) if edit else "Its definition is unchanged, so the data moved."
        sentences = [
            opening,
            self._against_the_total(tile) if flag.slice_column else self._within_the_total(tile, by_band),
            self._related(flag, [*columns, flag.slice_column or ""]),
            self.upstream.account(tables),
        ]
        return Finding(replace(flag, cause=" ".join(filter(None, sentences))), self.upstream.origins(tables, flag))

    def _of_a_dataset(self, flag: Flag) -> Finding:
        for edit in self.edits.values():
            if edit.new.dataset == edit.old.dataset == flag.dataset and edit.is_in_dataset:
                cause = f"The dataset was edited after {edit.old.date}: {edit.description}."
                return Finding(replace(flag, cause=cause), edit_origin(flag))
        tables = tables_of(self.judgement.night.profiles[flag.dataset or ""])
        fell = (flag.value or 0) < (flag.expected or 0)
        volume = (
            "Look for a load that is short or late." if fell else "Look for a repeated load or a join that fans out."
        )
        sentences = [
            f"The rows come from {listed(tables)}." if tables else None,
            _HINTS.get(flag.watch or Watch.ROW_COUNT, volume),
            self._related(flag, []),
            self.upstream.account(tables),
        ]
        return Finding(replace(flag, cause=" ".join(filter(None, sentences))), self.upstream.origins(tables, flag))

    def _related(self, flag: Flag, columns: Sequence[str]) -> str | None:
        wanted = {None, *(column.lower() for column in columns)}
        related = [
            f"{other.message[0].lower()}{other.message[1:].split('. ')[0].rstrip('.')}"
            for other in self.drift
            if other is not flag and other.dataset == flag.dataset and (other.column and other.column.lower()) in wanted
        ]
        return f"Related drift: {'; '.join(related[:3])}." if related else None

    def _against_the_total(self, tile: KpiSnapshot) -> str:
        expected = known(self.judgement.expectation.own[self._rows[tile.tile, None][0]])
        total = "" if expected is None else f", {movement(expected, tile.value)} the expected {shown(expected, tile)}"
        return f"The slice broke from its own baseline; the total is {tile.display}{total}."

    def _within_the_total(self, tile: KpiSnapshot, by_band: bool) -> str | None:
        if tile.value is None and not tile.weight:
            return "No rows reach the tile: look for a load that is missing or late."
        panel, found = self.judgement.panel, self.judgement.expectation
        columns = {}
        for column in (column for key, column in self.judgement.night.slicings if key == tile.tile):
            rows = [row for row in self._rows[tile.tile, column] if panel.seen[row, -1]]
            weights = panel.weights[rows]
            usual = median(weights[:, -1 - WEEK : -1]) if by_band else last_known(weights[:, :-1])[0]
            befores = (found.own if by_band else found.previous)[rows]
            columns[column] = [
                SliceMove(slice_name(panel.keys[row].slice), known(before), known(found.value[row]), then, now)
                for row, before, then, now in zip(
                    rows, befores, known_or(usual, 0), known_or(weights[:, -1], 0), strict=True
                )
            ]
        return explain_by_slices(tile, columns)

    @cached_property
    def _rows(self) -> dict[tuple[TileKey, str | None], list[int]]:
        rows = defaultdict(list)
        for row, key in enumerate(self.judgement.panel.keys):
            rows[key.tile, key.slice_column].append(row)
        return rows
