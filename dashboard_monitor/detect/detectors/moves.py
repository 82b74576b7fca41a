"""ANOMALY, SLICE_DEVIATION and measured DRIFT: a flag for each series that breaks a rule."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import takewhile

import numpy as np

from dashboard_monitor.detect.baseline.arrays import known
from dashboard_monitor.detect.baseline.baselines import NIGHTS_TO_LEARN
from dashboard_monitor.detect.detectors.move_words import MoveWords
from dashboard_monitor.detect.episodes import FIRST_WEEKDAYS, reach_of
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.rulebook import raised_by, worst
from dashboard_monitor.model.incidents import Ending, EndingKind
from dashboard_monitor.model.observations import Standing
from dashboard_monitor.model.results import Learning, Result, Subject
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.project.rules import Rule, Severity

_STEADY_NIGHTS_TO_ADOPT, _NIGHTS_TO_ADOPT = 21, 42
"""When a backfill takes a lasting change as the new normal, as nobody is there to accept it."""


def moves(examination: Examination) -> Iterator[Result]:
    if not examination.history.panel.series:
        return
    judgement = examination.judgement
    watched = {judgement.panel.rows[series] for series in examination.followed if series in judgement.panel.rows}
    for row in sorted(judgement.suspects() | watched):
        if (subject := judgement.subject(row)) is None:
            continue
        move, applying = _Move(examination, row, subject), judgement.rulebook.applying_to(subject)
        flag = move.flag(broken) if (broken := [r for r in applying if judgement.limits(r).broken[row]]) else None
        if flag and flag.since and move.is_adopted(flag):
            yield move.adoption(flag)
            continue
        if flag:
            yield flag
        if row in watched and not (flag and flag.since) and move.shows_an_end(applying, broken):
            yield move.end(applying, broken)


def still_learning(examination: Examination) -> Iterator[Learning]:
    """A learning tile speaks for its slices, and a dataset's row count for its columns."""
    if not examination.history.panel.series:
        return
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
                name=(subject.widget and subject.name) or f"The dataset {subject.dataset_label}",
                nights=int(found.nights[row]),
                nights_needed=NIGHTS_TO_LEARN,
            )


class _Move:
    """What is to be recorded of one series tonight."""

    def __init__(self, examination: Examination, row: int, subject: Subject) -> None:
        self._night, self._judgement, self._row = examination.night.date, examination.judgement, row
        self._subject, self._words = subject, MoveWords(examination, row, subject)
        self._found, self._episode = self._judgement.expectation, self._judgement.episode(row)
        self._is_backfilled = self._words.observation.standing is Standing.RECONSTRUCTED

    def flag(self, broken: list[Rule]) -> Result:
        row, words = self._row, self._words
        declared = self._judgement.excuse(row, self._subject)
        # A rule that holds gold gives nothing the benefit of the doubt.
        is_untried = self._found.is_untried[row] and not any(rule.blocking for rule in broken)
        excuse = f"declared as {declared.name}" if declared else f"its first {self._night:%A}" if is_untried else None
        one_off = self._judgement.episodes.one_off(self._subject.series, self._night)
        standing = [rule for rule in broken if not (one_off or (excuse and rule.band))]
        rule = worst(standing or broken)
        assert rule is not None
        limits, learning = self._judgement.limits(rule), bool(rule.band and self._found.learning[row])
        expected, low, high = (known(numbers[row]) for numbers in (limits.expected, limits.low, limits.high))
        excuse = "accepted as a one-off" if one_off else excuse
        flag = self._subject.result(
            date=self._night,
            **raised_by(standing or broken, only_informs=not standing),
            value=words.value,
            expected=expected,
            previous=words.previous,
            low=low,
            high=high,
            display=words.show(words.value),
            expected_display=words.show(expected),
            learning=learning,
            message=" ".join([words.what_is_wrong(rule, limits), *([] if standing else [f"This is {excuse}."])]),
            sql=words.sql,
        )
        if flag.severity is Severity.INFO and not one_off:
            return flag
        drift = 0 if limits.drift_nights is None else int(limits.drift_nights[row])
        since = self._episode.since if self._episode else self._night - timedelta(days=max(drift - 1, 0))
        flag = replace(flag, since=since, baseline=expected if drift else known(self._found.stand_in[row]))
        return replace(flag, steady_nights=self._steady_nights(flag))

    def is_adopted(self, flag: Result) -> bool:
        """A range is never adopted, as it does not depend on the baseline."""
        rule, nights = self._judgement.rulebook.named(flag.rule), len(self._episode.flags) if self._episode else 0
        has_lasted = flag.steady_nights > _STEADY_NIGHTS_TO_ADOPT or nights >= _NIGHTS_TO_ADOPT
        has_lasted |= flag.learning and nights >= FIRST_WEEKDAYS  # its baseline was hardly one
        return self._is_backfilled and has_lasted and not (rule and rule.is_range)

    def adoption(self, flag: Result) -> Result:
        sentence = f"Accepted as the new normal by a backfill: {flag.name} is {flag.display}, since {flag.since}."
        ending = Ending(EndingKind.ACCEPTED, sentence)
        return replace(flag, outcome=Outcome.PASSED, message=sentence, ending=ending, blocking=False)

    def shows_an_end(self, applying: Sequence[Rule], broken: Sequence[Rule]) -> bool:
        """A blank, a slice with no rows, a declared date, and a night that would hide a fault are no evidence."""
        if not applying:
            return True
        is_excused = any(rule.severity is not Severity.INFO for rule in broken)
        if self._words.value is None or self._judgement.panel.absent[self._row, -1] or is_excused:
            return False
        rule = self._unchanged_rule(applying)
        if rule and self._may_show_the_same_rows:
            return False
        if (
            rule
            and rule.band
            and (self._found.is_masked[self._row] or self._judgement.is_declared(self._row, self._subject))
        ):
            return False
        if not (rule and self._found.is_quiet_day[self._row]):
            return True
        limits = self._judgement.limits(rule)
        gap, edge = self._found.fault_gap[self._row], limits.high if rule.direction == "up" else limits.low
        return not abs(gap) <= abs(edge - limits.expected)[self._row]

    def end(self, applying: Sequence[Rule], broken: Sequence[Rule]) -> Result:
        words, last = self._words, self._episode.flags[-1] if self._episode else None
        state, ending = f"{self._subject.name} is {words.show(words.value)}", None
        if not applying:
            ending = Ending(EndingKind.RETIRED, f"Retired: no rule applies to it now. {state}.")
        elif last and self._unchanged_rule(broken):
            ending = Ending(EndingKind.RETIRED, f"Retired: its rule, {last.rule}, now only informs. {state}.")
        elif last and not self._unchanged_rule(applying) and not _lets_pass(last, words.value):
            ending = Ending(EndingKind.RETIRED, f"Retired: its rule, {last.rule}, was changed or removed. {state}.")
        elif (rule := self._unchanged_rule(applying)) and (overshoot := words.overshoot(rule)):
            ending = Ending(EndingKind.RETIRED, f"Retired: {overshoot}")
        elif (turn := self._last_turn) is not None:
            left = words.period_left(turn)
            ending = Ending(EndingKind.RETIRED, f"Retired: {left}. {state}.")
        return self._subject.result(
            date=self._night,
            outcome=Outcome.PASSED,
            value=words.value,
            expected=known(self._found.own[self._row]),
            display=words.show(words.value),
            message=" ".join(filter(None, [f"{state}.", words.shortfall(applying)])),
            since=self._episode.since if self._episode else None,
            ending=ending,
        )

    @property
    def _may_show_the_same_rows(self) -> bool:
        """A widget that follows the data keeps its flagged value if the feed stops, until that suits a weekday."""
        seen = self._words.observation
        follows_the_data = bool(seen.period.other_terms or seen.period_shown) and not seen.is_of_a_period
        return follows_the_data and self._episode is not None and self._episode.flags[-1].value == self._words.value

    @property
    def _last_turn(self) -> int | None:
        """The latest night of the panel on which a period began while it was wrong. A chart has its own words."""
        if self._episode is None or self._words.observation.is_of_a_period:
            return None
        turns = np.flatnonzero(self._found.days.restarts[self._row])
        first_flagged = (self._episode.flags[0].date - self._judgement.panel.first).days
        return int(turns[-1]) if turns.size and turns[-1] > first_flagged else None

    def _unchanged_rule(self, applying: Sequence[Rule]) -> Rule | None:
        """The one that its episode last broke."""
        last = self._episode.flags[-1] if self._episode else None
        return next((r for r in applying if last and r.name == last.rule and r.raised(last.fingerprint)), None)

    def _steady_nights(self, tonight: Result) -> int:
        if not (tonight.value and tonight.baseline):
            return 0
        ratio, reach = tonight.value / tonight.baseline, reach_of(tonight) or 0
        leeway = max(abs(reach / tonight.baseline) * max(abs(ratio), 1), 1e-9)

        def is_alike(flag: Result) -> bool:
            return bool(flag.value and flag.baseline and abs(flag.value / flag.baseline - ratio) <= leeway)

        return 1 + len(list(takewhile(is_alike, reversed(self._episode.flags if self._episode else []))))


def _lets_pass(flag: Result, value: float | None) -> bool:
    """Whether the limits that a flag broke would have."""
    return value is not None and (flag.low is None or flag.low <= value) and (flag.high is None or value <= flag.high)
