"""A dataset's profile on one night, and the series that are watched in it for drift."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date

from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK, Point
from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.formats import display
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.periods import Period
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
    Watch.NULL_RATE: "The null rate of {dataset}.{column}",
    Watch.MEAN: "The mean of {dataset}.{column}",
    Watch.SKEWNESS: "The skewness of {dataset}.{column}",
    Watch.CATEGORY_MIX: "The share of {slice} in {dataset}.{column}",
    Watch.COLUMNS: "The column {dataset}.{column}",
    Watch.PROFILE_ALERTS: "The column {dataset}.{column}",
}
_LEAST_CATEGORY_PERCENT = 5
_LEAST_MEAN_MOVE_IN_DEVIATIONS = 0.5
_FIRST_OF_A_MONTH = re.compile(r"\d{4}-\d\d-01([ T]00:00:00.*)?")
_NO_QUANTITY = re.compile(r"(^|_)(id|key|date|year|quarter|month|week|weekday|day)$", re.IGNORECASE)


class Statistics(dict[str, Observation]):
    """Of one column, by metric."""

    def number(self, metric: str) -> float | None:
        return self[metric].value if metric in self else None

    @property
    def type(self) -> str | None:
        return self["type"].text if "type" in self else None


class Profile:
    def __init__(self) -> None:
        self.columns: dict[str, Statistics] = defaultdict(Statistics)
        self.whole = Statistics()

    def add(self, observation: Observation) -> None:
        if (column := observation.series.dimension("column")) is None:
            self.whole[observation.series.measure] = observation
        else:
            self.columns[column][observation.series.measure] = observation

    @property
    def row_count(self) -> Observation:
        return self.whole["row_count"]

    @property
    def period(self) -> Period:
        """A dataset with a row for each month changes shape when a month begins, so it is known by its latest."""
        for statistics in (each for each in self.columns.values() if "latest" in each):
            ends = [statistics[name].text or "" for name in ("earliest", "latest")]
            if all(map(_FIRST_OF_A_MONTH.fullmatch, ends)):
                first, last = (date.fromisoformat(end[:10]) for end in ends)
                if 1 < (statistics.number("distinct_count") or 0) <= (last - first).days / 28 + 1:
                    return Period(last, last)
        return self.row_count.period

    def series(self, watch: Watch, column: str | None = None) -> Series:
        whole = Series(self.row_count.series.entity, measure=watch.value)
        return whole if column is None else whole.at("column", column)

    def subject(self, series: Series) -> Subject:
        column, category = series.dimension("column"), series.dimension("category")
        return Subject(
            **self.row_count.definition.names(),
            name=_NAMES[series.measure].format(
                dataset=self.row_count.definition.dataset, column=column, slice=category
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


def profile_points(profiles: Iterable[Profile]) -> Iterator[Point]:
    """Give them in order of night."""
    mixes: dict[Series, list[tuple[Point, Statistics]]] = defaultdict(list)
    for profile in profiles:
        rows, night, period = profile.row_count.value, profile.row_count.date, profile.period
        yield Point(profile.series(Watch.ROW_COUNT), night, Form.COUNT, rows, rows, period)
        base = Point(profile.series(Watch.DUPLICATES), night, Form.PERCENT, None, rows, period, in_points=True)
        # Rows repeat by chance too, but no more than half of them an even number of times. A second load makes it all.
        if rows and (paired := profile.whole.number("paired_rows")) is not None:
            distinct = rows - (profile.whole.number("duplicate_rows") or 0)
            yield base._replace(value=100 * paired / distinct, weight=distinct)
        for column, statistics in profile.columns.items() if rows else ():
            share = base._replace(series=profile.series(Watch.NULL_RATE, column))
            yield share._replace(value=statistics.number("null_pct"))
            if not _NO_QUANTITY.search(column):
                yield from _quantity_points(share._replace(form=Form.OTHER), statistics)
            if "top_1" in statistics:
                mixes[profile.series(Watch.CATEGORY_MIX, column)].append((share, statistics))
    for mix, nightly in mixes.items():
        yield from _category_points(mix, nightly)


def _quantity_points(base: Point, statistics: Statistics) -> Iterator[Point]:
    if (average := statistics.number("mean")) is not None:
        least_move = _LEAST_MEAN_MOVE_IN_DEVIATIONS * (statistics.number("stddev") or 0)
        series = base.series._replace(measure=Watch.MEAN.value)
        yield base._replace(series=series, value=average, least_move=least_move, in_points=False)
    if (skewness := statistics.number("skewness")) is not None:
        yield base._replace(series=base.series._replace(measure=Watch.SKEWNESS.value), value=skewness)


def _category_points(mix: Series, nightly: list[tuple[Point, Statistics]]) -> Iterator[Point]:
    """Each common value's share of the rows that have a value."""
    listings = []
    for base, statistics in nightly:
        present = round((base.weight or 0) * (1 - (statistics.number("null_pct") or 0) / 100))
        shares = {m.text: 100 * (m.value or 0) / present for name, m in statistics.items() if name.startswith("top_")}
        is_complete = len(shares) == statistics.number("distinct_count")
        listings.append((base._replace(weight=present), shares, 0.0 if is_complete else min(shares.values())))
    common = {name for _, shares, _ in listings for name, share in shares.items() if share >= _LEAST_CATEGORY_PERCENT}
    earlier: list[dict[str | None, float]] = []
    arrivals: dict[str | None, list[int]] = defaultdict(list)
    for base, shares, at_most in listings:
        # A column of ids or dates has new values every night, and no mix to speak of.
        kept = sum(share for name, share in earlier[-1].items() if name in earlier[-2]) if len(earlier) > 1 else 0
        if kept and kept >= sum(earlier[-1].values()) / 2:
            # Where rows come in groups, the whole mix churns. One value must move by twice a usual week's churn.
            before = earlier[-WEEK] if len(earlier) >= WEEK else earlier[-1]
            least_move = sum(abs(shares.get(name, 0) - before.get(name, 0)) for name in shares | before)
            for name in sorted(common, key=str):
                series, share = mix.at("category", name), shares.get(name, at_most)
                # A value that comes and goes is news neither way.
                comes_and_goes = sum(night > len(earlier) - LOOKBACK_NIGHTS for night in arrivals[name]) > 1
                yield base._replace(series=series, value=share, least_move=math.inf if comes_and_goes else least_move)
        for name in shares.keys() - earlier[-1].keys() if earlier and not at_most else ():
            arrivals[name].append(len(earlier))
        earlier.append(shares)
