"""What a new project's dashboards and data look like today, and what could not be read."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dashboard_monitor.collect.profiles import Measurement, collect_profiles
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.model import Dashboard, default_sources
from dashboard_monitor.errors import QueryError
from dashboard_monitor.project.settings import Deployment, ProfileSettings
from dashboard_monitor.queries.sources import Source, compile_source
from dashboard_monitor.sql.names import Namespace, quote_dotted

_TABLE_NAME = re.compile(r"([\w-]+\.)?[\w-]+\.[\w-]+")

Profile = dict[str, dict[str, Measurement]]
"""By column, then by metric."""


@dataclass(frozen=True)
class Survey:
    dashboards: Sequence[Dashboard]
    has_warehouse: bool = False
    datasets: list[Profile] = field(default_factory=list)
    """Of those that widgets show."""
    tables: dict[str, Profile] = field(default_factory=dict)
    unread_datasets: dict[str, QueryError] = field(default_factory=dict)
    unread_tables: dict[str, QueryError] = field(default_factory=dict)
    undeclarable: list[str] = field(default_factory=list)
    """Tables whose names monitor.yaml cannot take, as they have no schema or need quotes."""


def survey_warehouse(dashboards: Sequence[Dashboard], deployment: Deployment, runner: Runner) -> Survey:
    sources = default_sources(dashboards, deployment)
    shown = {(dashboard.name, widget.dataset) for dashboard in dashboards for widget in dashboard.widgets}
    datasets = {
        f"{dashboard.dataset_title(name) or name} on {dashboard.name}": sources[dashboard.name, name]
        for dashboard in dashboards
        for name in dashboard.datasets
        if (dashboard.name, name) in shown
    }
    names = sorted({name for source in sources.values() if isinstance(source, Source) for name in source.tables})
    declarable = {name: whole_table(name) for name in names if _TABLE_NAME.fullmatch(name)}
    tables, unread_tables = _profile(declarable, runner)
    profiles, unread_datasets = _profile(datasets, runner)
    by_source = {source: profiles[name] for name, source in datasets.items() if name in profiles}
    seen = [_or_its_tables(source, found, tables) for source, found in by_source.items() if isinstance(source, Source)]
    undeclarable = [name for name in names if name not in declarable]
    return Survey(dashboards, True, seen, tables, unread_datasets, unread_tables, undeclarable)


def whole_table(name: str) -> Source:
    return compile_source(f"SELECT * FROM {quote_dotted(name)}", Namespace())


def is_empty(profile: Profile) -> bool:
    return all(metrics["null_pct"].value is None for metrics in profile.values())


def _profile(
    sources: Mapping[str, Source | QueryError], runner: Runner
) -> tuple[dict[str, Profile], dict[str, QueryError]]:
    readable = [source for source in sources.values() if isinstance(source, Source)]
    outcomes = collect_profiles(readable, runner, ProfileSettings(top_k=0))
    profiles, errors = {}, {}
    for name, source in sources.items():
        found = outcomes[source] if isinstance(source, Source) else source
        if isinstance(found, QueryError):
            errors[name] = found
        else:
            profiles[name] = _by_column(found)
    return profiles, errors


def _by_column(measurements: Sequence[Measurement]) -> Profile:
    profile: Profile = defaultdict(dict)
    for measurement in measurements:
        if measurement.column is not None:
            profile[measurement.column][measurement.metric] = measurement
    return profile


def _or_its_tables(source: Source, profile: Profile, tables: Mapping[str, Profile]) -> Profile:
    """A dataset of recent days can be empty today, and then its tables say more about its columns."""
    if not is_empty(profile):
        return profile
    return {name: found for table in source.tables for name, found in tables.get(table, {}).items() if name in profile}
