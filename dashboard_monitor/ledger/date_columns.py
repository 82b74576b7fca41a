"""How the last day of each dataset's date columns has moved from night to night, as their profiles recorded it."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from dashboard_monitor.engines.store import Columns, Dialect
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.questions import Filter, Question, Wanted
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.runs import Stage

RECENT = 60 * DAY
_FEWEST_SPANS, _MOST_SPANS = 20, 60
"""The nights on which a column stood still take up only two, so no stop outlasts them."""
_EPOCH = datetime(1970, 1, 1)


class Span(NamedTuple):
    """A column's first and last day, on a night when it had any."""

    night: date
    seen_at: datetime
    earliest: date
    latest: date
    is_backfilled: bool

    @property
    def is_in_the_future(self) -> bool:
        """A feed may have some rows of the morning on which a night runs."""
        return self.latest > self.night + DAY

    @property
    def is_ahead(self) -> bool:
        """Of due dates, or of the time of a load."""
        return self.is_in_the_future or self.earliest > self.night


@dataclass
class DateColumn:
    name: str
    last_profiled: date
    is_behind: bool
    """On that night it had no rows, or they ended before the night."""
    span_count: int
    _stored: str

    @cached_property
    def spans(self) -> list[Span]:
        """Oldest first. Of nights in a row with the same last day, there are only the first and the last."""
        spans = []
        for stored in self._stored.split(","):
            with suppress(ValueError):  # it had no rows, or a day that no calendar has
                night, seen_at, earliest, latest, standing = stored.split("|")
                time = _EPOCH + timedelta(microseconds=int(seen_at))
                days = date.fromisoformat(earliest), date.fromisoformat(latest)
                spans.append(Span(date.fromisoformat(night), time, *days, standing == Standing.RECONSTRUCTED))
        return sorted(spans)


DateColumns = dict[str, list[DateColumn]]
"""By the entity of their dataset."""


def date_columns(ledger: Ledger, night: date) -> DateColumns:
    """Older nights are slow to read, so they are read only for a column that has hardly moved in the recent ones."""
    found = _read(ledger, night - RECENT, night)
    quiet = [
        entity
        for entity, columns in found.items()
        if any(each.is_behind and each.span_count < _FEWEST_SPANS for each in columns)
    ]
    return found | _read(ledger, None, night, entity=quiet) if quiet else found


def _read(ledger: Ledger, since: date | None, until: date, **where: Wanted) -> DateColumns:
    dated = [each for each in Standing if each is not Standing.UNDATED]
    where |= {"stage": Stage.PROFILES, "measure": ("earliest", "latest"), "standing": dated}
    (rows,) = ledger.rows([_SpansQuestion(Observation, Filter.of(since, until, where), is_current=True)])
    found = defaultdict(list)
    for entity, *column in sorted(rows):
        found[entity].append(DateColumn(*column))
    return dict(found)


@dataclass(frozen=True)
class _SpansQuestion(Question):
    """The engine sends a row for each column, where it would send two for each night."""

    @property
    def columns(self) -> Columns:
        of_a_column = {"name": "STRING", "night": "DATE", "is_behind": "BOOLEAN", "kept": "BIGINT", "spans": "STRING"}
        return {"entity": "STRING", **of_a_column}

    def source(self, dialect: Dialect) -> str:
        def day(measure: str) -> str:
            text = f"CASE WHEN measure = {dialect.literal(measure)} THEN {dialect.column('text')} END"
            return f"COALESCE(SUBSTRING(MAX({text}), 1, 10), '') AS {measure}"

        nightly = (
            f"SELECT entity, dimensions, date, standing, MAX(seen_at) AS seen_at, {day('earliest')}, {day('latest')} "
            f"FROM {super().source(dialect)} GROUP BY entity, dimensions, date, standing"
        )
        newest_first = "OVER (PARTITION BY entity, dimensions ORDER BY date DESC)"
        state = "CONCAT(latest, standing)"
        is_between = f"LAG({state}) {newest_first} = {state} AND LEAD({state}) {newest_first} = {state}"
        marked = f"SELECT *, COALESCE({is_between}, FALSE) AS is_between FROM ({nightly}) AS nightly"
        ranked = f"SELECT *, ROW_NUMBER() {newest_first} AS recency FROM ({marked}) AS marked WHERE NOT is_between"
        seen_at = f"CAST({dialect.microseconds('seen_at')} AS STRING)"
        spans = dialect.joined(f"CONCAT_WS('|', CAST(date AS STRING), {seen_at}, earliest, latest, standing)")
        return (
            f"(SELECT entity, {dialect.json_item('dimensions', 0, 1)} AS name, MAX(date) AS night, "
            "BOOL_OR(recency = 1 AND latest < CAST(date AS STRING)) AS is_behind, "
            f"COUNT(*) AS kept, {spans} AS spans "
            f"FROM ({ranked}) AS ranked WHERE recency <= {_MOST_SPANS} GROUP BY entity, dimensions) AS spanned"
        )
