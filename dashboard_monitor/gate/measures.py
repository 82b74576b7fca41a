"""The checks that measure a table as a whole: freshness, volume, schema and distribution."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from fnmatch import fnmatchcase
from typing import Any

from dashboard_monitor.collect.values import as_number
from dashboard_monitor.engines.interface import Column, Kind, Row
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.bands import NIGHTS_REMEMBERED, NIGHTS_TO_LEARN, usual_range
from dashboard_monitor.gate.medallion import MedallionTable
from dashboard_monitor.gate.state import Gate
from dashboard_monitor.gate.tripwires import NOT_EMPTY, Tripwire
from dashboard_monitor.ledger.records.base import Outcome
from dashboard_monitor.ledger.records.gating import Verdict, Waiver
from dashboard_monitor.model.wording import counted, elapsed, percent
from dashboard_monitor.project.tables import Freshness, Schema, Volume
from dashboard_monitor.sql.syntax import quote_name

_USUAL_SHARE = 0.1
_MOST_CATEGORIES = 20
_PERCENTILES = {"10th percentile": 0.1, "median": 0.5, "90th percentile": 0.9}
_WIDENING = ("tinyint", "smallint", "int", "bigint", "decimal", "float", "double")
_TYPE_SYNONYMS = {"integer": "int", "long": "bigint", "varchar": "string", "text": "string", "numeric": "decimal"}


@dataclass(frozen=True)
class Finding:
    outcome: Outcome
    message: str
    sql: str
    offending_rows: int | None = None
    checked_rows: int | None = None
    threshold: str | None = None
    sample: Sequence[Mapping[str, object]] = ()
    measured: Mapping[str, Any] = field(default_factory=dict)


def outcome_of(passed: bool) -> Outcome:
    return Outcome.PASSED if passed else Outcome.FAILED


@dataclass(frozen=True)
class Subject:
    """A table under audit, and the copies that stand for it and for the rest of its group."""

    gate: Gate
    table: MedallionTable
    copies: Mapping[str, str]

    def sql(self, sql: str) -> str:
        return self.gate.prepare(sql, self.copies)[0]

    def query(self, sql: str) -> list[Row]:
        return self.gate.warehouse.query(*self.gate.prepare(sql, self.copies))

    def describe(self, sql: str) -> list[Column]:
        return self.gate.warehouse.describe(*self.gate.prepare(sql, self.copies))

    def hides(self, column: str) -> bool:
        return any(fnmatchcase(column.lower(), each.lower()) for each in self.gate.project.settings.profile.hide_values)


def measure(subject: Subject, wire: Tripwire, screened: int | None) -> Finding:
    check = wire.check
    if check.freshness:
        return _freshness(subject, wire, check.freshness)
    if check.volume:
        return _volume(subject, wire, check.volume, screened)
    if check.distribution:
        return _distribution(subject, wire, check.distribution.column)
    return _schema(subject, wire, check.schema_ or Schema())


def _freshness(subject: Subject, wire: Tripwire, freshness: Freshness) -> Finding:
    sql = f"SELECT MAX({quote_name(freshness.column)}) AS newest FROM ({wire.sql})"
    ((newest,),), limit = subject.query(sql), elapsed(freshness.within)
    if newest is None:
        return Finding(Outcome.FAILED, f"no row has a {freshness.column}", sql, threshold=limit)
    if not isinstance(newest, date):
        raise QueryError(f"{freshness.column} is not a date or a timestamp")
    # A date stands for the whole of its day.
    moment = newest if isinstance(newest, datetime) else datetime.combine(newest, time.max)
    now = subject.gate.project.settings.viewed_at(subject.gate.night)
    age = timedelta(seconds=max(0, now.timestamp() - moment.replace(tzinfo=now.tzinfo).timestamp()))
    message = f"the newest {freshness.column} is {newest}, {elapsed(age)} old; the limit is {limit}"
    return Finding(outcome_of(age <= freshness.within), message, sql, threshold=limit)


def _volume(subject: Subject, wire: Tripwire, volume: Volume, screened: int | None) -> Finding:
    sql = f"SELECT COUNT(*) AS row_count FROM ({wire.sql})"
    count = subject.query(sql)[0][0] if screened is None else screened
    if wire.check.is_learned:
        return _against_history(subject, wire, sql, {"row count": count}, {}, count)
    passed = (volume.min or 0) <= count and (volume.max is None or count <= volume.max)
    bounds = {"at least": volume.min, "at most": volume.max}
    limit = " and ".join(f"{words} {bound:,}" for words, bound in bounds.items() if bound is not None)
    message = counted(count, "row") + ("" if passed else f"; expected {limit}")
    if wire.name == NOT_EMPTY and not passed:
        message = "the load is empty; set `allow_empty: true` if that is acceptable"
    return Finding(outcome_of(passed), message, sql, checked_rows=count, threshold=limit)


def _distribution(subject: Subject, wire: Tripwire, name: str) -> Finding:
    column = quote_name(name)
    (described,) = subject.describe(f"SELECT {column} FROM ({wire.sql})")
    is_number = described.kind in (Kind.EXACT, Kind.FLOAT)
    value = f"NANVL(CAST({column} AS DOUBLE), NULL)" if is_number else column
    points = [f"APPROX_PERCENTILE({value}, {at})" for at in _PERCENTILES.values()] if is_number else []
    sql = f"SELECT {', '.join(['COUNT(*)', f'COUNT({value})', *points])} FROM ({wire.sql})"
    ((count, present, *found),) = subject.query(sql)
    if not count:
        return Finding(Outcome.NOT_EVALUATED, "there are no rows to measure", sql, checked_rows=0)
    shares = {f"share with no {name}": 1 - present / count}
    if not is_number and not subject.hides(name):
        sql = f"""SELECT CAST({column} AS STRING), COUNT(*) FROM ({wire.sql}) WHERE {column} IS NOT NULL
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {_MOST_CATEGORIES}"""
        shares |= {f"share with {name} = {label}": rows / count for label, rows in subject.query(sql)}
    numbers = zip(_PERCENTILES, map(as_number, found), strict=False)
    sizes = {f"{point} of {name}": number for point, number in numbers if number is not None}
    return _against_history(subject, wire, sql, sizes, shares, count)


def _against_history(
    subject: Subject, wire: Tripwire, sql: str, sizes: Mapping[str, float], shares: Mapping[str, float], count: int
) -> Finding:
    night, measured = subject.gate.night, {**sizes, **shares}
    history = _history(subject, wire, night - timedelta(days=NIGHTS_REMEMBERED))
    if (needed := NIGHTS_TO_LEARN - len(history)) > 0:
        message = f"still learning: it needs {counted(needed, 'more night')} of history"
        return Finding(Outcome.NOT_EVALUATED, message, sql, checked_rows=count, measured=measured)
    leeway = float(wire.check.tolerance.size) / 100 if "tolerance" in wire.check.model_fields_set else _USUAL_SHARE
    spread = max(sizes.values(), default=0) - min(sizes.values(), default=0)
    labels = [*measured, *(label for past in history.values() for label in past if label.startswith("share"))]
    bands = []
    for label in dict.fromkeys(labels):
        is_share, value = label not in sizes, measured.get(label, 0)
        series = {day: past.get(label, 0) for day, past in history.items() if is_share or label in past}
        if len(series) >= NIGHTS_TO_LEARN:
            low, high = usual_range(series, night, share=leeway, floor=leeway * (1 if is_share else spread))
            low, high = (max(low, 0), min(high, 1)) if is_share else (low, high)
            show = percent if is_share else _figure
            bands.append((not low <= value <= high, label, show(value), f"{show(low)} to {show(high)}"))
    unusual = [{"measure": label, "value": value, "usual": usual} for is_odd, label, value, usual in bands if is_odd]
    message = "; ".join("the {measure} is {value}, against a usual {usual}".format(**each) for each in unusual[:3])
    limit = bands[0][3] if len(bands) == 1 else None
    return Finding(outcome_of(not unusual), message or "as usual", sql, None, count, limit, unusual, measured)


def _figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def _history(subject: Subject, wire: Tripwire, since: date | None) -> dict[date, dict[str, Any]]:
    """What earlier nights measured. Rows that were stopped teach nothing, and a release starts afresh."""
    ledger, table, until = subject.gate.ledger, subject.table.name, subject.gate.night - timedelta(days=1)
    waivers = ledger.select(Waiver, since, until, failed_table=table, failed_check=wire.name) if wire.blocking else []
    released = max((waiver.date for waiver in waivers), default=None)
    verdicts = ledger.select(Verdict, released or since, until, table=table, check=wire.name)
    return {
        verdict.date: json.loads(verdict.measured)
        for verdict in sorted(verdicts, key=lambda verdict: verdict.checked_at)
        if verdict.measured and (not verdict.shuts_gate or verdict.date == released)
    }


def _schema(subject: Subject, wire: Tripwire, declared: Schema) -> Finding:
    found = {column.name.lower(): column.type for column in subject.describe(wire.sql)}
    history = _history(subject, wire, None)
    before: dict[str, str] = history[max(history)] if history else {}
    wanted = {name.lower(): _canonical(kind) for name, kind in declared.columns.items()}
    dropped = {name.lower() for name in declared.dropped}
    if not (before or wanted):
        return Finding(
            Outcome.NOT_EVALUATED, "still learning: it needs 1 more night of history", wire.sql, measured=found
        )
    # A file's numbers get whichever type tonight's values need.
    any_number = subject.table.spec.files is not None
    changes = []
    for name in {**before, **wanted, **found}:
        old, new = wanted.get(name, before.get(name)), found.get(name)
        if old is None:
            changes.append((True, f"{name} was added"))
        elif new is None:
            changes.append((name in dropped, f"{name} is gone"))
        elif old not in (new, new.partition("(")[0]):
            changes.append((_widens(old, new, any_number=any_number), f"{name} went from {old} to {new}"))
        elif before and before.get(name) != new:
            changes.append((True, f"{name} is now {new}, as declared"))
    sample = [{"change": change, "kind": "evolution" if expected else "drift"} for expected, change in changes]
    if drift := [change for expected, change in changes if not expected]:
        # Drift is no baseline, so it is reported until it is mended or declared.
        baseline = found if wire.blocking else {}
        return Finding(Outcome.FAILED, f"drift: {'; '.join(drift)}", wire.sql, sample=sample, measured=baseline)
    message = f"expected evolution: {'; '.join(change for _, change in changes)}" if changes else "no change"
    return Finding(Outcome.PASSED, message, wire.sql, sample=sample, measured=found)


def _canonical(kind: str) -> str:
    name, bracket, rest = kind.lower().replace(" ", "").partition("(")
    return _TYPE_SYNONYMS.get(name, name) + bracket + rest


def _widens(old: str, new: str, *, any_number: bool) -> bool:
    was, now = old.partition("(")[0], new.partition("(")[0]
    if was not in _WIDENING or now not in _WIDENING:
        return False
    if was == now and not any_number:
        (digits, scale), (new_digits, new_scale) = ([*map(int, re.findall(r"\d+", each)), 0][:2] for each in (old, new))
        return new_scale >= scale and new_digits - new_scale >= digits - scale
    return any_number or _WIDENING.index(now) > _WIDENING.index(was)
