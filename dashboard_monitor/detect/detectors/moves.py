"""ANOMALY, SLICE_DEVIATION and measured DRIFT: a flag for each series that breaks a rule."""

from collections.abc import Iterator

import numpy as np

from dashboard_monitor.detect.baseline.arrays import known
from dashboard_monitor.detect.baseline.bands import NIGHTS_TO_LEARN
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.profiles import show_statistic
from dashboard_monitor.detect.rulebook import raised_by, slice_name, worst
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Learning, Result, Subject
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.wording import movement
from dashboard_monitor.project.rules import Rule, Watch
from dashboard_monitor.queries.anatomy import slice_statement_of, source_of
from dashboard_monitor.sql.syntax import quote_name, quote_text

_MEASURES = {
    Watch.ROW_COUNT: ("The row count of {dataset}", "COUNT(*)"),
    Watch.NULL_RATE: ("The null rate of {dataset}.{column}", "100 * COUNT_IF({missing}) / COUNT(*)"),
    Watch.MEAN: ("The mean of {dataset}.{column}", "AVG({column}) FILTER (WHERE NOT ({missing}))"),
    Watch.SKEWNESS: ("The skewness of {dataset}.{column}", "SKEWNESS({column}) FILTER (WHERE NOT ({missing}))"),
    Watch.CATEGORY_MIX: (
        "The share of {slice} in {dataset}.{column}",
        "100 * COUNT_IF(CAST({column} AS STRING) = {slice}) / COUNT({column})",
    ),
}


def moves(examination: Examination) -> Iterator[Result]:
    judgement = examination.judgement
    watched = {judgement.panel.rows[series] for series in examination.watched if series in judgement.panel.rows}
    for row in sorted(judgement.suspects() | watched):
        if (subject := judgement.subject(row)) is None:
            continue
        move, applying = _Move(examination, row, subject), judgement.rulebook.applying_to(subject)
        if broken := [rule for rule in applying if judgement.limits(rule).broken[row]]:
            yield move.flag(broken)
        elif applying and move.was_measured:
            message = f"{move.name} is {move.show(move.value)}."
            yield subject.result(date=examination.night.date, outcome=Outcome.PASSED, value=move.value, message=message)


def still_learning(examination: Examination) -> Iterator[Learning]:
    """A learning tile speaks for its slices, and a dataset's row count for its columns."""
    judgement = examination.judgement
    panel, found = judgement.panel, judgement.expectation
    rows = np.flatnonzero(found.learning & panel.seen[:, -1] & ~np.isnan(found.value) & ~panel.absent[:, -1])
    learning = {panel.series[row]: int(row) for row in rows}
    for series, row in learning.items():
        speaks = series.total not in learning if series.is_slice else not series.dimensions
        if speaks and found.nights[row] < NIGHTS_TO_LEARN and (subject := judgement.subject(row)):
            yield Learning(
                date=examination.night.date,
                dashboard=subject.dashboard or "",
                page=subject.page,
                widget=subject.widget,
                parameter_set=subject.parameter_set,
                dataset=None if subject.widget else subject.dataset,
                slice_column=subject.slice_column,
                slice=subject.slice,
                name=_Move(examination, row, subject).name if subject.widget else f"The dataset {subject.dataset}",
                nights=int(found.nights[row]),
                nights_needed=NIGHTS_TO_LEARN,
            )


class _Move:
    """One series tonight, in words."""

    def __init__(self, examination: Examination, row: int, subject: Subject) -> None:
        self._examination, self._judgement, self._row, self._subject = examination, examination.judgement, row, subject
        self._panel, self._found = self._judgement.panel, self._judgement.expectation
        self._tile = examination.tonight.tiles.get(subject.series.total)
        self.value = None if self._panel.blank[row, -1] else known(self._found.value[row])

    @property
    def was_measured(self) -> bool:
        """A blank, or a slice that sent no rows, shows nothing to be right."""
        return self.value is not None and not self._panel.absent[self._row, -1]

    @property
    def name(self) -> str:
        subject = self._subject
        if self._tile is None:
            template = _MEASURES[subject.watch or Watch.ROW_COUNT][0]
            return template.format(dataset=subject.dataset, column=subject.column, slice=subject.slice)
        return self._tile.name + (
            f" for {subject.slice_column} {slice_name(subject.slice)}" if subject.slice_column else ""
        )

    def show(self, number: float | None) -> str:
        return self._tile.show(number) if self._tile else show_statistic(number, self._subject.watch)

    def flag(self, broken: list[Rule]) -> Result:
        row, found = self._row, self._found
        excuse = self._judgement.excuse(row, self._subject)
        standing = [rule for rule in broken if not (excuse and rule.band)]
        rule = worst(standing or broken)
        assert rule is not None
        limits, learning = self._judgement.limits(rule), bool(rule.band and found.learning[row])
        expected, low, high = (known(numbers[row]) for numbers in (limits.expected, limits.low, limits.high))
        sentences = [
            f"{self.name} {self._state(rule, expected, low, high)}.",
            self._step(expected) if rule.band else None,
            f"It is still learning ({self._progress()}), so a wide threshold stood in." if learning else None,
            f"This is declared as {excuse.name}." if excuse and not standing else None,
        ]
        return self._subject.result(
            date=self._examination.night.date,
            **raised_by(standing or broken, only_informs=not standing),
            value=self.value,
            expected=expected,
            previous=known(found.previous[row]),
            low=low,
            high=high,
            display=self.show(self.value),
            expected_display=self.show(expected),
            learning=learning,
            message=" ".join(filter(None, sentences)),
            sql=self._tile_sql(self._tile) if self._tile else self._statistic_sql(),
        )

    def _state(self, rule: Rule, expected: float | None, low: float | None, high: float | None) -> str:
        if self._panel.absent[self._row, -1]:
            return f"has no rows, where {self.show(expected)} was expected"
        if rule.is_range:
            ends = (("at least", low), ("at most", high))
            bounds = " and ".join(f"{words} {self.show(end)}" for words, end in ends if end is not None)
            before = "" if expected is None else f"; it was {self.show(expected)}"
            return f"is {self.show(self.value)}, but must be {bounds}{before}"
        if rule.band:
            yardstick = "its 14-night average of" if rule.band.method == "plain" else "the expected"
        else:
            yardstick = "its 7-night average of" if self._subject.slice_column else "its last value of"
        gap = "against" if self._found.in_points[self._row] else movement(expected, self.value)
        return f"is {self.show(self.value)}, {gap} {yardstick} {self.show(expected)}"

    def _step(self, expected: float | None) -> str | None:
        previous, is_total = known(self._found.previous[self._row]), self._panel.forms[self._row].adds_up
        if (
            is_total
            and self._found.accumulates[self._row]
            and previous
            and self.value
            and expected
            and expected > previous
        ):
            moved, due = self.show(self.value - previous), self.show(expected - previous)
            return f"This running total moved by {moved}, not by {due}."
        return None

    def _progress(self) -> str:
        nights = self._found.nights[self._row]
        return f"{nights} of {NIGHTS_TO_LEARN} nights" if nights < NIGHTS_TO_LEARN else "no comparable history"

    def _tile_sql(self, tile: Observation) -> str | None:
        column, anatomy, statement = self._subject.slice_column, tile.definition.anatomy, tile.definition.statement
        if not (column and anatomy and statement):
            return tile.sql
        narrowed = slice_statement_of(anatomy, statement, column, self._subject.slice)
        return source_of(anatomy, narrowed).runnable(narrowed, self._examination.night.viewed_at)

    def _statistic_sql(self) -> str | None:
        subject = self._subject
        profile, column = self._examination.tonight.profiles[subject.series.entity], quote_name(subject.column or "")
        is_float = subject.column in profile.columns and profile.columns[subject.column].type in ("float", "double")
        missing = f"{column} IS NULL" + (f" OR ISNAN({column})" if is_float else "")
        select = _MEASURES[subject.watch or Watch.ROW_COUNT][1]
        return profile.statement(select.format(column=column, missing=missing, slice=quote_text(subject.slice or "")))
