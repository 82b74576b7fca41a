"""Nightly values, put before the pure detectors."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import cache

from dashboard_monitor.detect.causes.explaining import explained
from dashboard_monitor.detect.detectors import detect
from dashboard_monitor.detect.history import NIGHTS_READ, History
from dashboard_monitor.detect.night import Examination, Night
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.definitions import Definition, Form
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.periods import Period
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.calendars import WorkingDays
from dashboard_monitor.project.rules import AlertRules

BUILT_IN = AlertRules.model_validate({})
MONDAY = date(2026, 1, 5)
TILE = Series("widget:claims/main/w")


def day(number):
    return MONDAY + timedelta(days=number)


@cache
def definition(form):
    return Definition(dashboard="claims", page="main", widget="w", title="Billed", dataset="d", form=Form(form))


def total(values, form="sum", weight=1000, opens=None, standing=Standing.OBSERVED):
    """`...` is a night that did not run. `opens` gives the first day of each night's window."""
    return [
        Observation(
            date=day(n),
            stage=Stage.KPIS,
            seen_at=datetime.max,
            series=TILE,
            definition=definition(form),
            standing=standing,
            status="ok",
            value=value,
            display=str(value),
            weight=weight,
            period=Period(opens and opens(day(n)), day(n)),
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
        rows += [
            replace(totals[-1], stage=Stage.SLICES, series=TILE.at("state", s), value=value, weight=size)
            for s, (value, size) in cells.items()
        ]
    return [*totals, *rows]


def examine(rows, night=None, earlier=(), accepted=(), holidays=None, **settings):
    """`settings` are the keys of alert_rules.yaml, so the built-in rules apply by default."""
    night, given = night or max(row.date for row in rows), AlertRules.model_validate(settings) if settings else BUILT_IN
    first = night - timedelta(days=NIGHTS_READ)
    rulebook = Rulebook(given.rules, calendar=given.calendar, working=WorkingDays(holidays))
    history = History(first, night, [row for row in rows if row.date <= night], earlier, accepted)
    clock = datetime(night.year, night.month, night.day, tzinfo=UTC)
    return Examination(Night(night, clock, rulebook, Lineage({}), [], lambda groups: [history] * len(groups)), history)


def flags(rows, night=None, **settings):
    """Of one night, as if nothing had been flagged before."""
    examination = examine(rows, night, **settings)
    return explained(examination, detect(examination))


def alerts(rows, night=None, **settings):
    return [flag for flag in flags(rows, night, **settings) if flag.severity != "info"]


def lived(rows, since=0, earlier=(), **settings):
    """The results of each night in turn, passes that end an episode included."""
    found = []
    for n in range(since, (max(row.date for row in rows) - MONDAY).days + 1):
        examination = examine(rows, day(n), [*earlier, *found], **settings)
        found += (each for each in explained(examination, detect(examination)) if each.tripped or each.since)
    return found


def alert_nights(rows, since=0, **settings):
    loud = (each for each in lived(rows, since, **settings) if each.tripped and each.severity != "info")
    return sorted({(each.date - MONDAY).days for each in loud})


def recoveries(rows, since=0, **settings):
    return [
        (each.date - MONDAY).days for each in lived(rows, since, **settings) if not each.tripped and not each.ending
    ]
