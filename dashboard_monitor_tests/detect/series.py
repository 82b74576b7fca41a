"""Nightly values, put before the pure detectors."""

from datetime import UTC, date, datetime, timedelta

from dashboard_monitor.detect.flags import Detection
from dashboard_monitor.detect.history import NIGHTS_READ, History
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.ledger.records.monitoring import KpiSnapshot, SliceSnapshot, Standing
from dashboard_monitor.project.rules import AlertRules

BUILT_IN = AlertRules.model_validate({})
MONDAY = date(2026, 1, 5)
TILE = {"dashboard": "claims", "page": "main", "widget": "w", "title": "Billed", "dataset": "d"}


def day(number):
    return MONDAY + timedelta(days=number)


def total(values, form="sum", weight=1000, opens=None, standing=Standing.OBSERVED):
    """`...` is a night that did not run. `opens` gives the first day of each night's window."""
    return [
        KpiSnapshot(
            date=day(n),
            **TILE,
            standing=standing,
            status="ok",
            value=value,
            display=str(value),
            form=form,
            weight=weight,
            first_day=opens and opens(day(n)),
            last_day=day(n),
        )
        for n, value in enumerate(values)
        if value is not ...
    ]


def sliced(form="sum", **states):
    """Each night is a value of one row, a (value, rows) pair, or None for no rows."""
    rows, totals = [], []
    for n, nightly in enumerate(zip(*states.values(), strict=True)):
        cells = {
            s: c if isinstance(c, tuple) else (c, 1) for s, c in zip(states, nightly, strict=True) if c is not None
        }
        weight = sum(size for _, size in cells.values())
        whole = sum(value * (size / weight if form == "ratio" else 1) for value, size in cells.values())
        totals.append(total([*[...] * n, whole], form, weight)[0])
        common = {
            "date": day(n),
            "standing": Standing.OBSERVED,
            "slice_column": "state",
            "reconciliation": "reconciles",
        }
        rows += [
            SliceSnapshot(**TILE, **common, slice=s, value=value, weight=size) for s, (value, size) in cells.items()
        ]
    return [*totals, *rows]


def examine(rows, night=None, **settings):
    """`settings` are the keys of alert_rules.yaml, so the built-in rules apply by default."""
    night, given = night or max(row.date for row in rows), AlertRules.model_validate(settings) if settings else BUILT_IN
    first = night - timedelta(days=NIGHTS_READ)
    rulebook = Rulebook(given.rules, calendar=given.calendar)
    detection = Detection(night, datetime(night.year, night.month, night.day, tzinfo=UTC), rulebook)
    detection.examine(History("claims", first, night, [row for row in rows if first <= row.date <= night]))
    return detection


def flags(rows, night=None, **settings):
    return [finding.flag for finding in examine(rows, night, **settings).findings()]


def alerts(rows, night=None, **settings):
    return [flag for flag in flags(rows, night, **settings) if flag.severity != "info"]


def alert_nights(rows, since=0, **settings):
    last = (max(row.date for row in rows) - MONDAY).days
    return [n for n in range(since, last + 1) if alerts(rows, day(n), **settings)]
