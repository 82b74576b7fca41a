"""Each dataset's profile, in long format."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.engines.interface import Column
from dashboard_monitor.errors import QueryError
from dashboard_monitor.model.values import as_number, as_text
from dashboard_monitor.project.settings import ProfileAlerts, ProfileSettings
from dashboard_monitor.queries.profiling import PERCENTILES, is_category, is_number, profile_statements
from dashboard_monitor.queries.sources import Source


class Measurement(NamedTuple):
    column: str | None
    """None for a metric of the whole dataset."""
    metric: str
    value: float | None
    label: str | None = None

    @property
    def scope(self) -> str:
        return "dataset" if self.column is None else "column"


@dataclass
class _Found:
    """What the warehouse said of one column."""

    summary: dict[str, Any] = field(default_factory=dict)
    distinct: int = 0
    commonest: int = 0
    information: float = 0.0
    top: dict[int, tuple[int, str]] = field(default_factory=dict)
    bins: dict[int, int] = field(default_factory=dict)


def collect_profiles(
    sources: Sequence[Source], runner: Runner, settings: ProfileSettings
) -> dict[Source, list[Measurement] | QueryError]:
    def attempt(source: Source) -> list[Measurement] | QueryError:
        try:
            return list(_profile(source, runner, settings))
        except QueryError as error:
            return error

    distinct = list(dict.fromkeys(sources))
    return dict(zip(distinct, runner.each(attempt, distinct), strict=True))


def _profile(source: Source, runner: Runner, settings: ProfileSettings) -> Iterator[Measurement]:
    columns = tuple(runner.describe(source))
    if any(column.is_measure for column in columns):
        yield Measurement(None, "profile_skipped", 1, "a metric view has no rows of its own")
        return
    is_wide = len(columns) > settings.wide_columns
    bins = None if is_wide else settings.histogram_bins
    listed = frozenset(index for index, column in enumerate(columns) if _lists_values(column, settings))
    statements = profile_statements(source, columns, listed, settings.top_k, bins)

    found: dict[int | None, _Found] = defaultdict(_Found)
    (summary,) = runner.query(source, statements.summary)
    for (index, metric), value in zip(statements.summary_layout, summary, strict=True):
        found[index].summary[metric] = value
    for index, kind, first, second, label, information in runner.query(source, statements.frequencies):
        if kind == "spread":
            found[index].distinct, found[index].commonest, found[index].information = first, second, information
        elif kind == "top":
            found[index].top[first] = second, label
        else:
            found[index].bins[int(first)] = second

    rows = found[None].summary["row_count"]
    yield Measurement(None, "row_count", rows)
    yield Measurement(None, "column_count", len(columns))
    if is_wide:
        reason = f"{len(columns)} columns is more than profile.wide_columns ({settings.wide_columns})"
        yield Measurement(None, "duplicates_skipped", 1, reason)
        yield Measurement(None, "histograms_skipped", 1, reason)
    else:
        yield Measurement(None, "duplicate_rows", rows - runner.query(source, statements.distinct_rows)[0][0])
    for index, column in enumerate(columns):
        metrics = [*_metrics(column, found[index], rows, bins), *_alerts(column, found[index], rows, settings.alerts)]
        yield from (Measurement(column.name, *metric) for metric in metrics)


def _lists_values(column: Column, settings: ProfileSettings) -> bool:
    hidden = any(fnmatchcase(column.name.lower(), pattern.lower()) for pattern in settings.hide_values)
    return is_category(column) and settings.top_k > 0 and not hidden


_Metric = tuple[str, float | None, str | None]


def _metrics(column: Column, found: _Found, rows: int, bins: int | None) -> Iterator[_Metric]:
    present = found.summary["present"]
    yield "type", None, column.type
    yield "null_pct", 100 * (rows - present) / rows if rows else None, None
    yield "distinct_count", found.distinct, None
    yield "distinct_pct", 100 * found.distinct / rows if rows else None, None
    if is_number(column):
        for metric in ("mean", "stddev", "min", "max", "skewness", "kurtosis"):
            yield metric, as_number(found.summary[metric]), None
        for percent, value in zip(PERCENTILES, found.summary["percentiles"] or [None] * len(PERCENTILES), strict=True):
            yield f"p{percent}", as_number(value), None
        if bins and found.bins:
            yield from _histogram(found, bins)
    elif is_category(column):
        entropy = math.log2(present) - found.information / present if found.distinct > 1 else 0.0
        yield "entropy", entropy if present else None, None
        yield from ((f"top_{place}", *found.top[place]) for place in sorted(found.top))
    else:
        yield from ((metric, None, as_text(found.summary[metric])) for metric in ("earliest", "latest"))


def _histogram(found: _Found, bins: int) -> Iterator[_Metric]:
    low, high = found.summary["min"], found.summary["max"]
    width = (high - low) / bins
    for number in range(1, bins + 1 if width else 2):
        label = f"{low + (number - 1) * width:.10g} to {low + number * width:.10g}"
        yield f"histogram_{number}", found.bins.get(number, 0), label


def _alerts(column: Column, found: _Found, rows: int, limits: ProfileAlerts) -> Iterator[_Metric]:
    skewness = as_number(found.summary.get("skewness")) or 0.0
    several = rows > 1  # a single row is constant, unique and imbalanced, and none of that is news
    raised = {
        "missing": 100 * (rows - found.summary["present"]) > limits.missing_pct * rows,
        "constant": several and 0 < found.distinct <= limits.constant_values,
        "high_cardinality": is_category(column) and found.distinct > limits.high_cardinality_values,
        "unique": several and 100 * found.distinct >= limits.unique_pct * rows,
        "imbalanced": several and 100 * found.commonest > limits.imbalanced_pct * rows,
        "skewed": abs(skewness) > limits.skewness,
    }
    return ((f"alert_{name}", 1, None) for name, is_raised in raised.items() if is_raised)
