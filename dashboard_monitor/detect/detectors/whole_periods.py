"""ANOMALY and SLICE_DEVIATION for a chart by week or longer: its latest whole period against those before it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import dropwhile, pairwise
from statistics import median

from scipy.special import stdtrit

from dashboard_monitor.detect.episodes import Episode, flag_type
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.past.charts import ChartPast
from dashboard_monitor.detect.reproducing import sql_of
from dashboard_monitor.detect.rulebook import covers, raised_by
from dashboard_monitor.detect.units import movement_of
from dashboard_monitor.model.incidents import Ending, EndingKind
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.past import Aspect, PeriodValue
from dashboard_monitor.model.periods import DAY, Grain
from dashboard_monitor.model.results import Result, Subject
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.series import Dimensions
from dashboard_monitor.model.wording import counted
from dashboard_monitor.project.rules import Band

_FEWEST_PERIODS, _PERIODS_TO_LEARN, _PERIODS_READ = 3, 6, 13
_PERIODS_IN_A_YEAR = {Grain.WEEK: 52, Grain.MONTH: 12, Grain.QUARTER: 4}
_DAYS_OF_LATE_ROWS = 3


def whole_periods(examination: Examination) -> Iterator[Result]:
    """A backfill leaves these alone: the chart has its history already, and nobody is there to accept a new level."""
    by_dashboard = defaultdict(list)
    for each in _latest_whole_periods(examination):
        by_dashboard[examination.history.dashboard_of(each.total.series)].append(each)
    for judged in by_dashboard.values():
        # They share a third of the dashboard's budget, as its tiles do. A week closes four times as often as a month.
        chances = sum(4 if each.past.grain is Grain.WEEK else 1 for each in judged)
        for each in judged:
            yield from each.results(min(examination.night.rulebook.false_alerts_a_month / 3 / chances, 0.5))


def _latest_whole_periods(examination: Examination) -> Iterator["_WholePeriod"]:
    for series, past in examination.past.items():
        total = examination.tonight.tiles.get(series)
        if total and total.standing is Standing.OBSERVED and total.grain is past.grain is not Grain.DAY:
            ended = min(total.date, total.period.last_day or date.max)
            whole = [
                each
                for each in past.periods(total.date)
                if each.shown_from == each.first_day and each.last_day <= ended
            ]
            # A chart of long ago has no news.
            if len(whole) > _FEWEST_PERIODS and ended - whole[-1].last_day <= 2 * (
                whole[-1].last_day - whole[-1].first_day
            ):
                marks = {key for each in whole[-2:] for key in past.period(each.first_day, total.date)}
                for dimensions in sorted(marks, key=str):
                    yield _WholePeriod(examination, past, total, whole, dimensions)


@dataclass
class _WholePeriod:
    examination: Examination
    past: ChartPast
    total: Observation
    periods: Sequence[PeriodValue]
    dimensions: Dimensions

    def results(self, allowance: float) -> Iterator[Result]:
        """`allowance` is the chance of a false flag that it may take."""
        total, value, subject = self.total, self._value(self.periods[-1]), self._subject
        if value is None or len(self._levels) < _FEWEST_PERIODS or self._is_accepted:
            return
        expected, rulebook = self._expected[0], self.examination.night.rulebook
        rules = [rule for rule in rulebook.applying_to(subject) if rule.band and rule.band.method != "plain"]
        broken = [rule for rule in rules if rule.band and self._breaks(value, rule.band, allowance)]
        broken = [rule for rule in broken if rule.direction in ("either", "up" if value > expected else "down")]
        since, shown = self._episode.since if self._episode else None, total.show(value)
        found = subject.result(date=total.date, value=value, display=shown, message="", since=since)
        if broken:
            declared = self._declared()
            gap = f"{movement_of(total, expected, value)} the expected {total.show(expected)}"
            night, of_period = self.examination.night, replace(total, period_shown=self.periods[-1].label)
            before = counted(min(len(self._levels), _PERIODS_READ), f"whole {self.past.grain}")
            against = f"It is judged against the {before} before it."
            yield replace(
                found,
                **raised_by(broken, only_informs=declared is not None),
                expected=expected,
                expected_display=total.show(expected),
                learning=len(self._levels) < _PERIODS_TO_LEARN,
                message=f"{subject.name} is {shown}, {gap}." + (f" It holds {declared}." if declared else ""),
                cause=" ".join(filter(None, [against, night.upstream_failures(total.definition.tables)])),
                origins=night.origins(total.definition),
                sql=sql_of(of_period, subject.series, night.viewed_at),
                since=None if declared else since or total.date,
            )
        elif subject.series in self.examination.followed:
            message = f"{subject.name} is {shown}."
            ending = None if rules else Ending(EndingKind.RETIRED, f"Retired: no rule applies to it now. {message}")
            yield replace(found, outcome=Outcome.PASSED, message=message, ending=ending)

    def _breaks(self, value: float, band: Band, allowance: float) -> bool:
        """It must be far from every way of guessing it."""
        latest, expected = self.periods[-1], abs(self._expected[0])
        steps = sorted(abs(later - earlier) for earlier, later in pairwise(self._levels[-_PERIODS_READ:]))[:-1]
        width = max(band.width, float(stdtrit(len(steps), 1 - allowance / 2)))
        # Without the largest step, which may be a fault. So few steps understate the noise, the more the fewer.
        sigma = math.sqrt(sum(step**2 for step in steps) / len(steps)) * (1 + 3 / len(steps)) * self._days(latest)
        learned = (
            width * sigma
            if len(self._levels) >= _PERIODS_TO_LEARN
            else max(width * sigma, expected * band.while_learning / 100)
        )
        reach = max(learned, expected * band.min_percent / 100, band.min_absolute, 1e-9)
        is_new = (self.total.date - latest.last_day).days < _DAYS_OF_LATE_ROWS and self.total.definition.form.adds_up
        still_to_come = expected / self._days(latest) if is_new else 0
        return not min(self._expected) - max(reach, still_to_come) <= value <= max(self._expected) + reach

    @cached_property
    def _expected(self) -> list[float]:
        """The usual level first; then the last one, its trend carried on, and last year's turn at this season."""
        levels, year = self._levels, _PERIODS_IN_A_YEAR.get(self.past.grain, len(self._levels))
        trend = median(later - earlier for earlier, later in pairwise(levels[-_PERIODS_READ:]))
        ahead = len(self.periods) - len(self._sound)
        guesses = [median(levels[-3:]), levels[-1], levels[-1] + trend * ahead]
        if len(levels) > year and ahead <= year and levels[-year - 1]:
            guesses.append(levels[-1] * levels[ahead - year - 1] / levels[-year - 1])
        return [guess * self._days(self.periods[-1]) for guess in guesses]

    @cached_property
    def _sound(self) -> Sequence[PeriodValue]:
        """The earlier periods, without those of an incident that is still open."""
        ended = [each for each in self.periods if each.last_day <= (self._episode.since if self._episode else date.max)]
        return ended[:-1]

    @cached_property
    def _levels(self) -> list[float]:
        """A total is taken by the day, as months differ in length."""
        values = [(self._value(each), self._days(each)) for each in self._sound]
        return [value / days for value, days in dropwhile(lambda each: not each[0], values) if value is not None]

    def _value(self, period: PeriodValue) -> float | None:
        row = self.past.period(period.first_day, self.total.date).get(self.dimensions)
        is_zero = self.total.definition.form.adds_up and not self.total.omits_marks
        return row.value if row and row.value is not None else 0.0 if is_zero else None

    def _days(self, period: PeriodValue) -> int:
        return (period.last_day - period.first_day).days + 1 if self.total.definition.form.adds_up else 1

    @cached_property
    def _subject(self) -> Subject:
        series = Aspect.WHOLE_PERIOD.of(self.total.series, self.past.grain)._replace(dimensions=self.dimensions)
        subject, first_day = (
            self.examination.night.rulebook.subject(flag_type(series), self.total, series),
            self.periods[-1].first_day,
        )
        name = self.total.name_of(series) if self.dimensions else self.total.name
        return replace(subject, name=f"{name} in {self.past.grain.in_words(first_day)}", period=first_day)

    @cached_property
    def _episode(self) -> Episode | None:
        return self.examination.episodes.open(flag_type(self._subject.series), self._subject.series)

    @property
    def _is_accepted(self) -> bool:
        ended, series = self.periods[-1].last_day, self._subject.series
        return any(ended <= each.until and each.covers(series) for each in self.examination.history.accepted)

    def _declared(self) -> str | None:
        """The name of a date in the calendar that falls in the period, and in few others."""
        latest = self.periods[-1]
        days = [latest.first_day + DAY * offset for offset in range((latest.last_day - latest.first_day).days + 1)]
        rulebook, is_a_week = self.examination.night.rulebook, self.past.grain is Grain.WEEK
        entries = (each for each in rulebook.calendar if covers(each.scope, self._subject))
        rare = (each for each in entries if is_a_week or not (each.every_month or each.working_days))
        names = [each.name for each in rare for day in days if each.includes(day, rulebook.working)]
        return next(filter(None, [*names, *map(rulebook.working.holiday, days if is_a_week else ())]), None)
