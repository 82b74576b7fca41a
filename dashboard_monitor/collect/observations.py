"""The collectors, each turning a night's values into observations, and what it could not compute into results."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import cached_property
from typing import Any

from dashboard_monitor.collect.chart_observations import ChartCollector
from dashboard_monitor.collect.kpis import Reading, collect_kpis
from dashboard_monitor.collect.observer import Collected, Observer, failure
from dashboard_monitor.collect.periods import collect_periods
from dashboard_monitor.collect.profile_observations import ProfileCollector
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.slices import collect_slices
from dashboard_monitor.dashboards.model import Tile, compile_tiles, unknown_parameters
from dashboard_monitor.errors import QueryError, status_of
from dashboard_monitor.model.definitions import Definition, dates_in
from dashboard_monitor.model.formats import display
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.periods import UNKNOWN_PERIOD, Period
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import Series
from dashboard_monitor.model.values import Plain, as_number, as_text
from dashboard_monitor.queries import windows
from dashboard_monitor.queries.arithmetic import Arithmetic, arithmetic_of
from dashboard_monitor.queries.plans import Plan


class Collectors(Observer):
    """Dashboards are compiled once, for however many nights."""

    def collect(self, stage: Stage, night: date, kpis: Iterable[Observation] = ()) -> Iterator[Collected]:
        if stage is Stage.SLICES:
            return self.slices(night, kpis)
        if stage is Stage.CHARTS:
            return self._charts.collect(night)
        return self._profiles.collect(night) if stage is Stage.PROFILES else self.kpis(night)

    def kpis(self, night: date) -> Iterator[Collected]:
        runner = self.on(night)
        for complaint in unknown_parameters(self.dashboards, self.settings):
            yield failure(night, Stage.KPIS, self.seen_at, QueryError(complaint))
        readings = collect_kpis(self._tiles, runner)
        periods = _periods(readings, runner)
        for tile, reading in readings.items():
            found: dict[str, Any] = {"sql_dates": dates_in(tile.sql(runner.now) or ""), "status": status_of(reading)}
            if isinstance(reading, QueryError):
                yield failure(night, Stage.KPIS, self.seen_at, reading, tile.widget.place, self.series_of(tile))
                yield self._of_tile(tile, night, Stage.KPIS, **found, message=str(reading))
            else:
                yield self._of_tile(
                    tile,
                    night,
                    Stage.KPIS,
                    **found,
                    **self._measured(tile, reading.value, reading.parts),
                    period=periods[tile],
                    display=display(reading.value, tile.format),
                    target=as_text(reading.target),
                    period_shown=as_text(reading.period),
                    is_arbitrary=reading.is_arbitrary,
                )

    def slices(self, night: date, kpis: Iterable[Observation]) -> Iterator[Collected]:
        """`kpis` are the night's totals, which the slices are reconciled with."""
        by_series = {kpi.series: kpi for kpi in kpis}
        totals = {tile: by_series[series] for tile in self._tiles if (series := self.series_of(tile)) in by_series}
        working = [tile for tile in self._tiles if tile not in totals or totals[tile].status == "ok"]
        parts = {tile: total.parts for tile, total in totals.items()}
        self.runner.describe_ahead(t.rows for t in working if self.settings.slice_by and isinstance(t.plan, Plan))
        outcomes = collect_slices(
            working,
            self.on(night),
            self.settings.slice_by,
            self.settings.max_slices,
            parts,
            self.settings.profile.hidden,
        )
        for tile, slicings in outcomes.items():
            series = self.series_of(tile)
            if isinstance(slicings, QueryError):
                yield failure(night, Stage.SLICES, self.seen_at, slicings, tile.widget.place, series)
                continue
            for slicing in slicings:
                for found in slicing.slices:
                    yield self._of_tile(
                        tile,
                        night,
                        Stage.SLICES,
                        **self._measured(tile, found.value, found.parts),
                        series=series.at(slicing.column, as_text(found.label)),
                        period=totals[tile].period if tile in totals else UNKNOWN_PERIOD,
                        is_other=found.is_other,
                        reconciliation=slicing.reconciliation,
                        message=slicing.reason,
                    )

    @cached_property
    def _profiles(self) -> ProfileCollector:
        return ProfileCollector(self)

    @cached_property
    def _tiles(self) -> list[Tile]:
        return self.views_of(compile_tiles(self.dashboards, self.settings, self.runner.describe))

    @cached_property
    def _charts(self) -> ChartCollector:
        return ChartCollector(self)

    @cached_property
    def _arithmetic(self) -> dict[Tile, Arithmetic]:
        return {tile: arithmetic_of(tile.plan.value) for tile in self._tiles if isinstance(tile.plan, Plan)}

    @cached_property
    def _definitions(self) -> dict[Tile, Definition]:
        return {
            tile: self.definition(tile, tile.plan, form=self._arithmetic[tile].form, format=tile.format)
            if isinstance(tile.plan, Plan)
            else self.definition(tile)
            for tile in self._tiles
        }

    @cached_property
    def _standings(self) -> dict[Tile, Standing]:
        return {
            tile: self.standing(tile.tables, ends_at_clock=isinstance(tile.plan, Plan) and tile.plan.ends_at_clock)
            for tile in self._tiles
        }

    def _measured(self, tile: Tile, value: object, parts: dict[str, Plain]) -> dict[str, Any]:
        number = as_number(value)
        text = as_text(value) if number is None else None
        return {"value": number, "text": text, "parts": parts, "weight": self._arithmetic[tile].weight(parts)}

    def _of_tile(
        self, tile: Tile, night: date, stage: Stage, series: Series | None = None, **found: Any
    ) -> Observation:
        return Observation(
            date=night,
            stage=stage,
            seen_at=self.seen_at,
            series=series or self.series_of(tile),
            definition=self._definitions[tile],
            standing=self._standings[tile],
            **found,
        )


def _periods(readings: Mapping[Tile, Reading | QueryError], runner: Runner) -> dict[Tile, Period]:
    confined = {}
    for tile, reading in readings.items():
        if isinstance(tile.plan, Plan) and isinstance(reading, Reading):
            confined[tile] = windows.of_plan(tile.plan)
            if tile.plan.period is not None and reading.period is not None:
                confined[tile] = windows.in_period(confined[tile], tile.plan.period, reading.period)
    periods = collect_periods(confined.values(), runner)
    return {tile: periods[confinement] for tile, confinement in confined.items()}
