"""SQL that a person can paste, to see a flagged value for themselves."""

from datetime import datetime

from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.series import Series
from dashboard_monitor.queries.anatomy import narrowed, source_of


def sql_of(tile: Observation, series: Series, viewed_at: datetime) -> str | None:
    """`series` is the tile's own, or that of one of its slices."""
    anatomy, statement = tile.definition.anatomy, tile.definition.statement
    dimensions = (*tile.place_on_axis, *series.dimensions)
    if not (anatomy and statement and dimensions):
        return tile.sql
    sql = narrowed(anatomy, statement, dimensions)
    return source_of(anatomy, sql).runnable(sql, viewed_at)
