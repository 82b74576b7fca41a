"""The rows behind a flagged value, by which later nights know who still sees them and how to look again."""

from dataclasses import dataclass

from dashboard_monitor.model.periods import Period
from dashboard_monitor.model.series import Dimensions


@dataclass(frozen=True)
class Extent:
    period: Period
    tables: tuple[str, ...]
    columns: tuple[str, ...] | None
    """Those that the value is made of. None if a fault in it could be in any, as when rows are missing."""
    fingerprint: str | None
    """Of the widget's definition. None if setting its clock back would not give the same value."""
    place_on_axis: Dimensions = ()
