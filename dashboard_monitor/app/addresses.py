"""How an address names one of a widget's series."""

import json
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException
from pydantic import TypeAdapter, ValidationError

from dashboard_monitor.model.past import Aspect, underlying
from dashboard_monitor.model.series import VALUE, Context, Dimensions, EntityKind, Series

_DIMENSIONS: TypeAdapter[Dimensions] = TypeAdapter(Dimensions)


def widget_id(series: Series) -> str:
    return series.entity.partition(":")[2]


def view_of(series: Series) -> dict[str, str | None]:
    """The parameters that `View` reads back. A restated period is no slice, and has no page of its own."""
    measure, is_slice = underlying(series).measure, series.dimensions and not Aspect.SETTLED_PERIODS.has(series)
    return series.context._asdict() | {
        "measure": None if measure == VALUE else measure,
        "slice": json.dumps(series.dimensions, separators=(",", ":")) if is_slice else None,
    }


@dataclass
class View:
    parameter_set: str | None = None
    viewer: str | None = None
    measure: str = VALUE
    slice: str = "[]"

    def of(self, widget: str) -> Series:
        try:
            dimensions = _DIMENSIONS.validate_json(self.slice)
        except ValidationError:
            raise HTTPException(400, 'A slice is written as [["state","TX"]].') from None
        context = Context(self.parameter_set or None, self.viewer or None)
        return Series(EntityKind.WIDGET.id(widget), context, self.measure, dimensions)


Viewing = Annotated[View, Depends()]
