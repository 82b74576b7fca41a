"""What a rule stops watching, in words that name the widgets of the latest night."""

from collections.abc import Callable, Sequence

from dashboard_monitor.app.context import Visit
from dashboard_monitor.app.losses import How, Loss, Rules, alerts
from dashboard_monitor.app.scopes import last_seen
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.model.definitions import Place
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.wording import counted, listed
from dashboard_monitor.night.reach import Reach
from dashboard_monitor.project.rules import Rule


def in_words(visit: Visit, loss: Loss, before: Rules) -> str:
    how, rule, successor = loss
    if rule.kind != successor.kind:
        return f"{rule.name} will no longer raise {rule.kind} flags anywhere."
    where = f"in this scope ({scope})" if (scope := successor.scope.in_words) else "everywhere"
    unheard = f" {successor.name} only informs, so the flags that are counted for it will alert nobody."
    silent = "" if alerts(successor) else unheard
    if how is How.LOOSENED:
        return f"{successor.name} stands in for {rule.name} {where}, and this may let more through there.{silent}"
    rulebook = Rulebook(list(before.values()), visit.project.metrics)
    was, now = Reach(rule, rulebook), Reach(successor, rulebook)
    watched = [each for each in last_seen(visit) if was.watches(each.definition, each.series)]
    inside = {each.series.entity for each in watched if now.takes_in(each.definition, each.series)}
    if how is How.NARROWED:
        share = _share("That leaves out", was, watched, lambda entity: entity not in inside)
        return f"{rule.name} will stop watching everything outside its new scope.{share}"
    lead = "That takes a part of" if _is_partial(successor) else "That takes"
    share = _share(lead, was, watched, lambda entity: entity in inside)
    return f"{successor.name} will replace {rule.name} {where}.{share}{silent}"


def _share(lead: str, reach: Reach, watched: Sequence[Observation], is_lost: Callable[[str], bool]) -> str:
    places = {each.series.entity: each.definition for each in watched}
    lost = sorted(_label(place) for entity, place in places.items() if is_lost(entity))
    total = counted(len(places), "dataset" if reach.is_of_datasets else "widget")
    return f" {lead} {len(lost):,} of its {total}: {listed(lost)}." if lost else ""


def _is_partial(rule: Rule) -> bool:
    return (rule.scope.column, rule.scope.slice, rule.scope.viewer) != (None, None, None)


def _label(place: Place) -> str:
    return f"{place.title or place.widget or place.dataset} on {place.dashboard}"
