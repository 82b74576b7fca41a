"""The shape of `rules/metrics.yaml`."""

from typing import Self

from pydantic import model_validator

from dashboard_monitor.project.tables import Names, Tolerance, WrittenTolerance
from dashboard_monitor.project.yaml_files import Strict


class Binding(Strict):
    """A tile named outright, whatever its title."""

    dashboard: str
    widget: str
    page: str | None = None


class Metric(Strict):
    titles: Names = ()
    tiles: tuple[Binding, ...] = ()
    owner: str | None = None
    reference: str | None = None
    """A query on gold for the number that the tiles should show."""
    tolerance: WrittenTolerance = Tolerance()
    """How far a tile may be from the reference."""

    def covers(self, dashboard: str | None, page: str | None, widget: str | None, title: str | None) -> bool:
        bound = any((b.dashboard, b.page or page, b.widget) == (dashboard, page, widget) for b in self.tiles)
        return bound or any(each.casefold().split() == (title or "").casefold().split() for each in self.titles)

    @model_validator(mode="after")
    def _names_some_tile(self) -> Self:
        if not (self.titles or self.tiles):
            raise ValueError("a metric needs titles or tiles")
        return self


class Metrics(Strict):
    metrics: dict[str, Metric] = {}
