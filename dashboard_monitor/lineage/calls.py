"""The functions that dashboards and tables call. One that may read a table counts as a view of unknown lineage."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date

from sqlglot import exp

from dashboard_monitor.dashboards.model import Compiled, Dashboard, compile_widgets, default_sources
from dashboard_monitor.engines.calls import CALL, own_calls
from dashboard_monitor.errors import QueryError
from dashboard_monitor.lineage.tables import Medallion, night_sql
from dashboard_monitor.project.settings import Settings
from dashboard_monitor.queries.plans import Plan
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.syntax import parse

Calls = dict[tuple[str, str], set[str]]
"""By the names of a dashboard and its dataset."""


def dataset_calls(dashboards: Sequence[Dashboard], settings: Settings) -> Calls:
    """In each dataset's SQL, under every parameter set, and in the formulas and filters of its widgets."""
    sources = default_sources(dashboards, settings)
    calls = {place: set(source.calls) for place, source in sources.items() if isinstance(source, Source)}
    for each in compile_widgets(dashboards, settings):
        place = each.widget.dashboard, each.widget.dataset or ""
        calls.setdefault(place, set()).update(_widget_calls(each, settings.slice_by))
    return calls


def unknown_calls(dashboards: Sequence[Dashboard], settings: Settings, views: Collection[str]) -> Calls:
    """Those that are among the known views. Most projects have none, and then nothing is compiled."""
    functions = {name for name in views if name.endswith(CALL)}
    calls = dataset_calls(dashboards, settings) if functions else {}
    return {place: found for place, names in calls.items() if (found := names & functions)}


def table_calls(tables: Medallion) -> set[str]:
    return {call for table in tables.values() if table.sql for call in night_sql(table.sql, date.max).calls}


def _widget_calls(widget: Compiled, slice_by: Sequence[str]) -> set[str]:
    source, plan = widget.source, widget.plan
    if source is None or isinstance(plan, QueryError):
        return set(source.calls if source else ())
    formulas: list[exp.Expr | None] = [plan.where]
    if isinstance(plan, Plan):
        keys = [*plan.rows.group_by, *(key for key, _ in plan.rows.order_by)] if plan.rows else []
        formulas += [plan.value, plan.target, plan.period, *map(parse, keys)]
    else:
        formulas += plan.fields.values()
    for name in slice_by:
        with suppress(QueryError):  # then no slice is computed
            formulas.append(widget.dimension(name))
    place = source.names.namespace
    return {*source.calls, *plan.source.calls}.union(*(own_calls(tree, place) for tree in formulas if tree))
