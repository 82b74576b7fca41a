"""Running queries on a SQL warehouse, whose session settings no statement can change."""

import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, cached_property
from zoneinfo import ZoneInfo

from dashboard_monitor.engines.databricks.columns import columns_of
from dashboard_monitor.engines.databricks.history import states_in_history
from dashboard_monitor.engines.databricks.statements import Statements
from dashboard_monitor.engines.databricks.views import DatabricksViews
from dashboard_monitor.engines.interface import DEFAULT_SESSION, Column, Row, Session, State
from dashboard_monitor.errors import EngineError, InputError, QueryError, TimedOutError, UnsupportedError
from dashboard_monitor.project.kept import Kept

_PROBE = datetime(2001, 2, 3, 4, 5, 6)


class DatabricksReader:
    def __init__(self, statements: Statements, zone: ZoneInfo, kept: Kept | None = None) -> None:
        self._statements = statements
        self._zone = zone
        self._kept = kept or Kept()
        self.views = DatabricksViews(statements)

    @property
    def concurrency(self) -> int:
        return self._statements.settings.concurrency

    def query(self, sql: str, session: Session = DEFAULT_SESSION) -> list[Row]:
        self.require(session)
        return self._statements.run(sql, self._zone)

    def describe(self, sql: str, session: Session = DEFAULT_SESSION) -> list[Column]:
        return self.describe_each([sql], session)[0]

    def describe_each(self, queries: Sequence[str], session: Session = DEFAULT_SESSION) -> list[list[Column]]:
        self.require(session)
        return columns_of(self._statements, queries)

    def recorded_states(self, tables: Collection[str]) -> dict[str, State]:
        try:
            return states_in_history(self._statements, list(tables)) if tables else {}
        except TimedOutError:
            raise
        except QueryError:
            apart = [self.recorded_states([table]) for table in tables] if len(tables) > 1 else []
            return {table: state for found in apart for table, state in found.items()}

    def require(self, session: Session) -> None:
        """Refuse unless the warehouse's own settings are those of the project and of `session`."""
        if not _same_clock(self._own_zone, self._zone):
            raise InputError(
                f"the warehouse's time zone is {self._own_zone} and the project's is {self._zone}, so they would "
                f"disagree on what day it is: set `timezone: {self._own_zone}` in monitor.yaml, or have an admin "
                f"set the SQL configuration parameter TIMEZONE to {self._zone}"
            )
        if session.timezone and not _same_clock(self._own_zone, ZoneInfo(session.timezone)):
            raise _cannot_set(f"the time zone to {session.timezone}", str(self._own_zone))
        if session.ansi_mode is not None and session.ansi_mode != self._is_ansi:
            raise _cannot_set(f"ansi_mode to {str(session.ansi_mode).lower()}", str(self._is_ansi).lower())

    @property
    def _own_zone(self) -> tzinfo:
        return self._kept.get(("time zone", self._statements.settings.warehouse_id), self._probe_zone)

    def _probe_zone(self) -> tzinfo:
        try:
            ((name, probe),) = self._statements.run(f"SELECT current_timezone(), TIMESTAMP '{_PROBE}'", self._zone)
        except QueryError as error:
            raise EngineError(f"the warehouse cannot run even a constant query: {error}") from error
        zone = _zone_named(name)
        if _same_clock(zone, self._zone) and probe != _PROBE:
            raise EngineError(f"the warehouse's timestamps are not understood: {_PROBE} came back as {probe}")
        return zone

    @cached_property
    def _is_ansi(self) -> bool:
        try:
            self._statements.run("SELECT CAST('is ansi_mode on?' AS INT)")
        except QueryError as error:
            if "CAST_INVALID_INPUT" not in str(error):
                raise
            return True
        return False


def _cannot_set(setting: str, own: str) -> UnsupportedError:
    return UnsupportedError(
        f"the SQL sets {setting}, but the warehouse's is {own}, and its API keeps no setting between statements"
    )


def _zone_named(name: str) -> tzinfo:
    if offset := re.fullmatch(r"(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?(\d\d))?", name):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    try:
        return UTC if name == "Z" else ZoneInfo(name)
    except (KeyError, ValueError):
        raise InputError(f"the warehouse's time zone, {name}, is not a known region or offset") from None


@cache
def _same_clock(one: tzinfo, other: tzinfo) -> bool:
    """UTC and Etc/UTC are the same. London and UTC are not, even in winter."""
    days = (datetime(2000, 1, 1, tzinfo=UTC) + timedelta(days=count) for count in range(40 * 365))
    return one == other or all(day.astimezone(one).utcoffset() == day.astimezone(other).utcoffset() for day in days)
