"""Opening the outbox. Writers take turns, so that whatever a transaction has read stays true until it ends."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import sqlalchemy as sa
import tenacity
from sqlalchemy.exc import ArgumentError, DBAPIError

from dashboard_monitor.alerts.notices import one_line
from dashboard_monitor.alerts.outbox import tables
from dashboard_monitor.alerts.outbox.migrations import known_formats
from dashboard_monitor.alerts.secrets import MissingSecretError, scrub, secret
from dashboard_monitor.errors import EngineError, InputError
from dashboard_monitor.project.folder import Project

_LOCK_SECONDS = 20


class Outbox:
    def __init__(self, engine: sa.Engine, lock: str, secret_names: list[str]) -> None:
        self._engine = engine
        self._lock = lock
        self._secret_names = secret_names

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                if writes:
                    connection.exec_driver_sql(self._lock)
                yield connection
        except DBAPIError as error:
            reason = one_line(scrub(str(error.orig), self._secret_names))
            raise EngineError(f"the outbox cannot be used: {reason}") from None

    def marks(self) -> dict[str, str]:
        with self.transaction(writes=False) as connection:
            return read_marks(connection)

    def id(self) -> str:
        """Two processes have the same outbox only if they get the same id."""
        if known := self.marks().get("id"):
            return known
        with self.transaction() as connection:
            write_mark(connection, "id", made := read_marks(connection).get("id") or uuid4().hex)
        return made

    def mark(self, name: str, value: str) -> None:
        with self.transaction() as connection:
            write_mark(connection, name, value)


def read_marks(connection: sa.Connection) -> dict[str, str]:
    return {row.name: row.value for row in connection.execute(sa.select(tables.marks))}


def write_mark(connection: sa.Connection, name: str, value: str) -> None:
    """An empty value removes it."""
    connection.execute(sa.delete(tables.marks).where(tables.marks.c.name == name))
    if value:
        connection.execute(sa.insert(tables.marks).values(name=name, value=value))


def has_outbox(project: Project) -> bool:
    place = project.settings.outbox
    return bool(place.url_env) or project.path(place.sqlite).exists()


@contextmanager
def open_outbox(project: Project) -> Iterator[Outbox]:
    place, schema = project.settings.outbox, None
    if place.url_env:
        schema = f"dashboard_monitor_{project.name}"
        engine = _postgresql(place.url_env, schema)
        lock = (
            f"SET LOCAL lock_timeout = '{_LOCK_SECONDS}s'; SELECT pg_advisory_xact_lock({zlib.crc32(schema.encode())})"
        )
        outbox = Outbox(engine, lock, [place.url_env])
    else:
        engine = _sqlite(project.path(place.sqlite))
        outbox = Outbox(engine, "BEGIN IMMEDIATE", [])
    try:
        _migrate(outbox, schema)
        yield outbox
    finally:
        engine.dispose()


def _migrate(outbox: Outbox, schema: str | None) -> None:
    """In one transaction, so that a migration which is killed leaves the outbox as it was."""
    with outbox.transaction(writes=False) as connection:
        if _is_current(connection, schema):
            return
    from dashboard_monitor.alerts.outbox.migrations.upgrading import upgrade  # Alembic is slow to import

    with outbox.transaction() as connection:
        if not _is_current(connection, schema):  # another process may have had the lock first
            upgrade(connection, schema)
            write_mark(connection, "format", known_formats()[-1])


def _is_current(connection: sa.Connection, schema: str | None) -> bool:
    if not sa.inspect(connection).has_table(tables.marks.name, schema):
        return False
    found, known = read_marks(connection).get("format"), known_formats()
    if found and found not in known:
        raise InputError(
            f"the outbox has format {found}, from a newer release, and this one reads up to format {known[-1]}: "
            "upgrade dashboard-monitor"
        )
    return found == known[-1]


def _sqlite(path: Path) -> sa.Engine:
    # Switching to WAL does not wait for a lock, as other statements do.
    @tenacity.retry(
        retry=tenacity.retry_if_exception_message(match="database is locked"),
        stop=tenacity.stop_after_delay(_LOCK_SECONDS),
        wait=tenacity.wait_random(0, 0.05),
        reraise=True,
    )
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(path, _LOCK_SECONDS, isolation_level=None, check_same_thread=False)
        connection.execute("PRAGMA journal_mode = WAL")
        return connection

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise EngineError(f"the outbox cannot be made in {path.parent}: {error.strerror}") from error
    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.QueuePool, max_overflow=-1)


def _postgresql(variable: str, schema: str) -> sa.Engine:
    url = None
    try:
        with suppress(ArgumentError, ValueError):  # their messages quote the URL
            url = sa.make_url(secret(variable))
    except MissingSecretError as error:
        raise InputError(f"the outbox cannot be found: {error}") from None
    # A bare @ in the password would put the rest of it in the host's name, and so into errors.
    if not url or url.get_backend_name() not in ("postgresql", "postgres") or "@" in f"{url.host}{url.database}":
        raise InputError(f"{variable} must be postgresql://user:password@host/database, its password percent-encoded")
    try:
        return sa.create_engine(
            url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query}),
            isolation_level="READ COMMITTED",
            execution_options={"schema_translate_map": {None: schema}},
            pool_pre_ping=True,
            max_overflow=-1,
        )
    except ImportError as error:
        raise InputError("an outbox in PostgreSQL needs its driver: install dashboard-monitor[postgres]") from error
