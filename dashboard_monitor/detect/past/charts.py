"""The past of a chart over time, and the nightly observations that it stands in for."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property
from itertools import pairwise
from statistics import median

from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.formats import display
from dashboard_monitor.model.incidents import Ending, EndingKind
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.past import Aspect, PeriodValue, is_unchanged, underlying
from dashboard_monitor.model.periods import DAY, Grain, Period
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import Dimensions, Series
from dashboard_monitor.model.wording import counted

LONGEST_LATENESS = 35
"""In days. Rows that always come later than this are not told from a rewrite until they have done so for a week."""

NOT_MENDED = "so it has not been mended, and is still in any widget that covers it"

_LONGEST_LAG = 7
_LEAST_LEARNED = 0.02
_NIGHTS_TO_SHOW_A_HABIT = 3


class ChartPast:
    """Of one measure, in one context."""

    def __init__(self, totals: Sequence[Observation], rows: Iterable[PeriodValue]) -> None:
        """`totals` are the nights that count as evidence, oldest first."""
        grain, anatomy = totals[-1].grain, totals[-1].definition.anatomy
        assert grain and anatomy
        self.grain, self.categories = grain, tuple(anatomy.groups[1:])
        self.totals = [each for each in totals if each.grain is grain]
        self.rows = sorted((row for row in rows if row.grain is grain), key=lambda row: row.date)
        self._by_period: dict[date, list[PeriodValue]] = defaultdict(list)
        for row in self.rows:
            if self.is_drawn(row.series.dimensions):
                self._by_period[row.first_day].append(row)

    def is_drawn(self, dimensions: Dimensions) -> bool:
        """A mark or a period's total, and no slice that is kept only to explain them."""
        return tuple(name for name, _ in dimensions) in ((), self.categories)

    def period(self, first_day: date, night: date) -> dict[Dimensions, PeriodValue]:
        """Its total and its marks, as they were last seen by that night."""
        rows = self._by_period.get(first_day, ())
        return {row.series.dimensions: row for row in rows if row.date <= night and not row.has_left}

    def periods(self, night: date) -> list[PeriodValue]:
        """The total of each, oldest first."""
        return [total for day in sorted(self._by_period) if (total := self.period(day, night).get(()))]

    def has_left(self, first_day: date, night: date) -> bool:
        rows = [row for row in self._by_period.get(first_day, ()) if row.date <= night and not row.series.dimensions]
        return bool(rows) and rows[-1].has_left

    def observations(self, since: date) -> Iterator[Observation]:
        """The newest period of each night. A daily chart also has those of the nights that nobody watched."""
        if self.grain is not Grain.DAY:
            # Once a night has been observed, a backfill records no periods, and so knows nothing of the newest.
            recorded = {row.seen_at for row in self.rows}
            known = (t for t in self._since_late_rows() if t.standing is Standing.OBSERVED or t.seen_at in recorded)
            yield from (each for total in known for each in self._so_far(total))
            return
        last = self.totals[-1]
        night = max(since, min(self._by_period, default=last.date) + self._lag)
        for total in self.totals:
            unwatched = replace(total, standing=Standing.RECONSTRUCTED)
            while night < total.date:
                yield from self._of_a_day(replace(unwatched, date=night), last.date)
                night += DAY
            night, window = max(night, total.date + DAY), total.period
            if (window.first_day or date.min) <= total.date - self._lag <= (window.last_day or date.max):
                yield from self._of_a_day(total, total.date)

    def unwatched_before(self, night: date) -> set[date]:
        """The nights since it was last seen, whose days it shows for the first time on this one."""
        *earlier, latest = self.totals
        if (
            self.grain is not Grain.DAY
            or latest.date != night
            or all(e.standing is not Standing.OBSERVED for e in earlier)
        ):
            return set()
        since = (earlier[-1].date + DAY * offset for offset in range(1, (night - earlier[-1].date).days))
        return {each for each in since if each - self._lag >= (latest.period.first_day or date.min)}

    def brought_up_to_date(self, result: Result) -> Result:
        """What an earlier night should have shown, now that more is known of how complete a new day is."""
        if result.baseline is None or self.grain is not Grain.DAY or not Aspect.NEWEST_PERIOD.has(result.series):
            return result
        now, then = (self._completeness(result.series.dimensions, night) for night in (date.max, result.date))
        return replace(result, baseline=result.baseline * now / then)

    def qualified(self, result: Result) -> Result:
        """A later period that passes ends an earlier one's incident, and must not suggest that it was mended."""
        if result.tripped or result.ending or not result.since:
            return result
        dimensions, show = result.series.dimensions, self.totals[-1].show
        if self.grain is not Grain.DAY:
            first = self._start_of(result.since)
            if first is None or first == self._start_of(result.date):
                return result
            row = self.period(first, result.date).get(dimensions)
            state = f"{self.grain.in_words(first)} ended at {show(row.value if row else None)}"
            sentence = f"Retired: {state}, and was not seen to be mended. {result.message}"
            return replace(result, ending=Ending(EndingKind.RETIRED, sentence))
        now, then = (self._completeness(dimensions, night) for night in (result.date, result.since))
        is_late = self._lag and not self.period(result.since, result.since)
        if is_late or not math.isclose(now, then, rel_tol=_LEAST_LEARNED):
            habit = (
                f"first shows {counted(self._lag.days, 'day')} late" if is_late else f"is {now:.0%} complete at first"
            )
            sentence = f"Retired: it has been learned that a new day {habit}. {result.message}"
            return replace(result, ending=Ending(EndingKind.RETIRED, sentence))
        day = result.since - self._lag
        first_seen = min((each.date for each in self.totals if each.date >= result.since), default=result.date)
        rows = (self.period(day, night).get(dimensions) for night in (first_seen, result.date))
        flagged, value = (row.value if row else None for row in rows)
        state = "has no rows" if value is None else f"shows {show(value)}"
        state = f"still {state}, {NOT_MENDED}" if is_unchanged(flagged, value) else f"now {state}"
        return replace(result, message=f"{result.message} That is its newest day; {day} {state}.")

    def _of_a_day(self, total: Observation, known_by: date) -> Iterator[Observation]:
        day = total.date - self._lag
        rows = self.period(day, known_by)
        if () in rows or not total.omits_marks:
            yield from self._observed(total, Period(day, day), rows)

    def _so_far(self, total: Observation) -> Iterator[Observation]:
        """The period that has only begun is followed as a total to date, and so is never compared with whole ones."""
        day = min(total.date, total.period.last_day or date.max)
        first, is_running = self._start_of(day), total.definition.form is not Form.OTHER
        if (
            first
            and is_running
            and total.date - day <= DAY * _LONGEST_LAG
            and (total.period.first_day or first) <= first
        ):
            yield from self._observed(total, Period(first, day), self.period(first, total.date))

    def _start_of(self, day: date) -> date | None:
        if self._first_open_period and self.grain is Grain.WEEK:
            return day - DAY * ((day - self._first_open_period).days % 7)
        return self._first_open_period and self.grain.period_of(day)[0]

    def _since_late_rows(self) -> list[Observation]:
        """While late rows go to the last period, the new one grows by less than a day a night. It is followed after."""
        revised = {(row.date, row.last_day) for row in self.rows if row.is_revision and not row.series.dimensions}
        ended = night = max((last_day for day, last_day in revised if day == last_day + DAY), default=date.min)
        while (night + DAY, ended) in revised:
            night += DAY
        return [total for total in self.totals if total.date > night]

    def _observed(
        self, total: Observation, period: Period, rows: dict[Dimensions, PeriodValue]
    ) -> Iterator[Observation]:
        series, label = (
            Aspect.NEWEST_PERIOD.of(total.series, self.grain),
            rows[()].label if () in rows else period.first_day,
        )
        newest = replace(total, period=period, period_shown=str(label), text=None, message=None)
        for dimensions in {(), *(each for each, row in rows.items() if row.value is not None)}:
            value, weight = (rows[dimensions].value, rows[dimensions].weight) if dimensions in rows else (None, 0.0)
            # A day that was not seen on its own night is made as young as those that were.
            if value is not None and total.standing is Standing.RECONSTRUCTED and self.grain is Grain.DAY:
                value *= self._completeness(dimensions, date.max)
            shown = None if dimensions else display(value, total.definition.format)
            yield replace(
                newest, series=series._replace(dimensions=dimensions), value=value, weight=weight, display=shown
            )

    @cached_property
    def _first_open_period(self) -> date | None:
        """None for a chart that gets each period only after it has ended."""
        return next((row.first_day for row in self.rows if row.date <= row.last_day), None)

    @cached_property
    def _nights_in_a_row(self) -> list[date]:
        """Those that were observed, as was the night before."""
        observed = (each.date for each in self.totals if each.standing is Standing.OBSERVED)
        return [night for before, night in pairwise(observed) if night - before == DAY]

    @cached_property
    def _lag(self) -> timedelta:
        """How old a day is when it first shows, because of the chart's window or because its rows come late."""
        last, nights = self.totals[-1], set(self._nights_in_a_row)
        arrivals = (row for row in self.rows if row.date in nights and row.is_revision and row.previous is None)
        ages = sorted((row.date - row.last_day).days for row in arrivals if not row.series.dimensions)
        usual = ages[len(ages) // 4] if len(ages) >= _NIGHTS_TO_SHOW_A_HABIT else 0
        lag = max(usual, (last.date - (last.period.last_day or last.date)).days, 0)
        return DAY * (lag if lag <= _LONGEST_LAG else 0)

    def _completeness(self, dimensions: Dimensions, night: date) -> float:
        """A new day's share of its final value. Each night shows how much a day of every age grows in one night."""
        growth = self._growth.get(dimensions)
        nights = [each for each in self._nights_in_a_row if each <= night] if growth else []
        if not growth or len(nights) < _NIGHTS_TO_SHOW_A_HABIT:
            return 1.0
        return 1 / median(math.prod(growth.get(each, ())) for each in nights)

    @cached_property
    def _growth(self) -> dict[Dimensions, dict[date, list[float]]]:
        growth: dict[Dimensions, dict[date, list[float]]] = defaultdict(lambda: defaultdict(list))
        for row in self.rows:
            is_young = (row.date - row.last_day).days <= LONGEST_LATENESS
            if row.is_revision and is_young and row.value and row.previous and row.value / row.previous > 0:
                growth[row.series.dimensions][row.date].append(row.value / row.previous)
        return growth


def chart_pasts(observations: Iterable[Observation], rows: Iterable[PeriodValue]) -> dict[Series, ChartPast]:
    totals, by_series = defaultdict(list), defaultdict(list)
    for each in observations:
        if each.grain and each.is_evidence:
            totals[each.series].append(each)
    for row in rows:
        by_series[underlying(row.series)].append(row)
    return {
        series: ChartPast(sorted(own, key=lambda each: each.date), by_series[series]) for series, own in totals.items()
    }
