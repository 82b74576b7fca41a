"""What the forms for rules and suppressions share: scopes picked from real values, and meeting another's edit."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any, TypeVar

from fastapi import HTTPException

from dashboard_monitor.app.context import Visit
from dashboard_monitor.app.forms import EMPTY_SLICE, WHOLE_FORM, Form, typed
from dashboard_monitor.ledger.changes import changes
from dashboard_monitor.ledger.nights import flags_between
from dashboard_monitor.ledger.versions import audit_trail, latest_versions
from dashboard_monitor.model.decisions import Version
from dashboard_monitor.model.definitions import Place
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import WIDGET_STAGES, Stage
from dashboard_monitor.model.series import VALUE, slice_name
from dashboard_monitor.night.hindsight import DEFAULT_NIGHTS
from dashboard_monitor.project.metrics import folded
from dashboard_monitor.project.rules import Scope

V = TypeVar("V", bound=Version)

Choices = dict[str, dict[str, str]]
"""For each key of a scope, its values with their labels."""

_TILES_SAMPLED = 100


def recent_flags(visit: Visit) -> list[Result]:
    night = visit.night
    return flags_between(visit.ledger, night - timedelta(days=DEFAULT_NIGHTS - 1), night) if night else []


def scope_choices(visit: Visit) -> Choices:
    """What the latest night saw, and what recent flags were about. Slices come from a sample of the tiles."""
    ledger, night, flags = visit.ledger, visit.night, recent_flags(visit)
    seen = (
        ledger.current(Observation, night, night, stage=(*WIDGET_STAGES, Stage.PROFILES), measure=(VALUE, "type"))
        if night
        else []
    )
    one_of_each = {
        (each.dashboard, each.definition.dataset): each
        for each in seen
        if each.stage is Stage.KPIS and each.status == "ok"
    }
    sample = [tile.series.entity for tile in one_of_each.values()][:_TILES_SAMPLED]
    slices = (
        ledger.current(Observation, night, night, stage=Stage.SLICES, entity=sample, is_other=False) if sample else []
    )
    sliced = {pair for each in (*slices, *seen) if each.widget for pair in each.series.dimensions}
    sliced_flags = [flag for flag in flags if flag.slice_column or flag.slice]
    places: list[Place] = [*flags, *{each.definition for each in seen}]
    widgets = {place.widget: f"{place.title} ({place.widget})" for place in places if place.widget}
    columns = (each.series.dimension("column") for each in seen)
    return {
        "dashboard": _listed(place.dashboard for place in places),
        "page": _listed(place.page for place in places),
        "widget": dict(sorted(widgets.items(), key=lambda item: item[1].casefold())),
        "metric": _listed(visit.project.metrics),
        "viewer": _listed((each.series.context.viewer for each in seen), (flag.viewer for flag in flags)),
        "dataset": _listed(place.dataset for place in places),
        "column": _listed(
            columns, (column for column, _ in sliced), (flag.column or flag.slice_column for flag in flags)
        ),
        "slice": _listed(
            typed(slice_name(value)) for value in (*(v for _, v in sliced), *(f.slice for f in sliced_flags))
        ),
    }


def _listed(*groups: Iterable[str | None]) -> dict[str, str]:
    return {name: name for name in sorted({name for group in groups for name in group if name}, key=str.casefold)}


def read_scope(form: Form, choices: Choices, saved: Scope) -> Mapping[str, Any]:
    """A slice may be one that has yet to appear, and what was saved before may have gone since."""
    given = form.filled(*Scope.model_fields, under="scope.")
    for key, value in given.items():
        is_free = key == "slice" or not choices[key] or value == getattr(saved, key)
        if not is_free and folded(value) not in map(folded, choices[key]):
            form.refuse(f"scope.{key}", f"No {key} is named {value!r}. Pick one from the list.")
    return given | {"slice": ""} if given.get("slice") == EMPTY_SLICE else given


def standing(visit: Visit, table: type[V], name: str) -> V:
    version = latest_versions(visit.ledger, table).get(name)
    if version is None or version.definition is None:
        raise HTTPException(404, f"Nothing is named {name!r}. If it was deleted, History can bring it back.")
    return version


def version_to_follow(visit: Visit, table: type[V], form: Form, name: str) -> int:
    """Tells the author of any edit made since they opened the form. Once told, they may save over it."""
    trail = [version for version in audit_trail(visit.ledger, table) if version.name == name]
    latest = max(trail, key=lambda version: version.version, default=None)
    if form.based_on == 0:
        if latest and latest.definition:
            form.refuse("name", f"This name is taken, by one that {latest.author} saved.", 409)
    elif latest is None:
        raise HTTPException(404, f"Nothing is named {name!r}.")
    elif latest.version != form.based_on:
        seen = next((version.definition for version in trail if version.version == form.based_on), None)
        theirs = "; ".join(changes(seen, latest.definition)) if latest.definition else "it was deleted"
        form.refuse(
            WHOLE_FORM,
            f"Not saved: {latest.author} changed this while you were editing ({theirs or 'and changed it back'}). "
            "Your values are still below, and saving them again will replace that change.",
            409,
        )
        form["based_on"] = latest.version
    return latest.version if latest else 0
