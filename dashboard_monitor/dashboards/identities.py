"""Giving each widget and dataset an id that survives a move, a new title, a new name and a renamed file."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import count

from dashboard_monitor.dashboards.matching import match_widgets
from dashboard_monitor.dashboards.model import Dashboard, dataset_place
from dashboard_monitor.model.definitions import Place, Placement
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.series import EntityKind


class Identities:
    """A new id is made of the names that its entity had when it was first seen."""

    def __init__(self, known: Iterable[Placement], dashboards: Sequence[Dashboard], unreadable: Collection[str] = ()):
        """`known` is where each entity was last seen. A dashboard that is `unreadable` has not gone anywhere."""
        by_dashboard: dict[str, list[Placement]] = defaultdict(list)
        for placement in sorted(known, key=lambda each: (each.recorded_at, each.entity), reverse=True):
            by_dashboard[placement.dashboard or ""].append(placement)
        present = {*unreadable, *(dashboard.name for dashboard in dashboards)}
        vanished = {name: placements for name, placements in by_dashboard.items() if name not in present}

        self._entities: dict[Place, str] = {}
        self._taken = {placement.entity for placements in by_dashboard.values() for placement in placements}
        self.changes: list[Placement] = []
        """What is new or has moved, to be recorded."""
        for dashboard in dashboards:
            self._identify(dashboard, by_dashboard.get(dashboard.name) or _take_former_self(dashboard, vanished))

    def of(self, place: Place) -> str:
        return self._entities[place]

    def _identify(self, dashboard: Dashboard, known: Sequence[Placement]) -> None:
        places = [widget.place for widget in dashboard.widgets]
        earlier = match_widgets((each for each in known if each.widget is not None), places)
        datasets = {each.dataset: each for each in known if each.widget is None}
        for name in dashboard.datasets:
            places.append(dataset_place(dashboard, name))
            earlier |= {places[-1]: datasets[name]} if name in datasets else {}
        for place in places:
            old = earlier.get(place)
            self._entities[place] = old.entity if old else self._new_id(place)
            if old is None or old.names() != place.names():
                self.changes.append(Placement(**place.names(), entity=self._entities[place], recorded_at=utc_now()))

    def _new_id(self, place: Place) -> str:
        if place.widget is None:
            stem = EntityKind.DATASET.id(place.dashboard or "", place.dataset or "")
        else:
            stem = EntityKind.WIDGET.id(place.dashboard or "", place.page or "", place.widget)
        entity = next(name for n in count(1) if (name := stem if n == 1 else f"{stem}~{n}") not in self._taken)
        self._taken.add(entity)
        return entity


def _take_former_self(dashboard: Dashboard, vanished: dict[str, list[Placement]]) -> list[Placement]:
    """A dashboard that has gone is this one renamed, if most of this one's widgets and datasets were on it."""
    places = [widget.place for widget in dashboard.widgets]

    def in_common(name: str) -> int:
        widgets = [each for each in vanished[name] if each.widget is not None]
        datasets = {each.dataset for each in vanished[name] if each.widget is None}
        return len(match_widgets(widgets, places)) + len(datasets.intersection(dashboard.datasets))

    best = max(sorted(vanished), key=in_common, default=None)
    return vanished.pop(best) if best and 2 * in_common(best) > len(places) + len(dashboard.datasets) else []
