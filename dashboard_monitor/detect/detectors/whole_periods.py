"""ANOMALY and SLICE_DEVIATION for a chart by week or longer: its latest whole period against every rule."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import dropwhile, pairwise
from statistics import median

from scipy.special import stdtrit

from dashboard_monitor.detect.episodes import Episode, flag_type
from dashboard_monitor.detect.night import Examination
from dashboard_monitor.detect.past.charts import ChartPast
from dashboard_monitor.detect.period_limits import PeriodLimits, fixed_limits
from dashboard_monitor.detect.reproducing import sql_of
from dashboard_monitor.detect.rulebook import covers, raised_by, worst
from dashboard_monitor.detect.units import movement_of
from dashboard_monitor.model.decisions import Acceptance
from dashboard_monitor.model.extents import UsualSlice
from dashboard_monitor.model.incidents import Ending, EndingKind
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.past import Aspect, PeriodValue
from dashboard_monitor.model.periods import DAY, Grain
from dashboard_monitor.model.results import Result, Subject
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.series import Dimensions, Series
from dashboard_monitor.model.wording import counted
from dashboard_monitor.project.rules import Band, Rule, Severity

_FEWEST_PERIODS, _PERIODS_TO_LEARN, _PERIODS_READ = 3, 6, 13
_PERIODS_IN_A_YEAR = {Grain.WEEK: 52, Grain.MONTH: 12, Grain.QUARTER: 4}
_DAYS_OF_LATE_ROWS = 3


def whole_periods(examination: Examination) -> Iterator[Result]:
    """A backfill leaves these alone: the chart has its history already, and nobody is there to accept a new level."""
    for each, allowance in _with_allowances(examination):
        yield from each.results(allowance)


def whole_period_marks(examination: Examination, totals: Collection[Series]) -> Iterator[tuple[Subject, UsualSlice]]:
    """What the alerting rules let pass of each mark of these totals."""
    for each, allowance in _with_allowances(examination):
        if each.dimensions and each.subject.series.total in totals and (usual := each.usual(allowance)):
            yield each.subject, usual


def _with_allowances(examination: Examination) -> Iterator[tuple["_WholePeriod", float]]:
    by_dashboard = defaultdict(list)
    for each in _latest_whole_periods(examination):
        by_dashboard[examination.history.dashboard_of(each.total.series)].append(each)
    for judged in by_dashboard.values():
        # They share a third of the dashboard's budget, as its tiles do. A week closes four times as often as a month.
        chances = sum(4 if each.past.grain is Grain.WEEK else 1 for each in judged if each.takes_a_band)
        for each in judged:
            yield each, min(examination.night.rulebook.false_alerts_a_month / 3 / (chances or 1), 0.5)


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

    @property
    def takes_a_band(self) -> bool:
        """A chart of long ago has no news, though it must still keep within a fixed limit."""
        latest, ended = self.periods[-1], min(self.total.date, self.total.period.last_day or date.max)
        return len(self.periods) > _FEWEST_PERIODS and ended - latest.last_day <= 2 * (
            latest.last_day - latest.first_day
        )

    def results(self, allowance: float) -> Iterator[Result]:
        """`allowance` is the chance of a false flag that it may take."""
        total, value, subject = self.total, self._value(self.periods[-1]), self.subject
        applying = self.examination.night.rulebook.applying_to(subject)
        bands = [rule for rule in applying if rule.band and rule.band.method != "plain"]
        limits, learned = self._fixed_limits(applying), self._learned_limits(bands, allowance)
        beyond, unusual = ([r for r, own in each.items() if own.is_broken_by(value)] for each in (limits, learned))
        since, shown = self._episode.since if self._episode else None, total.show(value)
        found = subject.result(date=total.date, value=value, display=shown, message="", since=since)
        if beyond or unusual:
            yield self._flag(found, beyond, unusual, limits | learned)
        elif value is not None and (limits or self._can_be_banded) and subject.series in self.examination.followed:
            message, why = f"{subject.name} is {shown}.", self._why_retired([*bands, *limits], value)
            ending = Ending(EndingKind.RETIRED, f"Retired: {why}. {message}") if why else None
            yield replace(found, outcome=Outcome.PASSED, message=message, ending=ending)

    def usual(self, allowance: float) -> UsualSlice | None:
        """None if no rule would alert on it."""
        applying = self.examination.night.rulebook.applying_to(self.subject)
        rules = [rule for rule in applying if rule.severity is not Severity.INFO]
        learned = {} if self._declared() else self._learned_limits(rules, allowance)
        if not (limits := (self._fixed_limits(rules) | learned).values()):
            return None
        may_be_empty = not any(each.is_broken_by(self._with_no_rows) for each in limits)
        return UsualSlice.within(self.dimensions, [(each.low, each.high) for each in limits], may_be_empty=may_be_empty)

    def _fixed_limits(self, rules: Sequence[Rule]) -> dict[Rule, PeriodLimits]:
        """A new normal lifts no range, which does not depend on what is normal."""
        accepted = [each for each in self._acceptances if self.periods[-1].last_day <= each.until]
        has_left_a_top_n = bool(self.dimensions) and self.total.omits_marks and self._value(self.periods[-1]) is None
        if has_left_a_top_n or any(each.one_off for each in accepted):
            return {}
        standing = (rule for rule in rules if rule.is_range or not accepted)
        limits = {rule: fixed_limits(rule, self._last_good, is_a_mark=bool(self.dimensions)) for rule in standing}
        return {rule: own for rule, own in limits.items() if own}

    @cached_property
    def _can_be_banded(self) -> bool:
        is_accepted = any(self.periods[-1].last_day <= each.until for each in self._acceptances)
        return self.takes_a_band and len(self._levels) >= _FEWEST_PERIODS and not is_accepted

    def _learned_limits(self, rules: Sequence[Rule], allowance: float) -> dict[Rule, PeriodLimits]:
        limits = {}
        for rule in rules:
            if rule.band and rule.band.method != "plain" and self._can_be_banded:
                low, high = self._edges(rule.band, allowance)
                limits[rule] = PeriodLimits(
                    low=low if rule.direction != "up" else None,
                    high=high if rule.direction != "down" else None,
                    is_broken_by_a_blank=False,
                )
        return limits

    def _flag(self, found: Result, beyond: list[Rule], unusual: list[Rule], limits: dict[Rule, PeriodLimits]) -> Result:
        """A declared date excuses a band, and no fixed limit."""
        total, night, declared = self.total, self.examination.night, self._declared()
        broken = beyond if beyond and declared else [*beyond, *unusual]
        rule, excuse = worst(broken), None if beyond else declared
        assert rule is not None
        is_fixed = rule in beyond
        expected = self._last_good if is_fixed else self._expected[0]
        only_informs = excuse is not None or (is_fixed and rule.severity is Severity.INFO)
        of_period = replace(total, period_shown=self.periods[-1].label)
        return replace(
            found,
            **raised_by(broken, only_informs=excuse is not None),
            expected=expected,
            expected_display=None if expected is None else total.show(expected),
            low=limits[rule].low,
            high=limits[rule].high,
            learning=not is_fixed and len(self._levels) < _PERIODS_TO_LEARN,
            message=f"{found.name} {self._state(rule, found.value, expected)}." + f" It holds {excuse}." * bool(excuse),
            cause=" ".join(filter(None, [self._yardstick(rule), night.upstream_failures(total.definition.tables)])),
            origins=night.origins(total.definition),
            sql=sql_of(of_period, found.series, night.viewed_at),
            since=None if only_informs else found.since or total.date,
        )

    def _state(self, rule: Rule, value: float | None, expected: float | None) -> str:
        show = self.total.show
        if rule.is_range:
            ends = ("at least", rule.min), ("at most", rule.max)
            bounds = " and ".join(f"{words} {show(end)}" for words, end in ends if end is not None)
            return f"is {show(value)}, but must be {bounds}"
        if value is None:
            return f"is blank, where {show(expected)} was expected"
        return f"is {show(value)}, {movement_of(self.total, expected, value)} the expected {show(expected)}"

    def _yardstick(self, rule: Rule) -> str:
        whole = f"whole {self.past.grain}"
        if rule.is_range:
            return f"It is the chart's latest {whole}."
        before = counted(min(len(self._levels), _PERIODS_READ), whole) if rule.band else f"last good {whole}"
        return f"It is judged against the {before} before it."

    def _why_retired(self, rules: Sequence[Rule], value: float) -> str | None:
        """A value that passes only because its limit has moved has not recovered."""
        if not rules:
            return "no rule applies to it now"
        last = self._episode.flags[-1] if self._episode else None
        if last is None or any(rule.name == last.rule and rule.raised(last.fingerprint) for rule in rules):
            return None
        is_still_beyond = PeriodLimits(last.low, last.high, is_broken_by_a_blank=True).is_broken_by(value)
        return f"its rule, {last.rule}, was changed or removed" if is_still_beyond else None

    def _edges(self, band: Band, allowance: float) -> tuple[float, float]:
        """To be outside them, it must be far from every way of guessing it."""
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
        return min(self._expected) - max(reach, still_to_come), max(self._expected) + reach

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
    def _last_good(self) -> float | None:
        """What a threshold moves from, for as many days as the latest period has. A one-off is passed over."""
        for period in reversed(self._sound):
            if (value := self._value(period)) is not None and not self._was_a_one_off(period):
                # A mark that is new has not moved from zero.
                return value / self._days(period) * self._days(self.periods[-1]) if self._was_drawn(period) else None
        return None

    def _was_drawn(self, period: PeriodValue) -> bool:
        return self.dimensions in self.past.period(period.first_day, self.total.date)

    def _was_a_one_off(self, period: PeriodValue) -> bool:
        """Whether it was the latest whole period on a night that was accepted as one."""
        later = (each.last_day for each in self.periods if each.last_day > period.last_day)
        replaced = min(later, default=date.max)
        return any(e.one_off and period.last_day <= e.until and e.since < replaced for e in self._acceptances)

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
        return row.value if row and row.value is not None else self._with_no_rows

    @property
    def _with_no_rows(self) -> float | None:
        return 0.0 if self.total.definition.form.adds_up and not self.total.omits_marks else None

    def _days(self, period: PeriodValue) -> int:
        return (period.last_day - period.first_day).days + 1 if self.total.definition.form.adds_up else 1

    @cached_property
    def subject(self) -> Subject:
        series = Aspect.WHOLE_PERIOD.of(self.total.series, self.past.grain)._replace(dimensions=self.dimensions)
        subject, first_day = (
            self.examination.night.rulebook.subject(flag_type(series), self.total, series),
            self.periods[-1].first_day,
        )
        name = self.total.name_of(series) if self.dimensions else self.total.name
        return replace(subject, name=f"{name} in {self.past.grain.in_words(first_day)}", period=first_day)

    @cached_property
    def _episode(self) -> Episode | None:
        return self.examination.episodes.open(flag_type(self.subject.series), self.subject.series)

    @cached_property
    def _acceptances(self) -> list[Acceptance]:
        return [each for each in self.examination.history.accepted if each.covers(self.subject.series)]

    def _declared(self) -> str | None:
        """The name of a date in the calendar that falls in the period, and in few others."""
        latest = self.periods[-1]
        days = [latest.first_day + DAY * offset for offset in range((latest.last_day - latest.first_day).days + 1)]
        rulebook, is_a_week = self.examination.night.rulebook, self.past.grain is Grain.WEEK
        entries = (each for each in rulebook.calendar if covers(each.scope, self.subject))
        rare = (each for each in entries if is_a_week or not (each.every_month or each.working_days))
        names = [each.name for each in rare for day in days if each.includes(day, rulebook.working)]
        return next(filter(None, [*names, *map(rulebook.working.holiday, days if is_a_week else ())]), None)
