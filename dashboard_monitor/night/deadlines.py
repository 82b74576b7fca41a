"""When a night must be on the dashboards, and how long it is retried."""

from datetime import date, datetime, time, timedelta

from dashboard_monitor.project.settings import Settings

_REPLAY_FOR = timedelta(hours=12)


def next_time(settings: Settings, night: date, at: time) -> datetime:
    """The first time that the clock reads `at` once the night's run is due."""
    start = settings.viewed_at(night)
    moment = datetime.combine(start, at, settings.timezone)
    return moment if moment >= start else moment + timedelta(days=1)


def sla_deadline(settings: Settings, dashboard: str, night: date) -> datetime | None:
    level = settings.service_levels.get(dashboard)
    return next_time(settings, night, level.sla) if level and level.sla is not None else None


def replay_deadline(settings: Settings, night: date) -> datetime:
    until = settings.replay.until
    return settings.viewed_at(night) + _REPLAY_FOR if until is None else next_time(settings, night, until)


def project_time(settings: Settings, now: datetime) -> datetime:
    """What deadlines are read against: `now`, unless the project's clock is stopped."""
    return min(now, settings.viewed_at(settings.today - timedelta(days=1))) if settings.today else now


def night_owed(settings: Settings, now: datetime) -> date:
    """The latest of the project's own nights whose run should have begun by now."""
    return min(night_due(settings, now), settings.final_night or date.max)


def night_due(settings: Settings, now: datetime) -> date:
    """The latest night whose run should have begun by now."""
    night = now.astimezone(settings.timezone).date() - timedelta(days=1)
    return night if now.astimezone(settings.timezone).hour >= settings.hour else night - timedelta(days=1)
