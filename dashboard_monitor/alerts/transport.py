"""One exchange with a service: bounded in time, and with errors that say whether to try again."""

import json
import logging
import re
import ssl
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import requests

from dashboard_monitor.alerts.notices import one_line
from dashboard_monitor.alerts.secrets import scrub
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.project.channels import Service

T = TypeVar("T")

_THREAD = "dashboard-monitor-exchange"
_MOST_BYTES_READ = 65_536
_LONGEST_WAIT = timedelta(days=1)

# urllib3 logs the path of each request, and a webhook's path is its secret.
for _logger in ("urllib3.connectionpool", "urllib3.connection"):
    logging.getLogger(_logger).addFilter(lambda record: record.threadName != _THREAD)


class SendError(MonitorError):
    """The message was not accepted, and may be next time."""


class UnreachableError(SendError):
    """No other message would fare better just now."""

    def __init__(self, reason: str, wait: timedelta | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


class RejectedError(SendError):
    """Nothing will come of trying again until someone changes something."""


def exchange(service: Service, talk: Callable[[], T]) -> T:
    """A socket's own timeout starts again with every byte, so a slow drip could outlast a lease."""
    outcome: Future[T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(talk())
        except Exception as error:
            # A new error, since a library's own quotes the address and would be kept as the cause.
            outcome.set_exception(error if isinstance(error, MonitorError) else UnreachableError(_root_cause(error)))

    threading.Thread(target=attempt, name=_THREAD, daemon=True).start()
    if not wait([outcome], service.timeout_seconds).done:
        raise UnreachableError("timed out")
    return outcome.result()


def _root_cause(error: BaseException) -> str:
    if isinstance(error, ValueError) and not isinstance(error, ssl.SSLError):
        return "its address or token is malformed"
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    if isinstance(error, TimeoutError):
        return "timed out"
    return getattr(error, "verify_message", None) or getattr(error, "strerror", None) or type(error).__name__


def quoted(service: Service, answer: str) -> str:
    """What a service said, fit to be stored."""
    return one_line(scrub(answer, service.secret_names), 200)


def encoded(payload: object) -> bytes:
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode()


def post(service: Service, url: str, payload: object, headers: dict[str, str] | None = None) -> str:
    headers = {"Content-Type": "application/json; charset=utf-8", **(headers or {})}
    return request(service, "POST", url, data=encoded(payload), headers=headers)


def request(service: Service, method: str, url: str, **content: Any) -> str:
    """The body of a 2xx answer. Redirects are not followed: a POST would arrive as an empty GET, and seem accepted."""

    def talk() -> str:
        options: dict[str, Any] = {"timeout": service.timeout_seconds, "allow_redirects": False, "stream": True}
        with requests.request(method, url, **options, **content) as response:
            status, pause = response.status_code, _retry_after(response.headers.get("Retry-After", ""))
            body = response.raw.read(_MOST_BYTES_READ, decode_content=True).decode(errors="replace")
        if 200 <= status < 300:
            return body
        reason = f"HTTP {status} {quoted(service, body)}".strip()
        if status == 429 or (status >= 500 and pause):
            raise UnreachableError(reason, pause)
        raise SendError(reason) if status >= 500 or status in (408, 425) else RejectedError(reason)

    return exchange(service, talk)


def _retry_after(header: str) -> timedelta | None:
    if re.fullmatch(r"\d+(\.\d+)?", header.strip()):
        return timedelta(seconds=min(float(header), _LONGEST_WAIT.total_seconds()))
    try:
        moment = parsedate_to_datetime(header)
    except ValueError:
        return None
    return min(moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC), _LONGEST_WAIT)
