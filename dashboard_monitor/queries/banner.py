"""The SQL of the status table: the query that fills it, and the one that a dashboard's banner reads it with."""

import hashlib
from collections.abc import Collection, Iterable
from datetime import date, datetime
from typing import NamedTuple

from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_text
from dashboard_monitor.sql.viewers import EXTERNAL_VALUE, Trait, Viewer

MARKER = "-- dashboard-monitor banner"
SHOWN = {"message": "Data status", "data_date": "Data up to"}
"""The banner's columns, and their headings."""
NO_ROW = "This dashboard's data has not been checked."
EXPIRED = "The latest data has not been checked yet, so figures may be out of date, empty or zero."

_TYPES = {"data_date": "DATE", "written_at": "TIMESTAMP", "valid_until": "TIMESTAMP"}
_ASKING = {Trait.EXTERNAL_VALUE: EXTERNAL_VALUE, Trait.USER: "current_user()"}
# With no GROUP BY it gives one row even from none, so a banner is never blank.
_BANNER = """\
{marker}
SELECT
  CASE
    WHEN count(*) = 0 THEN {no_row}
    WHEN current_timestamp() < max(valid_until) THEN max(message)
    ELSE {expired}
  END AS message,
  max(data_date) AS data_date
FROM (
  SELECT message, data_date, valid_until
  FROM {table}
  WHERE dashboard = {dashboard}
    AND {viewer}
  ORDER BY viewer NULLS LAST
  LIMIT 1
) AS own"""


class StatusRow(NamedTuple):
    """Its times are on the project's clock, which is the warehouse's too."""

    dashboard: str
    viewer: str | None
    """A `viewer_key`, or None for everyone who has no row of their own."""
    state: str
    data_date: date | None
    message: str
    written_at: datetime
    valid_until: datetime


def rows_query(rows: Iterable[StatusRow]) -> str:
    names = StatusRow._fields
    blank = [None] * len(names)  # VALUES needs a row, and there may be none
    values = ",\n".join(
        f"({', '.join('NULL' if each is None else quote_text(str(each)) for each in row)})" for row in (*rows, blank)
    )
    columns = ", ".join(f"CAST({name} AS {_TYPES.get(name, 'STRING')}) AS {name}" for name in names)
    return f"SELECT {columns} FROM VALUES\n{values}\nAS given({', '.join(names)}) WHERE dashboard IS NOT NULL"


def banner_query(table: str, dashboard: str, asked: Collection[Trait]) -> str:
    """`asked` is what the dashboard's own SQL asks about its viewer."""
    viewer = "viewer IS NULL"
    if asked:
        parts = ", '|', ".join([quote_text(dashboard), *(_ASKING[trait] for trait in _identifying(asked))])
        viewer = f"({viewer} OR viewer = sha2(concat({parts}), 256))"
    return _BANNER.format(
        marker=MARKER,
        no_row=quote_text(NO_ROW),
        expired=quote_text(EXPIRED),
        table=quote_dotted(table),
        dashboard=quote_text(dashboard),
        viewer=viewer,
    )


def viewer_key(dashboard: str, viewer: Viewer, asked: Collection[Trait]) -> str | None:
    """What the banner computes for this viewer, so that the table lists no tenants. None if it cannot know them."""
    parts = [getattr(viewer, trait) for trait in _identifying(asked)]
    if not parts or None in parts:
        return None
    return hashlib.sha256("|".join([dashboard, *parts]).encode()).hexdigest()


def _identifying(asked: Collection[Trait]) -> list[Trait]:
    """A person's groups follow from who they are."""
    return sorted({Trait.USER if trait is Trait.GROUPS else trait for trait in asked})
