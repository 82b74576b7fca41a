"""The scope of a rule or a suppression, picked from what the project really has."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from pydantic import TypeAdapter, ValidationError

from dashboard_monitor.app.context import Visit
from dashboard_monitor.app.forms import EMPTY_SLICE, Form, typed
from dashboard_monitor.ledger.nights import flags_between
from dashboard_monitor.model.definitions import Place
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import WIDGET_STAGES, Stage
from dashboard_monitor.model.series import VALUE, slice_name
from dashboard_monitor.model.wording import listed
from dashboard_monitor.night.hindsight import DEFAULT_NIGHTS
from dashboard_monitor.project.metrics import folded
from dashboard_monitor.project.rules import Scope

_TILES_SAMPLED = 100
_PAIR = TypeAdapter(tuple[str, str])


@dataclass(frozen=True)
class Choices:
    values: dict[str, dict[str, str]]
    """For each key of a scope, its values with their labels."""
    titles: dict[tuple[str, str], str]
    """Of each widget, by its dashboard and its name. Dashboards that were copied share their widgets' names."""

    def widget_picked(self, form: Form) -> str:
        pair = form["scope.dashboard"], form["scope.widget"]
        return json.dumps(pair) if pair in self.titles else form["scope.widget"]

    def widget_options(self, form: Form) -> dict[str, str]:
        """Each label by its value, which gives the dashboard too unless it is meant for every dashboard."""
        namesakes = Counter((dashboard, title) for (dashboard, _), title in self.titles.items())
        options = {}
        for (dashboard, name), title in self.titles.items():
            label = f"{title} ({name})" if namesakes[dashboard, title] > 1 else title
            options[json.dumps((dashboard, name))] = f"{dashboard}: {label}"
        options = dict(sorted(options.items(), key=lambda item: item[1].casefold()))
        homes, titles = Counter(name for _, name in self.titles), {key[1]: title for key, title in self.titles.items()}
        shared = [name for name, count in homes.items() if count > 1]
        if (picked := self.widget_picked(form)) and picked not in options:
            shared.append(picked)
        for name in sorted(shared):
            options[name] = f"Any dashboard: {titles[name]} ({name})" if name in titles else name
        return options


def recent_flags(visit: Visit) -> list[Result]:
    night = visit.night
    return flags_between(visit.ledger, night - timedelta(days=DEFAULT_NIGHTS - 1), night) if night else []


def last_seen(visit: Visit) -> list[Observation]:
    """An observation of each widget, and of each column of each dataset, from the latest night."""
    night, stages = visit.night, (*WIDGET_STAGES, Stage.PROFILES)
    return visit.ledger.current(Observation, night, night, stage=stages, measure=(VALUE, "type")) if night else []


def scope_choices(visit: Visit) -> Choices:
    """What the latest night saw, and what recent flags were about. Slices come from a sample of the tiles."""
    ledger, night, flags, seen = visit.ledger, visit.night, recent_flags(visit), last_seen(visit)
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
    definitions = {each.definition for each in seen}
    places: list[Place] = [*flags, *definitions]
    columns = (each.series.dimension("column") for each in seen)
    values = {
        "dashboard": _listed(place.dashboard for place in places),
        "page": _titled((place.page for place in places), ((d.page, d.page_title) for d in definitions)),
        "widget": _listed(place.widget for place in places),
        "metric": _listed(visit.project.metrics),
        "viewer": _listed((each.series.context.viewer for each in seen), (flag.viewer for flag in flags)),
        "dataset": _titled((place.dataset for place in places), ((d.dataset, d.dataset_title) for d in definitions)),
        "column": _listed(
            columns, (column for column, _ in sliced), (flag.column or flag.slice_column for flag in flags)
        ),
        "slice": _listed(
            typed(slice_name(value)) for value in (*(v for _, v in sliced), *(f.slice for f in sliced_flags))
        ),
    }
    return Choices(values, {(p.dashboard, p.widget): p.title or p.widget for p in places if p.dashboard and p.widget})


def _listed(*groups: Iterable[str | None]) -> dict[str, str]:
    return {name: name for name in sorted({name for group in groups for name in group if name}, key=str.casefold)}


def _titled(names: Iterable[str | None], titles: Iterable[tuple[str | None, str | None]]) -> dict[str, str]:
    """A scope takes the name, which dashboards may share under several titles."""
    known = defaultdict(set)
    for name, title in titles:
        if title and folded(title) != folded(name or ""):
            known[name].add(title)
    labels = {name: f"{listed(sorted(known[name]))} ({name})" if name in known else name for name in _listed(names)}
    return dict(sorted(labels.items(), key=lambda item: item[1].casefold()))


def read_scope(form: Form, choices: Choices, saved: Scope) -> dict[str, str]:
    """A slice may be one that has yet to appear, and what was saved before may have gone since."""
    _take_dashboard_from_widget(form)
    given = form.filled(*Scope.model_fields, under="scope.")
    for key, value in given.items():
        is_free = key == "slice" or not choices.values[key] or value == getattr(saved, key)
        if not is_free and folded(value) not in map(folded, choices.values[key]):
            form.refuse(f"scope.{key}", f"No {key} is named {value!r}. Pick one from the list.")
    return given | {"slice": ""} if given.get("slice") == EMPTY_SLICE else given


def _take_dashboard_from_widget(form: Form) -> None:
    try:
        dashboard, widget = _PAIR.validate_json(form["scope.widget"])
    except ValidationError:
        return  # it is a widget's name alone
    if folded(picked := form["scope.dashboard"]) in ("", folded(dashboard)):
        form["scope.dashboard"], form["scope.widget"] = dashboard, widget
    else:
        form.refuse("scope.widget", f"This one is on {dashboard}, but the dashboard that is picked is {picked}.")
