"""Each night's values, as events on the datasets and widgets that they describe. No step builds those assets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import dagster as dg

from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import WIDGET_STAGES, Stage
from dashboard_monitor.model.series import Series
from dashboard_monitor.night.calendar import Nights
from dashboard_monitor.night.collection import Rows
from dashboard_monitor.orchestration.catalog import Catalog
from dashboard_monitor.orchestration.metadata import sql_block
from dashboard_monitor.orchestration.naming import dataset_key, tile_key
from dashboard_monitor.orchestration.widget_checks import computes, has_widget_checks

# Dagster takes longer to store an event than the warehouse takes to compute its widget.
MOST_EVENTS_A_NIGHT, MOST_EVENTS_A_STEP = 300, 500


@dataclass(frozen=True)
class WidgetEvents:
    context: dg.AssetExecutionContext
    catalog: Catalog
    nights: Nights

    def record(self, night: date, rows: Rows) -> None:
        """A backfill records only the counters, which have plots, and a long one only its latest nights."""
        totals = [row for row in rows if isinstance(row, Observation) and _is_total(row)]
        totals = [each for each in totals if self.nights.observed or each.stage is Stage.KPIS]
        nights_left = (self.nights.last - night).days + 1
        if len(totals) <= MOST_EVENTS_A_NIGHT and len(totals) * nights_left <= MOST_EVENTS_A_STEP:
            for event in map(self._materialization, filter(lambda each: each.status == "ok", totals)):
                self.context.log_event(event)

    def checks(self, rows: Rows) -> Iterator[dg.AssetCheckEvaluation]:
        """A widget fails if it does for any viewer or parameter set."""
        if not (self.nights.observed and has_widget_checks(self.catalog)):
            return
        shown: dict[dg.AssetKey, list[Observation]] = {}
        for row in rows:
            if isinstance(row, Observation) and row.stage in WIDGET_STAGES and not row.series.dimensions:
                shown.setdefault(tile_key(row.dashboard, row.page, row.widget), []).append(row)
        for key in filter(self.catalog.__contains__, shown):
            yield computes(self.catalog.key(key), self.nights.last, _problems(shown[key]))

    def _materialization(self, each: Observation) -> dg.AssetMaterialization:
        metadata: dict[str, Any] = {"night": str(each.date), "standing": each.standing.value}
        # Dagster plots every number, so a night that is no evidence gives none.
        if each.stage is Stage.PROFILES:
            key = dataset_key(each.dashboard, each.definition.dataset or "")
            metadata |= {"dagster/partition_row_count": int(each.value or 0)} if each.is_evidence else {}
        else:
            key = tile_key(each.dashboard, each.page, each.widget)
            metadata |= {"in all" if each.definition.kind else "shows": each.display, "sql": sql_block(each.sql or "")}
            metadata |= {"value": float(each.value)} if each.is_evidence and each.value is not None else {}
        return dg.AssetMaterialization(self.catalog.key(key), metadata=metadata, partition=str(each.date))


def _is_total(each: Observation) -> bool:
    if each.stage is Stage.PROFILES:
        return each.series.measure == "row_count" and not any(each.series.context)
    return each.stage in WIDGET_STAGES and each.series == Series(each.series.entity)


def _problems(shown: Sequence[Observation]) -> list[str]:
    return [each.message or each.status for each in shown if each.status != "ok"]
