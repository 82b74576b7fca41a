"""Each dataset's profile, in long format."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.engines.interface import Column, Kind
from dashboard_monitor.errors import QueryError
from dashboard_monitor.model.series import Series
from dashboard_monitor.model.values import as_number, as_text
from dashboard_monitor.project.settings import ProfileAlerts, ProfileSettings
from dashboard_monitor.queries.profiling import PERCENTILES, Extras, is_category, profile_statement
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.viewers import traits_asked

_EXACT_IN_A_DOUBLE = 2**53


class Measurement(NamedTuple):
    column: str | None
    """None for a metric of the whole dataset."""
    metric: str
    value: float | None
    label: str | None = None

    @property
    def scope(self) -> str:
        return "dataset" if self.column is None else "column"

    def series_of(self, dataset: str) -> Series:
        whole = Series(dataset, measure=self.metric)
        return whole if self.column is None else whole.at("column", self.column)


@dataclass
class _Found:
    """What the warehouse said of one column."""

    summary: dict[str, Any] = field(default_factory=dict)
    origin: int = 0
    """What its mean and percentiles are measured from."""
    distinct: int = 0
    commonest: int = 0
    information: float = 0.0
    top: dict[int, tuple[int, str]] = field(default_factory=dict)
    bins: dict[int, int] = field(default_factory=dict)

    def add(self, frequency: Mapping[str, Any]) -> None:
        kind, first, second = frequency["metric"], frequency["a"], frequency["b"]
        if kind == "spread":
            self.distinct, self.commonest, self.information = first, second, frequency["information"]
        elif kind == "top":
            self.top[first] = second, frequency["label"]
        else:
            self.bins[int(first)] = second


def collect_profiles(
    sources: Sequence[Source], runner: Runner, settings: ProfileSettings, lightly: Collection[Source] = ()
) -> dict[Source, list[Measurement] | QueryError]:
    """Those in `lightly` get no percentiles and no histograms."""

    def attempt(source: Source) -> list[Measurement] | QueryError:
        try:
            # Text such as `to_json(contact)` shows a hidden field only in its values.
            profile = _profile(source, runner, settings, is_light=source in lightly)
            return [each for each in profile if not _shows_hidden_field(each, settings)]
        except QueryError as error:
            return error

    distinct = list(dict.fromkeys(sources))
    runner.describe_ahead(distinct)
    return dict(zip(distinct, runner.each(attempt, distinct), strict=True))


def _shows_hidden_field(measurement: Measurement, settings: ProfileSettings) -> bool:
    return measurement.metric.startswith("top_") and settings.hidden.is_inside(measurement.label)


def _profile(source: Source, runner: Runner, settings: ProfileSettings, *, is_light: bool) -> Iterator[Measurement]:
    columns = tuple(runner.describe(source))
    if any(column.is_measure for column in columns):
        yield Measurement(None, "profile_skipped", 1, "a metric view has no rows of its own")
        return
    if traits_asked(source.sql):
        yield Measurement(None, "profile_skipped", 1, "its rows depend on who is viewing")
        return
    is_wide = len(columns) > settings.wide_columns
    bins = None if is_wide or is_light else settings.histogram_bins
    secret = settings.hidden.through(source.sql)
    hidden = frozenset(index for index, column in enumerate(columns) if secret.covers(column.name, column.type))
    extras = Extras(percentiles=not is_light, bins=bins, duplicates=not is_wide)
    found: dict[int | None, _Found] = defaultdict(_Found)

    def measure(origins: tuple[tuple[int, int], ...]) -> None:
        statement = profile_statement(source, columns, hidden, settings.top_k, extras, origins)
        (row,) = runner.query(source, statement.sql)
        for (index, metric), value in zip(statement.layout, row, strict=True):
            found[index].summary[metric] = value

    measure(())
    for index, column in enumerate(columns):
        found[index].origin = _origin(column, found[index].summary)
    if origins := tuple((index, found[index].origin) for index in range(len(columns)) if found[index].origin):
        measure(origins)
    whole = found[None].summary
    for frequency in whole["frequencies"] or ():
        found[frequency["col"]].add(frequency)

    rows = whole["row_count"]
    yield Measurement(None, "row_count", rows)
    yield Measurement(None, "column_count", len(columns))
    if is_wide:
        reason = f"{len(columns)} columns is more than profile.wide_columns ({settings.wide_columns})"
        yield Measurement(None, "duplicates_skipped", 1, reason)
        yield Measurement(None, "histograms_skipped", 1, reason)
    else:
        yield Measurement(None, "duplicate_rows", rows - whole["distinct_rows"])
        yield Measurement(None, "paired_rows", whole["paired_rows"])
    if is_light:
        reason = f"a dataset of more than profile.large_rows ({settings.large_rows:,}) has them once a week"
        skipped = ["percentiles_skipped", *([] if is_wide else ["histograms_skipped"])]
        yield from (Measurement(None, metric, 1, reason) for metric in skipped)
    for index, column in enumerate(columns):
        metrics = [*_metrics(column, found[index], rows, bins), *_alerts(column, found[index], rows, settings.alerts)]
        yield from (Measurement(column.name, *metric) for metric in metrics)


def _origin(column: Column, summary: dict[str, Any]) -> int:
    """The least of whole numbers that are all so large that a double would round them, and otherwise zero."""
    low, high = summary.get("min"), summary.get("max")
    is_whole = column.kind is Kind.EXACT and ("," not in column.type or column.type.endswith(",0)"))
    if not is_whole or low is None or high is None or max(-int(low), int(high)) < _EXACT_IN_A_DOUBLE:
        return 0
    return int(low) if int(high) - int(low) < _EXACT_IN_A_DOUBLE else 0


_Metric = tuple[str, float | None, str | None]


def _metrics(column: Column, found: _Found, rows: int, bins: int | None) -> Iterator[_Metric]:
    present = found.summary["present"]
    yield "type", None, column.type
    yield "null_pct", 100 * (rows - present) / rows if rows else None, None
    yield "distinct_count", found.distinct, None
    yield "distinct_pct", 100 * found.distinct / rows if rows else None, None
    if "mean" in found.summary:
        yield _located("mean", found.summary["mean"], found.origin)
        yield "stddev", as_number(found.summary["stddev"]), None
        yield from (_located(metric, found.summary[metric]) for metric in ("min", "max"))
        yield from ((metric, as_number(found.summary[metric]), None) for metric in ("skewness", "kurtosis"))
        if "percentiles" in found.summary:
            values = found.summary["percentiles"] or [None] * len(PERCENTILES)
            yield from (_located(f"p{p}", value, found.origin) for p, value in zip(PERCENTILES, values, strict=True))
        if bins and found.bins:
            yield from _histogram(found, bins)
    elif is_category(column):
        entropy = math.log2(present) - found.information / present if found.distinct > 1 else 0.0
        yield "entropy", entropy if present else None, None
        yield from ((f"top_{place}", *found.top[place]) for place in sorted(found.top))
    elif "earliest" in found.summary:
        yield from ((metric, None, as_text(found.summary[metric])) for metric in ("earliest", "latest"))


def _located(metric: str, value: Any, origin: int = 0) -> _Metric:
    """A whole number that a double would round stays whole. The ledger's values are doubles, so it is the label too."""
    if origin or (value is not None and not isinstance(value, float) and abs(value) >= _EXACT_IN_A_DOUBLE):
        whole = origin + round(value)
        return metric, whole, str(whole)
    return metric, as_number(value), None


def _histogram(found: _Found, bins: int) -> Iterator[_Metric]:
    low, high = found.summary["min"], found.summary["max"]
    low, high = (0, int(high) - found.origin) if found.origin else (float(low), float(high))
    width = (high - low) / bins
    for number in range(1, bins + 1 if width else 2):
        edges = low + (number - 1) * width, low + number * width
        label = " to ".join(str(found.origin + round(edge)) if found.origin else f"{edge:.10g}" for edge in edges)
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
