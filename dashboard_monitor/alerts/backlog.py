"""The order in which one channel's notices go out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from dashboard_monitor.alerts.notices import Notice


class Backlog:
    """An incident's notices keep their order, so that a trigger can never follow its resolve."""

    def __init__(self, notices: Sequence[Notice]) -> None:
        self._notices = notices
        self._unsettled: dict[str, set[int]] = defaultdict(set)
        for notice in notices:
            self._unsettled[notice.alert.id].add(notice.number)

    def messages(self, is_wanted: Callable[[Notice], bool], *, as_digests: bool) -> Iterator[list[Notice]]:
        """The least tried go first, so that a few that keep failing cannot hold up the rest."""
        groups: dict[object, list[Notice]] = defaultdict(list)
        for each in self._notices:
            groups[each.alert.night if as_digests and each.kind.is_about_an_incident else each.number].append(each)
        left = [group for group in groups.values() if any(map(is_wanted, group))]
        left.sort(key=lambda group: (min(each.attempts for each in group), group[0].number))
        # A digest waits to go whole, unless all that are left are held up.
        while group := next((g for g in left if self._free(g) == g), None) or next(filter(self._free, left), None):
            message = self._free(group)
            left.remove(group)
            if len(message) < len(group):
                left.append([each for each in group if each not in message])
            yield message

    def settle(self, message: Iterable[Notice]) -> None:
        """It was accepted or refused, so what follows it may go."""
        for notice in message:
            self._unsettled[notice.alert.id].discard(notice.number)

    def _free(self, group: list[Notice]) -> list[Notice]:
        own = {each.number for each in group}
        return [each for each in group if all(n > each.number for n in self._unsettled[each.alert.id] - own)]
