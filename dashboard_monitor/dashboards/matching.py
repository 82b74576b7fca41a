"""Recognizing a widget after an edit that moved it, retitled it or drew it again."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from dashboard_monitor.model.definitions import Place

P = TypeVar("P", bound=Place)

_LIKENESSES: tuple[Callable[[Place], Hashable], ...] = (
    lambda place: (place.page, place.widget, place.title),
    lambda place: (place.widget, place.title),
    # Viewers know a widget by its title, and one that is deleted and drawn again gets a new name.
    lambda place: (place.page, place.title or (place.widget,)),
    lambda place: place.title or (place.widget,),
    lambda place: (place.page, place.widget),
    lambda place: place.widget,
    lambda place: (place.page, place.title),
)


def match_widgets(olds: Iterable[P], news: Iterable[Place]) -> dict[Place, P]:
    """Each new widget's old self, where it has one. The closest likeness wins, and no old one is used twice."""
    unmatched_old, unmatched_new = list(olds), list(news)
    partners: dict[Place, P] = {}
    for likeness in _LIKENESSES:
        waiting = defaultdict(list)
        for old in unmatched_old:
            waiting[likeness(old)].append(old)
        partners |= {new: waiting[likeness(new)].pop(0) for new in unmatched_new if waiting[likeness(new)]}
        unmatched_old = [old for group in waiting.values() for old in group]
        unmatched_new = [new for new in unmatched_new if new not in partners]
    return partners
