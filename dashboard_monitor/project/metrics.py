"""The shape of `rules/metrics.yaml`."""

from collections.abc import Container
from functools import cached_property
from itertools import count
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
    windows_may_differ: bool = False
    """Tiles under one title may cover different days, and are then not compared."""

    @model_validator(mode="after")
    def _names_some_tile(self) -> Self:
        if not (self.titles or self.tiles):
            raise ValueError("a metric needs titles or tiles")
        return self


class Metrics(Strict):
    metrics: dict[str, Metric] = {}

    @model_validator(mode="after")
    def _no_tile_is_claimed_twice(self) -> Self:
        claimants: dict[str | Binding, str] = {}
        for name, metric in self.metrics.items():
            claims: dict[str | Binding, str] = {folded(title): f"the title {title!r}" for title in metric.titles}
            claims |= {tile: f"the tile {tile.widget} on {tile.dashboard}" for tile in metric.tiles}
            for claim, words in claims.items():
                if (first := claimants.setdefault(claim, name)) != name:
                    raise ValueError(f"the metrics {first} and {name} both claim {words}: remove it from one of them")
        return self


class GovernedMetrics(dict[str, Metric]):
    """By name."""

    def governing(self, dashboard: str | None, page: str | None, widget: str | None, title: str | None) -> str | None:
        """A tile has one metric at most. A binding wins over a title, and more so if it names the page."""
        bindings = self._bindings
        return (
            bindings.get((dashboard, page, widget))
            or bindings.get((dashboard, None, widget))
            or self._titles.get(folded(title or ""))
        )

    @cached_property
    def _titles(self) -> dict[str, str]:
        return {folded(title): name for name, metric in self.items() for title in metric.titles}

    @cached_property
    def _bindings(self) -> dict[tuple[str | None, ...], str]:
        return {(b.dashboard, b.page, b.widget): name for name, metric in self.items() for b in metric.tiles}


def folded(text: str) -> str:
    """Names that people type match whatever their letter case and spacing."""
    return " ".join(text.casefold().split())


def unused_name(stem: str, taken: Container[str], separator: str = "-") -> str:
    """The stem itself, or else the stem with the lowest number that is free."""
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}{separator}{n}") not in taken)
