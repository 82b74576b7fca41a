"""Running queries on a SQL warehouse, whose session settings no statement can change."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, cached_property
from zoneinfo import ZoneInfo

from dashboard_monitor.engines.databricks.statements import Statements
from dashboard_monitor.engines.databricks.views import DatabricksViews
from dashboard_monitor.engines.interface import DEFAULT_SESSION, Column, Row, Session
from dashboard_monitor.errors import EngineError, InputError, QueryError, UnsupportedError

_PROBE = datetime(2001, 2, 3, 4, 5, 6)
_WHOLE_TABLE = re.compile(r"SELECT \* FROM ((?:`(?:[^`]|``)+`\.?)+)")
_TEXT_TYPES = re.compile(r"(var)?char\(\d+\)|string collate .*")


class DatabricksReader:
    def __init__(self, statements: Statements, zone: ZoneInfo) -> None:
        self._statements = statements
        self._zone = zone
        self.views = DatabricksViews(statements)

    @property
    def concurrency(self) -> int:
        return self._statements.settings.concurrency

    def query(self, sql: str, session: Session = DEFAULT_SESSION) -> list[Row]:
        self.require(session)
        return self._statements.run(sql, self._zone)

    def describe(self, sql: str, session: Session = DEFAULT_SESSION) -> list[Column]:
        # A metric view refuses SELECT *, even in a DESCRIBE.
        table = _WHOLE_TABLE.fullmatch(sql)
        columns = []
        for name, kind, *_ in self.query(f"DESCRIBE TABLE {table[1]}" if table else f"DESCRIBE QUERY {sql}", session):
            if not kind:  # the heading of what follows the columns
                break
            columns.append(Column(name, "string" if _TEXT_TYPES.fullmatch(kind.lower()) else kind.lower()))
        return columns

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

    @cached_property
    def _own_zone(self) -> tzinfo:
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
