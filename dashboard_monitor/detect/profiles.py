"""A dataset's profile on one night, and the names of what is watched in it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from dashboard_monitor.detect.sheet import OnDemand
from dashboard_monitor.model.formats import display
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Subject
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.rules import FlagType, Watch
from dashboard_monitor.sql.syntax import quote_name

MOST_CATEGORIES = 10
PROFILE_ALERTS = {
    "alert_missing": "mostly missing",
    "alert_constant": "constant",
    "alert_high_cardinality": "high in cardinality",
    "alert_unique": "unique",
    "alert_imbalanced": "dominated by one value",
    "alert_skewed": "skewed",
}
METRICS_READ = (
    *("row_count", "duplicate_rows", "paired_rows", "earliest", "latest"),
    *("type", "null_pct", "distinct_count", "mean", "stddev", "skewness"),
    *(f"top_{place + 1}" for place in range(MOST_CATEGORIES)),
    *PROFILE_ALERTS,
)

_NAMES: dict[str, str] = {
    Watch.ROW_COUNT: "The row count of {dataset}",
    Watch.DUPLICATES: "The share of rows in {dataset} that come in identical pairs",
    Watch.NULL_RATE: "The null rate of {column} in {dataset}",
    Watch.MEAN: "The mean of {column} in {dataset}",
    Watch.SKEWNESS: "The skewness of {column} in {dataset}",
    Watch.CATEGORY_MIX: "The share of {column} {slice} in {dataset}",
    Watch.COLUMNS: "The column {column} of {dataset}",
    Watch.PROFILE_ALERTS: "The column {column} of {dataset}",
}


class Statistics(OnDemand[str, Observation]):
    """Of one column, by metric."""

    def number(self, metric: str) -> float | None:
        return self[metric].value if metric in self else None

    @property
    def type(self) -> str | None:
        return self["type"].text if "type" in self else None


@dataclass(frozen=True)
class Profile:
    whole: Statistics
    columns: Mapping[str, Statistics]

    @property
    def row_count(self) -> Observation:
        return self.whole["row_count"]

    def series(self, watch: Watch, column: str | None = None) -> Series:
        return statistic_series(self.row_count.series.entity, watch, column)

    def subject(self, series: Series) -> Subject:
        column, category = series.dimension("column"), series.dimension("category")
        return Subject(
            **self.row_count.definition.names(),
            name=_NAMES[series.measure].format(
                dataset=self.row_count.definition.dataset_label, column=column, slice=category
            ),
            reads=((column or "*").lower(),),
            series=series,
            type=FlagType.DRIFT,
            watch=Watch(series.measure),
            column=column,
            slice=category,
        )

    def statement(self, select: str, group_by: Iterable[str] = ()) -> str | None:
        """Over the rows that the dataset held that night, after any SET that it needs."""
        found = re.fullmatch(r"((?:SET [^\n]*;\n)*)(.+)", self.row_count.sql or "", re.DOTALL)
        groups = f" GROUP BY {columns} LIMIT 1" if (columns := ", ".join(map(quote_name, group_by))) else ""
        return found and f"{found[1]}SELECT {select} FROM (\n{found[2]}\n) AS dataset{groups}"


def show_statistic(number: float | None, watch: Watch | None) -> str:
    if number is not None and watch in (Watch.NULL_RATE, Watch.CATEGORY_MIX, Watch.DUPLICATES):
        return f"{display(number)}%"
    return display(round(number) if number is not None and watch is Watch.ROW_COUNT else number)


def statistic_series(dataset: str, watch: Watch, column: str | None = None) -> Series:
    whole = Series(dataset, measure=watch.value)
    return whole if column is None else whole.at("column", column)
