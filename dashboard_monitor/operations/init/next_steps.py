"""The commands that a new project needs next, for the dates that its data has."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta

from dashboard_monitor.model.periods import DAY
from dashboard_monitor.operations.init.survey import Profile, Survey

_BACKFILL = timedelta(weeks=6)
"""Enough to learn each weekday, and quick to run."""
_SHORT = timedelta(weeks=1)


def next_steps(survey: Survey, yesterday: date, options: str) -> list[str]:
    """`options` point a command at the project."""

    def step(purpose: str, command: str) -> str:
        return f"{purpose}: dashboard-monitor {command}{options}"

    if not (survey.dashboards and survey.has_warehouse) or survey.unread_datasets or survey.unread_tables:
        return [step("Next, check the set-up", "doctor"), step("Then run last night", "run")]
    first, latest = _days_of_data(survey.tables, yesterday) or (yesterday, yesterday)
    last = min(latest, yesterday - DAY)  # last night is left for a real run
    if first > last:
        return [step("Next, run last night", "run")]
    backfill = f"run --from {max(first, last - _BACKFILL + DAY)} --to {last}"
    return [
        step("Next, give it history", backfill),
        step("Then run last night", "run")
        if latest >= yesterday
        else step("Then, once the next day is loaded", f"run --date {last + DAY}"),
    ]


def _days_of_data(tables: Mapping[str, Profile], yesterday: date) -> tuple[date, date] | None:
    """Of the date column that ends latest, unless it looks like a due date or the time of one load."""

    def merit(span: tuple[date, date]) -> tuple[object, ...]:
        first, last = span
        return last - first >= _SHORT, last <= yesterday + DAY, last, last - first

    return max((span for profile in tables.values() for span in _spans(profile)), key=merit, default=None)


def _spans(profile: Profile) -> Iterator[tuple[date, date]]:
    for metrics in profile.values():
        with suppress(KeyError, ValueError):  # it has no dates, or some that no calendar has
            first, last = (date.fromisoformat((metrics[end].label or "")[:10]) for end in ("earliest", "latest"))
            yield first, last
