"""Running one statement through the Statement Execution API, from submitting it to its last chunk."""

import json
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext, suppress
from copy import copy
from datetime import UTC, tzinfo
from typing import Any, Self

import requests
from databricks.sdk.service.sql import Disposition, Format, ResultData, StatementResponse, StatementState
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from dashboard_monitor.engines.databricks.quoting import dotted
from dashboard_monitor.engines.databricks.values import decoder
from dashboard_monitor.engines.databricks.workspace import PRODUCT, asking, workspace_client
from dashboard_monitor.engines.interface import Row
from dashboard_monitor.engines.interruptions import interrupted
from dashboard_monitor.engines.meter import Metered
from dashboard_monitor.errors import EngineError, MonitorError, QueryError, TimedOutError, UnsupportedError
from dashboard_monitor.project.connections import DatabricksSettings
from dashboard_monitor.project.hiding import NOTHING_HIDDEN, Hidden
from dashboard_monitor.sql.viewers import Principal

# Inline results fail at 25 MiB. Asking for less gets a truncated one instead, which can be told from a failure.
_BYTE_LIMITS = {Disposition.INLINE: 20 * 2**20, Disposition.EXTERNAL_LINKS: 2**30}
_WAIT_SECONDS = 5
"""The shortest wait that the API allows. Until it is over, a statement cannot be cancelled."""
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 1.0
_DOWNLOAD_TIMEOUT = 60
_ENGINE_FAULTS = {
    "RESOURCE_EXHAUSTED",
    "SERVICE_UNDER_MAINTENANCE",
    "TEMPORARILY_UNAVAILABLE",
    "UNAUTHENTICATED",
    "WORKSPACE_TEMPORARILY_UNAVAILABLE",
}
_CONFLICT = re.compile(r"\[DELTA_(CONCURRENT_|METADATA_CHANGED|PROTOCOL_CHANGED)|\bConcurrent\w+Exception")
_NOT_FOUND = re.compile(r"\[(TABLE_OR_VIEW|SCHEMA)_NOT_FOUND\]")


class NoSuchTableError(QueryError):
    """A table or its schema does not exist."""


class _ConflictError(EngineError):
    """Another write to the table committed first. It may be this very one, sent twice."""


class Statements:
    """Safe to call from several threads. The SDK resends a request whose reply was lost, so any may run twice."""

    def __init__(
        self,
        settings: DatabricksSettings,
        purpose: str,
        hidden: Hidden = NOTHING_HIDDEN,
        metered: Metered = nullcontext,
    ) -> None:
        self.settings = settings
        self._metered = metered
        self._hidden = hidden
        self._tag = f"/* {json.dumps({**settings.tags, 'app': PRODUCT, 'purpose': purpose})} */\n"

    def signed_in_as(self, principal: Principal) -> Self:
        twin = copy(self)
        twin.settings = self.settings.signed_in_as(*principal)
        return twin

    def run(self, sql: str, zone: tzinfo = UTC) -> list[Row]:
        """Every row, or an error."""
        return _typed(*self._answer(sql), zone, self._hidden)

    def columns(self, sql: str) -> list[tuple[str, str]]:
        """The name and the type of each column of a query's result."""
        return _columns(self._answer(sql)[0])

    @retry(
        retry=retry_if_exception_type(_ConflictError),
        stop=stop_after_attempt(6),
        wait=wait_random_exponential(0.5),
        reraise=True,
    )
    def _answer(self, sql: str) -> tuple[StatementResponse, list[list[Any]]]:
        """A result too large to come inline is fetched from cloud storage."""
        for disposition in _BYTE_LIMITS:
            with asking(f"the warehouse {self.settings.warehouse_id}"), self._metered():
                response = self._finish(sql, disposition)
                if not (response.manifest and response.manifest.truncated):
                    return response, [row for chunk in self._chunks(response) for row in chunk]
        raise QueryError("the result is too large: the warehouse truncated it")

    def create(self, schema: str, sql: str) -> None:
        """Run a statement that makes something in `schema`. Only a missing schema takes the right to create one."""
        try:
            self.run(sql)
        except NoSuchTableError as error:
            if "SCHEMA_NOT_FOUND" not in str(error):
                raise
            self.run(f"CREATE SCHEMA IF NOT EXISTS {dotted(schema)}")
            self.run(sql)

    def _finish(self, sql: str, disposition: Disposition) -> StatementResponse:
        api = workspace_client(self.settings).statement_execution
        deadline = time.monotonic() + self.settings.timeout_seconds
        self._stop_if_interrupted()
        response = self._submit(sql, disposition)
        statement, pause = str(response.statement_id), _FIRST_PAUSE
        try:
            while (state := _state(response)) in (StatementState.PENDING, StatementState.RUNNING):
                self._stop_if_interrupted()
                if time.monotonic() > deadline:
                    raise self._too_slow(state)
                time.sleep(pause)
                pause = min(pause * 1.3, _LONGEST_PAUSE)
                response = api.get_statement(statement)
        except BaseException:
            with suppress(OSError):
                api.cancel_execution(statement)
            raise
        if state is not StatementState.SUCCEEDED:
            raise _failure(response, self._hidden)
        return response

    def _submit(self, sql: str, disposition: Disposition) -> StatementResponse:
        """A short statement is answered in this same request."""
        api = workspace_client(self.settings).statement_execution
        # In a thread, so that an interruption cannot lose the reply, which has the id that cancels the statement.
        with ThreadPoolExecutor(1) as thread:
            reply = thread.submit(
                api.execute_statement,
                self._tag + sql,
                self.settings.warehouse_id,
                catalog=self.settings.catalog,
                disposition=disposition,
                format=Format.JSON_ARRAY,
                byte_limit=_BYTE_LIMITS[disposition],
                wait_timeout=f"{_WAIT_SECONDS if self.settings.timeout_seconds > _WAIT_SECONDS else 0}s",
            )
            try:
                wait([reply])
            except BaseException:
                with suppress(OSError):
                    api.cancel_execution(str(reply.result().statement_id))
                raise
        return reply.result()

    def _stop_if_interrupted(self) -> None:
        if interrupted.is_set():
            raise EngineError("the run was interrupted, and its statements cancelled")

    def _too_slow(self, state: StatementState) -> MonitorError:
        limit = f"{self.settings.timeout_seconds:g} s (warehouse.databricks.timeout_seconds)"
        if state is StatementState.PENDING:
            return EngineError(f"the warehouse {self.settings.warehouse_id} did not start a statement within {limit}")
        return TimedOutError(f"the statement was cancelled after {limit}")

    def _chunks(self, response: StatementResponse) -> Iterator[list[list[Any]]]:
        chunk = response.result or ResultData()
        while True:
            links = chunk.external_links or []
            yield chunk.data_array or []
            yield from (_download(str(link.external_link), link.http_headers) for link in links)
            following = links[-1].next_chunk_index if links else chunk.next_chunk_index
            if following is None:
                return
            api = workspace_client(self.settings).statement_execution
            chunk = api.get_statement_result_chunk_n(str(response.statement_id), following)


def _state(response: StatementResponse) -> StatementState | None:
    return response.status.state if response.status else None


def _failure(response: StatementResponse, hidden: Hidden) -> MonitorError:
    state, error = _state(response), response.status.error if response.status else None
    # What follows is the statement again, its plan or a stack trace.
    message = re.split(r" ?SQLSTATE: |\n== SQL|\n\s+at ", (error and error.message) or "no reason was given")[0]
    message = " ".join(message.split())[:500]
    if state is not StatementState.FAILED:
        ending = state.value.lower() if state else "left in an unknown state"
        return EngineError(f"the statement {response.statement_id} was {ending} in the workspace: {message}")
    if error and error.error_code and error.error_code.value in _ENGINE_FAULTS:
        return EngineError(f"the warehouse failed: {message}")
    if _CONFLICT.search(message):
        return _ConflictError(f"other writers kept getting to the table first: {message}")
    return NoSuchTableError(message) if _NOT_FOUND.search(message) else QueryError(hidden.error(message))


@retry(stop=stop_after_attempt(4), wait=wait_random_exponential(0.5), reraise=True)
def _download(link: str, headers: dict[str, str] | None) -> list[list[Any]]:
    """The link is itself a credential, so errors leave it out. The workspace's own must not go with it."""
    try:
        reply = requests.get(link, headers=headers, timeout=_DOWNLOAD_TIMEOUT)
        reply.raise_for_status()
        return list(reply.json())
    except requests.RequestException as error:
        raise EngineError(f"a large result could not be fetched from cloud storage: {type(error).__name__}") from None


def _columns(response: StatementResponse) -> list[tuple[str, str]]:
    schema = response.manifest and response.manifest.schema
    return [(str(column.name), str(column.type_text)) for column in (schema and schema.columns) or ()]


def _typed(response: StatementResponse, texts: list[list[Any]], zone: tzinfo, hidden: Hidden) -> list[Row]:
    manifest = response.manifest
    if manifest and manifest.total_row_count not in (None, len(texts)):
        raise EngineError(f"the warehouse promised {manifest.total_row_count} rows and sent {len(texts)}")
    decoders = [decoder(kind, zone) for _, kind in _columns(response)]
    try:
        return [tuple(decode(text) for decode, text in zip(decoders, row, strict=True)) for row in texts]
    except (ArithmeticError, KeyError, TypeError, ValueError) as error:
        reason = hidden.error(str(error))
        raise UnsupportedError(f"the warehouse sent a value that is not understood: {reason}") from None
