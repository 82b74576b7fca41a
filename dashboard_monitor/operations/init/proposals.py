"""What a new project might slice by, govern and check."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from statistics import median
from typing import Any

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.model import Dashboard
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.operations.holidays import country_that_explains
from dashboard_monitor.operations.init.survey import Profile, is_empty, whole_table
from dashboard_monitor.project.tables import layer_in_name
from dashboard_monitor.sql.syntax import quote_name

MOST_SLICE_COLUMNS = 3
MOST_SLICE_VALUES = 50
KEY_ENDINGS = ("id", "key", "code", "uuid")

_ODD = 0.2
"""A day is odd if its rows differ by this share from those of the same weekday in the weeks around it."""
_KEY_NAME = re.compile(rf"(^|_)({'|'.join(KEY_ENDINGS)})$", re.IGNORECASE)


def slice_columns(dashboards: Sequence[Dashboard], profiles: Iterable[Profile]) -> list[str]:
    """What viewers filter the counters by, and then any other text column with a few values."""
    filtered = Counter(
        field.lower()
        for dashboard in dashboards
        for dataset, field in dashboard.filter_fields
        for widget in dashboard.widgets
        if widget.dataset == dataset
    )
    columns = [(name.lower(), metrics) for profile in profiles for name, metrics in profile.items()]
    crowded = {name for name, metrics in columns if (metrics["distinct_count"].value or 0) > MOST_SLICE_VALUES}
    categories = Counter(
        name
        for name, metrics in columns
        if metrics["type"].label == "string"
        and not {"alert_constant", "alert_unique", "alert_missing"} & metrics.keys()
        if (metrics["distinct_count"].value or 0) > 1
    )
    ranked = dict.fromkeys(name for tally in (filtered, categories) for name, _ in tally.most_common())
    return [name for name in ranked if name not in crowded][:MOST_SLICE_COLUMNS]


def governed_metrics(dashboards: Sequence[Dashboard]) -> dict[str, dict[str, Any]]:
    """Each title that is shown on more than one page."""
    places = defaultdict(set)
    titles: dict[str, str] = {}
    for dashboard in dashboards:
        for widget in (each for each in dashboard.widgets if each.kind is None):
            if name := re.sub(r"[^\w%]+", "_", widget.title.casefold()).strip("_").replace("%", "pct"):
                places[name].add((dashboard.name, widget.page))
                titles.setdefault(name, widget.title)
    return {name: {"titles": [titles[name]]} for name in sorted(places) if len(places[name]) > 1}


def holidays(tables: Mapping[str, Profile], runner: Runner) -> str | None:
    """The country whose holidays explain the odd days of the table and date column that cover the most days."""
    dated = [
        (metrics["distinct_count"].value or 0, table, column)
        for table, profile in tables.items()
        for column, metrics in profile.items()
        if "latest" in metrics and (metrics["type"].label or "").startswith(("date", "timestamp"))
    ]
    if not dated:
        return None
    _, table, column = max(dated)
    source, key = whole_table(table), f"CAST({quote_name(column)} AS DATE)"
    sql = f"SELECT {key}, COUNT(*) FROM {source.relation} WHERE {key} IS NOT NULL GROUP BY 1 ORDER BY 1 DESC LIMIT 730"
    rows = {row[0]: row[1] for row in runner.query(source, source.statement(sql))}
    days = dates(max(min(rows), max(rows) - timedelta(days=730)), max(rows)) if rows else []
    odd = set()
    for day in days:
        usual = median(rows.get(day + timedelta(weeks=weeks), 0) for weeks in range(-3, 4))
        if abs(rows.get(day, 0) - usual) > _ODD * usual:
            odd.add(day)
    return country_that_explains(odd, days)


def key_columns(profile: Profile) -> list[str]:
    return [name for name in profile if _KEY_NAME.search(name)]


def starter_checks(tables: Mapping[str, Profile]) -> dict[str, dict[str, Any]]:
    """For each table, checks on its key-like columns that hold today."""
    declared: dict[str, dict[str, Any]] = {}
    for table, profile in tables.items():
        keys = [name for name in key_columns(profile) if profile[name]["null_pct"].value == 0]
        unique = [name for name in keys if "alert_unique" in profile[name]]
        checks = [{kind: columns} for kind, columns in {"unique": unique[:1], "not_null": keys}.items() if columns]
        declared[table] = {
            **({} if layer_in_name(table) else {"layer": "gold"}),
            **({"allow_empty": True} if is_empty(profile) else {}),
            "checks": checks,
        }
    return declared
