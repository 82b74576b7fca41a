"""A series is one number that is followed from night to night."""

from enum import StrEnum
from typing import NamedTuple, Self

VALUE = "value"
"""The one measure of a tile, and the first of a chart."""

ROWS = "rows"
"""What the one measure of a table or a scatter is called, if it does not aggregate."""
NULL_SLICE = "(null)"

Dimensions = tuple[tuple[str, str | None], ...]
"""Each dimension's name and its value, as text."""


class EntityKind(StrEnum):
    """An entity is whatever has series or results. Its id begins with its kind."""

    WIDGET = "widget"
    DATASET = "dataset"
    DASHBOARD = "dashboard"
    TABLE = "table"
    FEED = "feed"
    """The days on which a table that widgets read has rows."""
    MONITOR = "monitor"
    """A part of the monitor itself, such as a job."""

    def id(self, *names: str) -> str:
        return f"{self}:{'/'.join(names)}"

    def has(self, entity: str) -> bool:
        return entity.startswith(f"{self}:")


WHOLE_NIGHT = EntityKind.MONITOR.id("night")


class Context(NamedTuple):
    """Equal SQL gives equal rows only within one context. The default is the dashboard as it opens."""

    parameter_set: str | None = None
    viewer: str | None = None

    def label(self, title: str) -> str:
        names = ", ".join(filter(None, self))
        return f"{title} ({names})" if names else title


DEFAULT_CONTEXT = Context()
View = tuple[str, Context]
"""A widget or a dataset, as one viewer sees it."""


class Series(NamedTuple):
    """A tile has no dimensions, a slice one, and a chart's mark one or more. A column's statistic has `column`."""

    entity: str
    """The id of a widget, a dataset or a table. It outlasts a move and a new name."""
    context: Context = DEFAULT_CONTEXT
    measure: str = VALUE
    dimensions: Dimensions = ()

    @property
    def total(self) -> Self:
        """The same measure over all rows."""
        return self._replace(dimensions=())

    @property
    def view(self) -> View:
        return self.entity, self.context

    @property
    def is_of_a_widget(self) -> bool:
        return EntityKind.WIDGET.has(self.entity)

    @property
    def is_slice(self) -> bool:
        return bool(self.dimensions) and self.is_of_a_widget

    @property
    def column(self) -> str:
        """The names of its dimensions, as one."""
        return " / ".join(name for name, _ in self.dimensions)

    @property
    def member(self) -> str | None:
        """Their values, as one."""
        values = [value for _, value in self.dimensions]
        return " / ".join(map(slice_name, values)) if values[1:] else next(iter(values), None)

    def at(self, dimension: str, value: str | None) -> Self:
        return self._replace(dimensions=(*self.dimensions, (dimension, value)))

    def dimension(self, name: str) -> str | None:
        return dict(self.dimensions).get(name)


def slice_name(value: str | None) -> str:
    return NULL_SLICE if value is None else value
