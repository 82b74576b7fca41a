"""Why each of a dashboard's series moved: an edit, some slices, drift in its dataset, or a failed check upstream."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

from dashboard_monitor.detect.baseline.arrays import known, known_or, last_known, median
from dashboard_monitor.detect.baseline.panel import WEEK
from dashboard_monitor.detect.causes.slices import SliceMove, explain_by_slices
from dashboard_monitor.detect.episodes import flag_type
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.units import movement_of
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import Series, slice_name
from dashboard_monitor.model.wording import listed
from dashboard_monitor.project.rules import Severity, Watch
from dashboard_monitor.sql.bounds import typed_ends
from dashboard_monitor.sql.syntax import parse

_ON_ITS_FIRST_NIGHT = "On its first night: "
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

    def explain(self, flag: Result) -> Result:
        episode = self.examination.episodes.open(flag.type, flag.series) if flag.type and flag.since else None
        if episode and not self._was_just_edited(flag):
            # Slices and statistics soon follow a lasting fault, so its first night tells most of why.
            last = episode.flags[-1]
            is_first = last.date == episode.flags[0].date and not last.cause.startswith(_ON_ITS_FIRST_NIGHT)
            cause, origins = f"{_ON_ITS_FIRST_NIGHT if is_first else ''}{last.cause}", last.origins
            if origins:
                return replace(flag, cause=flag.cause or cause, origins=origins)
        cause, origins = self._of_a_dataset(flag) if flag.widget is None else self._of_a_tile(flag)
        return replace(flag, cause=flag.cause or cause, origins=origins)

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
        rule = night.rulebook.named(flag.rule)
        sentences = [
            opening,
            self._against_the_total(tile)
            if flag.slice_column
            else self._within_the_total(tile, flag, bool(rule and rule.band)),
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

    def _within_the_total(self, tile: Observation, flag: Result, by_band: bool) -> str | None:
        if tile.value is None and not tile.weight:
            return "No rows reach the tile: look for a load that is missing or late."
        if (
            flag.since
            and flag.since < flag.date
            and not self.examination.episodes.open(flag_type(flag.series), flag.series)
        ):
            return None  # the slices have drifted with it
        panel, found = self.examination.judgement.panel, self.examination.judgement.expectation
        columns = {}
        for slicing in self._slicings[tile.series]:
            if not (rows := [row for row in slicing if panel.seen[row, -1]]):
                continue
            weights, names = panel.weights[rows], [panel.series[row] for row in rows]
            usual = median(weights[:, -1 - WEEK : -1]) if by_band else last_known(weights[:, :-1])[0]
            befores = (found.own if by_band else found.previous)[rows]
            columns[names[0].column] = [
                SliceMove(slice_name(series.member), known(before), known(after), then, now)
                for series, before, after, then, now in zip(
                    names, befores, found.value[rows], known_or(usual, 0), known_or(weights[:, -1], 0), strict=True
                )
            ]
        if tile.definition.form.adds_up and flag.expected is not None and (move := (flag.value or 0) - flag.expected):
            # Slices whose own baselines have followed the move cannot account for it.
            columns = {
                name: moves
                for name, moves in columns.items()
                if sum((each.after or 0) - (each.before or 0) for each in moves) / move > 0.5
            }
        return explain_by_slices(tile, dict(sorted(columns.items())))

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
