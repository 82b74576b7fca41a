"""Taking turns on a DuckDB file."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random

from dashboard_monitor.errors import EngineError
from dashboard_monitor.spark_sql.datatypes import quote_name
from dashboard_monitor.spark_sql.values import quote

HOME_CATALOG = "__home"
"""The name that the file gets, so that one called gold.duckdb cannot be mistaken for the schema gold."""

LOCK_WAIT_SECONDS = 120.0

_OFFLINE: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
}

# DuckDB's own file lock keeps other processes out, but not other threads of this one.
_turns: dict[Path, threading.Lock] = {}


def engine() -> duckdb.DuckDBPyConnection:
    """A DuckDB with no file yet, which downloads nothing."""
    return duckdb.connect(config=_OFFLINE)


@contextmanager
def connect(
    path: Path, *, write: bool, attach: Mapping[str, Path] | None = None, wait: float = LOCK_WAIT_SECONDS
) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open `path` as HOME_CATALOG once nobody else is in the way. Files in `attach` are read-only."""
    with _turn(path, wait), closing(engine()) as connection:
        _attach(connection, path, HOME_CATALOG, write=write, wait=wait)
        for catalog, other in (attach or {}).items():
            _attach(connection, other, catalog, write=False, wait=wait)
        connection.execute(f"USE {HOME_CATALOG}")
        yield connection


@contextmanager
def visit(host: duckdb.DuckDBPyConnection, path: Path, *, write: bool) -> Iterator[duckdb.DuckDBPyConnection]:
    """Like `connect`, in an engine that is kept: starting one costs ten times what a small query does."""
    with _turn(path, LOCK_WAIT_SECONDS):
        _attach(host, path, HOME_CATALOG, write=write, wait=LOCK_WAIT_SECONDS)
        try:
            with closing(host.cursor()) as connection:
                connection.execute(f"USE {HOME_CATALOG}")
                yield connection
        finally:
            host.execute(f"DETACH {HOME_CATALOG}")


@contextmanager
def _turn(path: Path, wait: float) -> Iterator[None]:
    turn = _turns.setdefault(path.resolve(), threading.Lock())
    if not turn.acquire(timeout=wait):
        raise EngineError(f"{path} was still in use after {wait:g} s")
    try:
        yield
    finally:
        turn.release()


def _attach(connection: duckdb.DuckDBPyConnection, path: Path, catalog: str, *, write: bool, wait: float) -> None:
    file, name = quote(str(path.resolve())), quote_name(catalog)
    patiently = Retrying(
        retry=retry_if_exception(_is_lock_conflict),
        stop=stop_after_delay(wait),
        wait=wait_random(0.02, 0.1),
        reraise=True,
    )
    try:
        if write:
            _discard_if_empty(path)
        patiently(connection.execute, f"ATTACH {file} AS {name} (TYPE duckdb, READ_ONLY {not write})")
    except (duckdb.Error, OSError) as error:
        reason = f"was still in use after {wait:g} s" if _is_lock_conflict(error) else "cannot be opened"
        raise EngineError(f"{path} {reason}: {error}") from error


def is_database(path: Path) -> bool:
    """A process that is killed while DuckDB makes a file leaves it empty."""
    return path.is_file() and path.stat().st_size > 0


def _discard_if_empty(path: Path) -> None:
    """After a pause, in case another process is making it now."""
    if path.is_file() and not is_database(path):
        time.sleep(1)
        if not is_database(path):
            path.unlink(missing_ok=True)


def _is_lock_conflict(error: BaseException) -> bool:
    return isinstance(error, duckdb.IOException) and "lock on file" in str(error)
