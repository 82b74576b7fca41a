"""Suggesting a country for `holidays`, when its public holidays explain a project's odd days."""

from collections.abc import Collection, Iterator
from datetime import date, timedelta

import pytz
from scipy.special import bdtrc

from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import flags_between, last_evaluated, latest_runs
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.wording import listed
from dashboard_monitor.operations.attention import Concern
from dashboard_monitor.project.calendars import WorkingDays
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Severity

_LARGE_ECONOMIES = ("US", "GB", "DE", "FR", "CA", "AU", "JP", "IN", "BR", "IT", "ES", "NL", "MX", "KR", "CN")
_COINCIDENCE = 0.001
"""So that, of the countries that are tried, one fits by luck in about one project in a hundred."""


def holiday_advice(project: Project, ledger: Ledger) -> Iterator[Concern]:
    if project.settings.holidays or not (last := last_evaluated(ledger)):
        return
    first = last - timedelta(days=365)
    flags = flags_between(ledger, first, last, type=FlagType.ANOMALY)
    odd = {flag.date for flag in flags if flag.severity is not Severity.INFO and flag.since == flag.date}
    if len(odd) < 2:
        return
    judged = {run.date for run in latest_runs(ledger, first, last) if run.stage is Stage.FLAGS}
    if country := country_that_explains(odd, judged, str(project.settings.timezone)):
        names = [f"{name} ({day})" for day in sorted(odd) if (name := WorkingDays(country).holiday(day))]
        advice = f"Set `holidays: {country}` in monitor.yaml, and such days will only inform."
        yield Concern("holidays", country, f"Alerts began on {listed(names)}. {advice}")


def country_that_explains(odd: Collection[date], days: Collection[date], timezone: str = "UTC") -> str | None:
    """The one whose holidays are odd days most improbably often, of the time zone's country and the large economies."""

    def luck(country: str) -> float:
        try:
            holidays = [day for day in days if WorkingDays(country).holiday(day)]
        except ValueError:  # the holidays package lacks a few territories
            return 1
        hits = sum(day in odd for day in holidays)
        return float(bdtrc(hits - 1, len(holidays), len(odd) / len(days))) if hits > 1 else 1

    if len(odd) < 2:
        return None
    local = [country for country, zones in pytz.country_timezones.items() if timezone in zones]
    best = min((*local, *_LARGE_ECONOMIES), key=luck)
    return best if luck(best) < _COINCIDENCE else None
