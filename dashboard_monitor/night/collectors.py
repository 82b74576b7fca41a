"""The three collectors, each turning one night's results into ledger rows."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from dashboard_monitor.collect.kpis import Reading, collect_kpis
from dashboard_monitor.collect.profiles import Measurement, collect_profiles
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.slices import collect_slices
from dashboard_monitor.collect.values import as_number, as_text
from dashboard_monitor.collect.windows import Window, collect_windows
from dashboard_monitor.dashboards.display import display
from dashboard_monitor.dashboards.lakeview.model import Dashboard
from dashboard_monitor.dashboards.lakeview.tiles import Tile, compile_tiles, unknown_parameters
from dashboard_monitor.errors import QueryError, UnsupportedError, status_of
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.base import Nightly, Outcome
from dashboard_monitor.ledger.records.monitoring import (
    Failure,
    KpiSnapshot,
    ProfileMetric,
    SliceSnapshot,
    Stage,
    StageRun,
    Standing,
    TileKey,
)
from dashboard_monitor.project.settings import Settings
from dashboard_monitor.queries import windows
from dashboard_monitor.queries.anatomy import Anatomy, dissect, fingerprint
from dashboard_monitor.queries.arithmetic import Arithmetic, arithmetic_of
from dashboard_monitor.queries.plans import Plan
from dashboard_monitor.queries.sources import Source, default_sources
from dashboard_monitor.queries.statements import standalone_statement
from dashboard_monitor.sql.names import same_table


@dataclass
class Collection:
    """What the collectors work from. Dashboards are compiled once, for however many nights."""

    settings: Settings
    dashboards: list[Dashboard]
    runner: Runner
    ledger: Ledger
    observed: bool
    held: frozenset[str]

    @cached_property
    def tiles(self) -> list[Tile]:
        return [tile for d in self.dashboards for tile in compile_tiles(d, self.settings, self.runner.describe)]

    @cached_property
    def arithmetic(self) -> dict[Tile, Arithmetic]:
        return {tile: arithmetic_of(tile.plan.value) for tile in self.tiles if isinstance(tile.plan, Plan)}

    @cached_property
    def definitions(self) -> dict[Tile, dict[str, Any]]:
        dashboards, slice_by = {dashboard.name: dashboard for dashboard in self.dashboards}, self.settings.slice_by
        return {
            tile: _definition(tile, tile.plan, dissect(dashboards[tile.dashboard], tile, tile.plan, slice_by))
            for tile in self.tiles
            if isinstance(tile.plan, Plan)
        }

    def on(self, night: date) -> Runner:
        return self.runner.at(self.settings.viewed_at(night))

    def standing(self, tables: frozenset[str], *, ends_at_clock: bool) -> Standing:
        if any(same_table(table, held) for table in tables for held in self.held):
            return Standing.HELD
        return Standing.OBSERVED if self.observed else Standing.RECONSTRUCTED if ends_at_clock else Standing.UNDATED

    def tile_standing(self, tile: Tile) -> Standing:
        return self.standing(tile.tables, ends_at_clock=isinstance(tile.plan, Plan) and tile.plan.ends_at_clock)


def profile_rows(collection: Collection, nights: list[date]) -> Iterator[Nightly]:
    sources = default_sources(collection.dashboards, collection.settings)
    bound = [source for source in sources.values() if isinstance(source, Source)]
    for night in nights:
        profiles = collect_profiles(bound, collection.on(night), collection.settings.profile)
        covered = collect_windows(map(windows.of_source, bound), collection.on(night))
        for (dashboard_name, dataset), source in sources.items():
            identity: dict[str, Any] = {"date": night, "dashboard": dashboard_name, "dataset": dataset}
            profile = profiles[source] if isinstance(source, Source) else source
            if isinstance(profile, QueryError):
                yield _failure(Stage.PROFILES, profile, identity)
            elif isinstance(source, Source):
                standing = collection.standing(source.tables, ends_at_clock=source.ends_at_clock)
                window = covered[windows.of_source(source)]
                edges = {"first_day": window.first, "last_day": window.last} if window.first else {}
                facts = [Measurement(None, name, None, str(day)) for name, day in edges.items()]
                facts.append(Measurement(None, "tables", None, json.dumps(sorted(source.tables))))
                facts.append(Measurement(None, "sql", None, source.runnable(source.sql, collection.on(night).now)))
                for found in (*profile, *facts):
                    yield ProfileMetric(**identity, **found._asdict(), scope=found.scope, standing=standing)


def kpi_rows(collection: Collection, nights: list[date]) -> Iterator[Nightly]:
    for night in nights:
        runner = collection.on(night)
        for complaint in unknown_parameters(collection.dashboards, collection.settings):
            yield Failure(date=night, stage=Stage.KPIS, message=complaint)
        readings = collect_kpis(collection.tiles, runner)
        covered = _windows(readings, runner)
        for tile, reading in readings.items():
            fields: dict[str, Any] = {}
            if isinstance(tile.plan, Plan):
                fields |= collection.definitions[tile]
                fields["sql"] = tile.plan.source.runnable(fields["definition"], runner.now)
            if isinstance(reading, QueryError):
                yield _failure(Stage.KPIS, reading, _identity(tile, night))
                fields["message"] = str(reading)
            else:
                fields |= _shown(tile, reading, covered[tile])
                fields["weight"] = collection.arithmetic[tile].weight(reading.parts)
            yield KpiSnapshot(
                **_identity(tile, night),
                **fields,
                standing=collection.tile_standing(tile),
                status=status_of(reading),
                tables=json.dumps(sorted(tile.tables)),
            )


def slice_rows(collection: Collection, nights: list[date]) -> Iterator[Nightly]:
    ledger = collection.ledger
    runs = ledger.select(StageRun, nights[0], nights[-1], stage=Stage.KPIS)
    # Totals from a collector that crashed, or from an observed night being reconstructed, are of other data.
    current = {run.date for run in runs if run.outcome is not Outcome.ERROR and run.observed == collection.observed}
    totals = [kpi for kpi in ledger.select(KpiSnapshot, nights[0], nights[-1]) if kpi.date in current]
    return slices_of(totals, collection, nights)


def slices_of(snapshots: Sequence[KpiSnapshot], collection: Collection, nights: list[date]) -> Iterator[Nightly]:
    settings, kpis = collection.settings, {(kpi.date, kpi.tile): kpi for kpi in snapshots}
    for night in nights:
        totals = {tile: kpis.get((night, TileKey(*tile.key))) for tile in collection.tiles}
        working = [tile for tile, total in totals.items() if total is None or total.status == "ok"]
        parts = {tile: json.loads(total.parts) for tile, total in totals.items() if total}
        outcomes = collect_slices(working, collection.on(night), settings.slice_by, settings.max_slices, parts)
        for tile, slicings in outcomes.items():
            identity, standing = _identity(tile, night), collection.tile_standing(tile)
            if isinstance(slicings, QueryError):
                yield _failure(Stage.SLICES, slicings, identity)
                continue
            for slicing in slicings:
                for found in slicing.slices:
                    yield SliceSnapshot(
                        **identity,
                        **_value(found.value),
                        standing=standing,
                        slice_column=slicing.column,
                        slice=as_text(found.label),
                        is_other=found.is_other,
                        parts=json.dumps(found.parts),
                        weight=collection.arithmetic[tile].weight(found.parts),
                        reconciliation=slicing.reconciliation,
                        reason=slicing.reason,
                    )


def _identity(tile: Tile, night: date) -> dict[str, Any]:
    return {"date": night, "title": tile.counter.title, "dataset": tile.counter.dataset, **TileKey(*tile.key)._asdict()}


def _failure(stage: Stage, error: QueryError, identity: dict[str, Any]) -> Failure:
    return Failure(**identity, stage=stage, message=str(error), unsupported=isinstance(error, UnsupportedError))


def _definition(tile: Tile, plan: Plan, anatomy: Anatomy) -> dict[str, Any]:
    return {
        "definition": standalone_statement(plan),
        "fingerprint": fingerprint(anatomy, plan.source),
        "anatomy": anatomy.to_json(),
        "encoding": tile.encoding and tile.encoding.model_dump_json(include={"format", "format_template"}),
        "form": arithmetic_of(plan.value).form.value,
        "depends_on_viewer": plan.depends_on_viewer,
    }


def _windows(readings: Mapping[Tile, Reading | QueryError], runner: Runner) -> dict[Tile, Window]:
    confined = {}
    for tile, reading in readings.items():
        if isinstance(tile.plan, Plan) and isinstance(reading, Reading):
            confined[tile] = windows.of_plan(tile.plan)
            if tile.plan.period is not None and reading.period is not None:
                confined[tile] = windows.in_period(confined[tile], tile.plan.period, reading.period)
    covered = collect_windows(confined.values(), runner)
    return {tile: covered[confinement] for tile, confinement in confined.items()}


def _value(value: object) -> dict[str, Any]:
    number = as_number(value)
    return {"value": number, "text": as_text(value) if number is None else None}


def _shown(tile: Tile, reading: Reading, window: Window) -> dict[str, Any]:
    return _value(reading.value) | {
        "display": display(reading.value, tile.encoding),
        "target": as_text(reading.target),
        "period": as_text(reading.period),
        "parts": json.dumps(reading.parts),
        "first_day": window.first,
        "last_day": window.last,
        "other_terms": window.other_terms,
        "is_arbitrary": reading.is_arbitrary,
    }
