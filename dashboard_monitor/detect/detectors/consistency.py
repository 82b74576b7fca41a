"""CONSISTENCY: numbers that should agree tonight, and do not."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dashboard_monitor.detect.edits import compare, recent_edit
from dashboard_monitor.detect.history import History
from dashboard_monitor.detect.metrics import comparable, families, short_tables
from dashboard_monitor.detect.night import Examination, Night
from dashboard_monitor.detect.rulebook import raised_by
from dashboard_monitor.detect.units import gap, in_units_of
from dashboard_monitor.model.incidents import Ending, EndingKind
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import Series
from dashboard_monitor.model.wording import percent_from
from dashboard_monitor.project.metrics import folded
from dashboard_monitor.project.rules import FlagType

_SAME = 1e-6
"""A gap, in percent, that is only rounding error."""


def disagreements(examination: Examination) -> Iterator[Result]:
    """A tile may disagree with one on any dashboard."""
    found = examination.night.once(_compare_every_metric)
    for series, tile in examination.tonight.tiles.items():
        if flag := found.flags.get(series):
            yield flag
        elif series in examination.watched and series not in found.undecided:
            message, ending = f"{tile.name} is {tile.display}, and agrees with the other tiles.", None
            if series not in found.agreeing:
                sentence = (
                    f"Retired: {tile.name} is {tile.display}, and is compared with nothing that it disagreed with."
                )
                ending = Ending(EndingKind.RETIRED, sentence)
            yield examination.result(tile, FlagType.CONSISTENCY, passed=True, message=message, ending=ending)


def unreconciled_slices(examination: Examination) -> Iterator[Result]:
    for (total, column), slices in examination.tonight.slicings.items():
        tile, series, found = examination.tonight.tiles.get(total), total.at(column, None), slices[0].reconciliation
        if (
            tile is None
            or found in (None, "not_evaluated")
            or not (found == "mismatch" or series in examination.watched)
        ):
            continue
        yield examination.result(
            tile,
            FlagType.CONSISTENCY,
            passed=found != "mismatch",
            series=series,
            slice_column=column,
            value=None,
            display=None,
            message=f"{tile.name} by {column} "
            + (f"does not add up: {slices[0].message}." if found == "mismatch" else "adds up."),
            cause="Two queries saw different rows: the dataset is not deterministic, or a table changed between them.",
            origins=tuple(
                f"unsteady {table}" for table in sorted(short_tables(tile)) or [tile.definition.dataset or ""]
            ),
        )


@dataclass
class _Comparisons:
    flags: dict[Series, Result] = field(default_factory=dict)
    agreeing: set[Series] = field(default_factory=set)
    undecided: set[Series] = field(default_factory=set)
    """It is blank, or a tile of its metric is no evidence tonight, or still differs from it."""


def _compare_every_metric(night: Night) -> _Comparisons:
    found = _Comparisons()
    if not any(rule.type is FlagType.CONSISTENCY for rule in night.rulebook.raising):
        return found
    differing = []
    for family in families(night.tiles, night.rulebook):
        judged = [tile for tile in family if tile.is_evidence]
        found.undecided.update(tile.series for tile in judged if tile.value is None or len(judged) < len(family))
        for group in comparable(judged, night.rulebook):
            if len({tile.value for tile in group}) > 1:
                differing.append(group)
            else:
                found.agreeing.update(tile.series for tile in group)
    histories = night.history_of([frozenset(tile.series.entity for tile in group) for group in differing])
    for group, history in zip(differing, histories, strict=True):
        flags = list(_Comparison(night, group, history).odd_ones_out())
        for flag in flags:
            found.flags.setdefault(flag.series, flag)
        (found.undecided if flags and _all_differ(group) else found.agreeing).update(t.series for t in group)
    return found


def _all_differ(group: Sequence[Observation]) -> bool:
    """Then the one that the others were compared with has nothing that bears it out."""
    return len({tile.value for tile in group}) == len(group)


class _Comparison:
    """Tiles that should agree."""

    def __init__(self, night: Night, tiles: Sequence[Observation], history: History) -> None:
        self._night, self._tiles = night, tiles
        self._subjects = {tile.series: night.rulebook.subject(FlagType.CONSISTENCY, tile) for tile in tiles}
        self._rules = {series: night.rulebook.applying_to(subject) for series, subject in self._subjects.items()}
        self._previous = {tile.series: next(iter(history.earlier_tiles(tile, 1)), None) for tile in tiles}
        self._edits = {tile.series: recent_edit(history, tile, night.rerun) for tile in tiles}

    def odd_ones_out(self) -> Iterator[Result]:
        reference = min(self._tiles, key=self._doubt)
        for tile in self._tiles:
            size, subject, before = gap(reference, tile), self._subjects[tile.series], self._previous[tile.series]
            limits = {rule: rule.threshold or 0 for rule in self._rules[tile.series]}
            if broken := [rule for rule, limit in limits.items() if size > limit and not math.isclose(size, limit)]:
                other = "" if reference.title == tile.title else f"{reference.title} is "
                here, there = (f"{each.dashboard}/{each.page_label}" for each in (tile, reference))
                if here == there and not other:
                    here, there = f"{here}/{tile.widget}", f"{there}/{reference.widget}"
                verb = "sums to" if tile.definition.kind else "is"
                yield subject.result(
                    date=tile.date,
                    **raised_by(broken, only_informs=subject.metric is None),
                    value=tile.value,
                    expected=in_units_of(tile, reference),
                    previous=before.value if before else None,
                    display=tile.display,
                    expected_display=reference.display,
                    message=f"{tile.name} {verb} {tile.display} on {here}, but {other}{reference.display} on {there}.",
                    cause=self._cause(tile, reference),
                    origins=self._origins(tile, reference),
                    sql=tile.sql,
                )

    def _doubt(self, candidate: Observation) -> tuple[object, ...]:
        """The reference is a tile outside the rules; then the one that most agree with; then the steadiest."""
        before = self._previous[candidate.series]
        moved = percent_from(before.value, candidate.value) if before else math.inf
        dissent = sum(gap(candidate, tile) > _SAME for tile in self._tiles)
        is_edited = self._edits[candidate.series] is not None
        is_chart = candidate.definition.kind is not None
        return bool(self._rules[candidate.series]), dissent, is_edited, is_chart, candidate.value is None, moved

    def _cause(self, tile: Observation, reference: Observation) -> str:
        windows = None
        if tile.period != reference.period:
            windows = f"It covers {tile.period.in_words}, and the other {reference.period.in_words}."
        if edit := self._edits[tile.series]:
            return " ".join(filter(None, [windows, edit.account(in_units_of(tile, reference))]))
        contrasts = "; ".join(found.as_contrast() for found in compare(tile, reference))
        sentences = [
            windows,
            f"They differ: {contrasts}." if contrasts else "Their definitions match, so the query is not repeatable.",
            self._night.upstream_failures([*tile.definition.tables, *reference.definition.tables]),
            None if self._subjects[tile.series].metric else "If they are one metric, govern it in rules/metrics.yaml.",
            windows and "If that is meant, retitle one, or set `windows_may_differ` for the metric.",
        ]
        return " ".join(filter(None, sentences))

    def _origins(self, tile: Observation, reference: Observation) -> tuple[str, ...]:
        if edit := self._edits[tile.series] or self._edits[reference.series]:
            return edit.origins
        mine, theirs = self._previous[tile.series], self._previous[reference.series]
        if mine and theirs and gap(theirs, mine) < _SAME:  # they agreed until the data moved
            return self._night.origins(tile.definition)
        return (f"metric {self._subjects[tile.series].metric or folded(tile.title)}",)
