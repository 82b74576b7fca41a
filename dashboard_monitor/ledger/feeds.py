"""When each table's date columns were first seen to reach each of their latest days."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from dashboard_monitor.engines.store import Columns, Dialect
from dashboard_monitor.ledger.date_columns import RECENT
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.questions import Filter, Question, Wanted
from dashboard_monitor.model.feeds import NEWEST_DAY, RECENT_STEPS
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.runs import Stage


class Arrival(NamedTuple):
    night: date
    """The first on which the column ended on that day."""
    day: date
    gap: int | None
    """The usual one between its days, if they kept a schedule."""


Feeds = dict[str, dict[str, list[Arrival]]]
"""By entity and then by column, oldest first."""


def read_feeds(ledger: Ledger, night: date) -> Feeds:
    """Of the columns that were read on that night. Only a quiet one needs older nights, which are slow to read."""
    found = _read(ledger, night - RECENT, night)
    quiet = [entity for entity, columns in found.items() if any(_is_quiet(each, night) for each in columns.values())]
    return found | _read(ledger, None, night, entity=quiet) if quiet else found


def _is_quiet(arrivals: list[Arrival], night: date) -> bool:
    return len(arrivals) <= RECENT_STEPS and all(each.day < night - DAY for each in arrivals)


def _read(ledger: Ledger, since: date | None, night: date, **where: Wanted) -> Feeds:
    wanted = Filter.of(since, night, where | {"stage": Stage.PROFILES, "measure": NEWEST_DAY})
    (rows,) = ledger.rows([_ArrivalsQuestion(Observation, wanted, is_current=True)])
    found: Feeds = defaultdict(dict)
    for entity, column, first, last_read, day, gap in sorted(rows, key=lambda row: row[2]):
        if last_read == night:
            arrivals = found[entity].setdefault(column, [])
            arrivals += [Arrival(first, date.fromisoformat(day), gap)] if day else []
    return dict(found)


@dataclass(frozen=True)
class _ArrivalsQuestion(Question):
    @property
    def columns(self) -> Columns:
        nights = {"arrived": "DATE", "last_read": "DATE"}
        return {"entity": "STRING", "name": "STRING", **nights, "day": "STRING", "gap": "BIGINT"}

    def source(self, dialect: Dialect) -> str:
        day, column = dialect.column("text"), "PARTITION BY entity, dimensions"
        days = (
            f"SELECT entity, dimensions, {day} AS day, MIN(date) AS arrived, MAX(date) AS seen, "
            f"CAST(MAX(value) AS BIGINT) AS gap FROM {super().source(dialect)} GROUP BY entity, dimensions, {day}"
        )
        ranked = (
            f"SELECT *, {dialect.json_item('dimensions', 0, 1)} AS name, MAX(seen) OVER ({column}) AS last_read, "
            f"ROW_NUMBER() OVER ({column} ORDER BY arrived DESC) AS recency FROM ({days}) AS days"
        )
        return f"({ranked}) AS ranked WHERE recency <= {RECENT_STEPS + 1}"
