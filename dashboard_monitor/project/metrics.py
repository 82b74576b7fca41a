"""The shape of `rules/metrics.yaml`."""

from typing import Self

from pydantic import model_validator

from dashboard_monitor.project.tables import Names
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

    @model_validator(mode="after")
    def _names_some_tile(self) -> Self:
        if not (self.titles or self.tiles):
            raise ValueError("a metric needs titles or tiles")
        return self


class Metrics(Strict):
    metrics: dict[str, Metric] = {}
