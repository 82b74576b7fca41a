"""Reading observations as tracks. The engine sends a row for each track, where it would send one for each night."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from math import isnan

import numpy as np

from dashboard_monitor.engines.interface import Row
from dashboard_monitor.engines.store import Columns, Dialect
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import NO_DIMENSIONS
from dashboard_monitor.ledger.questions import Question
from dashboard_monitor.ledger.schema import schema_of
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.tracks import Numbers, Track

_SCHEMA = schema_of(Observation)
_SERIES = [_SCHEMA.places[name] for name in ("entity", "parameter_set", "viewer", "dimensions", "measure")]
_EPOCH = datetime(1970, 1, 1)
_EPOCH_ORDINAL = _EPOCH.toordinal()
_NO_DETAILS = {"sql_dates": "[]", "parts": "{}", "display": None, "target": None, "period_shown": None}
"""The columns that differ from night to night and are no numbers, each as it is stored when it is empty."""


@dataclass(frozen=True)
class TrackQuestion(Question):
    """Each row of its answer is a sample observation, and then the `numbers` and the `details` of all that are like it.

    A total always comes whole. A slice or a column's statistic from before `whole_since` has no details, and has the
    time at which the first of its track was seen.
    """

    whole_since: date = date.min

    @property
    def columns(self) -> Columns:
        return {**_SCHEMA.columns, "numbers": "STRING", "details": "STRING"}

    def source(self, dialect: Dialect) -> str:
        column, literal, night = dialect.column, dialect.literal, dialect.days("date")
        # A day is sent as its distance from the night, which is short.
        numbers = night, "value", "weight", *(f"{dialect.days(day)} - {night}" for day in ("first_day", "last_day"))
        texts = ", ".join(f"COALESCE(CAST({each} AS STRING), 'NaN')" for each in numbers)
        times = (f"CAST({each} AS STRING)" for each in (night, dialect.microseconds("seen_at")))
        details = dialect.json(dialect.array(", ".join([*times, *map(column, _NO_DETAILS)])))
        is_whole = f"dimensions = {literal(NO_DIMENSIONS)} OR date >= {literal(self.whole_since)}"
        varying = {
            **{name: f"MIN({name})" for name in ("date", "seen_at", "value", "weight", "first_day", "last_day")},
            **{name: literal(empty) if empty else "CAST(NULL AS STRING)" for name, empty in _NO_DETAILS.items()},
            "numbers": dialect.joined(f"CONCAT_WS(',', {texts})"),
            "details": dialect.joined(f"CASE WHEN {is_whole} THEN {details} END"),
        }
        shared = ", ".join(column(name) for name in _SCHEMA.columns if name not in varying)
        outputs = ", ".join(f"{sql} AS {column(name)}" for name, sql in varying.items())
        rows = f"(SELECT * FROM {super().source(dialect)}) AS nightly"
        return f"(SELECT {shared}, {outputs} FROM {rows} GROUP BY {shared}) AS tracks"


def tracks_in(ledger: Ledger, rows: Sequence[Row]) -> list[Track]:
    """Of some rows of a `TrackQuestion`'s answer. They are put in order, so that every engine gives the same."""
    ordered = sorted(rows, key=lambda row: [row[place] or "" for place in _SERIES])
    samples = ledger.records(Observation, [row[:-2] for row in ordered])
    stored = (_StoredTrack(sample, *row[-2:]) for sample, row in zip(samples, ordered, strict=True))
    return [Track(each.sample, each.numbers, each.observation) for each in stored]


class _StoredTrack:
    def __init__(self, sample: Observation, numbers: str, details: str | None) -> None:
        self.sample, self._details_text = sample, details
        self.numbers = np.fromstring(numbers, sep=",").reshape(-1, len(Numbers._fields))
        self.numbers[:, 0] += _EPOCH_ORDINAL
        self.numbers[:, 3:] += self.numbers[:, :1]

    def observation(self, row: int) -> Observation:
        night, value, weight, first_day, last_day = (None if isnan(x) else x for x in self.numbers[row].tolist())
        assert night
        period = self.sample.period._replace(first_day=_day(first_day), last_day=_day(last_day))
        own = {"date": _day(night), "value": value, "weight": weight, "period": period}
        if details := self._details.get(night):
            seen_at, *cells = details
            own["seen_at"] = _EPOCH + timedelta(microseconds=int(seen_at))
            own |= {name: _SCHEMA.loaded(name, cell) for name, cell in zip(_NO_DETAILS, cells, strict=True)}
        return replace(self.sample, **own)  # type: ignore[arg-type]

    @cached_property
    def _details(self) -> dict[float, list[str]]:
        """By night."""
        nightly = json.loads(f"[{self._details_text or ''}]")
        return {int(cells[0]) + _EPOCH_ORDINAL: cells[1:] for cells in nightly}


def _day(ordinal: float | None) -> date | None:
    return None if ordinal is None else date.fromordinal(int(ordinal))
