"""One series tonight, in words and as SQL that reproduces it."""

from collections.abc import Sequence

import numpy as np

from dashboard_monitor.detect.baseline.arrays import known, last_known
from dashboard_monitor.detect.baseline.baselines import NIGHTS_TO_LEARN
from dashboard_monitor.detect.baseline.panel import WEEK
from dashboard_monitor.detect.limits import Limits
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.profiles import show_statistic
from dashboard_monitor.detect.reproducing import sql_of
from dashboard_monitor.detect.units import movement_of
from dashboard_monitor.model.results import Subject
from dashboard_monitor.model.wording import movement
from dashboard_monitor.project.rules import Rule, Watch
from dashboard_monitor.sql.syntax import quote_name, quote_text

_STATISTICS = {
    Watch.ROW_COUNT: "COUNT(*)",
    Watch.NULL_RATE: "100 * COUNT_IF({missing}) / COUNT(*)",
    Watch.MEAN: "AVG({column}) FILTER (WHERE NOT ({missing}))",
    Watch.SKEWNESS: "SKEWNESS({column}) FILTER (WHERE NOT ({missing}))",
    Watch.CATEGORY_MIX: "100 * COUNT_IF(CAST({column} AS STRING) = {slice}) / COUNT({column})",
}


class MoveWords:
    def __init__(self, examination: Examination, row: int, subject: Subject) -> None:
        self._examination, self._row, self._subject = examination, row, subject
        self._panel, self._found = examination.judgement.panel, examination.judgement.expectation
        self._tile = examination.tonight.tiles.get(subject.series.total)
        self.observation = self._tile or examination.tonight.profiles[subject.series.entity].row_count
        self.value = None if self._panel.blank[row, -1] else known(self._found.value[row])
        self.previous = known(last_known(examination.judgement.faults.actual[[row], :-1])[0][0])

    def show(self, number: float | None) -> str:
        return self._tile.show(number) if self._tile else show_statistic(number, self._subject.watch)

    def what_is_wrong(self, rule: Rule, limits: Limits) -> str:
        row, found = self._row, self._found
        expected, drift = known(limits.expected[row]), 0 if limits.drift_nights is None else limits.drift_nights[row]
        sentences = [f"{self._subject.name} {self._state(rule, limits)}."]
        if limits.held is not None and limits.held[row]:
            sentences.append("That alone could be chance, but its fault still shows in its slices or another tile.")
        elif drift:
            gradual = "It has moved this far over a few weeks, by steps that no single night showed."
            sentences.append(gradual if drift > WEEK else f"It has been off for {drift} nights running.")
        elif rule.band and found.learning[row]:
            nights = found.nights[row]
            progress = f"{nights} of {NIGHTS_TO_LEARN} nights" if nights < NIGHTS_TO_LEARN else "no comparable history"
            sentences.append(f"It is still learning ({progress}), so a wide threshold stood in.")
        elif rule.band and (remark := self._last_year() or self._step(expected)):
            sentences.append(remark)
        return " ".join(sentences)

    def overshoot(self, rule: Rule) -> str | None:
        """For a value that a one-sided rule lets pass, although it is as far off on the other side."""
        limits = self._examination.judgement.limits(rule)
        if limits.overshot is None or not limits.overshot[self._row]:
            return None
        watched = "falls" if rule.direction == "down" else "rises"
        return (
            f"{self._subject.name} {self._state(rule, limits)}. It is not back, but {rule.name} watches only {watched}."
        )

    def period_left(self, turn: int) -> str:
        """For a value that was still wrong when a new period began, on that night of the panel."""
        before, since = np.split(self._found.faults.actual[[self._row]], [turn], axis=1)
        has_gone_on = not np.isnan(since[:, :-1]).all()
        period = "its previous period" if has_gone_on else "its period"
        return f"{period} ended at {self.show(known(last_known(before)[0][0]))}, and was not seen to be mended"

    def shortfall(self, rules: Sequence[Rule]) -> str | None:
        """For a total that grows as usual again, what was never made up."""
        found, row = self._found, self._row
        gap = self._examination.judgement.arrears.gap[row]
        for band in (rule.band for rule in rules if rule.band and rule.band.method != "plain"):
            if found.has_resumed(band)[row] and abs(gap) > found.floor(band)[row]:
                side = "too high" if gap > 0 else "short"
                return f"It grows as usual again, but is still about {self.show(float(abs(gap)))} {side}."
        return None

    @property
    def sql(self) -> str | None:
        viewed_at = self._examination.night.viewed_at
        return sql_of(self._tile, self._subject.series, viewed_at) if self._tile else self._statistic_sql()

    def _state(self, rule: Rule, limits: Limits) -> str:
        expected, low, high = (known(numbers[self._row]) for numbers in (limits.expected, limits.low, limits.high))
        if self._panel.absent[self._row, -1]:
            return f"has no rows, where {self.show(expected)} was expected"
        if rule.is_range:
            ends = (("at least", low), ("at most", high))
            bounds = " and ".join(f"{words} {self.show(end)}" for words, end in ends if end is not None)
            before = "" if self.previous is None else f"; it was {self.show(self.previous)}"
            return f"is {self.show(self.value)}, but must be {bounds}{before}"
        if self.value is None:
            return "is blank" + ("" if expected is None else f", where {self.show(expected)} was expected")
        if rule.band and rule.band.method == "plain":
            yardstick = "its 14-night average of"
        elif rule.band or self._found.is_faulty[self._row] or self._panel.roster.is_running_total[self._row]:
            yardstick = "the expected"
        else:
            yardstick = "its 7-night average of" if self._subject.slice_column else "its last value of"
        if self._tile:
            gap = movement_of(self._tile, expected, self.value)
        else:
            gap = "against" if self._found.in_points[self._row] else movement(expected, self.value)
        return f"is {self.show(self.value)}, {gap} {yardstick} {self.show(expected)}"

    def _last_year(self) -> str | None:
        found, row = self._found, self._row
        if found.yearly is None:
            return None
        if found.peak[row] and found.value[row] < found.stand_in[row] / 2 + found.own[row] / 2:
            peaks = found.yearly.peaks
            return f"A yearly peak was due by now, as on {max(peaks, key=lambda day: peaks[day][row])}."
        if (event := found.yearly.event(row)) is None:
            return None
        day, effect = event
        again = found.start[row] + found.scale.back(found.yearly.forecast.due[:, -1:] + effect)[row, 0]
        return f"A day like {day} would now show about {self.show(float(again))}."

    def _step(self, expected: float | None) -> str | None:
        found, row = self._found, self._row
        start = known(found.previous[row])
        is_running = self._panel.roster.forms[row].adds_up and found.days.accumulates[row]
        if not (is_running and start and self.previous and self.value and expected and expected > start):
            return None
        moved, due = self.show(self.value - self.previous), self.show(expected - start)
        return f"This running total moved by {moved}, {'where it was due' if found.is_faulty[row] else 'not by'} {due}."

    def _statistic_sql(self) -> str | None:
        subject = self._subject
        profile, column = self._examination.tonight.profiles[subject.series.entity], quote_name(subject.column or "")
        statistics = profile.columns.get(subject.column or "")
        is_float = statistics is not None and statistics.type in ("float", "double")
        missing = f"{column} IS NULL" + (f" OR ISNAN({column})" if is_float else "")
        if subject.watch is Watch.DUPLICATES:
            return profile.statement("100 * AVG(1 - COUNT(*) % 2) OVER ()", group_by=profile.columns)
        select = _STATISTICS[subject.watch or Watch.ROW_COUNT]
        return profile.statement(select.format(column=column, missing=missing, slice=quote_text(subject.slice or "")))
