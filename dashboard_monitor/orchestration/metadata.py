"""Evidence for Dagster's UI. Users' text goes in as table cells or code, never as Markdown."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from dagster import MetadataValue, TableRecord

from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.values import plain
from dashboard_monitor.night.collection import Rows

MOST_ROWS = 100


def plain_text(text: str) -> str:
    """For a description, which Dagster reads as Markdown."""
    return re.sub(r"[\\`*\[\]<>|~&!#]|(?<!\w)_|_(?!\w)|:(?=//)", lambda found: f"\\{found[0]}", " ".join(text.split()))


def sql_block(sql: str) -> MetadataValue[Any]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", sql))])
    return MetadataValue.md(f"{fence}sql\n{sql.strip()}\n{fence}")


def table(rows: Sequence[Mapping[str, object]]) -> MetadataValue[Any]:
    if not rows:
        return MetadataValue.text("none")
    return MetadataValue.table([TableRecord({name: plain(v) for name, v in row.items()}) for row in rows[:MOST_ROWS]])


def _columns(results: Sequence[Result], *names: str) -> MetadataValue[Any]:
    return table([{name: getattr(result, name) for name in names} for result in results[:MOST_ROWS]])


def failure_metadata(failures: Sequence[Result]) -> dict[str, Any]:
    rows = [
        {"date": each.date, "dashboard": each.dashboard, "title": each.title or each.dataset, "message": each.message}
        for each in failures[:MOST_ROWS]
    ]
    return {"failures": len(failures), "what failed": table(rows)}


def night_metadata(stage: Stage, night: date, rows: Rows) -> dict[str, Any]:
    metadata: dict[str, Any] = {"night": str(night), "rows": len(rows)}
    if stage is not Stage.FLAGS:
        return metadata | _DESCRIBERS[stage]([row for row in rows if isinstance(row, Observation)])
    flags = [row for row in rows if isinstance(row, Result)]
    listed = _columns(flags, "severity", "type", "dashboard", "message", "cause") if flags else "no flags"
    return metadata | Counter(str(flag.type) for flag in flags) | {"flags": listed}


def _of_tiles(tiles: Sequence[Observation]) -> dict[str, Any]:
    rows = [
        {"dashboard": each.dashboard, "page": each.page, "title": each.title}
        | {**each.series.context._asdict(), "display": each.display}
        | {"status": each.status, "standing": each.standing}
        for each in tiles[:MOST_ROWS]
    ]
    return {"tiles": table(rows)}


def _of_charts(observations: Sequence[Observation]) -> dict[str, Any]:
    rows = [
        {"dashboard": each.dashboard, "page": each.page, "name": each.name, "kind": each.definition.kind}
        | {"in all": each.display, "status": each.status, "standing": each.standing, "message": each.message}
        for each in observations
        if not each.series.dimensions
    ]
    return {"charts": table(rows)}


def _of_slices(slices: Sequence[Observation]) -> dict[str, Any]:
    slicings = {(each.series.total, each.series.column): each for each in slices}
    rows = [
        {"dashboard": each.dashboard, "title": each.title, "slice_column": column}
        | {"reconciliation": each.reconciliation, "reason": each.message}
        for (_, column), each in slicings.items()
    ]
    return {**Counter(str(each.reconciliation) for each in slicings.values()), "breakdowns": table(rows)}


def _of_profiles(metrics: Sequence[Observation]) -> dict[str, Any]:
    counts, alerts = [], []
    for each in metrics:
        names, metric = {"dashboard": each.dashboard, "dataset": each.definition.dataset_label}, each.series.measure
        if metric == "row_count":
            counts.append({**names, "value": each.value})
        elif metric.startswith("alert_"):
            alerts.append({**names, "column": each.series.dimension("column"), "metric": metric})
    return {"row counts": table(counts), "alerts": table(alerts)}


_DESCRIBERS = {Stage.KPIS: _of_tiles, Stage.SLICES: _of_slices, Stage.CHARTS: _of_charts, Stage.PROFILES: _of_profiles}
