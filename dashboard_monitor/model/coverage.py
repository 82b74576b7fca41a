"""How much of a dashboard a night saw."""

from collections.abc import Iterable
from typing import NamedTuple

from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.wording import out_of


class WidgetsSeen(NamedTuple):
    widgets: int
    of: int

    @classmethod
    def among(cls, totals: Iterable[Observation]) -> "WidgetsSeen":
        """A widget was seen only if it computed in every context."""
        computed: dict[str, bool] = {}
        for each in totals:
            computed[each.series.entity] = computed.get(each.series.entity, True) and each.status == "ok"
        return cls(sum(computed.values()), len(computed))

    def __str__(self) -> str:
        return out_of(self.widgets, self.of, "widget")
