"""A night's charts. Each measure has a total, and either its marks or, over time, the periods that changed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any

from dashboard_monitor.collect.charts import Answer, collect_groups
from dashboard_monitor.collect.observer import Collected, Observer, failure
from dashboard_monitor.collect.periods import collect_periods
from dashboard_monitor.collect.timelines import Amount, Recorded, Span, Timeline, read_axis
from dashboard_monitor.collect.watches import ChartWatch, watch_of
from dashboard_monitor.dashboards.model import Chart, compile_charts
from dashboard_monitor.engines.interface import Row
from dashboard_monitor.errors import QueryError, status_of
from dashboard_monitor.model.definitions import Definition, dates_in
from dashboard_monitor.model.formats import display
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.periods import Grain
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import VALUE, Series
from dashboard_monitor.model.values import as_number, as_text
from dashboard_monitor.queries import windows
from dashboard_monitor.queries.chart_plans import ChartPlan


class ChartCollector:
    def __init__(self, observer: Observer) -> None:
        self._observer, settings, runner = observer, observer.settings, observer.runner
        compiled = compile_charts(observer.dashboards, settings, runner.describe)
        self._watches = {
            each.plan: watch_of(each, each.plan, runner, settings)
            for each in compiled
            if isinstance(each.plan, ChartPlan)
        }
        self._charts = observer.views_of(compiled)
        self._definitions = {chart: self._defined(chart) for chart in self._charts}

    def collect(self, night: date) -> Iterator[Collected]:
        observer, runner = self._observer, self._observer.on(night)
        watches = {chart: self._watches[chart.plan] for chart in self._charts if isinstance(chart.plan, ChartPlan)}
        requests = {chart: watch.request for chart, watch in watches.items()}
        answers = collect_groups(requests, runner, observer.settings.max_marks)
        confinements = {plan: windows.of_plan(plan.totals[0]) for plan in self._watches}
        periods = collect_periods(confinements.values(), runner)
        for chart in self._charts:
            plan, answer = chart.plan, answers.get(chart, chart.plan)
            ends_at_clock = isinstance(plan, ChartPlan) and plan.totals[0].ends_at_clock
            seen = Observation(
                date=night,
                stage=Stage.CHARTS,
                seen_at=observer.seen_at,
                series=observer.series_of(chart),
                definition=self._definitions[chart][0],
                sql_dates=dates_in(chart.sql(runner.now) or ""),
                standing=observer.standing(chart.tables, ends_at_clock=ends_at_clock),
            )
            if isinstance(answer, QueryError):
                yield failure(night, Stage.CHARTS, observer.seen_at, answer, chart.widget.place, seen.series)
                yield replace(seen, status=status_of(answer), message=str(answer))
            else:
                assert isinstance(plan, ChartPlan) and isinstance(answer, dict)
                yield from self._observed(
                    chart, watches[chart], answer, replace(seen, period=periods[confinements[plan]])
                )

    def _observed(self, chart: Chart, watch: ChartWatch, answer: Answer, seen: Observation) -> Iterator[Collected]:
        timeline = self._timeline(watch, answer, seen)
        for index, definition in enumerate(self._definitions[chart]):
            ((_, values),) = answer[()].rows
            total = replace(
                seen,
                series=seen.series._replace(measure=watch.plan.measures[index].name if index else VALUE),
                definition=definition,
                display=display(watch.value(values, index), definition.format),
                **_measured(watch, values, index),
            )
            if timeline is None:
                yield from self._with_marks(watch, answer, total, index)
            elif timeline[0].has_its_window_on_its_axis:
                yield from self._with_periods(watch, answer, total, index, *timeline)
            else:
                yield total

    def _with_marks(self, watch: ChartWatch, answer: Answer, total: Observation, index: int) -> Iterator[Observation]:
        names, most = list(watch.dimensions), self._observer.settings.max_slices
        groups = answer[watch.request.groupings[0]].rows if names else []
        is_truncated = len(groups) > most
        total = replace(total, omits_marks=is_truncated or watch.plan.is_top_n, message=_truncated(most, is_truncated))
        yield total
        for keys, values in sorted(groups, key=lambda group: -watch.size(group[1]))[:most]:
            series = total.series._replace(dimensions=tuple(zip(names, map(as_text, keys), strict=True)))
            yield replace(
                total, series=series, sql_dates=(), display=None, message=None, **_measured(watch, values, index)
            )

    def _with_periods(
        self,
        watch: ChartWatch,
        answer: Answer,
        total: Observation,
        index: int,
        timeline: Timeline,
        spans: dict[object, Span],
    ) -> Iterator[Collected]:
        is_truncated, has_past = (
            answer[watch.request.groupings[0]].is_truncated,
            self._observer.recorded_past is not None,
        )
        total = replace(
            total,
            grain=timeline.grain,
            omits_marks=is_truncated or watch.plan.is_top_n,
            message=_truncated(self._observer.settings.max_marks, is_truncated),
            standing=total.standing if has_past else Standing.UNDATED,
        )
        yield total
        if not total.is_evidence:
            return
        recorded = self._past[total.series][timeline.grain]
        # A share of the whole moves with each new day, and a running total with each day that leaves the window.
        holds_still = all(window.args.get("order") and not total.period.first_day for window in watch.plan.windows)
        for columns, grouping in watch.over_time.items():
            now = {
                (tuple(zip(columns, map(as_text, keys[1:]), strict=True)), spans[keys[0]]): Amount(
                    as_number(watch.value(values, index)), watch.weight(values, index)
                )
                for keys, values in answer[grouping].rows
                if keys[0] in spans
            }
            is_complete = not (answer[grouping].is_truncated or watch.plan.source.is_top_n)
            # The total of a top-N's period changes with its members.
            is_made_of_the_same = grouping == watch.request.groupings[0] or not watch.plan.source.is_top_n
            for row in list(timeline.changes(total.series, columns, now, recorded, is_complete=is_complete)):
                recorded[row.series.dimensions, row.first_day] = row
                yield row if holds_still and is_made_of_the_same else replace(row, is_revision=False)

    def _timeline(
        self, watch: ChartWatch, answer: Answer, seen: Observation
    ) -> tuple[Timeline, dict[object, Span]] | None:
        if not watch.dimensions:
            return None
        rows = (row for recorded in self._past[seen.series].values() for row in recorded.values())
        last, groups = max(rows, key=lambda row: row.date, default=None), answer[watch.over_time[()]].rows
        name, labels = next(iter(watch.dimensions)), [keys[0] for keys, _ in groups]
        if (axis := read_axis(name, labels, watch.plan.axis.grain, last.grain if last else None)) is None:
            return None
        (grain, spans), earliest = axis, watch.earliest_row(answer[()].rows[0][1])
        last_recorded = last.date if last else seen.date
        return Timeline(seen.date, seen.seen_at, grain, spans.values(), seen.period, earliest, last_recorded), spans

    @cached_property
    def _past(self) -> dict[Series, dict[Grain, Recorded]]:
        past: dict[Series, dict[Grain, Recorded]] = defaultdict(lambda: defaultdict(dict))
        read, entities = self._observer.recorded_past, {self._observer.series_of(each).entity for each in self._charts}
        for row in read(entities) if read else ():
            past[row.series.total][row.grain][row.series.dimensions, row.first_day] = row
        return past

    def _defined(self, chart: Chart) -> list[Definition]:
        """Of each of its measures."""
        plan = chart.plan
        if isinstance(plan, QueryError):
            return [self._observer.definition(chart)]
        is_named = plan.counts_rows or len(plan.measures) > 1
        return [
            self._observer.definition(
                chart,
                total,
                measure=chart.labels.get(measure.name, measure.name) if is_named else None,
                form=measure.form,
                format=chart.formats.get(measure.name),
            )
            for measure, total in zip(plan.measures, plan.totals, strict=True)
        ]


def _measured(watch: ChartWatch, values: Row, index: int) -> dict[str, Any]:
    value = watch.value(values, index)
    number = as_number(value)
    return {"value": number, "text": as_text(value) if number is None else None, "weight": watch.weight(values, index)}


def _truncated(most: int, is_truncated: bool) -> str | None:
    return f"truncated: only its {most:,} largest marks are watched" if is_truncated else None
