"""Why each of a dashboard's series moved: an edit, some slices, drift in its dataset, or a failed check upstream."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property

from dashboard_monitor.detect.baseline.arrays import known, known_or, last_known, median
from dashboard_monitor.detect.baseline.panel import WEEK
from dashboard_monitor.detect.causes.drilling import drill
from dashboard_monitor.detect.causes.segments import Cell, cell_of, holding
from dashboard_monitor.detect.causes.slices import SliceMove, explain_by_slices, portion
from dashboard_monitor.detect.episodes import flag_type
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.units import movement_of
from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import Dimensions, Series, slice_name
from dashboard_monitor.model.wording import listed
from dashboard_monitor.project.rules import FlagType, Severity, Watch
from dashboard_monitor.sql.bounds import typed_ends
from dashboard_monitor.sql.syntax import parse

_ON_ITS_FIRST_NIGHT = "On its first night: "
_MOST_TILES_DRILLED, _NIGHTS_COMPARED = 5, 3
"""So a dashboard's night costs at most 20 more statements, and only when a flag begins."""
_HINTS = {
    Watch.NULL_RATE: "A source stopped or started filling the column, or a join's matches changed.",
    Watch.MEAN: "Look for a change of units, a default value or a few extreme rows.",
    Watch.SKEWNESS: "Look for a few extreme rows.",
    Watch.CATEGORY_MIX: "Look for a value that was renamed or remapped, or whose rows are missing or repeated.",
    Watch.DUPLICATES: "Look for a load that ran twice, or a join that fans out.",
    Watch.COLUMNS: "The table's schema changed.",
    Watch.PROFILE_ALERTS: "The column's values changed in kind.",
}


def explained(examination: Examination, results: Sequence[Result]) -> list[Result]:
    """The same results, with a cause and an origin for each flag that lacks them."""
    inquiry = _Inquiry(examination, [each for each in results if each.tripped and each.widget is None])
    return [inquiry.explain(each) if each.tripped and not each.origins else each for each in results]


@dataclass
class _Inquiry:
    examination: Examination
    drift: Sequence[Result]
    _drilled: dict[Series, dict[Dimensions, Cell]] = field(default_factory=dict)

    def explain(self, flag: Result) -> Result:
        episode = self.examination.episodes.open(flag.type, flag.series) if flag.type and flag.since else None
        if episode and not self._was_just_edited(flag):
            # Slices and statistics soon follow a lasting fault, so its first night tells most of why.
            last = episode.flags[-1]
            is_first = last.date == episode.flags[0].date and not last.cause.startswith(_ON_ITS_FIRST_NIGHT)
            cause, origins = f"{_ON_ITS_FIRST_NIGHT if is_first else ''}{last.cause}", last.origins
            if origins:
                return replace(flag, cause=flag.cause or cause, origins=origins, drivers=flag.drivers or last.drivers)
        cause, origins = self._of_a_dataset(flag) if flag.widget is None else self._of_a_tile(flag)
        flag = replace(flag, cause=flag.cause or cause, origins=origins)
        return self._with_drivers(flag) if flag.type in (FlagType.ANOMALY, FlagType.SLICE_DEVIATION) else flag

    def _with_drivers(self, flag: Result) -> Result:
        tile, within = self.examination.tonight.tiles.get(flag.series.total), flag.series.dimensions
        if flag.drivers or tile is None or not tile.is_judged:
            return flag
        if tile.definition.form is Form.OTHER or tile.series in self.examination.edits:
            return replace(flag, drivers=(dict(within),) if within else None)
        adds_up, panel = tile.definition.form.adds_up, self.examination.judgement.panel
        weight = known(panel.weights[panel.rows[flag.series], -1]) if flag.series in panel.rows else None
        move = cell_of(adds_up, flag.expected, flag.value, weight or 0).move
        if flag.severity is not Severity.INFO and (cells := self._cells(tile, flag.since or flag.date)):
            found = holding(cells, move, within)
        else:
            by_column = (
                holding({key: cell_of(adds_up, m.before, m.after, m.weight_after) for key, m in moves.items()}, move)
                for moves in ([] if within else self._slice_moves(tile, flag).values())
            )
            found = max(filter(None, by_column), key=lambda each: each.score, default=None)
        if found is None:
            return replace(flag, drivers=(dict(within),) if within else None)
        if len(found.segments[0]) == 1:  # its cause already names the slices of one column
            return replace(flag, drivers=found.segments)
        names = (" with ".join(f"{name} {slice_name(value)}" for name, value in s.items()) for s in found.segments)
        narrowest = f"Across columns, {portion(found.share)} of the move is in {listed(list(names))}."
        return replace(flag, cause=f"{flag.cause} {narrowest}", drivers=found.segments)

    def _cells(self, tile: Observation, since: date) -> dict[Dimensions, Cell]:
        """Against nights from before the move began, which for a drift is weeks ago."""
        judgement, ask = self.examination.judgement, self.examination.night.ask
        columns = sorted(column for total, column in self.examination.tonight.slicings if total == tile.series)
        row, days = judgement.panel.rows[tile.series], judgement.expectation.days
        if ask and columns[1:] and not days.accumulates[row] and len(self._drilled) < _MOST_TILES_DRILLED:
            is_wrong = (judgement.faults.spoilt | judgement.faults.brief)[row]
            earlier = [each for each in self.examination.history.earlier_tiles(tile) if each.date < since]
            sound = [each for each in earlier if not is_wrong[(each.date - tile.date).days - 1]]
            alike = [each for each in sound if each.date.weekday() == tile.date.weekday()]
            # Last night's rolling window differs from tonight's by little but the move.
            usual = sound[:1] if days.rolls[row] else (alike or sound)[:_NIGHTS_COMPARED]
            if tile.series not in self._drilled:
                self._drilled[tile.series] = drill(tile, columns, usual, ask)
        return self._drilled.get(tile.series, {})

    def _was_just_edited(self, flag: Result) -> bool:
        tile = self.examination.tonight.tiles.get(flag.series.total)
        earlier = self.examination.history.earlier_tiles(tile) if tile else []
        return bool(tile and earlier and earlier[0].definition.fingerprint != tile.definition.fingerprint)

    def _of_a_tile(self, flag: Result) -> tuple[str, tuple[str, ...]]:
        night, total = self.examination.night, flag.series.total
        tile, edit = self.examination.tonight.tiles[total], self.examination.edits.get(total)
        expected, anatomy = None if flag.slice_column else flag.expected, tile.definition.anatomy
        if edit and edit.is_to_blame(expected):
            return edit.account(expected), edit.origins
        earlier = self.examination.history.earlier_tiles(tile)
        since = min(flag.since or flag.date, earlier[0].date + timedelta(days=1) if earlier else flag.date)
        if expired := _expired_date(tile, since):
            return expired, (f"date {tile.dashboard}/{tile.definition.dataset}", *night.origins(tile.definition))
        opening = night.upstream_edits(tile.definition.tables, since)
        if edit or not opening:
            unchanged = "Its definition is unchanged, so the data moved."
            own = (
                edit.account(expected) if edit else unchanged if earlier else "It has no earlier night to compare with."
            )
            opening = " ".join(filter(None, [opening, own]))
        sentences = [
            opening,
            self._against_the_total(tile) if flag.slice_column else self._within_the_total(tile, flag),
            self._related(flag, [*(anatomy.columns if anatomy else ()), flag.slice_column or ""]),
            night.upstream_failures(tile.definition.tables),
        ]
        return " ".join(filter(None, sentences)), night.origins(tile.definition)

    def _of_a_dataset(self, flag: Result) -> tuple[str, tuple[str, ...]]:
        for edit in self.examination.edits.values():
            if edit.new.definition.dataset == edit.old.definition.dataset == flag.dataset and edit.is_in_dataset:
                return f"The dataset was edited after {edit.old.date}: {edit.description}.", edit.origins
        night, definition = (
            self.examination.night,
            self.examination.tonight.profiles[flag.series.entity].row_count.definition,
        )
        fell = (flag.value or 0) < (flag.expected or 0)
        volume = (
            "Look for a load that is short or late." if fell else "Look for a repeated load or a join that fans out."
        )
        sentences = [
            f"The rows come from {listed(definition.tables)}." if definition.tables else None,
            night.upstream_edits(definition.tables, flag.since or flag.date)
            or _HINTS.get(flag.watch or Watch.ROW_COUNT, volume),
            self._related(flag, []),
            night.upstream_failures(definition.tables),
        ]
        return " ".join(filter(None, sentences)), night.origins(definition)

    def _related(self, flag: Result, columns: Sequence[str]) -> str | None:
        wanted = {None, *(column.lower() for column in columns)}
        related = [
            f"{other.message[0].lower()}{other.message[1:].split('. ')[0].rstrip('.')}"
            for other in self.drift
            if other.severity is not Severity.INFO or flag.severity is Severity.INFO
            if other is not flag and other.dataset == flag.dataset and (other.column and other.column.lower()) in wanted
        ]
        return f"Related drift: {'; '.join(related[:3])}." if related else None

    def _against_the_total(self, tile: Observation) -> str:
        judgement = self.examination.judgement
        expected = known(judgement.expectation.own[judgement.panel.rows[tile.series]])
        total = (
            ""
            if expected is None
            else f", {movement_of(tile, expected, tile.value)} the expected {tile.show(expected)}"
        )
        return f"The slice broke from its own baseline; the total is {tile.display}{total}."

    def _within_the_total(self, tile: Observation, flag: Result) -> str | None:
        if tile.value is None and not tile.weight:
            widget = "chart" if tile.definition.kind else "tile"
            return f"No rows reach the {widget}: look for a load that is missing or late."
        columns = {name: list(moves.values()) for name, moves in sorted(self._slice_moves(tile, flag).items())}
        return explain_by_slices(tile, columns)

    def _slice_moves(self, tile: Observation, flag: Result) -> dict[str, dict[Dimensions, SliceMove]]:
        """By column, of those whose slices can account for the flag."""
        is_new = not self.examination.episodes.open(flag_type(flag.series), flag.series)
        if is_new and flag.since and flag.since < flag.date:
            return {}  # the slices have drifted with it
        panel, found = self.examination.judgement.panel, self.examination.judgement.expectation
        rule, columns = self.examination.night.rulebook.named(flag.rule), {}
        for slicing in self._slicings[tile.series]:
            if not (rows := [row for row in slicing if panel.seen[row, -1]]):
                continue
            weights, names = panel.weights[rows], [panel.series[row] for row in rows]
            usual = median(weights[:, -1 - WEEK : -1]) if rule and rule.band else last_known(weights[:, :-1])[0]
            befores = (found.own if rule and rule.band else found.previous)[rows]
            columns[names[0].column] = {
                series.dimensions: SliceMove(slice_name(series.member), known(before), known(after), then, now)
                for series, before, after, then, now in zip(
                    names, befores, found.value[rows], known_or(usual, 0), known_or(weights[:, -1], 0), strict=True
                )
            }
        if tile.definition.form.adds_up and flag.expected is not None and (move := (flag.value or 0) - flag.expected):
            # Slices whose own baselines have followed the move cannot account for it.
            return {
                name: moves
                for name, moves in columns.items()
                if sum((each.after or 0) - (each.before or 0) for each in moves.values()) / move > 0.5
            }
        return columns

    @cached_property
    def _slicings(self) -> dict[Series, list[list[int]]]:
        panel, slicings = self.examination.judgement.panel, defaultdict(list)
        for rows in panel.slicings:
            slicings[panel.series[rows[0]].total].append(rows)
        return slicings


def _expired_date(tile: Observation, since: date) -> str | None:
    """A date that someone typed as the end of its rows, and that the clock has lately passed."""
    ends = typed_ends(parse(tile.definition.statement)) if tile.definition.statement else []
    passed = [end for end in ends if since - timedelta(days=WEEK + 1) <= end <= tile.date]
    if not passed:
        return None
    return (
        f"Its rows stop at {max(passed)}, a date that is typed into its dataset or a filter's default, and has passed."
    )
