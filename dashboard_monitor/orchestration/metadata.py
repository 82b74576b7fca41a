"""Evidence for Dagster's UI. Users' text goes in as table cells or code, never as Markdown."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from dagster import MetadataValue, TableRecord

from dashboard_monitor.collect.values import plain
from dashboard_monitor.ledger.records.base import Nightly
from dashboard_monitor.ledger.records.monitoring import Failure, Flag, KpiSnapshot, ProfileMetric, SliceSnapshot
from dashboard_monitor.night.collection import StageReport

MOST_ROWS = 100


def sql_block(sql: str) -> MetadataValue[Any]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", sql))])
    return MetadataValue.md(f"{fence}sql\n{sql.strip()}\n{fence}")


def table(rows: Sequence[Mapping[str, object]]) -> MetadataValue[Any]:
    if not rows:
        return MetadataValue.text("none")
    return MetadataValue.table([TableRecord({name: plain(v) for name, v in row.items()}) for row in rows[:MOST_ROWS]])


def _columns(rows: Sequence[Nightly], *names: str) -> MetadataValue[Any]:
    return table([{name: getattr(row, name) for name in names} for row in rows[:MOST_ROWS]])


def failure_metadata(failures: Sequence[Failure]) -> dict[str, Any]:
    return {
        "failures": len(failures),
        "what failed": _columns(failures, "date", "dashboard", "dataset", "title", "message"),
    }


def stage_metadata(report: StageReport) -> dict[str, Any]:
    """Counts for the whole run, and the rows of its last night."""
    rows = report.latest
    metadata: dict[str, Any] = {"rows written": report.rows, "nights written": len(report.nights)}
    if kpis := [row for row in rows if isinstance(row, KpiSnapshot)]:
        metadata["tiles"] = _columns(
            kpis, "dashboard", "page", "title", "parameter_set", "display", "status", "standing"
        )
    if slices := [row for row in rows if isinstance(row, SliceSnapshot)]:
        slicings = list({(row.tile, row.slice_column): row for row in slices}.values())
        metadata |= Counter(str(row.reconciliation) for row in slicings)
        metadata["breakdowns"] = _columns(slicings, "dashboard", "title", "slice_column", "reconciliation", "reason")
    if metrics := [row for row in rows if isinstance(row, ProfileMetric)]:
        metadata["row counts"] = _columns(
            [m for m in metrics if m.metric == "row_count"], "dashboard", "dataset", "value"
        )
        alerts = [metric for metric in metrics if metric.metric.startswith("alert_")]
        metadata["alerts"] = _columns(alerts, "dashboard", "dataset", "column", "metric")
    if flags := [row for row in rows if isinstance(row, Flag)]:
        metadata |= Counter(flag.type.value for flag in flags)
        metadata["flags"] = _columns(flags, "severity", "type", "dashboard", "message", "cause")
    return metadata
