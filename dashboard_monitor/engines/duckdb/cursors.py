"""Cursors that are kept between statements, since setting one up costs several times what a small query does."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import duckdb

from dashboard_monitor.engines.duckdb.files import HOME_CATALOG
from dashboard_monitor.spark_sql.values import quote


class Cursors:
    """Each is lent to one thread at a time, and they all close with their connection."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, timeout: float) -> None:
        self._connection = connection
        self._timeout = timeout
        self._idle: dict[str, list[duckdb.DuckDBPyConnection]] = defaultdict(list)

    @contextmanager
    def lend(self, timezone: str) -> Iterator[duckdb.DuckDBPyConnection]:
        """It is interrupted at the time limit. One that failed may be inside a transaction, so it is not kept."""
        with ExitStack() as unless_kept:
            try:
                cursor = unless_kept.enter_context(closing(self._idle[timezone].pop()))
            except IndexError:
                cursor = unless_kept.enter_context(closing(self._connection.cursor()))
                cursor.execute(f"USE {HOME_CATALOG}; SET TimeZone = {quote(timezone)}")
            deadline, alarm = time.monotonic() + self._timeout, threading.Timer(self._timeout, cursor.interrupt)
            alarm.start()
            try:
                yield cursor
            finally:
                alarm.cancel()
            if time.monotonic() < deadline:  # or else the alarm might yet interrupt its next statement
                unless_kept.pop_all()
                self._idle[timezone].append(cursor)
