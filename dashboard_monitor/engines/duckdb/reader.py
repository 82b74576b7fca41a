"""Running Databricks queries on a DuckDB connection."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, lru_cache
from pathlib import Path

import duckdb

from dashboard_monitor.engines.duckdb.cursors import Cursors
from dashboard_monitor.engines.duckdb.files import HOME_CATALOG, connect
from dashboard_monitor.engines.duckdb.views import DuckDBViews
from dashboard_monitor.engines.interface import DEFAULT_SESSION, Column, Row, Session
from dashboard_monitor.engines.meter import Metered
from dashboard_monitor.errors import EngineError, InputError, MonitorError, QueryError, TimedOutError, UnsupportedError
from dashboard_monitor.project.hiding import NOTHING_HIDDEN, Hidden
from dashboard_monitor.spark_sql import Translation, Translator
from dashboard_monitor.spark_sql.catalog import Catalog
from dashboard_monitor.spark_sql.date_literals import lift, restore
from dashboard_monitor.spark_sql.values import FAILURE, Context
from dashboard_monitor.spark_sql.zones import zone_name

TIMEOUT_SECONDS = 1800.0

_ESTIMATES_KEPT = 512
_ESTIMATE = "Estimated Cardinality"
_ENGINE_FAULTS = (duckdb.FatalException, duckdb.IOException, duckdb.OutOfMemoryException, duckdb.ConnectionException)
_LIMITS = (duckdb.NotImplementedException, duckdb.InternalException, duckdb.PermissionException, duckdb.ParserException)
_ABOUT_THE_SQL = (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException)
_BAD_VALUES = (duckdb.ConversionException, duckdb.OutOfRangeException)


class DuckDBReader:
    concurrency = 2

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        timezone: str = "UTC",
        timeout: float = TIMEOUT_SECONDS,
        hidden: Hidden = NOTHING_HIDDEN,
        metered: Metered = nullcontext,
    ) -> None:
        self._hidden, self._metered = hidden, metered
        self._cursors = Cursors(connection, timeout)
        self._timezone = timezone
        self._timeout = timeout
        connection.execute("SET GLOBAL ieee_floating_point_ops = false")  # so that x / 0 fails
        self.tables_changed()

    def query(self, sql: str, session: Session = DEFAULT_SESSION) -> list[Row]:
        translation, literals = self._translation(sql, session)
        with self.cursor(session) as cursor:
            return cursor.execute(restore(translation.to_fetch, literals)).fetchall()

    def describe(self, sql: str, session: Session = DEFAULT_SESSION) -> list[Column]:
        translation, literals = self._translation(sql, session)
        with self.cursor(session) as cursor:
            cursor.sql(restore(translation.to_fetch, literals))  # binding finds the rest, such as an ungrouped column
        return [Column(restore(name, literals), str(of)) for name, of in translation.columns]

    def describe_each(self, queries: Sequence[str], session: Session = DEFAULT_SESSION) -> list[list[Column]]:
        return [self.describe(sql, session) for sql in queries]

    def estimated_rows(self, sql: str, session: Session = DEFAULT_SESSION) -> int | None:
        return self._estimate(sql, session)

    def translate(self, sql: str, session: Session = DEFAULT_SESSION) -> str:
        """The DuckDB query that gives a Databricks query's answer, on a `cursor` of the same session."""
        translation, literals = self._translation(sql, session)
        return restore(translation.to_store, literals)

    def tables_changed(self) -> None:
        """Forget whatever was learned of the tables' columns."""
        self._translator = cache(lambda: Translator(Catalog(self.cursor, HOME_CATALOG)))
        self._estimate = lru_cache(_ESTIMATES_KEPT)(self._planned_rows)
        self.views = DuckDBViews(self.cursor, self.tables_changed)

    @contextmanager
    def cursor(self, session: Session = DEFAULT_SESSION) -> Iterator[duckdb.DuckDBPyConnection]:
        """Where translated SQL runs. DuckDB's errors leave it as the monitor's own."""
        context = self._context(session)
        try:
            with self._metered(), self._cursors.lend(context.timezone) as cursor:
                yield cursor
        except duckdb.InterruptException as error:
            limit = f"{self._timeout:g} s (warehouse.timeout_seconds)"
            raise TimedOutError(f"the statement was cancelled after {limit}") from error
        except duckdb.Error as error:
            raise _explained(error, context, self._hidden) from None  # the cause quotes rows, and Dagster stores it

    def _planned_rows(self, sql: str, session: Session) -> int | None:
        translation, literals = self._translation(sql, session)
        with self.cursor(session) as cursor:
            ((_, plan),) = cursor.execute(f"EXPLAIN (FORMAT JSON) {restore(translation.to_fetch, literals)}").fetchall()
        steps = json.loads(plan)
        # A common table expression has no estimate of its own, and its last child is the query that reads it.
        while steps and _ESTIMATE not in steps[-1]["extra_info"]:
            steps = steps[-1]["children"]
        return int(steps[-1]["extra_info"][_ESTIMATE]) if steps else None

    def _context(self, session: Session) -> Context:
        return Context(ansi=session.ansi_mode is not False, timezone=zone_name(session.timezone or self._timezone))

    def _translation(self, sql: str, session: Session) -> tuple[Translation, list[str]]:
        lifted, literals = lift(sql)
        try:
            return self._translator().translate(lifted, self._context(session)), literals
        except QueryError as error:
            error.args = (restore(str(error), literals).replace("\n", " "),)
            raise


def _explained(error: duckdb.Error, context: Context, hidden: Hidden) -> MonitorError:
    if raised := FAILURE.search(str(error)):
        return (QueryError if raised[1] == "invalid" else UnsupportedError)(raised[2])
    line = re.sub(rf'^[\w ]+ Error: |"?{HOME_CATALOG}"?\.?', "", str(error).partition("\n")[0])
    if isinstance(error, _ENGINE_FAULTS):
        return EngineError(line)
    shown = line if isinstance(error, _ABOUT_THE_SQL) else hidden.error(line)
    message = "division by zero" if "ivision by zero" in line else shown[:200]
    # Spark has more digits to work with than DuckDB, and outside ANSI mode it wraps where DuckDB fails.
    overflows = isinstance(error, _BAD_VALUES) and (not context.ansi or re.search(r"INT128|of DECIMAL\(38\)", line))
    if overflows or isinstance(error, _LIMITS):
        return UnsupportedError(f"DuckDB cannot compute this: {message}")
    return QueryError(message)


@contextmanager
def open_reader(
    path: Path,
    *,
    attach: Mapping[str, Path] | None = None,
    timezone: str = "UTC",
    timeout: float = TIMEOUT_SECONDS,
    hidden: Hidden = NOTHING_HIDDEN,
    metered: Metered = nullcontext,
) -> Iterator[DuckDBReader]:
    """A connection for dashboards' SQL: it cannot write, read other files or reach the network."""
    if not path.is_file():
        raise InputError(f"{path}: no such DuckDB file")
    with connect(path, write=False, attach=attach) as connection:
        reader = DuckDBReader(connection, timezone, timeout, hidden, metered)
        connection.execute(
            """DETACH memory;
            SET enable_external_access = false;
            SET allowed_configs = ['TimeZone'];
            SET lock_configuration = true"""
        )
        yield reader
